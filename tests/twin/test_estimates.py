import numpy as np
import pytest
from scipy import stats

from twin.estimates import mean_in_blocks, rate, share


def test_rates_and_shares_have_the_exact_intervals():
    assert (rate(10, 2).low, rate(10, 2).high) == pytest.approx((2.3977, 9.1952), abs=1e-4)
    exact = stats.binomtest(3, 20).proportion_ci()
    assert (share(3, 20).low, share(3, 20).high) == pytest.approx(tuple(exact))
    assert (share(0, 5).low, share(5, 5).high, rate(0, 1).low) == (0, 1, 0)


def test_values_that_move_together_count_as_one():
    days = [3.0, 1.0, 4.0, 1.0, 5.0]
    mean = mean_in_blocks([(day, value) for day, value in enumerate(days) for _ in range(8)], 5)
    assert (mean.low, mean.high) == pytest.approx(stats.ttest_1samp(days, 0).confidence_interval())
    assert mean_in_blocks(enumerate(days), 6) is None


def test_the_interval_allows_for_rare_losses_that_a_short_trial_misses():
    random = np.random.default_rng(1)
    trials = random.normal(35, 5, (300, 20)) - 120 * (random.random((300, 20)) < 0.03)
    plain, wider = (
        np.mean([35 - 3.6 in mean_in_blocks(enumerate(each), 5, unseen) for each in trials])
        for unseen in (0, 120)
    )
    assert plain < 0.7 < 0.95 <= wider
