"""The bounded daily series of the state."""

from dataclasses import dataclass, field
from datetime import date

from bus_schemas.messages.wards import CensusTaken

REMEMBERED_DAYS = 5 * 366


@dataclass(slots=True)
class UnitDay:
    """One unit's day: its census at the closing midnight, and the flows that led there."""

    occupied: int = 0
    admissions: int = 0
    electives: int = 0  # among the admissions
    discharges: int = 0


@dataclass(slots=True)
class Day:
    occupied: int
    complete: bool
    units: dict[str, UnitDay]


@dataclass(slots=True)
class CensusState:
    """The last five years by date, and the flows since the last midnight."""

    days: dict[date, Day] = field(default_factory=dict)
    today: dict[str, UnitDay] = field(default_factory=dict)

    def flows(self, unit: str) -> UnitDay:
        return self.today.setdefault(unit, UnitDay())

    def take(self, census: CensusTaken) -> None:
        for unit, occupied in census.units.items():
            self.flows(unit).occupied = occupied
        self.days[census.date] = Day(census.occupied, census.complete, self.today)
        self.today = {}
        if len(self.days) > REMEMBERED_DAYS:
            del self.days[next(iter(self.days))]
