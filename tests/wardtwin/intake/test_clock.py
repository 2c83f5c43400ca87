"""One wrong date neither moves the clock nor floods the log, and undo sets the clock back."""

import gzip
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import pytest

from bus_schemas.errors import BadInput, Refusal
from bus_schemas.messages.facts import Appointment, Movement
from bus_schemas.site.file import read_site
from tests.support.logs import events
from tests.support.reading import at
from tests.support.real_data import census, day, live, load, site, state, steady
from tests.support.sites import small
from twin.forecast.site import forecast
from wardtwin.intake.live import Live
from wardtwin.intake.summary import summary_lines
from wardtwin.intake.work import Undo
from wardtwin.intake.write_queue import submit

NOW = datetime.now(UTC)
NEXT_YEAR = NOW.year + 2
WALL = "2024-01-31T09:00"


def message(kind, when, visit="a", **more):
    return Movement(visit * 32, kind, at(when), at(when), "North", **more)


def history(home, **options):
    load(home, "stays", steady(range(30), as_of=29), as_of=day(29), **options)
    return len(events(home))


def adt(*rows):
    return "\n".join(
        f"MSH|^~\\&|||||{sent}||ADT^{event}|{visit}|P|2.5\nEVN|{event}|{sent}||||{happened}\n"
        f"PID|||M{visit}\nPV1||I|North||||||||||||||||{visit}"
        for event, visit, sent, happened in rows
    )


def test_a_first_live_message_from_the_far_future_is_refused(home):
    before = history(home)
    with live(home, wall=WALL) as feed:
        with pytest.raises(Refusal, match="more than a week ahead"):
            feed.send(message("admit", "2204-01-31T09:00"))
        feed.send(message("admit", WALL))
    assert state(home).clock == at(WALL) and len(events(home)) < before + 10


def test_a_message_days_ahead_has_just_happened_and_closes_no_clinic(home):
    booking = Appointment(
        "b" * 32, "booked", at("2024-02-05T08:00"), "provider_a", recorded=at(WALL)
    )
    with live(home, small(), wall=WALL) as feed:
        feed.send(booking)
        feed.send(message("update", "2024-02-06T09:00"), message("admit", "2024-01-31T17:00", "c"))
        assert feed.state.clock == at(WALL) and len(feed.state.clinic.sessions) == 1
        assert [stay.admitted for stay in feed.state.wards.stays.values()] == [at(WALL)]


def test_a_feed_recovers_from_a_wrong_date_in_its_very_first_message(home):
    with live(home, site(), wall=WALL) as feed:
        feed.send(message("admit", "2204-01-31T09:00"))
        feed.send(message("admit", WALL, "b"))
        feed.wait_until("2024-02-01T00:00")
    assert census(home) == {day(30): 1} and state(home).began_at == at(WALL)


def test_a_feed_that_lies_wholly_in_the_future_plays(home):
    with live(home, site(), wall=WALL) as feed:
        for number, visit in enumerate("abc", 1):
            feed.send(message("admit", f"2150-01-0{number}T09:00", visit))
    assert list(census(home).values()) == [1, 2]


@pytest.mark.parametrize("year", [1970, 1999, 2023])
def test_an_old_update_costs_a_handful_of_events(home, year):
    history(home)
    complete = census(home, complete=True)
    with live(home, wall=WALL) as feed:
        feed.send(message("admit", WALL))
        before = feed.state.seq
        feed.send(message("update", f"{year}-01-02T09:00"))
        feed.send(message("update", WALL, admitted=at("1970-01-02T00:00")))
        assert feed.state.seq <= before + 3
    assert census(home, complete=True) == complete


def test_an_old_admission_counts_from_its_recording_or_is_refused(home):
    history(home)
    with live(home, wall=WALL) as feed:
        with pytest.raises(Refusal, match="over a year before"):
            feed.send(message("admit", "2014-01-31T09:00"))
        feed.send(message("admit", "2014-01-31T09:00")._replace(recorded=at(WALL)))
        assert feed.state.wards.stays["a" * 32].admitted == at(WALL)


