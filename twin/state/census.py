"""The bounded daily series of the state."""

from dataclasses import dataclass, field, fields
from datetime import date, timedelta

from bus_schemas.messages.wards import Basis, CapacityChanged, Census

REMEMBERED_DAYS = 5 * 366


@dataclass(slots=True)
class UnitDay:
    """One unit's day: its census at the closing midnight, and the flows that led there."""

    occupied: int | float = 0
    admissions: int = 0
    electives: int = 0  # among the admissions
    returned: int = 0  # among the electives: those whom a plan had postponed
    discharges: int = 0
    day_cases: int = 0  # among the discharges: those who came that day
    elective_day_cases: int = 0
    early: int = 0  # among the discharges: those whom a plan sent home
    sent_away: int = 0  # among the discharges: those whom a plan transferred out
    postponed: int = 0
    transfers_in: int = 0  # from other units; not among the admissions
    transfers_out: int = 0  # to other units; not among the discharges


FLOWS = [each.name for each in fields(UnitDay) if each.default == 0 and each.name != "occupied"]


@dataclass(slots=True)
class Day:
    """A census. The units' flows are known only if its `basis` is stays."""

    occupied: int | float
    complete: bool
    units: dict[str, UnitDay]
    basis: Basis = "stays"
    missing: tuple[str, ...] = ()


@dataclass(slots=True)
class CensusState:
    """The last five years in order of date, and the flows since the last midnight.

    `capacity` holds each unit's logged changes of beds by the day on which they take effect.
    """

    days: dict[date, Day] = field(default_factory=dict)
    today: dict[str, UnitDay] = field(default_factory=dict)
    capacity: dict[str, dict[date, int]] = field(default_factory=dict)

    def flows(self, unit: str) -> UnitDay:
        if unit not in self.today:
            self.today[unit] = UnitDay()
        return self.today[unit]

    def flows_on(self, day: date, unit: str) -> UnitDay | None:
        """Where an event of that day counts. Nowhere, if the day is past and has no such unit."""
        if day > next(reversed(self.days), date.min):
            return self.flows(unit)
        return self.days[day].units.get(unit) if day in self.days else None

    def take(self, census: Census) -> None:
        """End the day. A day that is taken again, to ask for new advice, is only restated."""
        if census.date in self.days:
            return self.restate(census)
        self._enter(census, self.today)
        self.today = {}

    def restate(self, census: Census) -> None:
        """Replace a day's census, or add the day. Its flows stay as they were first seen."""
        before = self.days.get(census.date)
        self._enter(census, before.units if before else {})

    def withdraw(self, day: date) -> None:
        """Drop a day. The flows of the latest count as today's again."""
        is_latest = day == next(reversed(self.days), None)
        gone = self.days.pop(day, None)
        for unit, flows in gone.units.items() if gone and is_latest else ():
            today = self.flows(unit)
            for name in FLOWS:
                setattr(today, name, getattr(today, name) + getattr(flows, name))

    def drop_negative_flows(self) -> None:
        """They are what is left of days that were withdrawn from the first to the last."""
        if any(getattr(flows, name) < 0 for flows in self.today.values() for name in FLOWS):
            self.today = {}

    def set_capacity(self, change: CapacityChanged) -> None:
        changes = self.capacity.setdefault(change.unit, {})
        changes[change.since] = change.beds
        if len(changes) > REMEMBERED_DAYS:
            del changes[min(changes)]

    def _enter(self, census: Census, flows: dict[str, UnitDay]) -> None:
        units = {unit: flows.get(unit) or UnitDay() for unit in census.units}
        for unit, occupied in census.units.items():
            units[unit].occupied = occupied
        in_order = census.date in self.days or census.date > next(reversed(self.days), date.min)
        self.days[census.date] = Day(
            census.occupied, census.complete, units, census.basis, census.missing or ()
        )
        if not in_order:
            self.days = dict(sorted(self.days.items()))
        if len(self.days) > REMEMBERED_DAYS:
            # Years without data, as after a wrong date, push out their own days, not the real ones.
            run = [census.date - timedelta(back) for back in (0, 60)]
            is_void = all(day in self.days and not self.days[day].complete for day in run)
            del self.days[run[1] if is_void else next(iter(self.days))]
