"""`twin.draws` and `twin.model.lengths` in numba, bit for bit, and the decorators that compile.

numba's cache notices a change only in the file of a `compiled` function. After editing another
file of the kernel, delete `twin/kernel/__pycache__`.
"""

from collections.abc import Callable
from contextlib import suppress
from math import log, sqrt
from typing import TypeVar, cast

import numpy as np
from numba import njit
from numpy.typing import NDArray

from twin.calendar import DAY
from twin.model.lengths import KNOTS, STEP

F = TypeVar("F", bound=Callable[..., object])
Floats = NDArray[np.float64]

# Counting references to a tuple of arrays at each call would take most of the kernel's time.
_NO_ALLOCATION = {"error_model": "numpy", "_nrt": False}
_NO_WRAPPERS = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}


def cached(function: F) -> F:
    """Keep a jitted function on disk, unless the install and the user's cache are read-only."""
    with suppress(RuntimeError):
        function.enable_caching()  # type: ignore[attr-defined]
    return function


def compiled(function: F) -> F:
    """Compile a function that Python calls, and keep it on disk. It may allocate nothing."""
    return cached(cast(F, njit(nogil=True, **_NO_ALLOCATION)(function)))


def allocating(function: F) -> F:
    """As `compiled`, for a function that makes arrays."""
    return cached(cast(F, njit(nogil=True, error_model="numpy")(function)))


def inner(function: F) -> F:
    """Compile a function that only compiled code calls."""
    return cast(F, njit(**_NO_ALLOCATION, **_NO_WRAPPERS)(function))


def inlined(function: F) -> F:
    """As `inner`, for a function that is small or has one caller."""
    return cast(F, njit(forceinline=True, **_NO_ALLOCATION, **_NO_WRAPPERS)(function))


@inlined
def mix(key: np.uint64, counter: np.uint64) -> np.uint64:
    z = key + (counter + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@inlined
def uniform(key: np.uint64, first: np.uint64, second: int) -> float:
    return float(np.int64(mix(mix(key, first), np.uint64(second)) >> np.uint64(11))) / 2.0**53


@inlined
def exponential(key: np.uint64, first: np.uint64, second: int) -> float:
    return -log(1.0 - uniform(key, first, second))


@inner
def length_days(tables: Floats, row: int, hazard: float, spent_days: float) -> float:
    """`Lengths.draw`. A row of `tables` holds the days of a `Lengths`, followed by its mean."""
    if spent_days >= tables[row, KNOTS - 1]:
        return spent_days + hazard * float(tables[row, KNOTS])
    if spent_days > tables[row, 0]:
        knot, above = 0, KNOTS - 1
        while above - knot > 1:
            middle = (knot + above) >> 1
            knot, above = (middle, above) if tables[row, middle] <= spent_days else (knot, middle)
        part = (spent_days - tables[row, knot]) / (tables[row, knot + 1] - tables[row, knot])
        root = (knot + part) * STEP
        hazard += root * root
    position = min(sqrt(hazard) / STEP, KNOTS - 1.0)
    knot = min(int(position), KNOTS - 2)
    return float(
        tables[row, knot] + (position - knot) * (tables[row, knot + 1] - tables[row, knot])
    )


@inner
def ends_at(
    tables: Floats,
    row: int,
    key: np.uint64,
    patient: np.uint64,
    counter: int,
    began: int,
    known_open: int,
) -> int:
    """When something ends that began then, and is known to outlast `known_open`."""
    days = length_days(tables, row, exponential(key, patient, counter), 0.0)
    end = began + max(1, int(days * DAY))
    if end > known_open:
        return end
    hazard, spent_days = exponential(key, patient, counter + 1), (known_open - began) / DAY
    return max(began + int(length_days(tables, row, hazard, spent_days) * DAY), known_open + 1)