@pytest.mark.parametrize(
    ("kind", "text", "cause"),
    [
        ("stays", f"id,admitted,discharged\n1,2024-01-30,{NEXT_YEAR}-01-31", "line 2: discharged"),
        ("stays", f"id,admitted,discharged\n1,{NEXT_YEAR}-01-30,", "line 2: admitted"),
        ("transfers", f"id,unit,entered\n1,Elm,{NEXT_YEAR}-01-30", "line 2: entered"),
        ("waitlist", f"id,joined\n1,{NEXT_YEAR}-01-30", "line 2: joined"),
        ("census", f"date,occupied\n2024-01-30,5\n{NEXT_YEAR}-01-31,6", "line 3: date"),
        ("emergency", f"id,arrived,left\n1,{NEXT_YEAR}-01-30 10:00,", "line 2: arrived"),
        ("appointments", f"id,date,status\n1,{NEXT_YEAR}-01-30,no show", "line 2: date"),
    ],
)
def test_a_row_dated_in_the_future_is_a_bad_row(home, kind, text, cause):
    load(home, "stays", steady(range(2), 2))
    with pytest.raises(BadInput, match=f"{cause} is in the future"):
        load(home, kind, text)


def test_a_row_a_year_after_the_others_is_a_bad_row(home):
    with pytest.raises(BadInput, match="line 602: admitted is months after"):
        load(home, "stays", steady(range(30)) + "\nlate,2025-01-20,")


def test_as_of_cannot_be_in_the_future(home):
    history(home)
    for kind in ("stays", "bed list"):
        with pytest.raises(BadInput, match="--as-of is in the future"):
            load(home, kind, steady(range(30), as_of=29), as_of=date(NEXT_YEAR, 1, 1))


def test_todays_date_does_not_move_the_clock_past_now(home):
    load(home, "census", f"date,occupied\n{NOW.date() - timedelta(1)},5\n{NOW.date()},6")
    assert list(census(home).values()) == [5, 6]
    assert state(home).clock <= datetime.now(UTC).timestamp() + 15 * 60


def test_a_file_of_messages_may_lie_wholly_in_the_future(home):
    load(home, "hl7", adt(*(("A01", n, "20240105100000", f"2150010{n}100000") for n in (1, 2, 3))))
    assert list(census(home).values()) == [1, 2]


def test_a_wrong_month_that_is_already_past_counts_from_its_recording(home):
    history(home)
    right, slip = "20240131090000", "20240229090000"
    load(home, "hl7", adt(("A01", 1, right, slip)))
    assert state(home).clock == at(WALL) and max(census(home)) == day(29)
    with live(home) as feed:
        feed.send(message("admit", "2024-02-29T09:00")._replace(recorded=at(WALL)))
    assert state(home).clock == at(WALL) and len(state(home).wards.stays) == 52


@pytest.mark.parametrize(
    "odd",
    [{"recorded": at(WALL) - 8 * 3600}, {"recorded": at("2024-01-02T09:00"), "sent": at(WALL)}],
    ids=["recorded in another zone", "a wrong recording"],
)
def test_an_event_keeps_a_time_that_its_message_bears_out(home, odd):
    history(home)
    with live(home) as feed:
        feed.send(message("admit", WALL)._replace(**odd))
    assert state(home).wards.stays["a" * 32].admitted == at(WALL)


def test_a_file_with_one_made_up_time_of_recording_keeps_its_events_times(home):
    load(home, "hl7", adt(*(("A01", n, "20200101000000", f"2024010{n}100000") for n in (1, 2, 3))))
    assert list(census(home).values()) == [1, 2]


def test_a_file_of_messages_loses_only_its_wrong_dates(home):
    right, ahead = "20240105100000", f"{NEXT_YEAR}0105100000"
    rows = [("A01", 1, right, right), ("A01", 2, ahead, ahead), ("A01", 3, right, "19700102000000")]
    rows.append(("A01", 4, right, ahead))
    summary = load(home, "hl7", adt(*rows, ("A08", 1, "19700102000000", "")))
    assert summary.unread == {"dated in the future, in the zone UTC": 1}
    assert state(home).clock == at("2024-01-05T10:00") and len(state(home).wards.stays) == 3
    assert len(events(home)) < 10


