"""The paper's four levels of occupancy."""

from datetime import date

import numpy as np

from twin.forecast.averages import Floats, Ints

BANDS = ("low", "medium", "high", "very_high")
LOW, MEDIUM, HIGH, VERY_HIGH = range(4)
DEVIATIONS = np.array([-0.5, 0.75, 1.5])  # from the mean, where each band but the first starts


def without_christmas(census: Floats, last: date) -> Floats:
    """A series that ends on `last`, with 25 to 31 December missing."""
    days = np.datetime64(last) + np.arange(1 - len(census), 1)
    to_new_year = (days.astype("datetime64[Y]") + 1) - days
    return np.where(to_new_year.astype(int) <= 7, np.nan, census)


def band_starts(census: Floats, capacity: float | None = None) -> Floats:
    """The lowest whole census of medium, high and very high. None is above the capacity."""
    known = census[~np.isnan(census)]
    starts: Floats = np.ceil(known.mean() + DEVIATIONS * max(float(known.std()), 1))
    return np.clip(starts, 0, np.inf if capacity is None else capacity) + 0.0  # never -0


def band_of(census: Floats | Ints, starts: Floats) -> Ints:
    return np.searchsorted(starts, census, side="right")
