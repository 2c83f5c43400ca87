"""The forecast of a whole site from one moment: every unit, every group and the total."""

from dataclasses import dataclass, replace
from datetime import date, timedelta

import numpy as np

from bus_schemas.messages.planning import Forecast
from twin.calendar import DAY, ONE_DAY, instant, local_day, local_time
from twin.forecast.averages import WEEK, Floats
from twin.forecast.days import ForecastClock, past_days
from twin.forecast.hours import hours_of
from twin.forecast.levels import MIN_DAYS, Displaced, Levels, NoForecast, retention_of, too_few
from twin.forecast.limits import ceilings_of, limits_of
from twin.forecast.nights import nights_of
from twin.forecast.outlook import UnitForecast, outlooks, unit_forecasts, warnings_of
from twin.forecast.patients import PatientForecast, from_patients
from twin.forecast.recorded import recorded_relief
from twin.forecast.rehearsal import rehearsed, without_rehearsal
from twin.history import History, Past
from twin.history.precision import have_times
from twin.history.recent import recent_history
from twin.history.responses import Responses
from twin.model.holidays import country_of, public_holidays
from twin.model.pools import WardPool, Wards, pools_of
from twin.state import State

MAX_UNITS = 300  # a forecast travels in one message


@dataclass(frozen=True)
class SiteForecast:
    """The forecast as it is published, the arrays behind each unit's, and what it was made from.

    `pools` are the general wards that can lend each other beds, and `sets` has the arrays of each
    pool and group of several wards.
    """

    forecast: Forecast
    units: dict[str, UnitForecast]
    levels: Levels
    pools: list[WardPool]
    sets: dict[Wards, UnitForecast]
    past: Past
    responses: Responses


def latest_moment(state: State) -> int:
    """The latest instant that the data covers. Raises `NoForecast` if it covers none."""
    zone, days = state.site.zone, state.census.days
    last = next((day for day in reversed(days) if days[day].complete), None)
    if last is None:
        if state.origin == "simulated" and state.seq:
            return state.clock
        raise NoForecast(too_few(0))
    is_current = last + ONE_DAY == local_day(state.clock, zone) and days[last].basis == "stays"
    return state.clock if is_current else instant(last + ONE_DAY, zone)


def latest_midnight(state: State) -> int:
    """The instant at which the day of the `latest_moment` began."""
    return instant(local_day(latest_moment(state), state.site.zone), state.site.zone)


def state_suffices(state: State, at: int) -> bool:
    """Whether the state still holds all that a forecast from that instant reads of the history."""
    days = state.census.days
    is_recent = local_day(at, state.site.zone) >= local_day(latest_moment(state), state.site.zone)
    if not (days and is_recent):
        return not days
    censuses = recent_history(state).censuses
    return state.recent.kept_since <= at - (past_days(censuses) + 2) * DAY


def forecast(state: State, at: int | None = None, history: History | None = None) -> SiteForecast:
    """Forecast from a moment, with everything later hidden, if no lever is pulled from then on.

    Args:
        state: The site with its beds, as it is known now.
        at: The instant to start from. By default the latest that the data covers.
        history: The log's history. By default the recent part that the state holds, which gives
            the same figures wherever `state_suffices`.

    Raises:
        NoForecast: No unit can be forecast. The text says why.
    """
    at, zone = latest_moment(state) if at is None else at, state.site.zone
    kept_since = -(2**62) if history else state.recent.kept_since
    history, today = history or recent_history(state), local_day(at, zone)
    days = past_days(history.censuses.through(today - ONE_DAY))
    since, midnight = instant(today - timedelta(days), zone), instant(today, zone)
    past = history.at(at, zone, since)
    is_timed = have_times(past.spells.began, zone)
    if not (is_timed or at == midnight):
        past = history.at(midnight, zone, since)
    past, levels = _levels(state, past)
    lacks = {} if state.origin == "simulated" else levels.lacks()
    whole, levels = levels, levels.with_units([u for u in levels.units if u not in lacks])
    if not levels.units:
        raise NoForecast(next(iter(lacks.values()), "nobody was in a bed at any recent midnight"))

    clock = ForecastClock.ending(past.time, zone, min(days, len(levels.census)))
    holidays = _holidays(state, levels)
    patients = _patients(state, past, levels, clock, holidays, kept_since)
    retention = retention_of(levels.census, past, levels.units, clock)
    displaced = Displaced.of(past, levels.units, clock, retention)
    beds, ceilings = limits_of(state, levels)
    pools = _pools(state, levels, beds)
    groups, sets, sums = _sums(state, levels, pools)
    ceilings = ceilings_of(levels, beds, ceilings, sums)
    if patients is None:
        clock = ForecastClock.ending(midnight, zone, clock.today)
    nights = nights_of(levels, patients, displaced, retention, ceilings, sums, clock, holidays)
    relief = recorded_relief(history.responses, at, past, levels.units, retention, clock)
    nights = replace(
        nights, mean=nights.mean - np.minimum(relief, nights.mean[:, : len(retention)]) @ sums
    )
    flows = patients.flows.summed(sums) if patients else None
    by_hour = (flows.admitted + flows.moved_in, flows.left) if flows and is_timed else None
    hours = hours_of(nights, by_hour, clock, at)

    each = unit_forecasts(state, levels, nights, flows, retention, beds, ceilings, sums)
    parts = patients.parts @ sums if patients else None
    if parts is not None:  # nobody moves into the hospital from another of its wards
        parts[:2, :, -1] = parts[:2, :, -1].sum(0), np.zeros(WEEK)
    told = outlooks(each, hours, parts, zone, hourly_flows=by_hour is not None)
    units = dict(zip(levels.units, each, strict=False))
    has_total = whole.total is not None and not lacks
    published = Forecast(
        after=levels.last,
        made_at=local_time(at, zone),
        total=told[-1] if has_total else None,
        units=dict(zip(levels.units, told, strict=False)),
        groups=dict(zip(groups, told[len(units) :], strict=False)),
        uses=("census", *(patients.uses if patients else ()), *["holidays"] * bool(holidays)),
        warnings=warnings_of(state, units, lacks, at),
    )
    joint = {wards: each[column] for wards, column in sets.items()}
    shown = without_rehearsal(whole, past.censuses)
    return SiteForecast(published, units, shown, pools, joint, past, history.responses)


