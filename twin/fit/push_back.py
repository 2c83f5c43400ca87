"""Measuring push-back: whether a fuller hospital discharges sooner, and admits fewer."""

from typing import NamedTuple

import numpy as np

from twin.fit.arrivals import DemandTerms, weekday_rates
from twin.fit.level import LevelRegression
from twin.fit.period import Floats, Ints, sums
from twin.fit.seen import SeenWards

MIN_DAYS = 56
CLEAR_SCORE = 3.0  # standard errors
RECENT_NIGHTS = 3
LONG_NIGHTS = 30  # from here on, a stay's chance of ending is taken as steady


class Elasticity(NamedTuple):
    """The percentage by which a flow holds the census down, for each 1% more patients."""

    value: float = 0.0
    error: float = np.inf

    @property
    def score(self) -> float:
        return self.value / self.error

    @property
    def if_clear(self) -> float:
        return self.value if self.score > CLEAR_SCORE else 0.0


def excess_census(seen: SeenWards) -> Floats:
    """By what share the census passed its mean as each day began, or NaN."""
    usual = max(float(np.nanmean(seen.total)), 1e-9)
    return np.asarray(np.append(np.nan, seen.total[:-1]) / usual - 1)


def on_discharges(seen: SeenWards, weekdays: Ints) -> Elasticity:
    """Each day's discharges, against those expected from who was in a bed and for how long.

    Discharges that were put off raise the census and then catch up, which is no push-back. So the
    days around a holiday are left out, and the census is that of the last few nights.
    """
    period, stays = seen.period, seen.stays[~seen.stays.doubted]
    first = period.day_of(stays.began)
    last = np.maximum(period.day_of(stays.ended), first)
    spans = np.minimum(last, period.length - 1) - first + 1
    stay = np.repeat(np.arange(len(stays)), spans)
    age = np.arange(len(stay)) - np.repeat(np.cumsum(spans) - spans, spans)
    day = first[stay] + age
    kinds = stays.groupby(["unit", "specialty", "route"], dropna=False).ngroup().to_numpy()
    cell = kinds[stay] * (LONG_NIGHTS + 1) + np.minimum(age, LONG_NIGHTS)
    leaves = (day == last[stay]) & (stays.lever == "").to_numpy()[stay]
    hazards = np.bincount(cell, leaves) / np.maximum(np.bincount(cell), 1)
    counts, expected = (sums(day, each, period.length) for each in (leaves, hazards[cell]))
    unusual = np.convolve(weekdays != period.weekdays, np.ones(RECENT_NIGHTS + 1))[: period.length]
    excess = np.convolve(excess_census(seen), np.ones(RECENT_NIGHTS) / RECENT_NIGHTS)
    excess = np.where(period.covered & (unusual == 0), excess[: period.length], np.nan)
    priors = np.full(7, 3.0), np.zeros(7, int)
    return _slope(excess, counts, expected, np.eye(7)[weekdays], weekdays, priors)


def on_admissions(seen: SeenWards, counts: Floats, terms: DemandTerms) -> Elasticity:
    """Each day's emergencies, against the demand model with its level."""
    days = seen.period.first.toordinal() + np.arange(seen.period.length)
    design, weekdays = terms.design(days), terms.weekdays(days)
    rise = _slope(excess_census(seen), counts, np.ones(len(days)), design, weekdays, terms.priors())
    return Elasticity(-rise.value, rise.error)


def _slope(
    excess: Floats,
    counts: Floats,
    expected: Floats,
    design: Floats,
    weekdays: Ints,
    priors: tuple[Floats, Ints],
) -> Elasticity:
    known = ~np.isnan(excess) & ~np.isnan(counts) & (expected > 0)
    if known.sum() < MIN_DAYS or not excess[known].std():
        return Elasticity()
    counts, expected = np.where(known, counts, 0), expected * known
    expected *= weekday_rates(weekdays, counts, expected)[weekdays]
    design = np.column_stack([design, np.nan_to_num(excess)])
    regression = LevelRegression(design, np.append(priors[0], 5.0), np.append(priors[1], 0))
    solved = regression.solve_counts(counts, expected)
    return Elasticity(float(solved.coefficients[-1]), float(np.sqrt(solved.covariance[-1, -1])))
