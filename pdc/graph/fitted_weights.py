"""The file format of the small fitted networks: a JSON object with one named array on each line."""

import json
from pathlib import Path

import numpy as np

Weights = dict[str, np.ndarray]


def read_weights(path: Path) -> Weights:
    return {name: np.array(values) for name, values in json.loads(path.read_bytes()).items()}


def write_weights(weights: Weights, path: Path) -> None:
    """Write the weights, rounded to three decimals."""
    # Adding 0 turns -0.0 into 0.0.
    rounded = {
        name: (values.astype(float).round(3) + 0).tolist() for name, values in weights.items()
    }
    lines = (json.dumps({name: rounded[name]}, separators=(",", ":"))[1:-1] for name in weights)
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")
