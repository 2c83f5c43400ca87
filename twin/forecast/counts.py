"""The distribution of a census, from its mean and deviation."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

from twin.forecast.averages import Flags, Floats

FEW = 20  # patients or free beds, below which a normal curve will not do
_COUNTS = np.arange(8 * FEW)


@dataclass(frozen=True)
class CensusDistribution:
    """Whole patients, from 0 to a `ceiling` that may be infinite. All three arrays have one shape.

    Where patients or free beds are few, that count is binomial, Poisson or negative binomial, as
    its variance has it. Elsewhere the census follows a normal curve, to the nearest patient.
    """

    mean: Floats
    sd: Floats
    ceiling: Floats

    def quantile(self, share: float) -> Floats:
        levels = np.round(self.mean + ndtri(share) * self.sd)
        near_full = self._near_full[self._few]
        reached = np.where(near_full, 1 - share, share)[:, None]
        counts = (self._at_most < reached).sum(1)
        levels[self._few] = np.where(near_full, self.ceiling[self._few] - counts, counts)
        return np.asarray(levels.clip(0, self.ceiling) + 0.0)

    def middle(self) -> Floats:
        """The median or, near the ceiling, the mean, since a wide spread piles up against it."""
        nearest = np.round(self.mean).clip(self.quantile(0.1), self.quantile(0.9))
        return np.where(self._near_full, nearest, self.quantile(0.5))

    def above(self, level: Floats) -> Floats:
        """The chance of passing a level."""
        level = np.floor(level)
        chances = ndtr((self.mean - level - 0.5) / self.sd)
        near_full, few = self._near_full[self._few], self._few
        most = np.where(near_full, (self.ceiling - level - 1)[few], level[few])
        at_most = self._at_most[np.arange(len(most)), most.clip(0, _COUNTS[-1]).astype(int)]
        at_most[most < 0] = 0
        chances[few] = np.where(near_full, at_most, 1 - at_most)
        return np.where(level >= self.ceiling, 0, chances.clip(0, 1))

    @cached_property
    def _near_full(self) -> Flags:
        return np.asarray(self.ceiling - self.mean < self.mean)

    @cached_property
    def _few(self) -> Flags:
        return np.asarray(np.minimum(self.mean, self.ceiling - self.mean) < FEW)

    @cached_property
    def _at_most(self) -> Floats:
        """The cumulative chances of the few.

        A binomial has a whole number of trials, so the two nearest are mixed, in the shares that
        give both the mean and the variance.
        """
        mean = np.minimum(self.mean, self.ceiling - self.mean)[self._few, None].clip(1e-6)
        fraction = mean % 1
        variance = np.maximum(self.sd[self._few, None] ** 2, fraction * (1 - fraction) + 1e-3)
        chances, per_trial = _chances(mean, variance), (mean - variance) / mean**2
        narrow = per_trial[:, 0] > 1 / len(_COUNTS)
        mean, per_trial = mean[narrow], per_trial[narrow]
        trials = np.floor(1 / per_trial)
        excess = (per_trial * (trials + 1) - 1).clip(0)
        fewer = ((np.sqrt(trials * excess) - excess) / (1 - per_trial)).clip(0, 1)
        each = mean / (trials + 1 - fewer)
        chances[narrow] = sum(
            share * _chances(n * each, n * each * (1 - each))
            for n, share in ((trials, fewer), (trials + 1, 1 - fewer))
        )
        chances *= self.ceiling[self._few, None] >= _COUNTS
        return np.asarray(chances.cumsum(1) / chances.sum(1, keepdims=True))


def _chances(mean: Floats, variance: Floats) -> Floats:
    """Of each count, for columns of means and variances, by Katz's recursion."""
    steps = (mean**2 / variance + (1 - mean / variance) * _COUNTS[:-1]) / _COUNTS[1:]
    chances = np.hstack([np.ones_like(mean), steps.clip(0).cumprod(1)])
    return np.asarray(chances / chances.sum(1, keepdims=True))


def expected_excess(mean: Floats, sd: Floats | float) -> Floats:
    """The expected part above zero of a normal variable."""
    z = np.maximum(mean / sd, -30)
    return np.asarray(np.maximum(sd * (z * ndtr(z) + np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)), 0))
