"""The ranker's network, in NumPy. Its weights are in network.json."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from pdc.graph.fitted_weights import Weights, read_weights, write_weights

WEIGHTS_FILE = Path(__file__).with_suffix(".json")
Features = dict[str, float]
"""Values by feature name. A feature that is left out is 0."""


@dataclass(frozen=True)
class Network:
    """One hidden layer of ReLUs, which scores each option of a pronoun from its features."""

    rows: Weights
    """Each feature's weights [hidden]."""
    output: np.ndarray
    """[hidden]"""

    def encode(self, features: Features) -> np.ndarray:
        """Give the features' share of the hidden layer's input. Unknown ones have none."""
        return np.fromiter(features.values(), float, len(features)).dot(self.weights(features))

    def weights(self, names: Iterable[str]) -> np.ndarray:
        """Give the weights [names, hidden] of the named features."""
        numbers, matrix = self._table
        return matrix.take([numbers.get(name, -1) for name in names], axis=0)

    @cached_property
    def _table(self) -> tuple[dict[str, int], np.ndarray]:
        matrix = np.array([*self.rows.values(), np.zeros_like(self.output)], float)
        return {name: number for number, name in enumerate(self.rows)}, matrix

    def probabilities(self, inputs: np.ndarray) -> np.ndarray:
        """Give a distribution over the options from the hidden layer's inputs [options, hidden]."""
        scores = np.maximum(inputs, 0).dot(self.output)
        odds = np.exp(scores - scores.max())
        return odds / odds.sum()

    def save(self, path: Path) -> None:
        write_weights({"output": self.output, **self.rows}, path)


@cache
def load_network(path: Path = WEIGHTS_FILE) -> Network:
    rows = read_weights(path)
    output = rows.pop("output")
    return Network(rows, output)
