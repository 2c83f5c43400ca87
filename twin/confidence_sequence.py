"""A mean whose 95% interval holds however often one looks at it.

The boundary is that of Wang and Ramdas's anytime-valid t-test (arXiv:2310.03722), which holds for
independent normal values of any variance. Ours are neither, so it is applied to blocks of days,
with allowances for what correlation and skew the blocks still show.
"""

from dataclasses import dataclass
from math import ceil, inf, sqrt

import numpy as np
from numpy.typing import ArrayLike

from twin.estimates import TAIL, Estimate

MIN_BLOCKS = 5
PRECISION = 0.5  # of the test's prior on the mean, in standard deviations of a block
LEAST_SKEW = 2.0  # an exponential's; a sample misleads most just when it has missed the long tail
MAX_CORRELATION = 0.9
LONGEST_WAIT_DAYS = 5 * 365


@dataclass(frozen=True)
class RunningMean:
    """The mean of the values of `days` days, which lie in so many `blocks`.

    They are worth `independent` blocks, each with that `variance` and `skew`.
    """

    mean: float
    days: float
    block_days: float
    blocks: int
    independent: float
    variance: float
    skew: float

    @staticmethod
    def of(
        days: ArrayLike, values: ArrayLike, block_days: float, unseen: float = 0.0
    ) -> "RunningMean":
        """Sum up one or more values.

        Args:
            days: When each value arose, in days from any origin.
            values: The figures whose mean is wanted.
            block_days: How long values go on moving together. Blocks count from the first day.
            unseen: The size of a rare value that a short trial may have missed. The interval is
                as wide as if one had fallen that far on either side of the mean.
        """
        when, each = np.asarray(days, float), np.asarray(values, float)
        _, block, sizes = np.unique(
            (when - when.min()) // block_days, return_inverse=True, return_counts=True
        )
        gaps = each - each.mean()
        sums = np.bincount(block, gaps)
        whole = len(each) ** 2 / float(sizes @ sizes)  # a part of a block counts for less
        spread = float(sums @ sums)
        correlation = skew = 0.0
        if spread > 1e-12 * float(each @ each):
            # A short series understates its own correlation by about this much.
            seen = float(sums[1:] @ sums[:-1]) / spread
            correlation = min(max(seen + (1 + 3 * seen) / len(sums), 0), MAX_CORRELATION)
            skew = float((sums**3).sum()) * sqrt(len(sums)) / spread**1.5
        squares = max(spread, float(gaps @ gaps)) + 2 * unseen**2
        return RunningMean(
            mean=float(each.mean()),
            days=max(float(np.ptp(when)) + 1, block_days * (len(sums) - 1) + 1),
            block_days=block_days,
            blocks=len(sums),
            independent=whole * (1 - correlation) / (1 + correlation),
            variance=float(squares) * whole / len(each) ** 2,
            skew=skew,
        )

    @property
    def interval(self) -> Estimate | None:
        """The mean with its interval, or `None` while there are too few blocks for one."""
        below, above = self._reach(1, -1), self._reach(1, 1)
        if below == inf:
            return None
        return Estimate(value=self.mean, low=self.mean - below, high=self.mean + above)

    @property
    def days_to_tell(self) -> int | None:
        """How many more days it takes to tell the mean from zero, if values go on as so far.

        It is `None` if that is over five years, or if there is no interval to go by yet.
        """
        if self.blocks < MIN_BLOCKS:
            return None
        side, more = -1 if self.mean > 0 else 1, 0
        while more <= LONGEST_WAIT_DAYS:
            if self._reach(1 + more / self.days, side) < abs(self.mean):
                return more
            more = ceil(1.05 * more) + 1
        return None

    @property
    def days_to_interval(self) -> int:
        """How many more days it takes, at the least, to have enough blocks for an interval."""
        return ceil(max(0, MIN_BLOCKS - self.blocks) * self.block_days)

    def _reach(self, times: float, side: int) -> float:
        """How far the interval reaches below (-1) or above (1), with so many times the data."""
        count = self.independent * times
        if self.blocks < MIN_BLOCKS:
            return inf
        mixed = count + PRECISION
        explained = mixed * (1 - ((2 * TAIL) ** 2 * PRECISION / mixed) ** (1 / count))
        if explained >= count:
            return inf
        deviations = sqrt(explained / (count - explained))
        # The leading term of the error that skew makes in Student's statistic.
        lean = max(LEAST_SKEW, side * self.skew) * (deviations**2 / 3 + 1 / (6 * count))
        return (deviations + lean) * sqrt(self.variance)
