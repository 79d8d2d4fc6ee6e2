import numpy as np
import pytest
from scipy import stats

from firewalker.experiments.statistics import mean_of, running_mean, share_of


@pytest.mark.parametrize("count", [2, 3, 6, 7, 12, 100])
def test_intervals_agree_with_scipy(count):
    values = np.random.default_rng(count).normal(100, 1, count)
    mean, low, high = mean_of([None, *values])
    expected = stats.t.interval(0.95, count - 1, 0, stats.sem(values))
    assert (low - mean, high - mean) == pytest.approx(expected, rel=1e-3)
    for wins in (0, 1, count):
        expected = stats.binomtest(wins, count).proportion_ci(method="wilson")
        assert share_of(np.arange(count) < wins)[1:] == pytest.approx(expected, abs=1e-6)


def test_too_few_runs_give_no_interval():
    assert (mean_of([]), mean_of([3.0])) == ((None, None, None), (3.0, None, None))


def test_running_mean():
    assert running_mean(np.array([2.0, 4, 6, 0]), 2).tolist() == [2, 3, 5, 3]
