"""A pool's theatre time: when it admits on each day, and how many operations it has."""

from datetime import date, time, timedelta
from functools import lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from bus_schemas.site import Site
from bus_schemas.site.waitlist import Pool
from twin.calendar import instant
from twin.model.holidays import country_of, public_holidays

Ints = NDArray[np.int64]
UNLIMITED = 2**40


class TheatreDays(NamedTuple):
    """Consecutive days: the instant of each one's admissions, its end, and its operations.

    `operations` has a row for each way in which the days may go.
    """

    admits_at: Ints
    ends_at: Ints
    operations: Ints


def theatre_days(site: Site, pool: Pool, first_day: date, days: int) -> TheatreDays:
    """The days of a pool that admits once a day, as its settings give them."""
    operations = np.full(days, UNLIMITED)
    if pool.operations_per_weekday is not None:
        operations = whole_operations(np.array(pool.operations_per_weekday), first_day, days)
    if not pool.operates_on_holidays:
        operations[holiday_mask(country_of(site), first_day, days)] = 0
    return TheatreDays(
        daily_instants(first_day, days, site.zone, pool.admit_time),
        daily_instants(first_day + timedelta(1), days, site.zone),
        operations[None],
    )


def whole_operations(per_weekday: NDArray[np.float64], first_day: date, days: int) -> Ints:
    """Each day's count. What is left of a fraction carries over to the next operating day."""
    weeks, weekdays = np.divmod(first_day.toordinal() - 2 + np.arange(days + 1), 7)
    millionths = np.round(per_weekday * 10**6).astype(np.int64)
    whole, part = divmod(int(millionths.sum()), 10**6)
    so_far: Ints = weeks * whole + (weeks * part + millionths.cumsum()[weekdays]) // 10**6
    return np.diff(so_far)


def holiday_mask(country: str | None, first_day: date, days: int) -> NDArray[np.bool_]:
    """Which of some consecutive days are public holidays."""
    mask = np.zeros(days, bool)
    for year in range(first_day.year, (first_day + timedelta(days)).year + 1):
        offsets = ((day - first_day).days for day in public_holidays(country, year))
        mask[[offset for offset in offsets if 0 <= offset < days]] = True
    return mask


def daily_instants(first_day: date, days: int, zone: ZoneInfo, clock: time = time()) -> Ints:
    """When the site's clocks show that time, on each of some consecutive days."""
    years = range(first_day.year, (first_day + timedelta(days)).year + 1)
    skipped = (first_day - date(first_day.year, 1, 1)).days
    return np.concatenate([_year(year, zone, clock) for year in years])[skipped : skipped + days]


@lru_cache(maxsize=512)
def _year(year: int, zone: ZoneInfo, clock: time) -> Ints:
    days = range(date(year, 1, 1).toordinal(), date(year + 1, 1, 1).toordinal())
    return np.array([instant(date.fromordinal(day), zone, clock) for day in days], np.int64)
