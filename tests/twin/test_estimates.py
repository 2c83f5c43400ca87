import pytest
from scipy import stats

from twin.estimates import rate, share


def test_rates_and_shares_have_the_exact_intervals():
    assert (rate(10, 2).low, rate(10, 2).high) == pytest.approx((2.3977, 9.1952), abs=1e-4)
    exact = stats.binomtest(3, 20).proportion_ci()
    assert (share(3, 20).low, share(3, 20).high) == pytest.approx(tuple(exact))
    assert (share(0, 5).low, share(5, 5).high, rate(0, 1).low) == (0, 1, 0)
