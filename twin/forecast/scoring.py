"""How far forecasts of the census were off, beside rules that need no model.

The backtest and the scorecard both score with this.
"""

from datetime import date

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from bus_schemas.messages.planning import Outlook
from twin.forecast.averages import WEEK, Floats, padded, recent_mean

BASELINES = {
    "today": "the last census",
    "last_week": "the same weekday last week",
    "six_week_mean": "the mean of six same weekdays",
}
BASELINE_DAYS = 6 * WEEK

_FIGURES = ("p10", "p50", "p90", "p_crowded", "crowded_above")
_NIGHT = np.dtype(
    [("night", int), ("ahead", int), *((name, float) for name in (*_FIGURES, "actual", *BASELINES))]
)
ScoredNights = NDArray[np.void]  # a row for each forecast night, which is a date's ordinal


class Errors(BaseModel):
    """Mean absolute errors of the median and of the baselines, on the same nights."""

    forecasts: int
    forecast: float
    baselines: dict[str, float]
    coverage: float  # of the 80% interval


def baselines(census: Floats) -> dict[str, Floats]:
    """For the seven days after a series. Where a weekday has a gap, the next simpler stands in."""
    weeks = padded(census, BASELINE_DAYS).reshape(-1, WEEK)
    today = np.full(WEEK, census[-1])
    last_week = np.where(np.isnan(weeks[-1]), today, weeks[-1])
    usual = recent_mean(weeks, np.inf)
    guesses = (today, last_week, np.where(np.isnan(usual), today, usual))
    return dict(zip(BASELINES, guesses, strict=True))


def to_score(after: date, outlook: Outlook, census: Floats) -> ScoredNights:
    """A forecast's nights, beside the baselines from the censuses through `after`."""
    nights = np.zeros(len(outlook.nights), _NIGHT)
    nights["night"] = [night.date.toordinal() for night in outlook.nights]
    nights["ahead"] = nights["night"] - after.toordinal()
    for key in _FIGURES:
        nights[key] = [getattr(night, key) for night in outlook.nights]
    for name, values in baselines(census).items():
        nights[name] = values[: len(nights)]
    return nights


def settled(nights: ScoredNights, actual: Floats) -> ScoredNights:
    """Those of the nights for which the census and every baseline are known."""
    nights["actual"] = actual
    return nights[~np.isnan([nights[key] for key in ("actual", *BASELINES)]).any(axis=0)]


def errors_of(nights: ScoredNights) -> Errors:
    actual = nights["actual"]
    return Errors(
        forecasts=len(nights),
        forecast=abs(nights["p50"] - actual).mean(),
        baselines={name: abs(nights[name] - actual).mean() for name in BASELINES},
        coverage=((nights["p10"] <= actual) & (actual <= nights["p90"])).mean(),
    )
