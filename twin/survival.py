"""Kaplan and Meier's estimate of how long something lasts, when some of it is still going on."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray


class Survival(NamedTuple):
    """The share that outlasts each of the `ages` at which something ended."""

    ages: NDArray[np.float64]
    lasting: NDArray[np.float64]

    def beyond(self, ages: ArrayLike) -> NDArray[np.float64]:
        """The share that outlasts each of these ages."""
        return np.append(1.0, self.lasting)[np.searchsorted(self.ages, ages, side="right")]

    def age_by(self, share_ended: float) -> float | None:
        """The age by which that share has ended, if the data goes so far."""
        reached = self.ages[self.lasting <= 1 - share_ended + 1e-12]
        return float(reached[0]) if len(reached) else None


def survival(ages: ArrayLike, ended: ArrayLike) -> Survival:
    """`ages` are those at the end, or else when last seen."""
    seen = np.asarray(ages, float)
    ends, counts = np.unique(seen[np.asarray(ended, bool)], return_counts=True)
    at_risk = len(seen) - np.searchsorted(np.sort(seen), ends)
    return Survival(ends, np.cumprod(1 - counts / at_risk, dtype=np.float64))
