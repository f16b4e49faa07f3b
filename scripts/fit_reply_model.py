"""Fit the reply model to Molweni's dev file and TREC CAsT 2020. See docs/reference/relevance.md."""

from pathlib import Path

import torch
import typer

from pdc.evaluation.relevance.fitting import by_group, fit_session, reply_batch, train_reply_model
from pdc.evaluation.relevance.indexed import Indexed, index_labelled, parse_dialogues
from pdc.evaluation.relevance.labelled import read_cast, read_molweni
from pdc.graph.fitted_weights import Weights
from pdc.graph.settings import GraphSettings
from pdc.relevance.reply_model import WEIGHTS_FILE, ReplyModel

_HIDDEN = 16
# The precision of a normal prior on the weights.
_PENALTY = 50.0
_NAMELESS_WEIGHT = 0.3


def fit_chat(named: Indexed, nameless: Indexed) -> Weights:
    """Fit the network to chats, and to the same without speakers, for where none are given."""
    batch, widths = reply_batch([(named, 1.0), (nameless, _NAMELESS_WEIGHT)], in_session=False)
    generator = torch.Generator().manual_seed(0)
    parameters = inputs, bias, output = [
        0.1 * torch.randn(shape, generator=generator)
        for shape in ((batch.features.shape[1], _HIDDEN), (_HIDDEN,), (_HIDDEN,))
    ]

    def score(features: torch.Tensor) -> torch.Tensor:
        return torch.addmm(bias, features, inputs).relu() @ output

    train_reply_model(score, parameters, [batch], weight_decay=_PENALTY)
    others = {"bias": bias.detach().double().numpy(), "output": output.detach().double().numpy()}
    return by_group(inputs, widths) | others


def main(folder: Path, out: Path = WEIGHTS_FILE) -> None:
    """Write the weights that fit FOLDER's molweni_dev.json and cast2020.json."""
    settings = GraphSettings()
    molweni, cast = read_molweni(folder / "molweni_dev.json"), read_cast(folder / "cast2020.json")
    named = parse_dialogues(molweni, settings)
    nameless = [exchange._replace(speaker=None) for exchange in named]
    chat = fit_chat(*(index_labelled(molweni, one, settings) for one in (named, nameless)))
    session = fit_session(index_labelled(cast, parse_dialogues(cast, settings), settings))
    ReplyModel(chat, session).save(out)
    print(f"Weights: {out}")


if __name__ == "__main__":
    typer.run(main)
