"""One import of several kinds, and the nightly load."""

from datetime import date
from pathlib import Path

import pandas as pd
import pytest

from bus_schemas.errors import BadInput
from replay.log.history import standing_imports
from tests.support.logs import events
from tests.support.nightly import FRONT_DOOR, TABLES, District
from tests.support.real_data import census, day, load, site, state, steady
from wardtwin.cli.table_options import feed_tables
from wardtwin.intake.importing import Files, import_extract, import_files
from wardtwin.intake.readers.source import Frame
from wardtwin.intake.work import Undo
from wardtwin.intake.write_queue import submit
from wardtwin.services.runs import Run, simulate

TWO_WARDS = Path(__file__).parent / "cases" / "two-wards"
PLANNED = site(agents={})


def frames(**tables):
    return {kind: Files([Frame(kind, pd.DataFrame(rows))], site()) for kind, rows in tables.items()}


STAYS = {
    "id": [1, 2],
    "admitted": pd.to_datetime(["2024-03-01 10:00", "2024-03-02 11:00"]),
    "discharged": pd.to_datetime(["2024-03-03 09:00", None]),
    "ward": ["Elm", "Elm"],
}
MOVES = {
    "id": [2.0, 2.0],
    "ward": ["Elm", "Oak"],
    "entered": ["2024-03-02 11:00", "2024-03-03 08:00"],
}


def test_dataframes_of_several_kinds_are_one_import_and_one_undo(home):
    beds = {"ward": ["Elm", "Oak"], "beds": [20, 10]}
    summary = import_extract(home, frames(capacity=beds, transfers=MOVES, stays=STAYS))

    assert (summary.kind, summary.number, summary.read, summary.new) == ("extract", 1, 6, 4)
    assert state(home).wards.occupied() == {"Elm": 0, "Oak": 1}
    with home.log() as log:
        kinds = [(each.number, each.kind) for each in standing_imports(log)]
    assert kinds == [(1, "stays"), (1, "transfers"), (1, "capacity")]

    submit(home, Undo())

    assert not state(home).wards.stays
    with home.log() as log:
        assert not standing_imports(log)


def test_a_bad_table_keeps_the_others_out(home):
    with pytest.raises(BadInput, match="capacity has no column for beds"):
        import_extract(home, frames(stays=STAYS, capacity={"ward": ["Elm"], "size": [3]}))

    assert home.state().seq == 0


def two_wards(home, name, as_of, *kinds, **more):
    files = {kind: TWO_WARDS / f"{name}-{kind}.csv.gz" for kind in kinds} | more
    files = {
        kind: Files([path], PLANNED, as_of=date(2026, 10, as_of)) for kind, path in files.items()
    }
    if len(files) > 1:
        return import_extract(home, files)
    return import_files(home, *files, *files.values())


def plans(home):
    return [event.data for event in events(home, "action.occupancy_planned")]


@pytest.fixture
def loaded(home):
    two_wards(home, "history", 13, "stays", "transfers", capacity=TWO_WARDS / "beds.csv.gz")
    return home


def test_the_nightly_load_asks_once_on_the_whole_census(loaded):
    two_wards(loaded, "next-night", 14, "stays", "transfers")
    (plan,) = plans(loaded)
    assert (plan.date, plan.remove) == (date(2026, 10, 15), 0)
    assert state(loaded).wards.occupied() == {"AMU": 10, "W1": 30}


def test_advice_on_a_half_loaded_census_is_made_again(loaded):
    for kind in ("stays", "transfers", "transfers"):
        two_wards(loaded, "next-night", 14, kind)
    assert [plan.date.day for plan in plans(loaded)] == [15, 15]
    half, whole = (plan.forecast.units["AMU"].last_census for plan in plans(loaded))
    assert half > whole == 10
    assert state(loaded).census.days[date(2026, 10, 14)].units["AMU"].admissions == 10


@pytest.mark.parametrize("steps", [[("stays", "transfers")], [("transfers",), ("stays",)]])
def test_deleted_rows_leave_their_beds(loaded, steps):
    assert sum(two_wards(loaded, "rows-deleted", 14, *kinds).withdrawn for kinds in steps) == 5
    assert census(loaded, complete=True)[date(2026, 10, 14)] == 35


def test_several_nights_at_once_ask_only_about_the_last(home):
    load(home, "stays", steady(range(30), as_of=29), site=PLANNED, as_of=day(29))
    (path := home.path / "later.csv").write_text(steady(range(25, 33), as_of=32))
    import_extract(home, {"stays": Files([path], as_of=day(32))})
    assert [plan.date for plan in plans(home)] == [day(33)]


def test_a_district_night_by_night_has_its_true_census(home):
    district, first = District(day(33)), day(20)
    district.load(home, first, day(30))
    for night in (31, 32, 33):
        summary = district.load(home, day(night - 2), day(night), TABLES | FRONT_DOOR)
        assert not summary.withdrawn
    assert district.wrong_nights(home, first, day(33)) == []


def test_a_feed_plays_several_kinds_in_time_order(home, tmp_path):
    tables = {
        "stays": "id,In,discharged,ward\n1,2024-01-01 12:00,2024-01-04 09:00,Oak",
        "transfers": "id,ward,entered\n1,Elm,2024-01-01 12:00\n1,Oak,2024-01-02 12:00",
        "emergency": "id,arrived,left,outcome\n1,2024-01-01 08:00,2024-01-01 12:00,admitted",
        "waitlist": "id,joined\n7,2024-01-03 10:00",
        "capacity": "ward,beds\nElm,3\nOak,4",
    }
    for kind, text in tables.items():
        (tmp_path / kind).write_text(text)
    options = [f"{kind}={tmp_path / kind}".removeprefix("stays=") for kind in tables]
    simulate(home, Run(site(), feed=feed_tables(options, ["stays.admitted=In"], None, None)))
    played = [event.type for event in events(home) if event.source == "feed" and event.subject]
    assert [each for each in played if each not in ("emergency.decided", "emergency.left")] == [
        "emergency.arrived",
        "ward.admitted",
        "ward.transferred",
        "waitlist.joined",
        "ward.discharged",
    ]
    assert len(events(home, "capacity.changed")) == 2
