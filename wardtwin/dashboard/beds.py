"""How full the hospital is: in total, by unit, and stay by stay."""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import date, datetime
from typing import Literal

from pydantic import BaseModel

from bus_schemas.messages.planning import Forecast, Outlook
from twin.calendar import instant, local_day, local_time
from twin.model.capacity import safe_level, total_beds_on
from twin.state import State
from wardtwin.dashboard.occupancy import in_beds, nights_in, outliers, reported_census
from wardtwin.dashboard.scene import Scene
from wardtwin.reports.name_order import natural_key

Level = Literal[
    "room", "above_safe", "full", "over", "low", "usual", "high", "very_high", "unknown", "partial"
]
_BANDS: tuple[Level, ...] = ("low", "usual", "high", "very_high")
_REASSURING = ("room", "low", "usual", "unknown")  # which too low a count must not be
_URGENCY = {"over": 2, "full": 2, "very_high": 2, "above_safe": 1, "high": 1}


class Occupancy(BaseModel):
    """Patients in a bed. Where `beds` is unknown, `level` compares them with the usual.

    `outliers` lie outside their specialty's wards. They need specialties, and groups of wards.
    """

    occupied: int | float
    beds: int | None
    safe_level: int | None
    level: Level
    percent_full: float | None
    outliers: int | None = None


class Unit(Occupancy):
    """One unit. Its flows are since midnight, and its long stays count nights. Both need stays."""

    unit: str
    admitted_today: int | None = None
    discharged_today: int | None = None
    stayed_7_days: int | None = None
    stayed_21_days: int | None = None


class Beds(BaseModel):
    """The total, and the units in order of need.

    `census_of` is set where the figures are a reported census, and no count of stays.
    `dates_only` says that the stays have no times of day.
    """

    measure: Literal["beds", "percent"]
    census_of: date | None
    dates_only: bool
    total: Occupancy | None
    units: list[Unit]


class StayRow(BaseModel):
    """One patient in a bed. `admitted` is a date where the data has no times of day."""

    pseudonym: str
    unit: str
    bed: str | None
    route: str
    admitted: datetime | date
    days: int


def beds(scene: Scene, forecast: Forecast | None) -> Beds | None:
    """Nothing if the site has never had a unit. The forecast gives the usual levels."""
    state, is_complete = scene.then, scene.is_complete
    outlooks = forecast.units if forecast else {}
    counts = in_beds(state)
    if not (counts or len(scene.history.spells)):
        return None
    day, census = reported_census(state) or (local_day(state.clock, state.site.zone), None)
    percent = bool(census and census.basis == "percent")
    if census is None:
        counts = dict.fromkeys(outlooks, 0) | counts

    def occupancy(occupied: float, units: Iterable[str], outlook: Outlook | None) -> Occupancy:
        known = None if percent else total_beds_on(state, units, day)
        if (capacity := 100 if percent else known) is None:
            level, safe = _band(occupied, outlook), None
        else:
            safe = safe_level(capacity, state.site.planning)
            level = _level(occupied, capacity, safe)
        if level in _REASSURING and not is_complete:
            level = "partial"
        share = round(100 * occupied / capacity, 1) if capacity else None
        return Occupancy(
            occupied=occupied, beds=known, safe_level=safe, level=level, percent_full=share
        )

    units = [
        Unit(unit=name, **dict(occupancy(count, [name], outlooks.get(name))))
        for name, count in counts.items()
    ]
    whole = census.occupied if census else len(state.wards.stays)
    total = occupancy(whole, counts, forecast.total if forecast else None)
    if census is None:
        _count_stays(state, total, units)
        if state is scene.state or not scene.has_dates_only:
            _count_flows(scene, units)
    return Beds(
        measure="percent" if percent else "beds",
        census_of=day if census else None,
        dates_only=census is None and scene.has_dates_only,
        total=None if census and census.missing else total,
        units=sorted(units, key=_need),
    )


def stays(scene: Scene) -> list[StayRow]:
    """Everyone in a bed, longest stay first. `days` counts their nights."""
    state, when = scene.then, local_day if scene.has_dates_only else local_time
    nights = nights_in(state)
    return [
        StayRow(
            pseudonym=subject,
            unit=stay.unit,
            bed=state.wards.beds[stay.unit][subject],
            route=stay.route,
            admitted=when(stay.admitted, state.site.zone),
            days=nights[subject],
        )
        for subject, stay in sorted(state.wards.stays.items(), key=lambda each: each[1].admitted)
    ]


def _level(occupied: float, capacity: int, safe: int) -> Level:
    if occupied >= capacity:
        return "over" if occupied > capacity else "full"
    return "above_safe" if occupied > safe else "room"


def _band(occupied: float, outlook: Outlook | None) -> Level:
    if outlook is None:
        return "unknown"
    return _BANDS[bisect(outlook.band_starts, occupied)] if occupied else "low"


def _need(unit: Unit) -> tuple[object, ...]:
    """An empty unit comes last, even a closed one. Without beds, the larger comes first."""
    urgency = _URGENCY.get(unit.level, 0) if unit.occupied else -1
    size = unit.occupied if unit.percent_full is None else 0
    return -urgency, -(unit.percent_full or 0), -size, natural_key(unit.unit)


def _count_stays(state: State, total: Occupancy, units: list[Unit]) -> None:
    spent, away = defaultdict(list), outliers(state)
    for subject, nights in nights_in(state).items():
        spent[state.wards.stays[subject].unit].append(nights)
    total.outliers = None if away is None else away.total()
    for unit in units:
        unit.outliers = None if away is None else away[unit.unit]
        unit.stayed_7_days = sum(nights >= 7 for nights in spent[unit.unit])
        unit.stayed_21_days = sum(nights >= 21 for nights in spent[unit.unit])


def _count_flows(scene: Scene, units: list[Unit]) -> None:
    """From the history, since the state counts from its last census, which may be long ago."""
    spells, now, zone = scene.history.spells, scene.then.clock, scene.state.site.zone
    midnight = instant(local_day(now, zone), zone)
    end = now + 1 if scene.then is scene.state else now  # a look back hides its own instant
    came = Counter(spells.unit[spells.first & (spells.began >= midnight) & (spells.began < end)])
    went = Counter(spells.unit[~spells.moved & (spells.ended >= midnight) & (spells.ended < end)])
    for unit in units:
        unit.admitted_today, unit.discharged_today = came[unit.unit], went[unit.unit]
