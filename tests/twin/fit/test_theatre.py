"""Fitting a list that waits for theatre time."""

from datetime import timedelta

import pytest

from bus_schemas.site import Site
from tests.support.lists import FIRST_DAY, InventedList, Patient, final_state, noon, played
from twin.calendar import DAY
from twin.fit.list_pace import ListPast
from twin.fit.list_record import ListRecord
from twin.fit.origins import list_from
from twin.fit.settings import Settings
from twin.fit.waitlist_theatre import fit_theatre
from twin.history import History


def fitted(names=("soon", "middle", "routine"), **changes):
    state, settings = final_state(InventedList(days=364, **changes).patients(1)), Settings()
    past = ListPast(ListRecord.of(state), Site(), FIRST_DAY + timedelta(364))
    fit_theatre(settings, past, {"main": names})
    return settings.usable()["waitlist"]


def test_operations_notice_and_priority():
    pool = fitted(operations=(6, 0, 8, 0, 6, 0, 0), notice=7)["pools"]["main"]
    assert pool["operations_per_weekday"] == [6, 0, 8, 0, 6, 0, 0]
    assert (pool["rule"], pool["notice_days"], pool["out_of_turn_share"]) == ("priority", 7, 0)


def test_first_come_with_a_fifth_out_of_turn():
    pool = fitted(order="first_come", out_of_turn=0.2, backlog=250)["pools"]["main"]
    assert pool["out_of_turn_share"] == pytest.approx(0.2, abs=0.04)


def test_targets_differ_as_the_real_ones_do():
    classes = fitted(order="targets", backlog=400)["classes"]
    gap = classes["routine"]["target_days"] - classes["middle"]["target_days"]
    assert gap == pytest.approx(90, abs=3)


def test_a_priority_against_the_order_of_the_file_becomes_targets():
    ward = fitted(names=("routine", "soon", "middle"))
    assert ward["pools"]["main"]["rule"] == "targets"
    assert ward["classes"]["routine"]["target_days"] > ward["classes"]["soon"]["target_days"] + 3000


def test_a_check_plays_on_from_those_who_were_really_waiting():
    """Thirty joined on day 0 and five have gone. One a day is admitted from day 10."""
    history = History()
    for _, event in played([Patient("all", 0, 3 if n < 5 else 50, True) for n in range(30)]):
        history.see(event)
    stay = {"shape": "fixed", "mean_days": 0.25}
    ward = {
        "unit": "theatre",
        "pools": {"main": {"operations_per_weekday": [1] * 7, "admit_time": "12:00"}},
        "classes": {
            "all": {"pool": "main", "arrivals_per_day": 0, "stay": stay, "deadline_days": "none"}
        },
    }
    site = Site(start=FIRST_DAY + timedelta(10), waitlist=ward)
    listings = list_from(history, site, 1, noon(60)).listings.values()
    assert [(each.ended - each.joined) / DAY for each in listings] == list(range(10, 35))
