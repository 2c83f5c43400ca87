"""Paired differences between two ratios, over independent replications."""

from math import inf, sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

CONFIDENCE = 0.95


class PairedDifference(NamedTuple):
    """`low` and `high` bound `value - baseline`."""

    baseline: float
    value: float
    low: float
    high: float

    @property
    def half_width(self) -> float:
        return (self.high - self.low) / 2


def paired(baseline: NDArray[np.float64], scenario: NDArray[np.float64]) -> PairedDifference | None:
    """Compare two arrays with a row of (total, count) for each replication.

    Each side is the ratio of its sums, which has no bias from small replications, and the
    interval is Student's on the ratios' linear terms. `None` if a side has nothing to count.
    """
    ratios, terms = [], []
    for side in (baseline, scenario):
        totals, counts = side.T
        if not counts.any():
            return None
        ratios.append(float(totals.sum() / counts.sum()))
        terms.append((totals - ratios[-1] * counts) / counts.mean())
    runs, half_width = len(baseline), inf
    if runs > 1:
        error = float(np.std(terms[1] - terms[0], ddof=1)) / sqrt(runs)
        half_width = float(stdtrit(runs - 1, (1 + CONFIDENCE) / 2)) * error
    difference = ratios[1] - ratios[0]
    return PairedDifference(ratios[0], ratios[1], difference - half_width, difference + half_width)
