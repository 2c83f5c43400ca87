"""The forecast of a hospital: each unit and the total, against their beds or usual levels."""

from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
from scipy.special import ndtri

from agents.planner.bands import band_starts
from agents.planner.bed_mdp import p_above
from agents.planner.history import CensusTable, NoForecast, total_of, unit_histories
from agents.planner.projection import Projection, Underway, project
from agents.planner.rehearsal import rehearsed
from agents.planner.series import WEEK, Floats
from bus_schemas.messages.planning import Forecast, Night, Outlook
from bus_schemas.site.wards import Planning
from twin.calendar import local_day, local_time
from twin.model.capacity import safe_level, total_beds_on
from twin.state import State
from twin.state.census import UnitDay

MAX_UNITS = 300  # a forecast travels in one message
Z_90 = float(ndtri(0.9))


@dataclass(frozen=True)
class UnitForecast:
    """A projection beside its limits. A night is crowded past `safe`, and overfull past `full`.

    On a night of unknown capacity they are the tops of the medium and the high band.
    """

    projection: Projection
    capacity: list[int | None]
    band_starts: Floats
    safe: Floats
    full: Floats

    @property
    def dates(self) -> list[date]:
        return week_after(self.projection.history.last)


@dataclass(frozen=True)
class SiteForecast:
    """The forecast as it is published, and the units' prospects behind it."""

    forecast: Forecast
    units: dict[str, UnitForecast]


def week_after(day: date) -> list[date]:
    return [day + timedelta(ahead + 1) for ahead in range(WEEK)]


def prospect(
    projection: Projection, capacity: list[int | None], planning: Planning
) -> UnitForecast:
    starts = band_starts(projection.usual, capacity[0])
    limits = [
        starts[1:] - 1 if beds is None else (safe_level(beds, planning), beds) for beds in capacity
    ]
    safe, full = np.array(limits, float).T
    return UnitForecast(projection, capacity, starts, safe, full)


def survey(state: State, last: date, *, refreshed: bool) -> SiteForecast:
    """Forecast from a complete day's census. Raises `NoForecast` if no unit can be forecast.

    A `refreshed` forecast also takes in the huddle's count and the levers pulled since midnight.
    """
    if len(state.census.days[last].units) > MAX_UNITS:
        raise NoForecast(f"a forecast covers at most {MAX_UNITS} units: group the smaller ones")
    histories = unit_histories(state, last)
    lacks = {unit: history.lack for unit, history in histories.items()}
    if state.origin == "simulated":
        histories = {unit: rehearsed(each, state.site, unit) for unit, each in histories.items()}
        lacks |= dict.fromkeys(state.site.wards)
    units = {
        unit: _prospect(state, history, [unit], refreshed)
        for unit, history in histories.items()
        if not lacks[unit]
    }
    if not units:
        raise NoForecast(next(filter(None, lacks.values()), "the census names no unit"))
    waitlist = state.site.waitlist if state.origin == "simulated" else None
    outlooks = {
        unit: _outlook(each, overflows=not (waitlist and unit == waitlist.unit))
        for unit, each in units.items()
    }
    total, together = None, total_of(list(histories.values()))
    if len(histories) == 1:
        total = next(iter(outlooks.values()))
    elif together and not together.lack:
        total = _outlook(_prospect(state, together, list(histories), refreshed))
    warnings = _warnings(state, units, lacks)
    return SiteForecast(Forecast(after=last, total=total, units=outlooks, warnings=warnings), units)


def interval(projection: Projection) -> tuple[Floats, Floats, Floats]:
    """The 10th, 50th and 90th percentile of each night, in whole beds or tenths of a percent."""
    digits = 0 if projection.history.measure == "beds" else 1
    low, middle, high = (
        np.maximum(projection.mean + z * projection.sd, 0).round(digits) for z in (-Z_90, 0, Z_90)
    )
    return low, middle, high


