import numpy as np
import pytest

from benchmarks.daily_looks import NULLS, found_better
from twin import confidence_sequence
from twin.confidence_sequence import PRECISION, RunningMean


def test_the_interval_ends_where_the_evidence_reaches_twenty_to_one(monkeypatch):
    monkeypatch.setattr(confidence_sequence, "LEAST_SKEW", 0)
    values = np.array([5.0, 1, 7, -1, 4, 2, 6, 0])  # with no skew, and none that moves together
    interval = RunningMean.of(range(8), values, 1).interval
    for limit in (interval.low, interval.high):
        gaps, mixed = values - limit, 8 + PRECISION
        squares = mixed * gaps @ gaps
        evidence = (PRECISION / mixed) ** 0.5 * (squares / (squares - gaps.sum() ** 2)) ** 4
        assert evidence == pytest.approx(20)


def test_values_that_move_together_count_as_one():
    days = np.array([3.0, 1, 4, 1, 5, 2])
    once = RunningMean.of(range(6), days, 1).interval
    often = RunningMean.of(np.repeat(range(6), 8), np.repeat(days, 8), 1).interval
    assert dict(often) == pytest.approx(dict(once))
    early = RunningMean.of(range(40), np.ones(40), 14)
    assert (early.interval, early.days_to_interval) == (None, 28)


@pytest.mark.parametrize("case", ["planner, correlated and skewed", "admitter, rare large losses"])
def test_repeated_looks_seldom_find_an_idle_agent_better_and_do_find_a_good_one(case):
    assert found_better(NULLS[case], trials=40, every=7) <= 2
    assert found_better(NULLS[case], trials=10, every=7, gain=20) == 10


def test_the_days_that_a_verdict_still_takes_are_about_right():
    values = np.tile([1.5, -0.5, -0.5, 1.5], 100)
    more = RunningMean.of(range(20), values[:20], 1).days_to_tell
    first = next(
        n for n in range(20, 400) if RunningMean.of(range(n), values[:n], 1).interval.low > 0
    )
    assert more > 5 and 20 + more == pytest.approx(first, rel=0.25)
    assert RunningMean.of(range(20), values[:20] - 0.499, 1).days_to_tell is None
