"""The days that a fit may use."""

from collections.abc import Collection, Iterable
from datetime import date, time, timedelta
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import ArrayLike, NDArray

from twin.calendar import instant

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]

DATES_ONLY_SHARE = 0.25
MIN_TIMED = 50  # instants with a time of day, to fit their hours


class FitPeriod:
    """The days from the first of `days` to the last, numbered from 0. Only `days` are covered."""

    def __init__(self, days: Collection[date], zone: ZoneInfo) -> None:
        self.first, self.last, self.days = min(days), max(days), sorted(days)
        span = [self.first + timedelta(n) for n in range((self.last - self.first).days + 2)]
        self.midnights = np.array([instant(day, zone) for day in span])
        self.noons = np.array([instant(day, zone, time(12)) for day in span[:-1]])
        self.length, self.ends_at = len(span) - 1, int(self.midnights[-1])
        self.weekdays = (self.first.weekday() + np.arange(self.length)) % 7
        self.covered = np.zeros(self.length, bool)
        self.covered[[(day - self.first).days for day in days]] = True

    def day_of(self, at: ArrayLike) -> Ints:
        """-1 before the period, and `length` after it."""
        return np.searchsorted(self.midnights, np.asarray(at), side="right") - 1

    def covers(self, at: ArrayLike) -> NDArray[np.bool_]:
        return np.concatenate([self.covered, [False, False]])[self.day_of(at)]

    def hour_of(self, at: ArrayLike) -> Ints:
        """The hour of instants within the period, or -1 where the data gave only a date.

        A date alone is logged as its noon, and some systems write it as its midnight.
        """
        at, day = np.asarray(at, np.int64), self.day_of(at)
        begins, seconds = self.midnights[day], np.diff(self.midnights)[day]
        hours = 24 * (at - begins) // seconds
        bare = (at == begins) | (at == self.noons[day])
        return np.where(bare & (bare.sum() > DATES_ONLY_SHARE * len(at)), -1, hours)

    def daily(self, at: ArrayLike) -> Floats:
        """How many of the instants fall on each covered day."""
        return self.by_day(at)[self.covered]

    def by_day(self, at: ArrayLike) -> Floats:
        """How many of the instants fall on each day, or NaN where it is not covered."""
        counts = np.bincount(self.day_of(at)[self.covers(at)], minlength=self.length)
        return np.where(self.covered, counts, np.nan)

    def by_hour(self, at: ArrayLike, at_least: int = MIN_TIMED) -> Floats | None:
        """How many of the instants on covered days fall in each hour, if enough have a time."""
        hours = self.hour_of(np.asarray(at, np.int64)[self.covers(at)])
        counts = np.bincount(hours[hours >= 0], minlength=24).astype(float)
        return counts if counts.sum() >= at_least else None


def sums(places: Ints, values: ArrayLike, length: int) -> Floats:
    """The sum of the values at each place from 0, such as each weekday."""
    return np.asarray(np.bincount(places, np.asarray(values, float), length), float)


def period_of(
    days: Iterable[date], zone: ZoneInfo, since: date, through: date, at_least: int = 1
) -> FitPeriod | None:
    """Those of the days that lie in a range, if they are enough."""
    within = {day for day in days if since <= day <= through}
    return FitPeriod(within, zone) if len(within) >= at_least else None


def dispersion(counts: Floats, expected: Floats, parameters: int) -> float:
    """How many times more daily counts vary than Poisson's would, and at least 1."""
    open_days = expected > 0
    squares = (counts - expected)[open_days] ** 2 / expected[open_days]
    return max(1.0, float(squares.sum()) / max(1, len(squares) - parameters))
