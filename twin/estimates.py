"""Figures with 95% intervals."""

import re
from collections.abc import Sequence
from statistics import fmean, stdev

from pydantic import BaseModel
from scipy.special import betaincinv, gammaincinv, stdtrit

TAIL = 0.025


class Estimate(BaseModel, frozen=True):
    """A figure and its 95% interval."""

    value: float
    low: float
    high: float

    def __contains__(self, figure: float) -> bool:
        return self.low <= figure <= self.high

    def __format__(self, spec: str) -> str:
        spec = without_minus_zero(spec)
        return f"{self.value:{spec}} ({self.low:{spec}} to {self.high:{spec}})"


def without_minus_zero(spec: str) -> str:
    """A format such as `+.1f`, changed so that it never writes "-0.0"."""
    return re.sub(r"^(\+?)z?(?=.*[f%]$)", r"\1z", spec)


def rate(count: float, exposure: float, dispersion: float = 1.0) -> Estimate:
    """Events per unit of exposure, with the exact Poisson interval.

    It is wider if counts vary `dispersion` times as much as Poisson's.
    """
    count, exposure = count / dispersion, exposure / dispersion
    low = gammaincinv(count, TAIL) if count else 0.0
    high = gammaincinv(count + 1, 1 - TAIL)
    return Estimate(value=count / exposure, low=low / exposure, high=high / exposure)


def share(count: int, among: int) -> Estimate:
    """A proportion, with the exact binomial interval."""
    low = betaincinv(count, among - count + 1, TAIL) if count else 0.0
    high = betaincinv(count + 1, among - count, 1 - TAIL) if count < among else 1.0
    return Estimate(value=count / among, low=low, high=high)


def mean_of(values: Sequence[float]) -> Estimate:
    """The mean of two or more independent values, such as runs, with Student's interval."""
    mean, count = fmean(values), len(values)
    reach = stdtrit(count - 1, 1 - TAIL) * stdev(values) / count**0.5
    return Estimate(value=mean, low=mean - reach, high=mean + reach)
