"""A forecast beside the beds or the usual levels, as arrays for the planner and as a message."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any, Literal
from zoneinfo import ZoneInfo

import numpy as np
from scipy.special import ndtr, ndtri

from bus_schemas.messages.planning import Outlook
from twin.calendar import DAY, local_time
from twin.forecast.averages import WEEK, Floats, or_zero
from twin.forecast.bands import band_starts, without_christmas
from twin.forecast.counts import CensusDistribution
from twin.forecast.hours import Hours
from twin.forecast.levels import YEAR, Levels
from twin.forecast.nights import Nights
from twin.forecast.patients import PARTS, Flows
from twin.model.capacity import safe_level
from twin.phrases import listed
from twin.state import State

PERCENTILES = {"p10": 0.1, "p50": 0.5, "p90": 0.9}


@dataclass(frozen=True)
class DailyFlows:
    """Expected on each coming day. A ward's admissions and discharges include its transfers.

    `electives` are those who stay the night, and `due` those who would go home the day after it.
    """

    admissions: Floats
    discharges: Floats
    electives: Floats
    due: Floats


@dataclass(frozen=True)
class UnitForecast:
    """One unit's seven midnights after `last`, if no lever is pulled, beside its limits.

    A night is crowded past `safe`, and overfull past `full`; without a `capacity` they are the tops
    of the medium and the high band. The census never passes `ceiling`, and `elsewhere` more would
    have wanted a bed. `retention` is the share of one night's patients who are there the next.
    `census` is the past, `natural` the same without levers, and `usual` its last year without
    Christmas.
    """

    last: date
    measure: Literal["beds", "percent"]
    now: float
    mean: Floats
    sd: Floats
    elsewhere: Floats
    retention: float
    flows: DailyFlows | None
    capacity: list[int | None]
    ceiling: Floats
    band_starts: Floats
    safe: Floats
    full: Floats
    census: Floats
    natural: Floats
    usual: Floats

    @property
    def dates(self) -> list[date]:
        return [self.last + timedelta(ahead + 1) for ahead in range(WEEK)]


def unit_forecasts(
    state: State,
    levels: Levels,
    nights: Nights,
    flows: Flows | None,
    retention: Floats,
    beds: Floats,
    ceilings: Floats,
    sums: Floats,
) -> list[UnitForecast]:
    """One for each column of `sums`: the units, the groups and the total."""
    found, planning = [], state.site.planning
    for column, within in enumerate(sums.T > 0):
        mean, natural = nights.mean[:, column], nights.natural[:, column]
        now, ceiling = nights.now[column], ceilings[:, column]
        capacity = [None if np.isnan(each) else int(each) for each in beds[:, within].sum(1)]
        usual = without_christmas(natural[-YEAR:], levels.last)
        usual = usual if np.count_nonzero(~np.isnan(usual)) >= WEEK else natural[-YEAR:]
        starts = band_starts(usual if not np.isnan(usual).all() else mean, capacity[0])
        limits = [starts[1:] - 1 if n is None else (safe_level(n, planning), n) for n in capacity]
        daily = None
        if flows:
            came = flows.admissions[:, column] + flows.moves_in[:, column]
            change = np.diff(mean, prepend=now)
            came = np.maximum(came, change)
            daily = DailyFlows(
                came, came - change, flows.electives[:, column], flows.due[:, column]
            )
        found.append(
            UnitForecast(
                last=levels.last,
                measure="percent" if levels.percent[within].any() else "beds",
                now=now,
                mean=mean,
                sd=nights.sd[:, column],
                elsewhere=nights.elsewhere[:, column],
                retention=float(retention[within].mean()),
                flows=daily,
                capacity=capacity,
                ceiling=ceiling,
                band_starts=starts,
                safe=np.array([safe for safe, _ in limits], float),
                full=np.array([full for _, full in limits], float),
                census=levels.census[:, within].sum(1),
                natural=natural,
                usual=usual,
            )
        )
    return found


def outlooks(
    units: list[UnitForecast],
    hours: Hours,
    parts: Floats | None,
    zone: ZoneInfo,
    *,
    hourly_flows: bool,
) -> list[Outlook]:
    """The message of each. `parts` is by part, night and unit."""
    mean, sd, ceiling, safe, full, elsewhere = (
        np.column_stack([getattr(unit, name) for unit in units])
        for name in ("mean", "sd", "ceiling", "safe", "full", "elsewhere")
    )
    percent = np.array([unit.measure == "percent" for unit in units])
    by_night = _figures(CensusDistribution(mean, sd, ceiling), percent, safe, full)
    by_night |= {"sd": sd.round(2), "crowded_above": np.maximum(safe, 0)}
    by_night["elsewhere"] = np.where(np.isinf(ceiling), None, elsewhere.round(1))  # type: ignore[call-overload]
    most = np.maximum(ceiling[:2].max(0), [unit.now for unit in units]) + 0 * hours.mean
    by_hour = _figures(CensusDistribution(np.minimum(hours.mean, most), hours.sd, most), percent)
    if hourly_flows:
        by_hour |= {"admissions": hours.came.round(2), "discharges": hours.left.round(2)}
    times = [local_time(at, zone) for at in hours.instants.tolist()]
    if parts is not None:
        parts = np.maximum(parts, 0).round(1)
        parts = np.vstack([parts, [(by_night["mean"] - parts.sum(0)).round(1) + 0.0]])

    told = []
    for column, unit in enumerate(units):
        nights = _rows(by_night, column, date=unit.dates, capacity=unit.capacity)
        for ahead, night in enumerate(nights):
            if night["capacity"] is None:
                night["p_over_capacity"] = None
            if unit.flows and parts is not None:
                night["admissions"] = round(unit.flows.admissions[ahead], 1)
                night["discharges"] = round(unit.flows.discharges[ahead], 1)
                figures = parts[:, ahead, column].tolist()
                night["parts"] = dict(zip((*PARTS, "adjustment"), figures, strict=True))
        outlook = {
            "measure": unit.measure,
            "last_census": round(float(or_zero(unit.census[-1:])[0]), 1),
            "now": round(unit.now, 1),
            "band_starts": unit.band_starts.tolist(),
            "nights": nights,
            "hours": _rows(by_hour, column, time=times),
        }
        told.append(Outlook.model_validate(outlook))
    return told


def _figures(census: CensusDistribution, percent: Floats, *limits: Floats) -> dict[str, Any]:
    """The mean, the percentiles, and the chances of passing the safe level and the beds."""
    mean, sd = census.mean, census.sd
    figures = {"mean": mean.round(1)}
    for name, share in PERCENTILES.items():
        smooth = np.maximum(mean + ndtri(share) * sd, 0).round(1)
        whole = census.middle() if name == "p50" else census.quantile(share)
        figures[name] = np.where(percent, smooth, whole)
    for name, limit in zip(("p_crowded", "p_over_capacity"), limits, strict=False):
        figures[name] = np.where(percent, ndtr((mean - limit) / sd), census.above(limit)).round(3)
    return figures


def _rows(figures: dict[str, Any], column: int, **more: list[Any]) -> list[dict[str, Any]]:
    columns = more | {name: values[:, column].tolist() for name, values in figures.items()}
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def warnings_of(
    state: State, units: dict[str, UnitForecast], lacks: dict[str, str], at: int
) -> tuple[str, ...]:
    """What a reader should know of the forecast's limits."""
    warnings = []
    if state.feed.quiet_since is not None and at >= state.feed.quiet_since - DAY:
        since = local_time(state.feed.quiet_since, state.site.zone)
        warnings.append(
            f"The feed has been quiet since {since:%Y-%m-%d %H:%M}, so this may be out of date."
        )
    if unknown := [unit for unit, each in units.items() if None in each.capacity]:
        warnings.append(
            f"The beds of {listed(unknown)} are not known, so crowded means high or very high "
            "against the last year. Give them with `wardtwin capacity`."
        )
    if shares := [unit for unit, each in units.items() if each.measure != "beds"]:
        warnings.append(
            f"The census of {listed(shares)} is in percent, so no advice can count patients. "
            "Give the beds with `wardtwin capacity`."
        )
    for lack in dict.fromkeys(lacks.values()):
        lacking = [unit for unit in lacks if lacks[unit] == lack]
        warnings.append(f"No forecast for {listed(lacking)}: {lack}.")
    return tuple(warnings)
