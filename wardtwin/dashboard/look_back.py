"""The state of the hospital at a past instant, by all that is known now."""

from dataclasses import replace
from datetime import date

from bus_schemas.messages.configuration import Opened
from bus_schemas.messages.intake import Corrected
from bus_schemas.messages.wards import Admitted
from replay.log import EventLog
from twin.calendar import DAY, instant, local_day
from twin.history import History, Past
from twin.history.columns import key_of_subject
from twin.history.episodes import NEVER, Episodes, steps_of
from twin.history.precision import have_times
from twin.state import State
from twin.state.arrivals import LONGEST_VISIT, EmergencyVisit
from twin.state.census import CensusState, Day, UnitDay
from twin.state.clinic import ClinicState
from twin.state.feed import FeedState
from twin.state.questions import QuestionsState
from twin.state.waitlist import REAL_OUTCOMES, RECENT_OUTCOMES, WaitlistState
from twin.state.wards import OpenStay, WardsState

LOOKED_BACK = 28 * DAY  # a unit that was not used for so long is left out


def state_at(latest: State, history: History, at: int) -> State:
    """The beds, the emergency department and the waitlist at an instant, under today's settings.

    Where stays have dates alone, the beds are those of the midnight before, as in the forecast.
    The history holds no pseudonyms, so each stay is under a key that `pseudonyms` translates.
    """
    zone = latest.site.zone
    midnight = instant(local_day(at, zone), zone)
    past = in_beds = history.at(at, zone, since=at - LOOKED_BACK)
    if has_dates_only(latest, history, at):
        in_beds = history.at(midnight, zone, since=at - LOOKED_BACK)
    visits = past.visits[(past.visits.ended > at - DAY) & (past.visits.began > at - LONGEST_VISIT)]
    of_the_day = dict(zip(map(_key, visits.subject.tolist()), visits.rows(), strict=True))
    return replace(
        latest,
        clock=at,
        wards=_wards(in_beds),
        census=_census(latest, history, local_day(at, zone)),
        waitlist=_waitlist(latest, history, at),
        emergency={
            key: EmergencyVisit(row.began, decided=None if row.decided == NEVER else row.decided)
            for key, row in of_the_day.items()
            if row.ended == NEVER
        },
        recent=Episodes(visits={key: [row] for key, row in of_the_day.items()}),
        bookings={},
        clinic=ClinicState(),
        questions=QuestionsState(),
        feed=FeedState(live=latest.feed.live),
    )


def has_dates_only(state: State, history: History, at: int) -> bool:
    """Whether the stays up to an instant have dates, but no times of day."""
    began = history.spells.began[history.spells.began <= at]
    return state.origin == "real" and len(began) > 0 and not have_times(began, state.site.zone)


def pseudonyms(log: EventLog) -> dict[str, str]:
    """The pseudonym of every stay in a log, by its key in a `state_at`."""
    query = "SELECT subject FROM events WHERE type IN (?, ?)"
    subjects = [subject for (subject,) in log.db.rows(query, Admitted.TYPE, Corrected.TYPE)]
    for opening in log.events(types=[Opened.TYPE]):
        subjects += [subject for subject, _, _ in steps_of(opening)]
    return {_key(key_of_subject(subject)): subject for subject in subjects}


def _key(number: int) -> str:
    return f"{number:016x}"


def _wards(past: Past) -> WardsState:
    wards = WardsState(beds={unit: {} for unit in sorted(set(past.spells.unit))})
    spells = past.spells[past.spells.ended == NEVER]
    for key, row in zip(map(_key, spells.subject.tolist()), spells.rows(), strict=True):
        about = row.patient_class or None, row.specialty or None
        wards.stays[key] = OpenStay(row.unit, row.admitted, row.route, *about)  # type: ignore[arg-type]
        wards.beds[row.unit][key] = None
    return wards


def _census(latest: State, history: History, today: date) -> CensusState:
    """The last census before a day."""
    census = CensusState(capacity=latest.census.capacity)
    if day := max((day for day in history.days if day < today), default=None):
        last = history.days[day]
        units = {unit: UnitDay(occupied) for unit, occupied in last.units.items()}
        census.days[day] = Day(last.occupied, last.complete, units, last.basis, last.missing or ())
    return census


def _waitlist(latest: State, history: History, at: int) -> WaitlistState:
    waitlist = WaitlistState()
    listed = [(subject, each) for subject, each in history.listings.items() if each.joined < at]
    for subject, each in sorted(listed, key=lambda pair: pair[1].joined):
        waitlist.join(subject, each.patient_class, each.joined)
    for subject, each in sorted(listed, key=lambda pair: pair[1].ended or NEVER):
        if each.ended is not None and each.ended < at:
            waitlist.leave(subject, each.ended, admitted=each.admitted)
    for outcomes in waitlist.outcomes.values():
        del outcomes[: -(REAL_OUTCOMES if latest.origin == "real" else RECENT_OUTCOMES)]
    return waitlist
