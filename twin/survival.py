"""Kaplan-Meier survival curves, for stays and waits of which some have not ended."""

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
    """The Kaplan-Meier curve. `ages` are those at the end if `ended`, and else when last seen."""
    from scipy.stats import CensoredData, ecdf  # slow to import, and few commands need it

    seen, over = np.asarray(ages, float), np.asarray(ended, bool)
    if not over.any():
        return Survival(np.empty(0), np.empty(0))
    curve, ends = ecdf(CensoredData.right_censored(seen, ~over)).sf, np.unique(seen[over])
    return Survival(ends, curve.evaluate(ends))