def _prospect(
    state: State, history: CensusTable, units: list[str], refreshed: bool
) -> UnitForecast:
    planning = state.site.planning
    capacity = [
        100 if history.measure == "percent" else total_beds_on(state, units, day)
        for day in week_after(history.last)
    ]
    underway = _underway(state, history.last, units, refreshed)
    return prospect(project(history, planning, underway), capacity, planning)


def _underway(state: State, last: date, units: list[str], refreshed: bool) -> Underway:
    if last != next(reversed(state.census.days)):
        return Underway()
    returning = [0.0] * WEEK
    for away in state.wards.postponed.values():
        ahead = (local_day(away.at, state.site.zone) - last).days - 1
        if away.unit in units and 0 <= ahead < WEEK:
            returning[ahead] += 1
    today = [state.census.today.get(unit) or UnitDay() for unit in units]
    returning[0] += sum(each.returned for each in today)
    if not refreshed:
        return Underway(tuple(returning))
    returning[0] -= sum(each.postponed + each.sent_away for each in today)
    at_huddle = np.array([each.at_huddle for each in today], float).sum()
    return Underway(tuple(returning), at_huddle)


def _outlook(each: UnitForecast, *, overflows: bool = True) -> Outlook:
    """A ward that admits from a list never `overflows`: it takes a patient only into a free bed."""
    ahead, flows = each.projection, each.projection.flows
    # `p_above` allows for whole patients, and a percentage is not one.
    mean = ahead.mean + (0.5 if ahead.history.measure == "percent" else 0)
    ceiling = np.inf if overflows else each.full
    p10, p50, p90 = np.minimum(interval(ahead), ceiling)
    figures = {
        "mean": np.minimum(ahead.mean, ceiling).round(1),
        "sd": ahead.sd.round(2),
        "p10": p10,
        "p50": p50,
        "p90": p90,
        "crowded_above": np.maximum(each.safe, 0),
        "p_crowded": p_above(each.safe, mean, ahead.sd).round(3),
    }
    if flows:
        figures |= {
            "admissions": flows.admissions.round(1),
            "discharges": flows.discharges.round(1),
        }
    over = overflows * p_above(each.full, mean, ahead.sd).round(3)
    nights = tuple(
        Night(
            date=day,
            capacity=beds,
            p_over_capacity=None if beds is None else over[night],
            **{name: values[night] for name, values in figures.items()},
        )
        for night, (day, beds) in enumerate(zip(each.dates, each.capacity, strict=True))
    )
    return Outlook(
        measure=ahead.history.measure,
        last_census=round(ahead.history["occupied"][-1], 1),
        band_starts=tuple(each.band_starts),
        nights=nights,
    )


def _warnings(
    state: State, units: dict[str, UnitForecast], lacks: dict[str, str | None]
) -> tuple[str, ...]:
    warnings = []
    if state.feed.quiet_since is not None:
        since = local_time(state.feed.quiet_since, state.site.zone)
        warnings.append(
            f"The feed has been quiet since {since:%Y-%m-%d %H:%M}, so this may be out of date."
        )
    if unknown := [unit for unit, each in units.items() if None in each.capacity]:
        warnings.append(
            f"The beds of {_listed(unknown)} are not known, so crowded means high or very high "
            "against the last year. Give them with `wardtwin capacity`."
        )
    if shares := [
        unit for unit, each in units.items() if each.projection.history.measure != "beds"
    ]:
        warnings.append(
            f"The census of {_listed(shares)} is in percent, so no advice can count patients. "
            "Give the beds with `wardtwin capacity`."
        )
    for lack in dict.fromkeys(filter(None, lacks.values())):
        lacking = [unit for unit in lacks if lacks[unit] == lack]
        warnings.append(f"No forecast for {_listed(lacking)}: {lack}.")
    return tuple(warnings)


def _listed(units: list[str]) -> str:
    more = f" and {len(units) - 5} more" if len(units) > 5 else ""
    return ", ".join(units[:5]) + more
