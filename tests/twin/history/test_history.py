from datetime import UTC, date, datetime, timedelta

import pytest

from bus_schemas.messages.bookings import BookingChanged, BookingMade
from bus_schemas.messages.configuration import Configured
from bus_schemas.messages.emergency import EmergencyArrived, EmergencyDecided, EmergencyLeft
from bus_schemas.messages.intake import Corrected, Step
from bus_schemas.messages.wards import Admitted, CensusTaken, Discharged, Transferred
from bus_schemas.site import Site
from bus_schemas.site.wards import Planning
from replay import sequencer as sequencing
from replay.log import EventLog
from replay.log import history as cache
from replay.log.history import history_of
from replay.log.redact import redact
from twin.calendar import DAY
from twin.history.episodes import NEVER
from twin.model.capacity import safe_level
from twin.state import Draft
from wardtwin.home import Home

START = int(datetime(2025, 1, 1, tzinfo=UTC).timestamp())
ANN, BOB, CAI = (letter * 16 for letter in "abc")
STAY = [(1, Admitted(unit="AMU")), (2, Transferred(unit="W1")), (5, Discharged(unit="W1"))]


def when(day):
    return datetime.fromtimestamp(START + day * DAY, UTC)


def write(home, *events):
    with home.sequencer() as sequencer:
        for day, subject, data in events:
            sequencer.record(Draft(data, int(START + day * DAY), subject))
        sequencer.commit()


def census(day):
    return day + 1, None, CensusTaken(date=date(2025, 1, 1) + timedelta(day), occupied=0, units={})


def steps(timeline):
    return tuple(Step(type=data.TYPE, time=when(day), data=data) for day, data in timeline)


def read(home, through=None):
    with home.log() as log:
        return history_of(log, through)


def spells(source):
    return sorted(
        (each.unit, (each.began - START) / DAY, min(each.ended - START, 999 * DAY) / DAY)
        for each in source.spells.rows()
    )


@pytest.fixture
def home(tmp_path, monkeypatch):
    """One stay, so long ago that the cache has packed it."""
    monkeypatch.setattr(cache, "SAVE_EVERY", 1)
    home = Home(tmp_path)
    opening = Configured(site=Site(), origin="real", mode="shadow")
    write(home, (0, None, opening), *((day, ANN, data) for day, data in STAY), census(300))
    assert len(read(home).archive["spells"]) == 2
    return home


def test_a_correction_changes_what_was_so_but_not_what_the_log_held(home):
    now = [(1, Admitted(unit="ICU")), (3, Discharged(unit="ICU"))]
    write(home, (301, ANN, Corrected(was=steps(STAY), now=steps(now))))
    assert spells(read(home)) == spells(read(home)) == [("ICU", 1, 3)]
    assert spells(read(home).at(START + 2 * DAY, UTC)) == [("ICU", 1, 999)]
    assert spells(read(home, through=5)) == [("AMU", 1, 2), ("W1", 2, 5)]


def test_a_moment_hides_how_visits_and_bookings_would_end(home):
    write(
        home,
        (301, CAI, BookingMade(planned=when(310), specialty="Urology")),
        (302, BOB, EmergencyArrived(area="majors")),
        (303, BOB, EmergencyDecided(specialty="Stroke")),
        (304, BOB, EmergencyLeft(outcome="admitted")),
        (305, CAI, BookingChanged(planned=when(320), specialty="Urology")),
    )
    history = read(home)
    assert [each.outcome for each in history.visits.rows()] == ["admitted"]
    assert history.bookings.outcome.tolist() == ["changed", ""]
    past = history.at(START + 303 * DAY, UTC)
    (visit,), (booking,) = past.visits.rows(), past.bookings.rows()
    assert (visit.ended, visit.decided, visit.specialty, visit.outcome) == (NEVER, NEVER, "", "")
    assert (booking.planned, booking.ended, booking.outcome) == (START + 310 * DAY, NEVER, "")


def test_a_damaged_cache_is_passed_over(home):
    (path,) = home.path.glob("*.cache")
    path.write_bytes(path.read_bytes().replace(b"AMU", b"ICU"))
    assert spells(read(home)) == [("AMU", 1, 2), ("W1", 2, 5)]


def test_a_large_transaction_leaves_the_cache_up_to_date(home, monkeypatch):
    monkeypatch.setattr(sequencing, "SPILL_EVENTS", 1)
    now = [(1, Admitted(unit="ICU")), (3, Discharged(unit="ICU"))]
    with home.sequencer() as sequencer, sequencer.all_or_nothing():
        for day, data in STAY:
            sequencer.record(Draft(data, START + (300 + day) * DAY, BOB))
        sequencer.record(Draft(Corrected(was=steps(STAY), now=steps(now)), START + 305 * DAY, ANN))
    monkeypatch.delattr(EventLog, "bodies")  # so the cache must answer alone
    assert spells(read(home)) == [("AMU", 301, 302), ("ICU", 1, 3), ("W1", 302, 305)]


def test_a_failed_transaction_leaves_nothing_in_the_cache(home):
    (path,) = home.path.glob("*.cache")
    before = path.read_bytes()
    with home.sequencer() as sequencer, pytest.raises(InterruptedError), sequencer.all_or_nothing():
        sequencer.record(Draft(Admitted(unit="ICU"), START + 301 * DAY, BOB))
        sequencer.commit()
        raise InterruptedError
    assert path.read_bytes() == before


def test_erasure_deletes_the_cache(home):
    with home.log() as log:
        redact(log, {ANN}, float, lambda _: None)
    assert not list(home.path.glob("*.cache*"))
    assert spells(read(home)) == []


def test_the_safe_level_is_not_lost_to_rounding():
    assert safe_level(150, Planning(safe_share=0.82)) == 123