def _levels(state: State, past: Past) -> tuple[Past, Levels]:
    yesterday = local_day(past.time, state.site.zone) - ONE_DAY
    if state.origin == "simulated":
        past, levels = rehearsed(state, past)
    else:
        levels = Levels.of(state, past.censuses)
    if levels.last != yesterday:
        raise NoForecast(f"the data covers {yesterday} only in part, or not at all")
    if state.origin == "real" and levels.counted[-1]:
        levels = levels.with_units(sorted({*levels.units, *past.spells.unit}))
    if len(levels.units) > MAX_UNITS:
        raise NoForecast(f"a forecast covers at most {MAX_UNITS} units: group the smaller ones")
    return past, levels


def _holidays(state: State, levels: Levels) -> dict[date, str]:
    first, last = levels.last - timedelta(len(levels.census)), levels.last + timedelta(3 * WEEK)
    years, country = range(first.year, last.year + 1), country_of(state.site)
    return {day: name for year in years for day, name in public_holidays(country, year).items()}


def _patients(
    state: State,
    past: Past,
    levels: Levels,
    clock: ForecastClock,
    holidays: dict[date, str],
    kept_since: int,
) -> PatientForecast | None:
    """`None` unless the log has the stays of enough days."""
    days = clock.today
    covered = levels.counted[-days:, None] & ~np.isnan(levels.census[-days:])
    covered[: max(0, (past.intact_since - clock.first).days)] = False
    covered[clock.midnights[:days] < kept_since] = False
    is_counted = levels.counted[-1] or state.origin == "simulated"
    if not is_counted or covered.any(1).sum() < MIN_DAYS:
        return None
    return from_patients(past, levels.units, clock, covered, holidays)


def _pools(state: State, levels: Levels, beds: Floats) -> list[WardPool]:
    """A ward whose beds are unknown can lend none, and stands alone."""
    waitlist = state.site.waitlist.unit if state.site.waitlist else None
    general = {
        unit: not np.isnan(column).any()
        for unit, column, percent in zip(levels.units, beds.T, levels.percent, strict=True)
        if unit != waitlist and not percent
    }
    alone = [WardPool((unit,), {}) for unit, known in general.items() if not known]
    return [*pools_of(state.site, [unit for unit, known in general.items() if known]), *alone]


def _sums(
    state: State, levels: Levels, pools: list[WardPool]
) -> tuple[list[str], dict[Wards, int], Floats]:
    """The groups, the column of each set of several wards in the pools, and the columns.

    They hold ones and zeros: for each unit, each group, each further set, and last the total.
    """
    in_beds = {unit for unit, share in zip(levels.units, levels.percent, strict=True) if not share}
    members = state.site.layout.members
    groups = [name for name, units in members.items() if in_beds & set(units)]
    summed = [
        tuple(u for u in levels.units if u in members[name] and u in in_beds) for name in groups
    ]
    sets = [each for pool in pools for each in (*pool.parts, pool.units) if len(each) > 1]
    total = tuple(levels.units)
    summed += [each for each in dict.fromkeys(sets) if each not in (*summed, total)] + [total]
    place = {each: len(total) + column for column, each in enumerate(summed)}
    columns = [[unit in each for unit in total] for each in summed]
    return (
        groups,
        {each: place[each] for each in sets},
        np.column_stack([np.eye(len(total)), *columns]),
    )
