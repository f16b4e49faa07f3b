"""Fit the reply model to Molweni's dev file and TREC CAsT 2020.

python -m pdc.evaluation.relevance.fitting FOLDER
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
import typer

from pdc.evaluation.relevance.indexed import Indexed, index_labelled, parse_dialogues
from pdc.evaluation.relevance.labelled import read_cast, read_molweni
from pdc.graph.settings import GraphSettings
from pdc.relevance.history import WINDOW
from pdc.relevance.reply_features import Features, Window
from pdc.relevance.reply_model import WEIGHTS, ReplyModel, Weights
from pdc.relevance.search import Block, search

_HIDDEN, _STEPS, _LEARNING_RATE = 16, 150, 0.03
# Each is the precision of a normal prior on the weights.
_CHAT_PENALTY, _SESSION_PENALTY = 50.0, 3.0
_NAMELESS_WEIGHT = 0.3
_IMPOSSIBLE = -50.0


class _Examples(NamedTuple):
    features: Features
    valid: np.ndarray
    needed: np.ndarray
    """[messages, WINDOW]"""


def fit_chat(named: Indexed, nameless: Indexed) -> Weights:
    """Fit the network to chats, and to the same without speakers, for where none are given."""
    first, second = (_examples(one, in_session=False) for one in (named, nameless))
    examples = _Examples(
        {name: np.vstack([rows, second.features[name]]) for name, rows in first.features.items()},
        np.vstack([first.valid, second.valid]),
        np.vstack([first.needed, second.needed]),
    )
    weights = np.repeat([1, _NAMELESS_WEIGHT], [len(first.valid), len(second.valid)])
    features, generator = _as_matrix(examples.features), torch.Generator().manual_seed(0)
    parameters = inputs, bias, output = [
        0.1 * torch.randn(shape, generator=generator)
        for shape in ((features.shape[1], _HIDDEN), (_HIDDEN,), (_HIDDEN,))
    ]
    _train(
        lambda: torch.addmm(bias, features, inputs).relu() @ output,
        *(parameters, examples, weights, _CHAT_PENALTY),
    )
    others = {"bias": bias.detach().double().numpy(), "output": output.detach().double().numpy()}
    return _by_group(inputs, examples.features) | others


def fit_session(sessions: Indexed) -> Weights:
    """Fit the linear model to runs of questions."""
    examples = _examples(sessions, in_session=True)
    features = _as_matrix(examples.features)
    slopes = torch.zeros(features.shape[1])
    weights = np.ones(len(examples.valid))
    _train(lambda: features @ slopes, [slopes], examples, weights, _SESSION_PENALTY)
    return _by_group(slopes, examples.features)


def _examples(labelled: Indexed, in_session: bool) -> _Examples:
    found = []
    for start in range(0, len(labelled.queries), 64):
        block = Block(labelled.history, labelled.queries[start : start + 64])
        window = Window(block, search(block).parts)
        needed = np.array([
            [end - 1 - back in needs for back in range(WINDOW)]
            for end, needs in zip(block.ends, labelled.needs[start:], strict=False)
        ])  # fmt: skip
        features = window.session_features() if in_session else window.chat_features()
        chosen = window.in_session == in_session
        found.append((features, window.valid[chosen], needed[chosen]))
    groups, valid, needs = zip(*found, strict=True)
    joined = {name: np.vstack([group[name] for group in groups]) for name in groups[0]}
    return _Examples(joined, np.vstack(valid), np.vstack(needs))


def _train(
    scores: Callable[[], torch.Tensor],
    parameters: Sequence[torch.Tensor],
    examples: _Examples,
    weights: np.ndarray,
    penalty: float,
) -> None:
    """Raise the summed probability of each message's labelled turns, by full-batch Adam."""
    valid, needed = torch.from_numpy(examples.valid), torch.from_numpy(examples.needed)
    counted = torch.from_numpy(weights).float() * needed.any(1)
    trained = [parameter.requires_grad_() for parameter in parameters]
    optimizer = torch.optim.Adam(trained, _LEARNING_RATE, weight_decay=penalty)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, _STEPS)
    for _ in range(_STEPS):
        logits = torch.full(valid.shape, _IMPOSSIBLE).masked_scatter(valid, scores())
        right = logits.masked_fill(~needed, _IMPOSSIBLE).logsumexp(1)
        optimizer.zero_grad()
        ((logits.logsumexp(1) - right) @ counted).backward()
        optimizer.step()
        schedule.step()


def _as_matrix(features: Features) -> torch.Tensor:
    return torch.from_numpy(np.hstack(list(features.values()))).float().contiguous()


def _by_group(weights: torch.Tensor, features: Features) -> Weights:
    parts = weights.detach().double().split([rows.shape[1] for rows in features.values()])
    return {name: part.numpy() for name, part in zip(features, parts, strict=True)}


def main(folder: Path, out: Path = WEIGHTS) -> None:
    """Write the weights that fit FOLDER's molweni_dev.json and cast2020.json."""
    settings = GraphSettings()
    molweni, cast = read_molweni(folder / "molweni_dev.json"), read_cast(folder / "cast2020.json")
    named = parse_dialogues(molweni, settings)
    nameless = [exchange._replace(speaker=None) for exchange in named]
    chat = fit_chat(*(index_labelled(molweni, one, settings) for one in (named, nameless)))
    session = fit_session(index_labelled(cast, parse_dialogues(cast, settings), settings))
    out.write_text(ReplyModel(chat, session).to_json())
    print(f"Weights: {out}")


if __name__ == "__main__":
    typer.run(main)
