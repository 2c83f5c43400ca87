"""The coming midnights of every unit, group and the total, as means and deviations."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date

import numpy as np
from scipy.special import ndtr

from twin.forecast.averages import WEEK, Floats, by_weekday, following, or_zero, padded
from twin.forecast.blend import MIN_SD, adding_up, blended, spread, steadied
from twin.forecast.counts import expected_excess
from twin.forecast.days import ForecastClock
from twin.forecast.levels import YEAR, Displaced, Levels
from twin.forecast.patients import PatientForecast
from twin.forecast.series import from_series

LONG_MEMORY_UNITS = 12  # more are each forecast from a year, and only their total from five
TOTAL_BLENDED_AFTER_DAYS = 3 * WEEK
EMPTY = 0.05  # a unit that is expected to hold fewer gets no share of the total's correction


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
    limits: Floats,
    sums: Floats,
    clock: ForecastClock,
    holidays: Mapping[date, str],
) -> Nights:
    """Forecast the census that the hospital would have left alone, then allow for past levers.

    `sums` has a column of ones and zeros for each unit, group and total, and `limits` the
    ceilings of each. The units are blended one by one. If they add up, their total is blended as
    well, and they are moved to agree with it.
    """
    units, has_total = len(levels.units), levels.total is not None and len(levels.units) > 1
    most, ceilings = limits[:, -1], limits[:, :units]
    origins = clock.today + 1 if patients else min(YEAR, len(levels.census))
    natural = levels.census + or_zero(padded(displaced.past, len(levels.census)))
    lasting = or_zero(padded(displaced.lasting, origins))
    last_night = padded(natural, origins)
    actual, counts, news = following(last_night), last_night, np.zeros(lasting.shape)
    if patients:
        counts = last_night + patients.counts - padded(levels.census, origins)
        counts[-1] += displaced.today
        news = _news(counts - last_night, patients.news, retention)

    is_short = units > LONG_MEMORY_UNITS or (patients and has_total)
    each = from_series(natural[-YEAR:] if is_short else natural, levels.last, holidays)
    each = padded(each, origins) + news
    if patients:
        by_patients, days = patients.nights + lasting, patients.days
        # The series model takes a holiday that it has not yet seen for a working day.
        is_holiday = days.kinds[:origins] != (clock.first.weekday() + np.arange(origins)) % WEEK
        usual = days.usual(or_zero(last_night[1:]))[np.arange(origins)[:, None] + np.arange(WEEK)]
        each[is_holiday, 0] = by_patients[is_holiday, 0]
        each = blended(by_patients, each, usual, patients.gone, actual)
    each = steadied(each, counts, levels.known_days)
    wanted = each[-1] - lasting[-1]

    # In a sum, a unit stands still on the days before it was counted, and is forecast to.
    first_known = natural[np.isnan(natural).argmin(0), np.arange(units)]
    steady = np.where(np.isnan(natural) & levels.counted[:, None], first_known, natural)
    steady_counts = padded(steady, origins) + or_zero(counts - last_night)
    steady_each = np.where(np.isnan(each), steady_counts[:, None], each)
    truth = _summed(following(padded(steady, origins)), sums)
    errors = truth - _summed(steady_each, sums)
    errors[..., :units] = actual - each
    if has_total and levels.known_days.max() >= TOTAL_BLENDED_AFTER_DAYS:
        own = from_series(steady.sum(1, keepdims=True), levels.last, holidays)
        own = padded(own, origins) + news.sum(2, keepdims=True)
        summed, usual_in_all, gone = steady_each.sum(2, keepdims=True), own, np.zeros((origins, 1))
        if patients:
            own[is_holiday, 0] = summed[is_holiday, 0]
            usual_in_all, gone = usual.sum(2, keepdims=True), patients.gone.sum(1, keepdims=True)
        total = blended(summed, own, usual_in_all, gone, truth[..., -1:])
        errors[..., -1:] = truth[..., -1:] - total
        wanted_in_all = total[-1, :, 0] - lasting[-1].sum(1)
    else:
        wanted_in_all = wanted.sum(1)
    is_several = sums.sum(0) > 1
    sd = spread(errors, _summed(steady_counts, sums), truth, is_several)
    mean, with_room = _within(wanted, sd[:, :units], ceilings)
    if has_total:
        shares = sd[:, :units] ** 2 * (wanted > EMPTY) * with_room
        mean = adding_up(mean, _within(wanted_in_all, sd[:, -1], most)[0], shares, ceilings)

    demand = np.maximum(wanted, patients.nights[-1]) if patients else wanted
    elsewhere = expected_excess(demand - ceilings, sd[:, :units])
    # What one ward cannot take lies in another, so several lack beds only beyond all theirs.
    elsewhere = elsewhere @ sums
    elsewhere[:, is_several] = (elsewhere - (limits - mean @ sums))[:, is_several].clip(0)
    if has_total:
        elsewhere[:, -1] = np.maximum(elsewhere[:, -1], wanted_in_all - most)
    now = patients.counts[-1] if patients else levels.census[-1]
    return Nights(now @ sums, mean @ sums, sd, elsewhere, _summed(steady, sums))


def _within(wanted: Floats, sd: Floats, ceilings: Floats) -> tuple[Floats, Floats]:
    """The mean census under a ceiling, and the chance of a free bed.

    A ward that is expected to be full cannot be fuller and may be emptier, so its mean is lower.
    """
    swing = np.maximum(sd - MIN_SD, 1e-6)
    mean = wanted - expected_excess(wanted - ceilings, swing)
    return mean.clip(0, ceilings), np.maximum(ndtr((ceilings - wanted) / sd), 1e-6)


def _news(since_midnight: Floats, arrivals: Floats, retention: Floats) -> Floats:
    """What the censuses cannot tell of each night: today's surprise, and who is known to come."""
    usual = by_weekday(since_midnight, np.inf)[np.arange(-len(since_midnight), 0) % WEEK]
    news = arrivals.copy()
    news[:, 0] += or_zero(since_midnight - usual) * np.sqrt(retention)
    for night in range(1, WEEK):
        news[:, night] += retention * news[:, night - 1]
    return news


def _summed(values: Floats, sums: Floats) -> Floats:
    """A sum is unknown where any of its units is."""
    return np.where(np.isnan(values) @ sums > 0, np.nan, or_zero(values) @ sums)
