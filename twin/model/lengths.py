"""Distributions of stays and deadlines, as tables that turn one draw into a length."""

from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property, lru_cache
from math import sqrt

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammainccinv, ndtri

from bus_schemas.site.base import Duration

KNOTS = 2048
MAX_ROOT_HAZARD = 5.0  # the table ends where one stay in e^25 is still open
STEP = MAX_ROOT_HAZARD / (KNOTS - 1)
_ROOTS = np.arange(KNOTS) * STEP


@dataclass(frozen=True)
class Lengths:
    """Days as a function of cumulative hazard, on knots evenly spaced in its square root.

    A cumulative hazard is exponentially distributed, so one exponential draw gives a length, and
    adding it to the hazard already survived gives a length conditional on the time spent.
    """

    days: tuple[float, ...]
    mean_days: float

    def draw(self, exponential: float, spent_days: float = 0.0) -> float:
        """The whole length in days, given that it is longer than `spent_days`.

        Past the longest length of the table, what remains is exponential with the same mean.
        """
        days = self.days
        if spent_days >= days[-1]:
            return spent_days + exponential * self.mean_days
        if spent_days > days[0]:
            knot = bisect_right(days, spent_days) - 1
            part = (spent_days - days[knot]) / (days[knot + 1] - days[knot])
            root = (knot + part) * STEP
            exponential += root * root
        position = min(sqrt(exponential) / STEP, KNOTS - 1)
        knot = min(int(position), KNOTS - 2)
        return days[knot] + (position - knot) * (days[knot + 1] - days[knot])

    def hazard(self, days: NDArray[np.float64]) -> NDArray[np.float64]:
        """The cumulative hazard: minus the logarithm of the chance to last longer than `days`."""
        return np.asarray(np.interp(days, self._days, _ROOTS) ** 2)

    def median_left(self, spent_days: NDArray[np.float64]) -> NDArray[np.float64]:
        """The median of what remains after `spent_days`, within the table."""
        whole = np.interp(np.sqrt(self.hazard(spent_days) + np.log(2)), _ROOTS, self._days)
        return np.asarray(np.maximum(whole - spent_days, 0))

    @cached_property
    def row(self) -> NDArray[np.float64]:
        """The table as compiled code reads it: the days, followed by the mean."""
        return np.append(self._days, self.mean_days)

    @cached_property
    def _days(self) -> NDArray[np.float64]:
        return np.array(self.days)


@lru_cache(maxsize=1024)
def lengths(duration: Duration) -> Lengths:
    survival = np.exp(-(_ROOTS**2))
    days = _days_survived(duration, survival)
    mean = duration.mean_days or float(-np.trapezoid(days, survival))
    return Lengths(tuple(days.tolist()), mean)


def _days_survived(duration: Duration, survival: NDArray[np.float64]) -> NDArray[np.float64]:
    mean, spread = duration.mean_days or 0.0, duration.sd_days or 0.0
    match duration.shape:
        case "fixed":
            days = np.full(KNOTS, mean)
        case "exponential":
            days = -mean * np.log(survival)
        case "gamma":
            days = gammainccinv((mean / spread) ** 2, survival) * spread**2 / mean
        case "lognormal":
            variance = np.log1p((spread / mean) ** 2)
            days = mean * np.exp(-variance / 2 - np.sqrt(variance) * ndtri(survival))
        case "histogram":
            ended = np.cumsum([0.0, *(duration.counts or ())])
            days = np.interp(1 - survival, ended / ended[-1], duration.edges_days or ())
    return days
