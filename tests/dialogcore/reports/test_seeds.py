import numpy as np
import pytest
from scipy import stats

from dialogcore.reports.bootstrap import over_seeds

TRIALS = 2000
# Each trial is a score of its own, so that one call gives all their intervals.
NAMES = [str(trial) for trial in range(TRIALS)]


def simulated(rng, spreads, seeds=3, groups=20):
    """A system whose true score is 0. The spreads are those of one run's score."""
    by_seed, by_group, by_both = spreads
    values = by_group * rng.normal(size=(1, groups, TRIALS))
    values = (values + by_both * rng.normal(size=(seeds, groups, TRIALS))) * groups**0.5
    values += by_seed * rng.normal(size=(seeds, 1, TRIALS))
    return np.concatenate([values, np.ones((seeds, groups, 1))], -1)


def coverage(intervals):
    return np.mean([low <= 0 <= high for low, high in intervals.values()])


@pytest.mark.parametrize("seeds, groups", [(2, 20), (3, 20), (3, 5), (5, 20)])
@pytest.mark.parametrize("spreads", [(1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 1, 1), (2, 0.3, 1)])
def test_intervals_hold_the_true_score_and_gap_in_95_percent_of_trials(spreads, seeds, groups):
    rng = np.random.default_rng(0)
    own, other = (simulated(rng, spreads, seeds, groups) for _ in "ab")
    rule = simulated(rng, (0, 1, 0), 1, groups)
    found = [over_seeds(NAMES, own, theirs) for theirs in (other, rule)]
    found.append(over_seeds(NAMES, own, other, paired_seeds=True))
    for intervals in (found[0]["intervals"], *(figures["gap_intervals"] for figures in found)):
        # The lower bound is three standard errors below 95%.
        assert 0.935 < coverage(intervals) < 0.998


def test_a_plain_bootstrap_over_three_seeds_would_fall_short():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(TRIALS, 3))
    low, high = np.quantile(scores[:, rng.integers(3, size=(200, 3))].mean(-1), [0.025, 0.975], 1)
    assert np.mean((low < 0) & (high > 0)) < 0.8


def runs(*scores, groups=4):
    return np.array([[[score, 1.0]] * groups for score in scores])


def test_where_only_seeds_differ_the_intervals_are_the_t_tests():
    own, other = [0.5, 0.7, 0.62], [0.45, 0.66, 0.55]
    for paired, test in (
        (False, stats.ttest_ind(own, other, equal_var=False)),
        (True, stats.ttest_rel(own, other)),
    ):
        found = over_seeds(["x"], runs(*own), runs(*other), paired_seeds=paired)
        assert found["gap_intervals"]["x"] == pytest.approx(list(test.confidence_interval()))
    assert found["gaps"]["x"] == pytest.approx(np.mean(own) - np.mean(other))


def test_a_system_has_no_gap_to_itself_and_one_group_is_no_fault():
    own = runs(0.5, 0.7, groups=1)
    assert over_seeds(["x"], own, own, paired_seeds=True)["gap_intervals"] == {"x": [0, 0]}
