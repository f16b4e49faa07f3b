"""A small network that gives the chance that a message follows on from each recent turn.

Its weights, in reply_model.json, are fitted to Molweni and TREC CAsT by `evaluation.fitting`.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from pdc.graph.relevance.reply_features import GROUPS, Window

WEIGHTS = Path(__file__).with_suffix(".json")


@dataclass(frozen=True)
class ReplyModel:
    """One hidden layer of rectified units, and a softmax over the turns."""

    inputs: dict[str, np.ndarray]
    """For each of `GROUPS`, [features, hidden]."""
    bias: np.ndarray
    output: np.ndarray

    def shares(self, window: Window) -> Iterator[tuple[str, np.ndarray]]:
        """Give how much each group adds to the chances [queries, WINDOW] of the groups before it.

        The shares add up to the chances that all the features give.
        """
        hidden, before = self.bias, np.zeros(window.valid.shape)
        for group in GROUPS:
            hidden = hidden + window.features[group] @ self.inputs[group]
            logits = np.full(window.valid.shape, -np.inf)
            logits[window.valid] = hidden.clip(0) @ self.output
            odds = np.exp(logits - logits.max(1, keepdims=True))
            chances = odds / odds.sum(1, keepdims=True)
            yield group, chances - before
            before = chances

    def to_json(self) -> str:
        arrays = {**self.inputs, "bias": self.bias, "output": self.output}
        lines = (
            f'"{name}": {json.dumps(values.round(3).tolist(), separators=(",", ":"))}'
            for name, values in arrays.items()
        )
        return "{\n" + ",\n".join(lines) + "\n}\n"


@cache
def fitted_model() -> ReplyModel:
    arrays = {name: np.array(values) for name, values in json.loads(WEIGHTS.read_text()).items()}
    return ReplyModel({group: arrays[group] for group in GROUPS}, arrays["bias"], arrays["output"])
