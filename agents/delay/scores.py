"""Scores of delay predictions. scikit-learn is imported on use, since that takes a second."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

BINS = 10


class Bin(NamedTuple):
    """Predictions of about the same chance: their number, their mean, and the share admitted."""

    size: int
    predicted: float
    observed: float


@dataclass(frozen=True)
class DelayMeasures:
    """A figure is `None` where no patient bears on it.

    Wait errors are those of the median, over the admitted. `coverage` is the share of the waits
    above zero that fell between the 10th and the 90th percentile.
    """

    patients: int
    auc: float | None
    brier: float | None
    calibration_error: float | None
    wait_error_days: float | None
    coverage: float | None


def score(
    p_admit: ArrayLike, percentiles: ArrayLike, admitted: ArrayLike, waited_days: ArrayLike
) -> DelayMeasures:
    """Score ended listings. `percentiles` has a row of p10, p50 and p90 for each."""
    chance, got = np.asarray(p_admit, float), np.asarray(admitted, bool)
    p10, p50, p90 = np.asarray(percentiles, float).reshape(-1, 3)[got].T
    waits = np.asarray(waited_days, float)[got]
    return DelayMeasures(
        patients=len(got),
        auc=auc(chance, got),
        brier=brier(chance, got),
        calibration_error=calibration_error(chance, got),
        wait_error_days=_mean(abs(p50 - waits)),
        coverage=_mean(((p10 <= waits) & (waits <= p90))[waits > 0]),
    )


def auc(p_admit: ArrayLike, admitted: ArrayLike) -> float | None:
    """How often an admitted patient had a higher chance than one who left. Ties count half."""
    got = np.asarray(admitted, bool)
    if got.all() or not got.any():
        return None
    from sklearn.metrics import roc_auc_score

    return float(roc_auc_score(got, p_admit))


def brier(p_admit: ArrayLike, admitted: ArrayLike) -> float | None:
    """The mean squared error of the chances."""
    got = np.asarray(admitted, bool)
    if not got.size:
        return None
    from sklearn.metrics import brier_score_loss

    return float(brier_score_loss(got, p_admit, pos_label=True))


def calibration_bins(p_admit: ArrayLike, admitted: ArrayLike) -> list[Bin]:
    """Those of ten bins of equal width that hold a prediction."""
    chance, got = np.asarray(p_admit, float), np.asarray(admitted, bool)
    bins = np.minimum((chance * BINS).astype(int), BINS - 1)
    members = (bins == each for each in np.unique(bins))
    return [Bin(int(m.sum()), float(chance[m].mean()), float(got[m].mean())) for m in members]


def calibration_error(p_admit: ArrayLike, admitted: ArrayLike) -> float | None:
    """The gap between predicted and observed in each bin, weighted by the bin's size."""
    bins = calibration_bins(p_admit, admitted)
    gaps = sum(each.size * abs(each.predicted - each.observed) for each in bins)
    return gaps / sum(each.size for each in bins) if bins else None


def _mean(values: ArrayLike) -> float | None:
    return float(np.mean(np.asarray(values))) if np.size(values) else None
