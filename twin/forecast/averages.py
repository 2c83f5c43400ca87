"""Averages of daily figures. Days run down the first axis, and NaN is a day that is not known."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]

WEEK = 7


def ratio(top: Any, bottom: Any, otherwise: float = np.nan) -> Floats:
    quotient = np.full(np.broadcast_shapes(np.shape(top), np.shape(bottom)), otherwise, float)
    np.divide(top, bottom, out=quotient, where=bottom > 0)
    return quotient


def or_zero(values: Floats) -> Floats:
    return np.where(np.isnan(values), 0.0, values)


def fading(steps: int, memory: float) -> Floats:
    """Weights that fade by e in `memory` steps back. They are centred, so that none overflows."""
    return np.exp((np.arange(steps) - steps / 2) / memory)


def running_mean(values: Floats, memory: float) -> Floats:
    """For each row the mean so far, with `fading` weights."""
    weights = fading(len(values), memory).reshape(-1, *[1] * (values.ndim - 1))
    return ratio((or_zero(values) * weights).cumsum(0), (~np.isnan(values) * weights).cumsum(0))


def recent_mean(rows: Floats, memory: float) -> Floats:
    """The last row of `running_mean`."""
    weights = fading(len(rows), memory)
    return ratio(or_zero(rows).T @ weights, (~np.isnan(rows)).T @ weights).T


def padded(values: Floats, days: int) -> Floats:
    """The last so many days, with unknown ones in front if there are fewer."""
    lacking = np.full((max(0, days - len(values)), *values.shape[1:]), np.nan)
    return np.concatenate([lacking, values[-days:]])


def whole_weeks(values: Floats) -> Floats:
    return padded(values, len(values) + -len(values) % WEEK)


def by_weekday(values: Floats, memory_weeks: float) -> Floats:
    """The usual value on each of the seven days that follow the series."""
    return recent_mean(whole_weeks(values).reshape(-1, WEEK, *values.shape[1:]), memory_weeks)


def following(values: Floats, days: int = WEEK) -> Floats:
    """For every day, the next so many, along a new second axis."""
    later = np.concatenate([values[1:], np.full((days, *values.shape[1:]), np.nan)])
    return np.moveaxis(sliding_window_view(later, days, axis=0), -1, 1)


def tally(shape: tuple[int, ...], *places: Ints, weights: Floats | None = None) -> Floats:
    """How many fall in each cell of an array, given each one's index on every axis."""
    cells = np.ravel_multi_index(places, shape)
    return np.bincount(cells, weights, int(np.prod(shape))).reshape(shape).astype(float)
