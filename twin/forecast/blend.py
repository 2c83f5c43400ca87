"""Blends forecasts by their past errors, and takes the spread from what errors remain.

Arrays are by day of origin, night ahead and unit. The last origin is the present.
"""

import numpy as np

from twin.forecast.averages import WEEK, Flags, Floats, Ints, fading, or_zero, ratio, running_mean

MEMORY_DAYS = 90
# By night ahead, the weights of the series model, of the usual level and of those already gone.
PRIOR = np.column_stack([np.linspace(0.15, 0.6, WEEK), np.zeros((WEEK, 2))])[:, None]
DRIFT_DAYS = 14
DRIFT = 0.25 * np.cumsum(0.75 ** np.arange(WEEK))[:, None]  # how much of it each night gets
PRIOR_DAYS = 40  # of errors, which count as much as the prior; later nights' errors overlap
TRUSTED_AFTER_DAYS = 12  # with so many, a model counts as much as the count of the moment
MIN_SD = 0.25  # so that a unit that has never moved is not a certainty
SD_PER_MEAN_ERROR = np.sqrt(np.pi / 2)  # of a normal curve
FLATTERY_DAYS = 10
SHARED_TERMS = 5  # fitted to all wards at once, which flatter a sum's errors and hardly a ward's


def blended(
    patients: Floats, series: Floats, usual: Floats, gone: Floats, actual: Floats
) -> Floats:
    """The patient forecast, drawn towards the series model's and the usual level of like days.

    `gone` is how many more than usual had left that day, by origin and unit. As far as they only
    left sooner, fewer will leave later.

    The weights are those that would have done best, by a ridge regression towards `PRIOR`. First
    it takes up some of its recent drift, which is its mean error of the first night.
    """
    drift = or_zero(running_mean((actual - patients)[:-1, 0], DRIFT_DAYS))
    patients = patients + DRIFT * np.pad(drift, ((1, 0), (0, 0)))[:, None]
    weights = fading(len(actual), MEMORY_DAYS)[:, None, None] * ~np.isnan(
        actual + series + patients
    )
    weights *= ratio(np.count_nonzero(weights, 0), weights.sum(0), 0)
    sooner = np.broadcast_to(gone[:, None], patients.shape)
    pulls = or_zero(np.stack([series - patients, usual - patients, sooner], -1))
    misses = or_zero(actual - patients) - (pulls * PRIOR).sum(-1)
    least = np.minimum(
        *((weights * or_zero(actual - each) ** 2).sum(0) for each in (patients, series))
    )
    ridge = PRIOR_DAYS * np.arange(1, WEEK + 1)[:, None] * ratio(least, weights.sum(0), 1) + 1e-9
    weighted = np.moveaxis(pulls * weights[..., None], 0, -1)
    products = weighted @ np.moveaxis(pulls, 0, -2) + ridge[..., None, None] * np.eye(3)
    slopes = np.linalg.solve(products, weighted @ np.moveaxis(misses, 0, -1)[..., None])[..., 0]
    slopes = (PRIOR + slopes).clip(0, 1)
    slopes[..., :2] /= np.maximum(slopes[..., :2].sum(-1, keepdims=True), 1)
    return np.asarray(patients + (pulls * slopes).sum(-1))


def steadied(forecasts: Floats, counts: Floats, known_days: Ints) -> Floats:
    """Drawn towards the count at each origin, for a unit that has few days behind it."""
    trust = known_days**3 / (known_days**3 + TRUSTED_AFTER_DAYS**3)
    return np.asarray(counts[:, None] + trust * or_zero(forecasts - counts[:, None]))


def spread(errors: Floats, counts: Floats, actual: Floats, is_sum: Flags) -> Floats:
    """The deviation by night ahead and unit. `is_sum` marks those that add up several.

    The models were fitted to these same days, so few errors are widened, and drawn towards those of
    repeating the count. With none, the census is taken to swing as freely as a Poisson count.
    """
    known = ~np.isnan(errors)
    weights = fading(len(errors), MEMORY_DAYS)[:, None, None] * known
    scored = known.sum(0)
    own, plain = (
        SD_PER_MEAN_ERROR * ratio((weights * np.abs(or_zero(each))).sum(0), weights.sum(0), 0)
        for each in (errors, actual - counts[:, None])
    )
    free = np.sqrt(np.maximum(counts[-1], 1) * (1 - 0.6 ** np.arange(1, WEEK + 1))[:, None])
    plain += (free - plain) / (1 + scored)
    sd = plain + (own - plain) * scored / (scored + 3)
    flattery = np.minimum(FLATTERY_DAYS / (scored + WEEK), 0.7) ** 2
    flattery = np.maximum(flattery, is_sum * SHARED_TERMS / (scored + 2 * WEEK))
    return np.asarray(np.maximum(sd * (1 + flattery), MIN_SD))


def adding_up(means: Floats, total: Floats, shares: Floats, ceilings: Floats) -> Floats:
    """The units' means by night, moved by `shares` until they add up to the total.

    None goes below zero or past its ceiling, so they fall short if all are full.
    """
    means = means.clip(0, ceilings)
    for _ in range(means.shape[1]):
        gap = (total - means.sum(1))[:, None]
        free = shares * np.where(gap > 0, means < ceilings, means > 0)
        if np.abs(gap * free).max() < 1e-9:
            break
        means = (means + gap * ratio(free, free.sum(1, keepdims=True), 0)).clip(0, ceilings)
    return means
