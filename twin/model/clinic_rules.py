"""The clinic's own rules: the overtime guard, the staff rule, and carrying out a decision."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any, Literal

from bus_schemas.messages.clinic import (
    InSession,
    Serve,
    SlotDecided,
    SlotOpened,
    TurnedAway,
    VisitStarted,
    WalkInAdmitted,
)
from bus_schemas.site.clinic import Clinic
from twin.state.clinic import Session


def expected_overtime(waiting: Any, booked: Any, show_share: float, slots_left: int) -> Any:
    """Slots of overtime to expect if one more patient is admitted. It takes counts, or arrays.

    `booked` are still to come, and `slots_left` includes the slot that has just opened.
    """
    return waiting + 1 + show_share * booked - slots_left


def slot_question(clinic: Clinic, session: Session, slot: int, starts: datetime) -> SlotOpened:
    guard = clinic.overtime_guard_slots
    overtime = expected_overtime(
        len(session.booked_queue) + len(session.walk_in_queue),
        sum(booking.slot > slot for booking in session.expected.values()),
        1 - clinic.demand_of(session.provider).absent_share,
        clinic.slots - slot,
    )
    allowed = guard is False or overtime <= guard
    return SlotOpened(
        provider=session.provider,
        session=starts,
        slot=slot,
        booked_waiting=len(session.booked_queue),
        walk_ins_waiting=len(session.walk_in_queue),
        requests=len(session.requests),
        may_admit=bool(session.requests) and allowed,
    )


def admit_below(slot: SlotOpened, limit: int) -> SlotDecided:
    """Admit while fewer than `limit` wait, this slot's booked patient included; booked go first."""
    admit = slot.may_admit and slot.booked_waiting + slot.walk_ins_waiting < limit
    serve: Serve = "nobody"
    if slot.booked_waiting:
        serve = "booked"
    elif slot.walk_ins_waiting or admit:
        serve = "walk_in"
    return SlotDecided(admit=admit, serve=serve)


def admissions(
    session: Session, slot: SlotOpened, decision: SlotDecided
) -> Iterator[tuple[InSession, str]]:
    """The answers to a slot's requests, with their subjects. Fold each in before the next."""
    provider, starts = slot.provider, slot.session
    if decision.admit:
        yield WalkInAdmitted(provider=provider, session=starts, slot=slot.slot), session.requests[0]
    for subject in list(session.requests):
        yield TurnedAway(provider=provider, session=starts), subject


def carried_out(
    session: Session, slot: SlotOpened, decision: SlotDecided
) -> Iterator[tuple[InSession, str]]:
    """The `admissions` of a decision and then its visit, where a visit takes one slot."""
    yield from admissions(session, slot, decision)
    if decision.serve != "nobody":
        yield _visit(session, slot.slot, slot.session, decision.serve)


def next_visit(session: Session, slot: int, starts: datetime) -> tuple[VisitStarted, str] | None:
    """Who is seen next in overtime or by the clock, if anybody waits: booked patients first."""
    if not (session.booked_queue or session.walk_in_queue):
        return None
    return _visit(session, slot, starts, "booked" if session.booked_queue else "walk_in")


def _visit(
    session: Session, slot: int, starts: datetime, kind: Literal["booked", "walk_in"]
) -> tuple[VisitStarted, str]:
    queue = session.booked_queue if kind == "booked" else session.walk_in_queue
    visit = VisitStarted(provider=session.provider, session=starts, slot=slot, kind=kind)
    return visit, min(queue, key=queue.__getitem__)
