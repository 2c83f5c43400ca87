"""The coming midnights of every unit, group and the total, as means and deviations."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date

import numpy as np

from twin.forecast.averages import (
    WEEK,
    Floats,
    by_weekday,
    following,
    or_zero,
    padded,
)
from twin.forecast.blend import adding_up, blended, spread, steadied
from twin.forecast.counts import expected_excess
from twin.forecast.days import ForecastClock
from twin.forecast.levels import YEAR, Displaced, Levels
from twin.forecast.patients import PatientForecast
from twin.forecast.series import from_series

LONG_MEMORY_UNITS = (
    12  # more than these are each forecast from a year, and only their total from all
)


@dataclass(frozen=True)
class Nights:
    """The last axis has the units, and then the sums that were asked for.

    `now` is the count at the origin. `mean`, `sd` and `elsewhere` are by night ahead. `natural` is
    the past census as it would have been without levers.
    """

    now: Floats
    mean: Floats
    sd: Floats
    elsewhere: Floats
    natural: Floats


def nights_of(
    levels: Levels,
    patients: PatientForecast | None,
    displaced: Displaced,
    retention: Floats,
    ceilings: Floats,
    sums: Floats,
    clock: ForecastClock,
    holidays: Mapping[date, str],
) -> Nights:
    """Forecast the census that the hospital would have left alone, then allow for past levers.

    `sums` has a column of ones and zeros for each unit, group and total. The units are blended one
    by one. If they add up, their total is blended as well, and they are moved to agree with it.
    """
    units, origins = (
        len(levels.units),
        clock.today + 1 if patients else min(YEAR, len(levels.census)),
    )
    natural = levels.census + or_zero(padded(displaced.past, len(levels.census)))
    lasting = or_zero(padded(displaced.lasting, origins))
    last_night = padded(natural, origins)
    actual, counts = following(last_night), last_night
    if patients:
        counts = last_night + patients.counts - padded(levels.census, origins)
        counts[-1] += displaced.today
    # A unit that is new to a total stands still in its earlier days.
    first_known = natural[np.isnan(natural).argmin(0), np.arange(units)]
    steady = np.where(np.isnan(natural) & levels.counted[:, None], first_known, natural)

    def series_of(census: Floats, since_midnight: Floats, keeps: Floats | float) -> Floats:
        ahead = padded(from_series(census, levels.last, holidays), origins)
        usual = by_weekday(since_midnight, np.inf)[np.arange(-origins, 0) % WEEK]
        fades = keeps ** np.arange(0.5, WEEK)[:, None]
        return ahead + or_zero(since_midnight - usual)[:, None] * fades

    has_total = levels.total is not None and units > 1
    since = counts - last_night
    is_short = units > LONG_MEMORY_UNITS or (patients and has_total)
    each = series_of(natural[-YEAR:] if is_short else natural, since, retention)
    if patients:
        each = blended(patients.nights + lasting, each, actual)
    each = steadied(each, counts, levels.known_days)
    errors, wanted = actual - each, each[-1] - lasting[-1]
    mean = wanted.clip(0, ceilings)

    all_actual, all_counts = (
        following(padded(steady, origins)),
        padded(steady, origins) + or_zero(since),
    )
    all_errors = _summed(
        np.where(np.isnan(all_actual + all_counts[:, None]), np.nan, or_zero(errors)), sums
    )
    all_errors[..., :units] = errors
    if has_total:
        keeps = np.average(retention, weights=counts[-1] + 1e-9)
        own = series_of(steady.sum(1, keepdims=True), or_zero(since).sum(1, keepdims=True), keeps)
        truth = all_actual.sum(2, keepdims=True)
        of_units = (np.where(np.isnan(each), all_counts[:, None], each)).sum(2, keepdims=True)
        total = blended(of_units, own, truth)
        total = of_units + (total - of_units) * (levels.known_days.max() >= 3 * WEEK)
        all_errors[..., -1:] = truth - total
        shares = np.nanmean(np.vstack([errors**2, np.full((1, WEEK, units), 1e-6)]), 0)
        mean = adding_up(wanted, total[-1, :, 0] - lasting[-1].sum(1), shares, ceilings)

    sd = spread(all_errors, _summed(all_counts, sums), _summed(all_actual, sums))
    demand = np.maximum(wanted, patients.nights[-1]) if patients else wanted
    elsewhere = expected_excess(demand - ceilings, sd[:, :units])
    now = patients.counts[-1] if patients else levels.census[-1]
    return Nights(now @ sums, mean @ sums, sd, elsewhere, _summed(steady, sums))


def _summed(values: Floats, sums: Floats) -> Floats:
    """A sum is unknown where any of its units is."""
    return np.where(np.isnan(values) @ sums > 0, np.nan, or_zero(values) @ sums)
