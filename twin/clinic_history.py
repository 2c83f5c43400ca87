"""What the log says of the clinic's patients, and the demand that this shows."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from scipy.optimize import brentq
from scipy.special import pdtrc

from bus_schemas.messages import clinic as events
from bus_schemas.messages.envelope import Message, Payload
from bus_schemas.messages.intake import Corrected
from bus_schemas.messages.premises import Opened
from bus_schemas.site.clinic import MAX_WALK_INS_PER_SLOT, Clinic, Demand
from twin.state.clinic import Booking

Ending = Literal["cancelled", "no_show", "came", "late", "walk_in"]
SessionName = tuple[str, int]  # the provider, and the instant at which the session starts

_ENDINGS: dict[type[Payload], Ending] = {
    events.Cancelled: "cancelled",
    events.NoShow: "no_show",
    events.Arrived: "came",
    events.WalkIn: "walk_in",
}
HISTORY_TYPES = [
    each.TYPE for each in (*_ENDINGS, events.Booked, events.SlotOpened, Opened, Corrected)
]
_MAX_RATE = 100.0


@dataclass(slots=True)
class Attendance:
    """A booking or a walk-in. `ending` is what became of it, and `at` when."""

    session: SessionName
    booking: Booking | None = None
    ending: Ending | None = None
    at: int = 0


@dataclass
class ClinicHistory:
    """`patients` is keyed by subject, and `slots_opened` counts each session's."""

    patients: dict[str, list[Attendance]] = field(default_factory=dict)
    slots_opened: Counter[SessionName] = field(default_factory=Counter)

    @staticmethod
    def of(log: Iterable[Message]) -> "ClinicHistory":
        """Gather events of the `HISTORY_TYPES`, with their corrections."""
        history = ClinicHistory()
        for event in log:
            subject = event.subject or ""
            match event.data:
                case Opened(bookings=bookings):
                    for each in bookings:
                        history._note(each.subject, each.data, int(each.time.timestamp()))
                case Corrected(now=steps):
                    history.patients.pop(subject, None)
                    for step in steps:
                        history._note(subject, step.data, int(step.time.timestamp()))
                case data:
                    history._note(subject, data, event.at)
        return history

    def attendances(self) -> list[Attendance]:
        return [each for patient in self.patients.values() for each in patient]

    def _note(self, subject: str, data: Payload, at: int) -> None:
        if not isinstance(data, events.InSession):
            return
        session = data.provider, int(data.session.timestamp())
        if isinstance(data, events.SlotOpened):
            self.slots_opened[session] += 1
        elif isinstance(data, events.Booked):
            booking = Booking(data.slot, at, data.traits)
            self.patients.setdefault(subject, []).append(Attendance(session, booking))
        elif ending := _ENDINGS.get(type(data)):
            own = self.patients.setdefault(subject, [])
            if not own or own[-1].session != session or own[-1].ending:
                own.append(Attendance(session))
            late = isinstance(data, events.Arrived) and data.late
            own[-1].ending, own[-1].at = "late" if late else ending, at


def demand_seen(
    history: ClinicHistory, sessions: Collection[SessionName], clinic: Clinic, before: Demand
) -> Demand:
    """The demand in some sessions that are over. What they cannot show stays as `before`."""
    slots, slot_seconds = len(sessions) * clinic.slots, 60 * clinic.slot_minutes
    fates: Counter[str] = Counter()
    walk_ins: Counter[tuple[SessionName, int]] = Counter()
    booked = 0
    for each in history.attendances():
        if each.session not in sessions or each.ending is None:
            continue
        first_slot = -((each.session[1] - each.at) // slot_seconds)  # that could take the patient
        if each.ending == "walk_in":
            walk_ins[each.session, min(max(first_slot, 0), clinic.slots - 1)] += 1
            continue
        booked += 1
        # Whoever is late for the last slot finds the door shut, and would pass for a no-show.
        if each.booking and each.booking.slot < max(clinic.slots - 1, 1):
            early = each.ending == "came" and first_slot < each.booking.slot
            fates["early" if early else each.ending] += 1
    most = min(max([before.max_walk_ins_per_slot, *walk_ins.values()]), MAX_WALK_INS_PER_SLOT)
    seen = {
        "booked_share": min(1.0, booked / slots),
        "max_walk_ins_per_slot": most,
        "walk_ins_per_slot": _rate_behind(walk_ins.total() / slots, most),
    }
    if known := fates.total():
        seen |= {
            "cancel_share": fates["cancelled"] / known,
            "no_show_share": fates["no_show"] / known,
        }
    if came := fates["came"] + fates["early"] + fates["late"]:
        seen |= {"early_share": fates["early"] / came, "late_share": fates["late"] / came}
    return Demand(**before.model_dump() | {key: _floor(value) for key, value in seen.items()})


def _rate_behind(mean: float, most: int) -> float:
    """The Poisson rate whose counts, cut off at `most`, have this mean."""

    def excess(rate: float) -> float:
        return float(pdtrc(np.arange(most), rate).sum()) - mean

    if not mean:
        return 0.0
    return float(brentq(excess, 0, _MAX_RATE)) if excess(_MAX_RATE) > 0 else _MAX_RATE


def _floor(value: float) -> float:
    """To four places, and downwards, so that shares still add up to at most 1."""
    return int(value * 10_000) / 10_000
