"""Forecasts from a daily series alone.

A series ends on the day of the forecast, is whole weeks long, and has NaN for a missing day.
A model returns a row for every day: what it would have said then of the next seven. So its past
errors come with it.
"""

import numpy as np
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
MEMORY_DAYS = 730
RIDGE_DAYS = 15
REWEIGHTINGS = 2


def ratio(top: Floats, bottom: Floats, otherwise: float = np.nan) -> Floats:
    return np.divide(top, bottom, out=np.full(top.shape, otherwise, float), where=bottom > 0)


def running_mean(values: Floats, memory: float) -> Floats:
    """Down the first axis, the mean so far with weights that fade by e in `memory` steps."""
    steps = np.arange(len(values)) - len(values) / 2  # centred, so that no weight overflows
    weights = np.exp(steps / memory).reshape(-1, *[1] * (values.ndim - 1))
    known = ~np.isnan(values)
    return ratio(np.cumsum(np.where(known, values, 0) * weights, 0), np.cumsum(known * weights, 0))


def by_weekday(values: Floats, memory_weeks: float) -> Floats:
    """The usual value on each of the seven days that follow the series."""
    usual: Floats = running_mean(values.reshape(-1, WEEK), memory_weeks)[-1]
    return usual


def following(values: Floats) -> Floats:
    """For every day, the next seven values."""
    padded = np.concatenate([values, np.full(WEEK, np.nan)])
    return padded[np.arange(len(values))[:, None] + AHEAD]


def from_series(census: Floats) -> Floats:
    """A damped level plus the weekday's pattern, corrected by a robust regression on its errors."""
    pattern = _weekday_pattern(census)
    today, coming = pattern[:-WEEK], following(pattern)[:-WEEK]
    plain = census - today
    level = running_mean(plain, LEVEL_DAYS)
    lately = np.column_stack([plain, *(running_mean(plain, days) for days in RECENT_DAYS)])
    excess = np.nan_to_num(lately - level[:, None])
    damped = level[:, None] + excess[:, 1:2] * DAMPING**AHEAD + coming

    features = np.empty((WEEK, len(census), excess.shape[1] + 2))
    features[:, :, :-2] = excess
    features[:, :, -2] = np.minimum(excess[:, 0] - excess[:, 3], 0)  # a dip passes sooner
    features[:, :, -1] = coming.T - today
    return damped + _robust_fit(features, (following(census) - damped).T).T


def _weekday_pattern(census: Floats) -> Floats:
    """How far each day, and the seven to come, was expected to lie from its week's mean."""

    def expected(gaps: Floats) -> Floats:
        seen = np.nan_to_num(running_mean(gaps.reshape(-1, WEEK), PATTERN_WEEKS))
        return np.concatenate([np.zeros(WEEK), seen.ravel()])

    known, week = ~np.isnan(census), np.ones(WEEK)
    days = np.convolve(known, week)[: len(census)]
    week_mean = ratio(np.convolve(np.where(known, census, 0), week)[: len(census)], days)
    gaps = np.where(np.cumsum(known) >= WEEK, census - week_mean, np.nan)
    rough = expected(gaps)[:-WEEK]
    reach = PATTERN_CLIP * running_mean(np.abs(gaps - rough), 90)
    reach[np.cumsum(known) < 3 * WEEK] = np.inf  # nothing is typical yet
    return expected(np.clip(gaps, rough - reach, rough + reach))


def _robust_fit(features: Floats, errors: Floats) -> Floats:
    """Fitted values of a ridge regression with Huber's weights, for each row of errors."""
    _, days, width = features.shape
    recency = ~np.isnan(errors) * np.exp(np.arange(-days, 0) / MEMORY_DAYS)
    errors = np.nan_to_num(errors)
    ridge = (RIDGE_DAYS * np.mean(features[0, :, 0] ** 2) + 1e-9) * np.eye(width)
    fitted = np.zeros_like(errors)
    for _ in range(REWEIGHTINGS):
        misses = np.abs(errors - fitted) + 1e-9
        typical = ratio((misses * recency).sum(1), recency.sum(1), 0)
        weights = recency * np.minimum(1, typical[:, None] / misses)
        weighted = features.transpose(0, 2, 1) * weights[:, None, :]
        slopes = np.linalg.solve(weighted @ features + ridge, weighted @ errors[:, :, None])
        fitted = (features @ slopes)[:, :, 0]
    return fitted
