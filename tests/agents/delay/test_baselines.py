import numpy as np
import pytest

from agents.roster import policy
from tests.agents.delay.wards import join, ward_state
from tests.support.sites import queue
from twin.calendar import DAY
from twin.state.waitlist import ListingEnd


def answer(name, deadline_days="none", outcomes=((1, True), (9, False), (5, True), (3, True))):
    """For the third in the queue of a full ward that frees a bed every other day."""
    state = ward_state(queue(2, 1, 4, deadline_days), {"all": [1, 2]}, {"all": [7, 2]})
    state.waitlist.outcomes["all"] = [ListingEnd(days * DAY, got) for days, got in outcomes]
    return policy("delay", name).decide(state, join(state, "all"), None)


@pytest.mark.parametrize(
    ("name", "days"),
    [("class_average", 3), ("last_to_enter", 3), ("head_of_line", 7), ("queue_length", 5)],
)
def test_each_baseline_gives_its_own_wait(name, days):
    assert answer(name).wait_days.p50 == days


def test_the_class_average_gives_the_share_admitted():
    assert answer("class_average").p_admit == 0.75


def test_a_single_wait_becomes_a_chance_against_either_kind_of_deadline():
    erlang_within_its_mean = 1 - np.exp(-3) * (1 + 3 + 4.5)
    assert answer("head_of_line", 7).p_admit == pytest.approx(erlang_within_its_mean, abs=0.01)
    patience = {"shape": "exponential", "mean_days": 7}
    assert answer("head_of_line", patience).p_admit == pytest.approx(0.75**3, abs=0.01)


@pytest.mark.parametrize("name", ["class_average", "last_to_enter"])
def test_without_a_past_there_is_no_number(name):
    assert "has been admitted yet" in answer(name, outcomes=()).reason
