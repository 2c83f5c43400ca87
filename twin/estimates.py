"""Figures with 95% intervals."""

from collections.abc import Hashable, Iterable
from math import sqrt

import numpy as np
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
        return f"{self.value:{spec}} ({self.low:{spec}} to {self.high:{spec}})"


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


def mean_in_blocks(
    values: Iterable[tuple[Hashable, float]], min_blocks: int, unseen: float = 0.0
) -> Estimate | None:
    """The mean of values that may move together within their block, such as a day.

    The interval is Student's over the blocks, and never narrower than if the values were
    independent. There is none with fewer than `min_blocks`. It is as wide as if two more values
    had fallen `unseen` either side of the mean, for rare ones that a small sample misses.
    """
    numbers: dict[Hashable, int] = {}
    pairs = [(numbers.setdefault(block, len(numbers)), value) for block, value in values]
    if len(numbers) < min_blocks:
        return None
    blocks, each = np.array(pairs).T
    mean = each.mean()
    reach = max(
        stdtrit(len(gaps) - 1, 1 - TAIL)
        * sqrt((gaps @ gaps + 2 * unseen**2) * len(gaps) / (len(gaps) - 1))
        / len(each)
        for gaps in (each - mean, np.bincount(blocks.astype(int), each - mean))
    )
    return Estimate(value=mean, low=mean - reach, high=mean + reach)
