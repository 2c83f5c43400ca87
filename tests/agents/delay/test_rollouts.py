"""Rollouts against queueing theory, and on a real ward's untidy state."""

import numpy as np
import pytest
from scipy.stats import gamma

from agents.delay import POLICIES
from agents.delay.chances import chance_on_joining, chances_on_list
from agents.roster import policy
from bus_schemas.errors import BadInput
from bus_schemas.messages.actions import Declined
from bus_schemas.messages.waitlist import LEVELS
from bus_schemas.site import Site
from tests.agents.delay.wards import fixed, join, ward_state
from tests.support.sites import queue
from twin.state import State

MANY = 20_000


def waits(chance):
    return [days for _, days in chance.wait_days]


def test_behind_a_markov_queue_the_wait_is_erlang():
    state = ward_state(queue(3, 1, 6), in_beds={"all": [1, 5, 40]}, waiting={"all": [4, 3, 2, 1]})
    for each in chances_on_list(state, MANY):
        assert each.chance.p_admit == 1
        assert waits(each.chance) == pytest.approx(gamma.ppf(LEVELS, each.place, scale=2), rel=0.06)


def test_with_exponential_patience_the_chance_has_a_closed_form():
    site = queue(3, 1, 6, {"shape": "exponential", "mean_days": 10})
    state = ward_state(site, in_beds={"all": [1, 2, 3]}, waiting={"all": [30, 3, 2]})
    assert chance_on_joining(state, "all", None, MANY).p_admit == pytest.approx(0.5 / 0.9, abs=0.01)


def test_a_deadline_and_within_both_cut_the_chance():
    state = ward_state(queue(1, 1, 5, deadline_days=4), in_beds={"all": [2]})
    for within, days in [(None, 4), (1, 1), (9, 4)]:
        chance = chance_on_joining(state, "all", within, MANY)
        assert chance.p_admit == pytest.approx(1 - np.exp(-days / 5), abs=0.01)
        assert chance.wait_days.p90 < days


def test_those_who_have_yet_to_come_overtake_a_lower_priority():
    """The wait is a busy period of the urgent class, which ends within 1.5 stays only if none
    of them joins during the half stay that remains, or exactly one joins in 1.5 stays."""
    classes = {"urgent": fixed(1, arrivals_per_day=0.6), "routine": fixed(1, deadline_days=1.6)}
    state = ward_state(one_pool(classes, beds=1, rule="priority"), in_beds={"urgent": [0.5]})
    expected = np.exp(-0.3) + 0.3 * np.exp(-0.3) * np.exp(-0.6)
    assert chance_on_joining(state, "routine", None, MANY).p_admit == pytest.approx(expected, 0.015)


@pytest.mark.parametrize("stayed", [0, 12, 30])
def test_the_remaining_stay_depends_on_the_time_spent(stayed):
    classes = {"all": {**fixed(1), "stay": {"mean_days": 12, "sd_days": 4}}}
    state = ward_state(one_pool(classes, beds=1), in_beds={"all": [stayed]})
    stay = gamma(9, scale=4 / 3)
    left = stay.isf(stay.sf(stayed) * (1 - np.array(LEVELS))) - stayed
    assert waits(chance_on_joining(state, "all", None, MANY)) == pytest.approx(left, rel=0.06)


def one_pool(classes, **pool):
    return Site(waitlist={"unit": "ward", "pools": {"beds": pool}, "classes": classes})


def test_an_occupant_of_no_known_class_takes_a_bed_and_so_does_one_too_many():
    in_beds = {"all": [8], None: [5], "unheard of": [1]}
    state = ward_state(one_pool({"all": fixed(10)}, beds=2), in_beds, origin="real")
    assert waits(chance_on_joining(state, "all")) == pytest.approx([5, 5, 5], abs=0.001)


def test_a_real_listing_past_its_deadline_keeps_its_place_and_gets_no_number():
    site = one_pool({"all": fixed(10, deadline_days=20)}, beds=1)
    state = ward_state(site, {"all": [8]}, {"all": [25, 1]}, origin="real")
    overdue, behind = (each.chance for each in chances_on_list(state))
    assert (overdue.p_admit, overdue.wait_days) == (None, None)
    assert "past the class's deadline of 20 days" in overdue.reason
    assert behind.wait_days.p50 == pytest.approx(12, abs=0.001)


def test_where_the_turn_is_unknown_each_class_may_have_it():
    site = one_pool({"a": fixed(10), "b": fixed(10)}, beds=1, rule="turns")
    state = ward_state(site, {"a": [8]}, {"a": [3], "b": [2]}, origin="real")
    for each in chances_on_list(state):
        assert waits(each.chance)[::2] == pytest.approx([2, 12], abs=0.001)


def test_a_list_with_dates_only_favours_no_class():
    site = one_pool({"a": fixed(1), "b": fixed(1)}, beds=1)
    state = ward_state(site, {"a": [0.5]}, origin="real")
    for name in "baba":
        join(state, name, days_ago=3)
    in_order = sorted(chances_on_list(state), key=lambda each: each.chance.wait_days.p50)
    assert [each.patient_class for each in in_order] == list("baba")


def test_an_empty_bed_shows_whose_turn_it_is():
    site = one_pool({"a": fixed(10), "b": fixed(10)}, beds=2, rule="turns", hold=True)
    state = ward_state(site, {"a": [8]}, {"a": [3]}, origin="real")
    assert chances_on_list(state)[0].chance.p_admit == 0  # held for a class that never comes
    assert waits(chance_on_joining(state, "b")) == [0, 0, 0]


@pytest.mark.parametrize("name", POLICIES)
def test_every_policy_declines_a_class_that_the_site_lacks(name):
    state = ward_state(queue(1, 1, 5))
    action = policy("delay", name).decide(state, join(state, "cardiac"), None)
    assert isinstance(action, Declined) and "no such class" in action.reason


def test_a_real_list_without_its_beds_gets_no_number():
    state = ward_state(queue(5, 1, 5), waiting={"all": [9, 8]}, origin="real")
    for chance in [chance_on_joining(state, "all"), *(w.chance for w in chances_on_list(state))]:
        assert chance.p_admit is None and "nobody is in a bed of 'ward'" in chance.reason


def test_without_a_waitlist_section_the_error_says_what_is_unknown():
    with pytest.raises(BadInput, match=r"no \[waitlist\] section"):
        chances_on_list(State())


def test_without_beds_there_is_no_chance_and_no_invented_wait():
    decide = policy("delay", "rollouts").decide
    state = ward_state(queue(0, 1, 5, deadline_days=3))
    assert decide(state, join(state, "all"), None).p_admit == 0
    state = ward_state(queue(0, 1, 5))
    assert "gave a bed" in decide(state, join(state, "all"), None).reason


def test_a_listing_reported_late_takes_its_place_and_counts_its_wait_from_joining():
    state = ward_state(one_pool({"all": fixed(10)}, beds=1), {"all": [8]}, {"all": [1]}, "real")
    event = join(state, "all", days_ago=3)
    before = state.dump()
    assert policy("delay", "rollouts").decide(state, event, None).wait_days.p50 == 5
    assert state.dump() == before
