"""What the path generator knows of each relevant turn, beside its words."""

import math
from array import array
from collections.abc import Mapping, Sequence
from typing import Any

from dialogcore.storage.schemas import SIGNALS

WIDTH = len(SIGNALS) + 7
ON_PATH = WIDTH - 3
"""The place of the rule's own choice, which is 0 or 1."""
_SMALLEST_SCORE = 0.01


def turn_signals(row: Mapping[str, Any], best: float) -> Sequence[float]:
    """Describe a row of `relevance`, with any edge's strength, in `WIDTH` numbers of about 1.

    `best` is the score of rank 1.
    """
    strength = row["question_strength"]
    behind = (best - row["score"]) / max(abs(best), _SMALLEST_SCORE)
    values = [
        *(2 * row[name] for name in SIGNALS),
        row["score"],
        min(behind, 1),
        math.exp(-10 * behind),
        1 / row["rank"],
        bool(row["on_path"]),
        strength is not None,
        math.log1p(strength or 0),
    ]
    # Every turn of a shard has ten of these, and a list is four times as large.
    return array("f", values)
