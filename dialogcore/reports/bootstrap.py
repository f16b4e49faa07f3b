"""95% intervals over groups of examples, such as a dialogue's turns, and over training seeds."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple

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
    """Give the mean of each value of `group_sums`. This is the default `Score`."""
    return sums[..., :-1] / sums[..., -1:]


def bootstrap(
    names: Sequence[str],
    statistics: np.ndarray,
    baseline: np.ndarray | None = None,
    score: Score = means,
) -> dict[str, dict]:
    """Give the `scores` of statistics [groups, k] and their percentile `intervals`, by name.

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
    return _named(names, zip(point, low, high, strict=True))


def _named(names: Sequence[str], estimates: Iterable[Sequence[np.ndarray]]) -> dict[str, dict]:
    """Name the values, lower bounds and upper bounds of the scores, and then of any gaps."""
    keys, figures = (("scores", "intervals"), ("gaps", "gap_intervals")), {}
    for (value, interval), (point, *bounds) in zip(keys, estimates, strict=False):
        figures[value] = dict(zip(names, point.tolist(), strict=True))
        figures[interval] = dict(zip(names, np.stack(bounds, -1).tolist(), strict=True))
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


class _Runs(NamedTuple):
    scores: np.ndarray
    """[seeds, scores]."""
    deviations: np.ndarray
    """[seeds, groups, scores]. Over groups, their squares sum to the jackknife's variance."""


def over_seeds(
    names: Sequence[str],
    statistics: np.ndarray,
    baseline: np.ndarray | None = None,
    score: Score = means,
    paired_seeds: bool = False,
) -> dict[str, dict]:
    """Give what `bootstrap` does, for the mean over seeds of statistics [seeds, groups, k].

    A system that has no seed has one entry. Gaps are paired by group. They are paired by seed only
    with `paired_seeds`, which is for two ways of using the same trained models.
    """
    own = _jackknife(statistics, score)
    estimates = [_estimate([own])]
    if baseline is not None:
        theirs = _Runs(*map(np.negative, _jackknife(baseline, score)))
        terms = [_Runs(*map(np.add, own, theirs))] if paired_seeds else [own, theirs]
        estimates.append(_estimate(terms))
    return _named(names, estimates)


def _jackknife(statistics: np.ndarray, score: Score) -> _Runs:
    totals, groups = statistics.sum(1, keepdims=True), statistics.shape[1]
    without_each = score(totals - statistics if groups > 1 else totals)
    deviations = without_each - without_each.mean(1, keepdims=True)
    return _Runs(score(totals)[:, 0], deviations * np.sqrt((groups - 1) / groups))


def _estimate(terms: Sequence[_Runs]) -> tuple[np.ndarray, ...]:
    """Give the sum [scores] of the terms' means, whose seeds are independent, and its bounds.

    Seeds and groups are crossed random effects. A bootstrap over three seeds has too few distinct
    samples to reach 95%, so each source of variance gets its own Student's t quantile, and the two
    margins add in quadrature.
    """
    deviations = np.sum([term.deviations.mean(0) for term in terms], 0)
    by_groups = np.square(deviations).sum(0)
    by_seeds, interaction, welch = np.zeros((3, len(by_groups)))
    for scores, own in terms:
        if (seeds := len(scores)) > 1:
            variance = scores.var(0, ddof=1) / seeds
            by_seeds += variance
            welch += variance**2 / (seeds - 1)
            interaction += own.var(0, ddof=1).sum(0) / seeds
    freedom = np.divide(by_seeds**2, welch, out=np.ones_like(welch), where=welch > 0)
    t_seeds, t_groups = (stats.t.ppf(0.975, df) for df in (freedom, max(len(deviations) - 1, 1)))
    # Both variances hold the interaction of seeds with groups, which must count once.
    both = t_seeds**2 * by_seeds + t_groups**2 * np.maximum(by_groups - interaction, 0)
    margin = np.sqrt(np.maximum(both, t_groups**2 * by_groups))
    mean = np.sum([term.scores.mean(0) for term in terms], 0)
    return mean, mean - margin, mean + margin
