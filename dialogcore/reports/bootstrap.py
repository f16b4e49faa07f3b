"""Percentile bootstrap intervals over groups of examples, such as the turns of a dialogue."""

from collections.abc import Callable, Hashable, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

RESAMPLES = 2000

Score = Callable[[np.ndarray], np.ndarray]
"""From summed sufficient statistics [..., statistics] to scores [..., scores]."""


def group_sums(values: ArrayLike, groups: Sequence[Hashable]) -> np.ndarray:
    """Sum the examples' values [examples, k] by group, and append each group's size."""
    numbers = {group: number for number, group in enumerate(dict.fromkeys(groups))}
    rows = np.column_stack([np.asarray(values, float), np.ones(len(groups))])
    sums = np.zeros((len(numbers), rows.shape[1]))
    np.add.at(sums, [numbers[group] for group in groups], rows)
    return sums


def means(sums: np.ndarray) -> np.ndarray:
    """The `Score` that gives the mean of each value of `group_sums`."""
    return sums[..., :-1] / sums[..., -1:]


def bootstrap(
    names: Sequence[str],
    statistics: np.ndarray,
    baseline: np.ndarray | None = None,
    score: Score = means,
) -> dict[str, dict]:
    """Give the `scores` of statistics [groups, k] and their 95% `intervals`, each by name.

    With a baseline's statistics on the same groups, also give the `gaps` to its scores and their
    paired `gap_intervals`.
    """

    def estimates(groups: np.ndarray) -> np.ndarray:
        own = score(statistics[groups].sum(0))
        return np.stack([own] if baseline is None else [own, own - score(baseline[groups].sum(0))])

    every_group = np.arange(len(statistics))
    low = high = point = estimates(every_group)
    if len(statistics) > 1:
        low, high = stats.bootstrap(
            (every_group,),
            estimates,
            n_resamples=RESAMPLES,
            batch=100,
            vectorized=False,
            method="percentile",
            rng=0,
        ).confidence_interval
    keys = (("scores", "intervals"), ("gaps", "gap_intervals"))
    figures = {}
    for (value, interval), found, bounds in zip(
        keys, point, np.stack([low, high], -1), strict=False
    ):
        figures[value] = dict(zip(names, found.tolist(), strict=True))
        figures[interval] = dict(zip(names, bounds.tolist(), strict=True))
    return figures


def against_baselines(
    names: Sequence[str],
    statistics: np.ndarray,
    baselines: Mapping[str, np.ndarray],
    score: Score = means,
) -> dict[str, dict]:
    """Give `bootstrap`'s `scores` and `intervals`, and each of the `baselines` with its gaps."""
    compared = {}
    for name, theirs in baselines.items():
        figures = bootstrap(names, statistics, theirs, score)
        compared[name] = dict(zip(names, score(theirs.sum(0)).tolist(), strict=True))
        compared[name] |= {key: figures.pop(key) for key in ("gaps", "gap_intervals")}
    return figures | {"baselines": compared}
