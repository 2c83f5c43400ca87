"""The live feed's clock: midnights, slots, staleness and restarts."""

import pytest

from bus_schemas.errors import Refusal
from bus_schemas.messages.facts import Appointment, Merge, Movement
from replay.respond import respond
from tests.support.logs import events
from tests.support.reading import at
from tests.support.real_data import census, day, live, load, site, state, timelines
from tests.support.sites import small
from wardtwin.intake.erasure import subjects_of
from wardtwin.intake.pseudonyms import pseudonyms_of
from wardtwin.intake.retention import erase


def admit(visit, when, kind="admit", **more):
    return Movement(visit.ljust(32, "0"), kind, at(when), at(when), "North", **more)


def now(feed, when, *facts):
    feed.wait_until(when)
    feed.send(*facts)


def test_a_feed_joins_its_bed_list_by_visit_number(home):
    load(home, "stays", "id,admitted,discharged,unit\nV1,2023-12-20,,North\nV2,2024-01-01,,North")
    first = pseudonyms_of(home).of("visit", "V1")
    with live(home, wall="2024-01-01T13:00") as feed:
        now(feed, "2024-01-01T23:00", admit(first, "2024-01-01T23:00", "transfer"))
        now(feed, "2024-01-02T01:00", admit(first, "2024-01-02T01:00", "discharge"))
    assert census(home, complete=True) == {day(0): 2}
    assert len(state(home).wards.stays) == 1


def test_a_cold_feed_is_incomplete_until_it_has_filled(home):
    with live(home, site()) as feed:
        for number in range(20):
            feed.send(admit(f"{number:02}", f"{day(number)}T10:00"))
            feed.send(
                admit(f"{number - 1:02}".replace("-", "f"), f"{day(number)}T11:00", "discharge")
            )
    assert list(census(home, complete=True)) == [day(n) for n in range(14, 19)]


def test_a_quiet_feed_is_stale_until_it_speaks_and_a_backlog_mends_the_census(home):
    load(home, "stays", "id,admitted,discharged\nV1,2024-01-01,")
    with live(home, wall="2024-01-01T18:00") as feed:
        feed.send(admit("a", "2024-01-01T18:00"))
        feed.wait_until("2024-01-01T21:59")
        assert feed.state.feed.quiet_since is None
        feed.wait_until("2024-01-02T09:00")
        assert feed.state.feed.quiet_since == at("2024-01-01T18:00")
    assert census(home, complete=False) == {day(0): 2}

    with live(home, wall="2024-01-04T09:00") as feed:
        feed.wait_until("2024-01-04T09:01")
        feed.send(admit("b", "2024-01-01T23:00"))
        feed.send(admit("c", "2024-01-03T10:00"))
        assert feed.state.feed.quiet_since is None
    assert census(home, complete=True) == {day(0): 3}
    assert census(home, complete=False) == {day(1): 3, day(2): 4}, "a silent day hides some"
    assert [event.data.complete for event in events(home, "census.taken")] == [False] * 3


def test_a_wrong_date_does_not_move_the_clock(home):
    with live(home, site(), wall="2024-01-01T10:00") as feed:
        feed.send(admit("a", "2024-01-01T10:00"))
        with pytest.raises(Refusal, match="more than a week ahead"):
            feed.send(admit("b", "2042-01-01T10:00"))
        feed.send(admit("c", "2042-01-01T10:00")._replace(recorded=at("2024-01-01T10:00")))
        assert feed.state.clock == at("2024-01-01T10:00") and len(feed.state.wards.stays) == 2


def test_slots_open_and_the_session_closes_with_the_wall_clock(home):
    def visit(name, status, starts, when, **more):
        instants = at(f"2024-01-01T{starts}"), at(f"2024-01-01T{when}")
        fact = Appointment(
            name * 32, status, instants[0], "Provider_A", recorded=instants[1], **more
        )
        now(feed, f"2024-01-01T{when}", fact)

    with live(home, small(), wall="2024-01-01T07:00") as feed:
        visit("a", "booked", "08:00", "07:00")
        visit("b", "booked", "13:30", "07:01")
        visit("b", "booked", "08:30", "07:02")
        visit("a", "arrived", "08:00", "07:55")
        visit("a", "seen", "08:00", "08:01")
        visit("c", "arrived", "08:10", "08:10", walk_in=True)
        visit("b", "no_show", "08:30", "09:00")
        visit("c", "seen", "08:10", "09:05", walk_in=True)
        feed.wait_until("2024-01-01T14:00")
    slots = [event.data for event in events(home, "clinic.slot_opened")]
    assert [each.slot for each in slots] == list(range(8))
    assert [(each.booked_waiting, each.requests) for each in slots[:4]] == [
        (1, 0),
        (0, 1),
        (0, 1),
        (0, 0),
    ]
    (closed,) = events(home, "clinic.closed")
    assert f"{closed.time:%H:%M}" == "12:00" and closed.data.provider == "provider_a"
    assert closed.data.ledger == 55 + 50 - 6 * 45
    assert [step[0] for step in timelines(events(home))["b" * 32]] == ["booked", "no_show"]


def test_a_patient_is_found_under_any_merged_number_and_stays_erased(home):
    old, new, other = (pseudonyms_of(home).of("patient", each) for each in ("M1", "M2", "M3"))
    with live(home, site()) as feed:
        for visit, patient in (("a", old), ("b", new), ("c", other)):
            feed.send(admit(visit, "2024-01-01T10:00", patient=patient))
        feed.send(Merge(old, new))
    with home.log() as log:
        found = subjects_of(home, log, "M1")
        assert (
            found == subjects_of(home, log, "M2") == {"a".ljust(32, "0"), "b".ljust(32, "0"), old}
        )
    erase(home, "M1")
    with live(home) as feed:
        feed.send(admit("a", "2024-01-01T11:00", "transfer", patient=old))
    with home.log() as log:
        assert not subjects_of(home, log, "M1")


def test_advice_from_a_quiet_feed_says_so(home):
    with live(home, site(agents={"planner": "threshold"}), wall="2024-01-01T18:00") as feed:
        feed.send(admit("a", "2024-01-01T18:00"))
        feed.wait_until("2024-01-02T00:00")
        (question,) = feed.state.questions.open.values()
        action = respond("planner", feed.state, question, home.models)
    assert action.data.stale_since.timestamp() == at("2024-01-01T18:00")
