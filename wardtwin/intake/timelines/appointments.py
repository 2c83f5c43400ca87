"""An appointment's timeline, worked out from all that was said of it."""

from collections.abc import Sequence
from typing import Any, Literal, get_args

from bus_schemas.messages import clinic as events
from bus_schemas.messages.facts import Appointment, Attendance
from twin.calendar import local_time
from wardtwin.intake.store.records import Step, StoredFact
from wardtwin.intake.timelines.sessions import Timetable
from wardtwin.intake.vocabulary import Vocabulary

_PROGRESS: tuple[Attendance, ...] = get_args(Attendance)


def with_status(fact: Appointment, words: Vocabulary) -> Appointment:
    """The fact with the status that its own word means. One on a waitlist has given up its slot."""
    status = words.status(fact.status_word) if fact.status_word else None
    return (
        fact._replace(status="cancelled" if status == "waitlisted" else status) if status else fact
    )


def settled(said: Sequence[StoredFact], words: Vocabulary) -> tuple[Appointment, int | None]:
    """The appointment with all of its known times, and when it was accepted after arriving.

    Its `recorded` is when it got its status, or else when its row was written.
    """
    told = [
        (fact.recorded or known_at, with_status(fact, words))
        for _, known_at, fact in said
        if isinstance(fact, Appointment)
    ]
    if any(fact.recorded for _, fact in told):
        told.sort(key=lambda pair: (pair[0], _PROGRESS.index(pair[1].status), repr(pair[1])))
    first_at, now = told[0]
    booked = now.booked or (now.recorded if now.status == "booked" else None)
    accepted = None
    for _, fact in told:
        if fact.undated and not now.undated:
            fact = fact._replace(starts=now.starts, dates_only=now.dates_only, undated=False)
        under_way = now.status in ("arrived", "seen") and (now.walk_in or fact.starts == now.starts)
        if fact.recorded and under_way and fact.status == "booked":
            accepted = accepted or (fact.recorded if now.status == "arrived" else None)
        elif fact.recorded:
            now = _updated(now, fact)
        else:
            now = fact
        booked = fact.booked or booked
    return now._replace(booked=booked or min(first_at, now.starts)), accepted


def _updated(now: Appointment, message: Appointment) -> Appointment:
    """A message need not repeat what an earlier one said."""
    afresh = message.status == "booked"
    arrived = message.recorded if message.status == "arrived" else None
    seen = message.recorded if message.status == "seen" else None
    return message._replace(
        starts=now.starts if now.walk_in else message.starts,
        provider=message.provider or now.provider,
        walk_in=message.walk_in or now.walk_in,
        arrived=None if afresh else message.arrived or now.arrived or arrived,
        seen=None if afresh else message.seen or now.seen or seen,
        patient=message.patient or now.patient,
        traits=message.traits or now.traits,
    )


def appointment_steps(
    said: Sequence[StoredFact], earlier: dict[str, float], words: Vocabulary, timetable: Timetable
) -> list[Step]:
    """`earlier` holds the traits that come from the patient's other appointments."""
    fact, accepted = settled(said, words)
    statuses = {words.status(getattr(each.fact, "status_word", "")) for each in said}
    provider = words.provider(fact.provider)
    if provider is None or fact.status == "entered_in_error" or fact.undated:
        return []
    if "waitlisted" in statuses and not any(_holds_a_slot(each.fact, words) for each in said):
        return []
    came = fact.arrived or min(fact.seen or fact.starts, fact.starts)
    if fact.dates_only:
        starts = timetable.whole_day(fact.starts)
    else:
        starts = timetable.session_at(came if fact.walk_in else fact.starts, walk_in=fact.walk_in)
    where: dict[str, Any] = {"provider": provider, "session": local_time(starts, timetable.zone)}
    ended = fact.cancelled or fact.recorded
    grace = 60 * words.site.intake.late_after_minutes
    late = timetable.has_slots(starts) and came > fact.starts + grace
    asks = fact.walk_in or late or fact.status == "turned_away"

    steps: list[Step] = []
    if fact.walk_in:
        steps.append((came, events.WalkIn(**where)))
    else:
        traits = dict(fact.traits) | earlier
        booked = events.Booked(
            slot=timetable.slot(starts, fact.starts), traits=traits or None, **where
        )
        made = fact.booked or fact.starts
        steps.append((made if made < timetable.day_ends(starts) else fact.starts, booked))
        if asks or fact.status in ("arrived", "seen"):
            steps.append((came, events.Arrived(late=asks, **where)))
        elif fact.status == "cancelled":
            steps.append((ended or min(fact.starts, said[-1].known_at), events.Cancelled(**where)))
        elif fact.status == "no_show":
            steps.append((fact.recorded or fact.starts, events.NoShow(**where)))

    seen = (fact.seen or max(came, fact.starts)) if fact.status == "seen" else None
    if asks and fact.status not in ("booked", "arrived", "seen"):
        steps.append((ended or came, events.TurnedAway(**where)))
    elif asks and (at := accepted or seen):
        steps.append((at, events.WalkInAdmitted(slot=timetable.slot(starts, at), **where)))
    if seen:
        kind: Literal["booked", "walk_in"] = "walk_in" if asks else "booked"
        visit = events.VisitStarted(slot=timetable.slot(starts, seen), kind=kind, **where)
        steps.append((seen, visit))
        if fact.seen and fact.finished and fact.finished >= seen:
            steps.append((fact.finished, events.VisitEnded(**where)))
    return _never_back(steps)


def _holds_a_slot(fact: object, words: Vocabulary) -> bool:
    return isinstance(fact, Appointment) and with_status(fact, words).status != "cancelled"


def _never_back(steps: list[Step]) -> list[Step]:
    """A visit that has only a date still follows a booking made late on that day."""
    for index in range(1, len(steps)):
        steps[index] = (max(steps[index][0], steps[index - 1][0]), steps[index][1])
    return steps
