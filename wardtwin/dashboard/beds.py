"""How full the hospital is: in total, by unit, and stay by stay."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable
from datetime import date, datetime
from typing import Literal

from pydantic import BaseModel

from bus_schemas.messages.planning import Forecast, Outlook
from twin.calendar import DAY, local_day, local_time
from twin.model.capacity import safe_level, total_beds_on
from twin.state import State
from wardtwin.dashboard.occupancy import in_beds, is_complete, reported_census

Level = Literal[
    "room", "above_safe", "full", "over", "low", "usual", "high", "very_high", "unknown", "partial"
]
_BANDS: tuple[Level, ...] = ("low", "usual", "high", "very_high")
_REASSURING = ("room", "low", "usual", "unknown")  # which too low a count must not be


class Occupancy(BaseModel):
    """Patients in a bed. Where `beds` is unknown, `level` compares them with the usual."""

    occupied: int | float
    beds: int | None
    safe_level: int | None
    level: Level


class Unit(Occupancy):
    """One unit. Its flows are since midnight; they and the lengths of stay need stays."""

    unit: str
    admitted_today: int | None = None
    discharged_today: int | None = None
    stayed_7_days: int | None = None
    stayed_21_days: int | None = None


class Beds(BaseModel):
    """`census_of` is set where the figures are a reported census, and no count of stays."""

    measure: Literal["beds", "percent"]
    census_of: date | None
    total: Occupancy | None
    units: list[Unit]


class StayRow(BaseModel):
    pseudonym: str
    unit: str
    bed: str | None
    route: str
    admitted: datetime
    days: int


def beds(state: State, forecast: Forecast | None) -> Beds | None:
    if not (counts := in_beds(state)):
        return None
    day, census = reported_census(state) or (local_day(state.clock, state.site.zone), None)
    percent = bool(census and census.basis == "percent")

    def occupancy(occupied: float, units: Iterable[str], outlook: Outlook | None) -> Occupancy:
        known = None if percent else total_beds_on(state, units, day)
        if (capacity := 100 if percent else known) is None:
            level = _BANDS[bisect(outlook.band_starts, occupied)] if outlook else "unknown"
            safe = None
        else:
            safe = safe_level(capacity, state.site.planning)
            level = _level(occupied, capacity, safe)
        if level in _REASSURING and not is_complete(state):
            level = "partial"
        return Occupancy(occupied=occupied, beds=known, safe_level=safe, level=level)

    outlooks = forecast.units if forecast else {}
    units = [
        Unit(unit=name, **dict(occupancy(count, [name], outlooks.get(name))))
        for name, count in counts.items()
    ]
    if census is None:
        _count_stays(state, units)
    whole = census.occupied if census else len(state.wards.stays)
    total = occupancy(whole, counts, forecast.total if forecast else None)
    return Beds(
        measure="percent" if percent else "beds",
        census_of=day if census else None,
        total=None if census and census.missing else total,
        units=units,
    )


def stays(state: State) -> list[StayRow]:
    """Everyone in a bed, longest stay first."""
    return [
        StayRow(
            pseudonym=subject,
            unit=stay.unit,
            bed=state.wards.beds[stay.unit][subject],
            route=stay.route,
            admitted=local_time(stay.admitted, state.site.zone),
            days=(state.clock - stay.admitted) // DAY,
        )
        for subject, stay in sorted(state.wards.stays.items(), key=lambda each: each[1].admitted)
    ]


def _level(occupied: float, capacity: int, safe: int) -> Level:
    if occupied >= capacity:
        return "over" if occupied > capacity else "full"
    return "above_safe" if occupied > safe else "room"


def _count_stays(state: State, units: list[Unit]) -> None:
    days_in = defaultdict(list)
    for stay in state.wards.stays.values():
        days_in[stay.unit].append((state.clock - stay.admitted) // DAY)
    for unit in units:
        flows = state.census.today.get(unit.unit)
        unit.admitted_today = flows.admissions if flows else 0
        unit.discharged_today = flows.discharges if flows else 0
        unit.stayed_7_days = sum(days >= 7 for days in days_in[unit.unit])
        unit.stayed_21_days = sum(days >= 21 for days in days_in[unit.unit])
