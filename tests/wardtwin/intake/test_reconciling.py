"""Correcting the twin from a bed list."""

import csv
import random
from datetime import date

import pytest

from bus_schemas.errors import BadInput
from tests.support.logs import events
from tests.support.real_data import census, day, load, state, steady, timelines
from tests.support.rig import shared
from wardtwin.intake.work import Undo
from wardtwin.intake.write_queue import submit

STAYS = """id,admitted,discharged,unit
right,2024-01-01 10:00,,North
gone,2024-01-01 10:00,,North
moved,2024-01-02 10:00,,North
still here,2024-01-02 10:00,2024-01-03 10:00,South
newer than the list,2024-01-06 10:00,,North
elsewhere,2024-01-02 10:00,,Annexe
"""
LIST = """id,unit,admitted
right,North,2024-01-01 10:00
moved,South,2024-01-02 10:00
still here,South,2024-01-02 10:00
unheard of,South,2024-01-05 10:00
"""


def test_each_kind_of_difference_is_found_and_corrected(home):
    load(home, "stays", STAYS)
    before = state(home).wards.stays
    summary = load(home, "bed list", LIST)
    assert f"{summary.as_of:%d %H:%M}" == "05 10:00"
    kinds = [
        "agreed",
        "missed transfers",
        "still in a bed",
        "missed admissions",
        "missed discharges",
    ]
    assert summary.found == dict.fromkeys(kinds, 1)
    assert state(home).wards.occupied() == {"North": 2, "South": 3, "Annexe": 1}
    assert "Annexe" in summary.remarks[0]
    assert load(home, "bed list", LIST).found == {"agreed": 4, "missed discharges": 0}
    submit(home, Undo())
    assert state(home).wards.stays == before


def test_a_guessed_discharge_gives_way_to_the_real_one(home):
    load(home, "stays", STAYS)
    load(home, "bed list", LIST)
    (doubt,) = events(home, "ward.doubted")
    load(
        home,
        "stays",
        STAYS.replace("gone,2024-01-01 10:00,", "gone,2024-01-01 10:00,2024-01-04 09:00"),
    )
    assert timelines(events(home))[doubt.subject][1:] == [("discharged", "01-04 09:00", "North")]


def test_a_list_of_other_numbers_discharges_nobody(home):
    load(home, "stays", steady(range(10), as_of=9))
    with pytest.raises(BadInput, match="knows only 0 of the 3 visits"):
        load(home, "bed list", "id\nM1\nM2\nM3", as_of=day(9))
    assert len(state(home).wards.stays) == 50


def test_hdhi_with_one_discharge_in_a_hundred_lost(home):
    last, chance = "2019-03-31", random.Random(1)
    with shared("data/stays/hdhi-stays.csv").open() as file:
        _, *stays = csv.reader(file)
    with shared("data/census/hdhi-census.csv").open() as file:
        true = {date.fromisoformat(row["date"]): int(row["census"]) for row in csv.DictReader(file)}
    lost = {stay[0] for stay in chance.sample(stays, len(stays) // 100)}
    rows = [f"{i},{came},{'' if i in lost or left > last else left}" for i, came, left, _ in stays]
    as_of = date.fromisoformat(last)
    flagged = load(
        home, "stays", "\n".join(["id,admitted,discharged", *rows]), as_of=as_of
    ).too_long
    assert census(home)[as_of] - true[as_of] > 130 and flagged > 110

    in_bed = [number for number, came, left, _ in stays if came <= last < left]
    summary = load(home, "bed list", "\n".join(["id", *in_bed]), as_of=as_of)
    restored = census(home, complete=True)
    assert restored[as_of] == true[as_of] == len(state(home).wards.stays)
    assert sum(abs(restored[each] - true[each]) for each in true if each in restored) < 0.7 * 700
    assert len(restored) > 650 and summary.too_long == 0


@pytest.mark.parametrize("kept", [slice(6), slice(-6, None), slice(35)])
def test_a_cut_list_discharges_nobody(home, kept):
    header, *rows = steady(range(10), as_of=9).splitlines()
    load(home, "stays", "\n".join([header, *rows]))
    cut = "\n".join([header, *[row for row in rows if row.endswith(",")][kept]])
    with pytest.raises(BadInput, match=r"expects about 50.*--whole-list"):
        load(home, "bed list", cut, as_of=day(9))
    assert len(state(home).wards.stays) == 50
    load(home, "bed list", cut, as_of=day(9), is_whole=True)
    assert len(state(home).wards.stays) == len(cut.splitlines()) - 1
