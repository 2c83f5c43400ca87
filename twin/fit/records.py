"""The stays of a log, as they are now known."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from bus_schemas.messages.clinic import TurnedAway
from bus_schemas.messages.envelope import Payload
from bus_schemas.messages.intake import Doubted
from bus_schemas.messages.wards import Admitted, Discharged, Postponed, Route, Transferred
from twin.history import History


@dataclass(slots=True)
class Spell:
    """The part of a stay that was spent in one unit. `first` is false after a transfer."""

    unit: str
    route: Route
    patient_class: str | None
    began: int
    first: bool = True
    ended: int | None = None
    lever: str | None = None
    doubted: bool = False


class StayHistory(History):
    """Adds the spells. A stay that was open as a simulation began is not among them.

    `postponed` gives the instant at which a plan first put off an elective, on the day it was due.
    """

    def __init__(self) -> None:
        super().__init__()
        self.stays: dict[str, list[Spell]] = {}
        self.postponed: dict[str, int] = {}
        self.has_refusals = False

    def spells(self) -> Iterator[tuple[str, Spell]]:
        return ((subject, spell) for subject, stay in self.stays.items() for spell in stay)

    def _step(self, subject: str, data: Payload, time: datetime) -> None:
        super()._step(subject, data, time)
        at = int(time.timestamp())
        if isinstance(data, TurnedAway):
            self.has_refusals = True
        elif isinstance(data, Postponed):
            self.postponed.setdefault(subject, at)
        elif isinstance(data, Admitted):
            spell = Spell(data.unit, data.route, data.patient_class, at)
            self.stays.setdefault(subject, []).append(spell)
        elif stay := self.stays.get(subject):
            last = stay[-1]
            if isinstance(data, Transferred) and data.unit != last.unit:
                last.ended, last.doubted = at, False
                stay.append(Spell(data.unit, last.route, last.patient_class, at, first=False))
            elif isinstance(data, Discharged):
                last.ended, last.lever, last.doubted = at, data.lever, False
            elif isinstance(data, Doubted):
                last.doubted = True

    def _forget(self, subject: str) -> None:
        super()._forget(subject)
        self.stays.pop(subject, None)
