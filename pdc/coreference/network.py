"""The ranker's network, in NumPy. Its weights are in network.json."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np

WEIGHTS_FILE = Path(__file__).with_suffix(".json")
Features = dict[str, float]
"""Values by feature name. A feature that is left out is 0."""


@dataclass(frozen=True)
class Network:
    """One hidden layer of ReLUs, which scores each option of a pronoun from its features."""

    rows: dict[str, np.ndarray]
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
        def line(values: np.ndarray) -> str:
            return json.dumps((values.astype(float).round(3) + 0).tolist(), separators=(",", ":"))

        rows = ",\n".join(f"{json.dumps(name)}:{line(row)}" for name, row in self.rows.items())
        path.write_text(f'{{"output":{line(self.output)},\n"rows":{{\n{rows}\n}}}}\n', "utf-8")


@cache
def load_network(path: Path = WEIGHTS_FILE) -> Network:
    stored = json.loads(path.read_text("utf-8"))
    rows = {name: np.array(row) for name, row in stored["rows"].items()}
    return Network(rows, np.array(stored["output"]))
