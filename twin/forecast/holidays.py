"""What public holidays do to the census on the days around them."""

from collections.abc import Mapping
from datetime import date

import numpy as np

from twin.forecast.averages import WEEK, Floats, or_zero, ratio

AROUND = np.arange(-6, 9)  # the days that a holiday can move
FADE_DAYS = 4.0  # over which its effect is expected to fall by e
SMOOTHNESS = 0.7  # the correlation of its effects on neighbouring days
# Prior variances in units of a day's noise: of any holiday, one on a busy weekday, and each name.
SHARED, BUSY_DAY, OWN_NAME = 0.5, 0.5, 0.7
LASTING = 0.8  # the share of an ordinary swing that is still there the next day


def holiday_effect(census: Floats, last: date, holidays: Mapping[date, str]) -> Floats:
    """How far holidays move each day of whole weeks through `last`, and the seven to come.

    It is a ridge regression on each night's change, less what is usual on that weekday.
    """
    days, units = census.shape
    rows = {(day - last).days + days - 1: name for day, name in holidays.items()}
    rows = {row: name for row, name in rows.items() if 0 <= row < days + 2 * WEEK}
    names = sorted({name for row, name in rows.items() if row < days})
    if not names:
        return np.zeros((days + WEEK, units))
    quiet = np.argsort(_weekday_means(census).sum(1))[:2]
    design = np.zeros((days + WEEK, 2 + len(names), len(AROUND)))
    for row, name in rows.items():
        (offsets,) = np.nonzero((row + AROUND >= 0) & (row + AROUND < days + WEEK))
        terms = [0] + [1] * (row % WEEK not in quiet)
        for term in terms + ([2 + names.index(name)] if name in names else []):
            design[row + AROUND[offsets], term, offsets] += 1
    flat = design.reshape(days + WEEK, -1)

    changes = census - LASTING * np.vstack([np.full(units, np.nan), census[:-1]])
    changes -= np.tile(_weekday_means(changes), (days // WEEK, 1))
    changes -= ratio(_around(or_zero(changes)), _around(1.0 - np.isnan(changes)), 0)
    (seen,) = np.nonzero(np.count_nonzero(~np.isnan(changes), axis=1))
    moved = flat[seen] - LASTING * flat[seen - 1]
    moved -= moved.sum(0) / max(len(seen), 1)
    reach = np.exp(-np.abs(AROUND) / FADE_DAYS)
    prior = np.outer(reach, reach) * SMOOTHNESS ** np.abs(AROUND[:, None] - AROUND)
    variances = np.array([SHARED, BUSY_DAY] + [OWN_NAME] * len(names))
    ridge = np.kron(np.diag(1 / variances), np.linalg.inv(prior))
    slopes = np.linalg.solve(moved.T @ moved + ridge, moved.T @ or_zero(changes[seen]))
    return np.asarray(flat @ slopes)


def _weekday_means(values: Floats) -> Floats:
    weeks = values.reshape(-1, WEEK, values.shape[1])
    return ratio(or_zero(weeks).sum(0), (~np.isnan(weeks)).sum(0), 0)


def _around(values: Floats, reach: int = 4 * WEEK) -> Floats:
    """The sum over the days around each."""
    sums = np.pad(values.cumsum(0), ((reach + 1, 0), (0, 0)))
    sums = np.pad(sums, ((0, reach - 1), (0, 0)), "edge")
    return np.asarray(sums[2 * reach :] - sums[: -2 * reach])
