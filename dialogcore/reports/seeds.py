"""95% intervals that cover both the choice of test dialogues and the training seed.

Seeds and groups of examples are crossed random effects. A bootstrap over three seeds has too few
distinct samples to reach 95%, so each source of variance gets its own Student's t quantile, and
the two margins add in quadrature.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

from dialogcore.reports.bootstrap import Score, means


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
    estimates = {("scores", "intervals"): [own]}
    if baseline is not None:
        theirs = _Runs(*map(np.negative, _jackknife(baseline, score)))
        estimates["gaps", "gap_intervals"] = (
            [_Runs(*map(np.add, own, theirs))] if paired_seeds else [own, theirs]
        )
    figures = {}
    for (value, interval), terms in estimates.items():
        mean, margin = sum(term.scores.mean(0) for term in terms), _margin(terms)
        bounds = np.stack([mean - margin, mean + margin], -1)
        figures[value] = dict(zip(names, np.asarray(mean).tolist(), strict=True))
        figures[interval] = dict(zip(names, bounds.tolist(), strict=True))
    return figures


def _jackknife(statistics: np.ndarray, score: Score) -> _Runs:
    totals, groups = statistics.sum(1, keepdims=True), statistics.shape[1]
    without_each = score(totals - statistics if groups > 1 else totals)
    deviations = without_each - without_each.mean(1, keepdims=True)
    return _Runs(score(totals)[:, 0], deviations * np.sqrt((groups - 1) / groups))


def _margin(terms: Sequence[_Runs]) -> np.ndarray:
    """Give the half-width [scores] for the sum of the terms' means, whose seeds are independent."""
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
    return np.sqrt(np.maximum(both, t_groups**2 * by_groups))
