"""The clinic's own rules: the overtime guard, and what staff decide when no agent does."""

from datetime import datetime

from bus_schemas.messages.clinic import Serve, SlotDecided, SlotOpened
from bus_schemas.site.clinic import Clinic
from twin.state.clinic import Session


def expected_overtime(clinic: Clinic, session: Session, slot: int) -> float:
    """Slots of overtime to expect if one more patient is admitted at `slot`."""
    comes = 1 - clinic.demand_of(session.provider).absent_share
    to_come = comes * sum(booking.slot > slot for booking in session.expected.values())
    waiting = len(session.booked_queue) + len(session.walk_in_queue) + 1
    return waiting + to_come - (clinic.slots - slot)


def slot_question(clinic: Clinic, session: Session, slot: int, starts: datetime) -> SlotOpened:
    guard = clinic.overtime_guard_slots
    allowed = guard is False or expected_overtime(clinic, session, slot) <= guard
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
