"""What the log says of the clinic's patients."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from bus_schemas.messages import clinic as events
from bus_schemas.messages.configuration import Opened
from bus_schemas.messages.envelope import Message, Payload
from bus_schemas.messages.intake import Corrected
from twin.history.episodes import steps_of
from twin.state.clinic import Booking

Ending = Literal["cancelled", "no_show", "came", "late", "walk_in"]
SessionName = tuple[str, int]  # the provider, and the instant at which the session starts

_ENDINGS: dict[type[Payload], Ending] = {
    events.Cancelled: "cancelled",
    events.NoShow: "no_show",
    events.Arrived: "came",
    events.WalkIn: "walk_in",
}
_OTHERS: tuple[type[Payload], ...] = (
    events.Booked,
    events.SlotOpened,
    events.VisitStarted,
    events.VisitEnded,
    Opened,
    Corrected,
)
HISTORY_TYPES = [each.TYPE for each in (*_ENDINGS, *_OTHERS)]


@dataclass(slots=True)
class Attendance:
    """A booking or a walk-in. `ending` is what became of it, and `at` when.

    For one who was seen, it has when the visit `began` and, if the log says so, `ended`.
    """

    session: SessionName
    booking: Booking | None = None
    ending: Ending | None = None
    at: int = 0
    began: int | None = None
    ended: int | None = None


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
            if isinstance(event.data, Corrected):
                history.patients.pop(event.subject or "", None)
            for subject, data, at in steps_of(event):
                history._note(subject, data, at)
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
        elif latest := next(reversed(self.patients.get(subject, [])), None):
            if isinstance(data, events.VisitStarted):
                latest.began = at
            elif isinstance(data, events.VisitEnded):
                latest.ended = at