@pytest.mark.parametrize("as_of", [day(29), datetime(2024, 1, 30, 14)])
def test_undo_sets_the_clock_back_and_leaves_the_state_as_it_was(home, as_of):
    load(home, "stays", steady(range(-40, 30), as_of=29), as_of=as_of)
    before = state(home)
    load(home, "stays", steady(range(25, 33), as_of=32), as_of=date(2025, 6, 1))
    assert "set back to 2024-01-3" in submit(home, Undo()).remarks[0]
    after = state(home)
    assert after.recent.spells == before.recent.spells
    assert forecast(after).forecast == forecast(before).forecast
    assert (after.clock, after.census, after.feed) == (before.clock, before.census, before.feed)
    with home.log() as log:
        assert (
            log.seq_at(before.clock) == log.head and log.seq_at(before.clock - 86_401) < before.seq
        )
    load(home, "stays", steady(range(25, 31), as_of=30), as_of=day(30))
    assert (
        state(home).clock == at("2024-02-01T00:00") and census(home, complete=True)[day(30)] == 50
    )


def test_undo_opens_the_sessions_that_a_wrong_as_of_closed(home):
    rows = "id,provider,booked,starts,status\n1,provider_a,2024-01-02,2024-01-03 08:00,seen\n"
    rows += "2,provider_a,2024-01-02,2024-01-08 08:00,booked"
    load(home, "appointments", rows, site=small(), as_of=day(2))
    before = state(home).clinic.sessions
    load(home, "appointments", rows, as_of=date(2025, 1, 3))
    assert before and not state(home).clinic.sessions
    submit(home, Undo())
    assert state(home).clinic.sessions == before


def test_a_wrong_time_zone_can_be_undone(home):
    rows = "id,admitted,discharged\n1,2024-01-01 23:00,2024-01-03 01:00"
    first = load(home, "stays", rows)
    assert "time zone UTC. That is the default" in "\n".join(summary_lines(first))
    submit(home, Undo())
    second = load(home, "stays", rows, timezone="Asia/Singapore")
    assert "holidays are those of SG" in "\n".join(summary_lines(second))
    assert census(home) == {day(0): 1, day(1): 1, day(2): 0}
    assert state(home).began_at == at("2024-01-01T00:00+08:00")
    assert read_site(first.starter_file).timezone == "Asia/Singapore"


def test_a_country_stays_with_the_log(home):
    history(home, country="GB-ENG")
    assert load(home, "stays", steady(range(31), as_of=30), site=site()).country == "GB-ENG"


def left_by_release(home, name):
    """A log of release 0.1.0, with data to 4 January 2024 and a clock in April."""
    home.folder()
    packed = Path(__file__).parent / "cases" / "format-1" / f"{name}.sqlite.gz"
    home.log_path.write_bytes(gzip.decompress(packed.read_bytes()))
    assert state(home).clock > at("2024-04-01T00:00")


@pytest.mark.parametrize(("name", "undone"), [("typo", 2), ("undone", None)])
def test_undo_repairs_a_log_of_the_last_release(home, name, undone):
    left_by_release(home, name)
    assert submit(home, Undo()).number == undone
    assert state(home).clock == at("2024-01-05T00:00")
    assert (
        census(home) == census(home, complete=True) == {day(n): 1 + (0 < n < 3) for n in range(4)}
    )


@pytest.mark.parametrize("name", ["typo", "undone"])
def test_a_twin_repairs_such_a_log_as_it_starts(home, name):
    left_by_release(home, name)
    with home.sequencer() as sequencer:
        Live(sequencer, home.models, None, lambda: at("2024-01-05T09:00"))
        sequencer.commit()
    assert state(home).clock == at("2024-01-05T00:00") and len(state(home).wards.stays) == 1
    assert max(census(home)) == day(3)
