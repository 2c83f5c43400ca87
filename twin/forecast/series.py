"""Forecasts from the midnight census alone.

A series has a row for each day and a column for each unit. The model says, for every day, what it
would have forecast then of the next seven, so its past errors come with it.
"""

from collections.abc import Mapping
from datetime import date

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from twin.forecast.averages import (
    WEEK,
    Floats,
    following,
    or_zero,
    ratio,
    running_mean,
    whole_weeks,
)
from twin.forecast.holidays import holiday_effect

AHEAD = np.arange(1, WEEK + 1)[:, None]
PATTERN_WEEKS = 26
PATTERN_CLIP = 1.5  # in typical misses, so that an odd day does not bend the pattern
LEVEL_DAYS = 28
# Before any regression: the share of today's excess over that level that is left after a day, and
# the pulls of the last week and of the last 120 days, which take its place.
DAMPING, WEEK_PULL, LONG_PULL = 0.8, 0.3, 0.2
RECENT_DAYS = (1.5, 3, 7, 120)
MEMORY_DAYS = 1400
RIDGE_DAYS = 30  # of errors that do not overlap, which count as much as the damped level
REWEIGHTINGS = 2


def from_series(census: Floats, last: date, holidays: Mapping[date, str]) -> Floats:
    """The forecasts by day of origin, night ahead and unit, for a series that ends on `last`.

    What holidays did is taken out of the series before the forecast, and put back after it.
    """
    weeks = whole_weeks(census)
    effect = holiday_effect(weeks, last, holidays)
    return (_without_holidays(weeks - effect[:-WEEK]) + following(effect)[:-WEEK])[-len(census) :]


def _without_holidays(census: Floats) -> Floats:
    """A damped level plus the weekday's pattern, corrected by a robust regression on its errors."""
    pattern = _weekday_pattern(census)
    today, coming = pattern[:-WEEK], following(pattern)[:-WEEK]
    plain = census - today
    level = running_mean(plain, LEVEL_DAYS)
    lately = [plain, *(running_mean(plain, days) for days in RECENT_DAYS), _week_median(plain)]
    excess = or_zero(np.array(lately) - level)
    settled = WEEK_PULL * excess[3] + LONG_PULL * excess[4]
    damped = (level + settled)[:, None] + (excess[0] - settled)[:, None] * DAMPING**AHEAD + coming

    features = np.empty((census.shape[1], WEEK, len(excess) + 2, len(census)))
    features[:, :, :-2] = excess.transpose(2, 0, 1)[:, None]
    features[:, :, -2] = np.minimum(excess[0] - excess[3], 0).T[:, None]  # a dip passes sooner
    features[:, :, -1] = (coming - today[:, None]).T
    return np.asarray(damped + _robust_fit(features, (following(census) - damped).T.copy()).T)


def _weekday_pattern(census: Floats) -> Floats:
    """How far each day, and the seven to come, was expected to lie from its week's mean."""
    units = census.shape[1]

    def expected(gaps: Floats) -> Floats:
        seen = or_zero(running_mean(gaps.reshape(-1, WEEK, units), PATTERN_WEEKS))
        return np.concatenate([np.zeros((WEEK, units)), seen.reshape(-1, units)])

    weeks, known_so_far = _weeks_up_to(census), np.cumsum(~np.isnan(census), 0)
    week_mean = ratio(or_zero(weeks).sum(-1), (~np.isnan(weeks)).sum(-1))
    gaps = np.where(known_so_far >= WEEK, census - week_mean, np.nan)
    rough = expected(gaps)[:-WEEK]
    reach = PATTERN_CLIP * running_mean(np.abs(gaps - rough), 90)
    reach[known_so_far < 3 * WEEK] = np.inf  # nothing is typical yet
    return expected(np.clip(gaps, rough - reach, rough + reach))


def _weeks_up_to(values: Floats) -> Floats:
    before = np.full((WEEK - 1, values.shape[1]), np.nan)
    return sliding_window_view(np.concatenate([before, values]), WEEK, axis=0)


def _week_median(values: Floats) -> Floats:
    """Of the seven days up to each. A missing day sorts last, so the middle is found by count."""
    weeks = np.sort(_weeks_up_to(values))
    known = np.count_nonzero(~np.isnan(weeks), axis=-1, keepdims=True)
    return np.take_along_axis(weeks, known // 2, -1)[..., 0]


def _robust_fit(features: Floats, errors: Floats) -> Floats:
    """Fitted values of a ridge regression with Huber's weights, for each unit and night ahead.

    The ridge grows with the errors, and with the nights by which neighbouring ones overlap.
    """
    *_, width, days = features.shape
    recency = ~np.isnan(errors) * np.exp(np.arange(-days, 0) / MEMORY_DAYS)
    errors = or_zero(errors)
    fitted = np.zeros_like(errors)
    for _ in range(REWEIGHTINGS):
        misses = np.abs(errors - fitted) + 1e-9
        typical = ratio((misses * recency).sum(-1), recency.sum(-1), 0)
        ridge = (RIDGE_DAYS * AHEAD.T * typical**2 + 1e-9)[..., None, None] * np.eye(width)
        weighted = features * (recency * np.minimum(1, typical[..., None] / misses))[:, :, None]
        slopes = np.linalg.solve(weighted @ features.mT + ridge, weighted @ errors[..., None])
        fitted = (slopes.mT @ features)[:, :, 0]
    return fitted
