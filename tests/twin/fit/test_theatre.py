"""Fitting a list that waits for theatre time."""

from datetime import timedelta

import pytest

from bus_schemas.site import Site
from tests.support.lists import FIRST_DAY, InventedList, final_state
from twin.fit.list_pace import ListPast
from twin.fit.list_record import ListRecord
from twin.fit.settings import Settings
from twin.fit.waitlist_theatre import fit_theatre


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
