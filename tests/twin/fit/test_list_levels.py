"""The present level of a weekly count, and closures."""

import numpy as np
import pytest

from twin.fit.list_levels import closures, present_levels

CHANCES = np.array([0.1, 0.5, 0.9])


def test_a_few_weeks_of_arrivals_are_as_unsure_as_poisson_says():
    low, middle, high = present_levels(np.full(4, 25.0), CHANCES, at_random=True)
    assert middle == pytest.approx(25, rel=0.02)
    assert high - low == pytest.approx(2 * 1.28 * 2.5, rel=0.1)


@pytest.mark.parametrize(("weeks", "level"), [(1, 20), (4, 16)])
def test_a_lasting_fall_moves_the_level_and_one_odd_week_does_not(weeks, level):
    weekly = np.array([20.0] * 40 + [16] * weeks)
    assert present_levels(weekly, CHANCES, at_random=False)[1] == pytest.approx(level, rel=0.02)


def test_a_closure_is_short():
    assert list(closures(np.array([20.0] * 9 + [5, 0, 19]))[-4:]) == [1, 0.25, 0, 1]
    assert (closures(np.array([20.0] * 9 + [5] * 4)) == 1).all()
