"""Fit the reply model to Molweni's dev file and TREC CAsT 2020.

python -m pdc.graph.relevance.evaluation.fitting FOLDER
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
import typer

from pdc.graph.relevance.evaluation.indexed import Indexed, index_labelled, parse_dialogues
from pdc.graph.relevance.evaluation.labelled import Labelled, read_cast, read_molweni
from pdc.graph.relevance.history import WINDOW
from pdc.graph.relevance.reply_features import GROUPS, reply_window
from pdc.graph.relevance.reply_model import WEIGHTS, ReplyModel
from pdc.graph.relevance.scoring import blocks
from pdc.graph.relevance.search import Block, search_parts
from pdc.graph.settings import GraphSettings

HIDDEN, STEPS, LEARNING_RATE, WEIGHT_DECAY = 32, 150, 0.02, 3e-3
# The weight of one message. Molweni without its speakers teaches what to do where none are given.
_MOLWENI, _NO_SPEAKERS, _CAST = 1.0, 0.3, 4.0


class Examples(NamedTuple):
    features: list[np.ndarray]
    """For each of `GROUPS`, [valid pairs, features]."""
    valid: np.ndarray
    needed: np.ndarray
    """[messages, WINDOW]"""
    weights: np.ndarray


def examples_of(labelled: Indexed, weight: float) -> Examples:
    found = []
    for chosen in blocks(labelled.queries):
        block = Block(labelled.history, [labelled.queries[index] for index in chosen])
        window = reply_window(block, search_parts(block, None))
        needed = [
            [end - 1 - back in labelled.needs[index] for back in range(WINDOW)]
            for index, end in zip(chosen, block.ends, strict=True)
        ]
        features = [window.features[group] for group in GROUPS]
        found.append(
            Examples(features, window.valid, np.array(needed), np.full(len(chosen), weight))
        )
    return _joined(found)


def molweni_examples(dialogues: Sequence[Labelled], settings: GraphSettings) -> list[Examples]:
    exchanges = parse_dialogues(dialogues, settings)
    nameless = [exchange._replace(speaker=None) for exchange in exchanges]
    return [
        examples_of(index_labelled(dialogues, given, settings), weight)
        for given, weight in ((exchanges, _MOLWENI), (nameless, _NO_SPEAKERS))
    ]


def fit(molweni: Sequence[Examples], cast: Indexed) -> ReplyModel:
    """Raise the chance of each message's labelled turns, by full-batch Adam from a fixed seed."""
    examples = _joined([*molweni, examples_of(cast, _CAST)])
    features = torch.from_numpy(np.hstack(examples.features)).float()
    valid, needed = torch.from_numpy(examples.valid), torch.from_numpy(examples.needed)
    reachable = needed.any(1)
    weights = torch.from_numpy(examples.weights).float()[reachable]
    generator = torch.Generator().manual_seed(0)
    inputs, bias, output = (
        (0.1 * torch.randn(shape, generator=generator)).requires_grad_()
        for shape in ((features.shape[1], HIDDEN), (HIDDEN,), (HIDDEN,))
    )
    optimizer = torch.optim.Adam([inputs, bias, output], LEARNING_RATE, weight_decay=WEIGHT_DECAY)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, STEPS)
    for _ in range(STEPS):
        scores = torch.addmm(bias, features, inputs).relu() @ output
        logits = torch.full(valid.shape, -50.0).masked_scatter(valid, scores)[reachable]
        right = logits.masked_fill(~needed[reachable], -50.0).logsumexp(1)
        loss = (logits.logsumexp(1) - right) @ weights / weights.sum()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
    arrays = [values.detach().double().numpy() for values in (inputs, bias, output)]
    ends = np.cumsum([group.shape[1] for group in examples.features])
    return ReplyModel(dict(zip(GROUPS, np.split(arrays[0], ends[:-1]), strict=True)), *arrays[1:])


def _joined(parts: Sequence[Examples]) -> Examples:
    features, *others = zip(*parts, strict=True)
    groups = [np.concatenate(group) for group in zip(*features, strict=True)]
    return Examples(groups, *map(np.concatenate, others))


def main(folder: Path, out: Path = WEIGHTS) -> None:
    """Write the weights that fit FOLDER's molweni_dev.json and cast2020.json."""
    settings = GraphSettings()
    molweni, cast = read_molweni(folder / "molweni_dev.json"), read_cast(folder / "cast2020.json")
    sessions = index_labelled(cast, parse_dialogues(cast, settings), settings)
    out.write_text(fit(molweni_examples(molweni, settings), sessions).to_json())
    print(f"Weights: {out}")


if __name__ == "__main__":
    typer.run(main)
