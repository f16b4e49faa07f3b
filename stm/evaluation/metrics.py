"""The challenge's ranking scores. Candidates of equal score count against the right ones."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

_RECALL_AT = (1, 2, 5, 10, 50)
SCORE_NAMES = (*(f"R@{k}" for k in _RECALL_AT), "MRR", "MAP")


def example_scores(scores: np.ndarray, right: np.ndarray, unranked: int = 0) -> list[float]:
    """Give one example's value of each of SCORE_NAMES. `unranked` right answers have no score."""
    ranks = np.flatnonzero(right[np.lexsort((right, -scores))]) + 1
    first = ranks[0] if len(ranks) else np.inf
    precisions = np.arange(1, len(ranks) + 1) / ranks
    recalls = [float(first <= k) for k in _RECALL_AT]
    return [*recalls, float(1 / first), float(precisions.sum() / (len(ranks) + unranked))]


def mean_scores(examples: ArrayLike) -> dict[str, float]:
    return dict(zip(SCORE_NAMES, np.asarray(examples).mean(axis=0).tolist(), strict=True))


def describe_ranking(scores: Mapping[str, float]) -> str:
    """Give the scores as one line. Those that an earlier version saved lack R@2 and R@5."""
    return "  ".join(f"{name} {scores[name]:.3f}" for name in SCORE_NAMES if name in scores)
