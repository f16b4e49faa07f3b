import pytest

from dialogcore.reports.bootstrap import bootstrap, group_sums


def test_intervals_have_the_binomial_width_and_resample_whole_groups():
    values = [[number // 16 % 2] for number in range(1600)]

    def half_width(groups):
        low, high = bootstrap(["x"], group_sums(values, groups))["intervals"]["x"]
        return (high - low) / 2

    assert half_width(range(1600)) == pytest.approx(1.96 * 0.5 / 40, rel=0.1)
    assert half_width([n // 16 for n in range(1600)]) == pytest.approx(1.96 * 0.5 / 10, rel=0.1)


def test_a_mean_weighs_examples_and_not_groups():
    assert bootstrap(["x"], group_sums([[1], [1], [1], [0]], "aaab"))["scores"] == {"x": 0.75}
