"""What public holidays do to the census on the days around them."""

from collections.abc import Mapping
from datetime import date

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import softmax

from twin.forecast.averages import WEEK, Floats, or_zero, ratio

AROUND = np.arange(-6, 9)  # the days that a holiday can move
FADE_DAYS = 4.0  # over which its effect is expected to fall by e
SMOOTHNESS = 0.7  # the correlation of its effects on neighbouring days
# Prior variances in units of a day's noise: of any holiday, one on a busy weekday, and each name.
SHARED, BUSY_DAY, OWN_NAME = 0.5, 0.5, 0.7
STRENGTHS = (0.02, 0.5, 1.5)  # factors on those variances, between which the data decides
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
    variances = np.array([SHARED, BUSY_DAY] + [OWN_NAME] * len(names))
    return np.asarray(flat @ _slopes(moved, changes[seen], variances))


def _slopes(design: Floats, changes: Floats, variances: Floats) -> Floats:
    """The mean of a ridge regression for each of `STRENGTHS`, weighted by how well it explains.

    So a hospital that takes no notice of holidays does not learn the noise around them.
    """
    reach = np.exp(-np.abs(AROUND) / FADE_DAYS)
    prior = np.outer(reach, reach) * SMOOTHNESS ** np.abs(AROUND[:, None] - AROUND)
    ridge = np.kron(np.diag(1 / variances), np.linalg.inv(prior))
    days, changes = np.count_nonzero(~np.isnan(changes), axis=0), or_zero(changes)
    products, sums, squares = design.T @ design, design.T @ changes, (changes**2).sum(0)
    slopes, evidence = [], []
    for strength in STRENGTHS:
        factor = cho_factor(strength * products + ridge, check_finite=False)
        slopes.append(strength * cho_solve(factor, sums, check_finite=False))
        left = np.maximum(squares - (slopes[-1] * sums).sum(0), 1e-9)
        evidence.append(-np.log(factor[0].diagonal()).sum() - days / 2 * np.log(left))
    return np.asarray((softmax(evidence, axis=0)[:, None] * slopes).sum(0))


def _weekday_means(values: Floats) -> Floats:
    weeks = values.reshape(-1, WEEK, values.shape[1])
    return ratio(or_zero(weeks).sum(0), (~np.isnan(weeks)).sum(0), 0)


def _around(values: Floats, reach: int = 4 * WEEK) -> Floats:
    """The sum over the days around each."""
    sums = np.pad(values.cumsum(0), ((reach + 1, 0), (0, 0)))
    sums = np.pad(sums, ((0, reach - 1), (0, 0)), "edge")
    return np.asarray(sums[2 * reach :] - sums[: -2 * reach])
