"""Forecasts from a daily series alone.

A series ends on the day of the forecast, is whole weeks long, and has NaN for a missing day.
A model returns a row for every day: what it would have said then of the next seven. So its past
errors come with it.
"""

from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

WEEK = 7
AHEAD = np.arange(1, WEEK + 1)

PATTERN_WEEKS = 26
PATTERN_CLIP = 1.5  # in typical misses, so that a holiday does not bend the pattern
LEVEL_DAYS = 28
DAMPING = 0.92
RECENT_DAYS = (1.5, 3, 7, 120)
MEMORY_DAYS = 1400
RIDGE_DAYS = 10
REWEIGHTINGS = 2


def ratio(top: Floats, bottom: Floats, otherwise: float = np.nan) -> Floats:
    quotient = np.full(top.shape, otherwise, float)
    np.divide(top, bottom, out=quotient, where=bottom > 0)
    return quotient


def or_zero(values: Floats) -> Floats:
    return np.where(np.isnan(values), 0.0, values)


def running_mean(values: Floats, memory: float) -> Floats:
    """Down the first axis, the mean so far with weights that fade by e in `memory` steps."""
    weights = _weights(len(values), memory).reshape(-1, *[1] * (values.ndim - 1))
    return ratio((or_zero(values) * weights).cumsum(0), (~np.isnan(values) * weights).cumsum(0))


def recent_mean(rows: Floats, memory: float) -> Floats:
    """The last row of `running_mean`."""
    weights = _weights(len(rows), memory)
    return ratio(weights @ or_zero(rows), weights @ ~np.isnan(rows))


def by_weekday(values: Floats, memory_weeks: float) -> Floats:
    """The usual value on each of the seven days that follow the series."""
    return recent_mean(values.reshape(-1, WEEK), memory_weeks)


def following(values: Floats) -> Floats:
    """For every day, the next seven values."""
    return sliding_window_view(np.concatenate([values[1:], np.full(WEEK, np.nan)]), WEEK)


def from_series(census: Floats) -> Floats:
    """A damped level plus the weekday's pattern, corrected by a robust regression on its errors."""
    pattern = _weekday_pattern(census)
    today, coming = pattern[:-WEEK], following(pattern)[:-WEEK]
    plain = census - today
    level = running_mean(plain, LEVEL_DAYS)
    lately = np.column_stack([plain, *(running_mean(plain, days) for days in RECENT_DAYS)])
    excess = or_zero(lately - level[:, None])
    damped = level[:, None] + excess[:, 1:2] * DAMPING**AHEAD + coming

    features = np.empty((WEEK, excess.shape[1] + 3, len(census)))
    features[:, :-3] = excess.T
    features[:, -3] = or_zero(_week_median(plain) - level)
    features[:, -2] = np.minimum(excess[:, 0] - excess[:, 3], 0)  # a dip passes sooner
    features[:, -1] = coming.T - today
    return damped + _robust_fit(features, (following(census) - damped).T.copy()).T


def _weekday_pattern(census: Floats) -> Floats:
    """How far each day, and the seven to come, was expected to lie from its week's mean."""

    def expected(gaps: Floats) -> Floats:
        seen = or_zero(running_mean(gaps.reshape(-1, WEEK), PATTERN_WEEKS))
        return np.concatenate([np.zeros(WEEK), seen.ravel()])

    known, week = ~np.isnan(census), np.ones(WEEK)
    days = np.convolve(known, week)[: len(census)]
    week_mean = ratio(np.convolve(or_zero(census), week)[: len(census)], days)
    gaps = np.where(np.cumsum(known) >= WEEK, census - week_mean, np.nan)
    rough = expected(gaps)[:-WEEK]
    reach = PATTERN_CLIP * running_mean(np.abs(gaps - rough), 90)
    reach[np.cumsum(known) < 3 * WEEK] = np.inf  # nothing is typical yet
    return expected(np.clip(gaps, rough - reach, rough + reach))


def _week_median(values: Floats) -> Floats:
    """Of the seven days up to each; a missing day sorts last, so the middle is found by count."""
    weeks = np.sort(sliding_window_view(np.concatenate([np.full(WEEK - 1, np.nan), values]), WEEK))
    known = np.count_nonzero(~np.isnan(weeks), axis=1)
    median: Floats = weeks[np.arange(len(weeks)), known // 2]
    return median


def _robust_fit(features: Floats, errors: Floats) -> Floats:
    """Fitted values of a ridge regression with Huber's weights, for each row of errors."""
    _, width, days = features.shape
    recency = ~np.isnan(errors) * np.exp(np.arange(-days, 0) / MEMORY_DAYS)
    errors = or_zero(errors)
    ridge = (RIDGE_DAYS * np.mean(features[0, 0] ** 2) + 1e-9) * np.eye(width)
    fitted = np.zeros_like(errors)
    for _ in range(REWEIGHTINGS):
        misses = np.abs(errors - fitted) + 1e-9
        typical = ratio((misses * recency).sum(1), recency.sum(1), 0)
        weights = recency * np.minimum(1, typical[:, None] / misses)
        weighted = features * weights[:, None]
        slopes = np.linalg.solve(weighted @ features.mT + ridge, weighted @ errors[:, :, None])
        fitted = (slopes.mT @ features)[:, 0]
    return fitted


@lru_cache(maxsize=64)
def _weights(steps: int, memory: float) -> Floats:
    return np.exp((np.arange(steps) - steps / 2) / memory)  # centred, so that none overflows
