"""How far forecasts of the census were off, beside simple baselines, and how they warned."""

from datetime import date, timedelta

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from agents.planner.backtest import baselines
from bus_schemas.messages.planning import Outlook
from twin.estimates import Estimate, mean_in_blocks
from twin.history import History

BASELINES = {
    "today": "the last census",
    "last_week": "the same weekday last week",
    "six_week_mean": "the mean of six same weekdays",
}
BASELINE_DAYS = 42
BLOCK_DAYS = 21  # forecasts from neighbouring days share their nights
MIN_BLOCKS = 4
WARNING_CHANCE = 0.5
RECENT_DAYS = 28

_NIGHT = np.dtype(
    [("night", int), ("ahead", int)]
    + [(name, float) for name in ("p10", "p50", "p90", "p_crowded", "crowded_above", "actual")]
    + [(name, float) for name in BASELINES]
)
Nights = NDArray[np.void]


class Errors(BaseModel):
    """Mean absolute errors of the median and of the baselines, on the same nights."""

    forecasts: int
    forecast: float
    baselines: dict[str, float]
    coverage: float  # of the 80% interval


class Warnings(BaseModel):
    """`warned` counts crowded nights. A warning of a night that was not crowded is `unmet`."""

    nights: int
    crowded: int
    warned: int
    unmet: int


class Ahead(BaseModel):
    """The nights that many days after the census. `by_last_census` warns while it is crowded."""

    days: int
    errors: Errors
    warnings: Warnings
    by_last_census: Warnings


class Accuracy(BaseModel):
    """`gain` is the error of `best_baseline` less that of the forecast."""

    measure: str
    errors: Errors
    recent: Errors
    best_baseline: str
    gain: Estimate | None
    ahead: list[Ahead]


def forecast_nights(after: date, outlook: Outlook, history: History, unit: str | None) -> Nights:
    """A forecast, beside the baselines from the censuses that are known so far."""
    past = [history.level(after - timedelta(n), unit) for n in reversed(range(BASELINE_DAYS))]
    nights = np.zeros(len(outlook.nights), _NIGHT)
    nights["night"] = [night.date.toordinal() for night in outlook.nights]
    nights["ahead"] = nights["night"] - after.toordinal()
    for key in ("p10", "p50", "p90", "p_crowded", "crowded_above"):
        nights[key] = [getattr(night, key) for night in outlook.nights]
    for name, values in baselines(np.array(past, float)).items():
        nights[name] = values[: len(nights)]
    return nights


def settled(made: list[Nights], history: History, unit: str | None) -> Nights:
    """The forecast nights for which the census and every baseline are known."""
    nights = np.concatenate(made)
    levels = [history.level(date.fromordinal(night), unit) for night in nights["night"]]
    nights["actual"] = np.array(levels, float)
    known = ~np.isnan([nights[key] for key in ("actual", *BASELINES)]).any(axis=0)
    return nights[known]


def accuracy_of(nights: Nights, measure: str) -> Accuracy:
    errors = _errors(nights)
    best = min(errors.baselines, key=errors.baselines.__getitem__)
    gains = abs(nights[best] - nights["actual"]) - abs(nights["p50"] - nights["actual"])
    blocks = (nights["night"] - nights["night"].min()) // BLOCK_DAYS
    by_days = {int(days): nights[nights["ahead"] == days] for days in np.unique(nights["ahead"])}
    return Accuracy(
        measure=measure,
        errors=errors,
        recent=_errors(nights[nights["night"] > nights["night"].max() - RECENT_DAYS]),
        best_baseline=best,
        gain=mean_in_blocks(zip(blocks.tolist(), gains.tolist(), strict=True), MIN_BLOCKS),
        ahead=[
            Ahead(
                days=days,
                errors=_errors(each),
                warnings=_warnings(each, each["p_crowded"] >= WARNING_CHANCE),
                by_last_census=_warnings(each, each["today"] > each["crowded_above"]),
            )
            for days, each in by_days.items()
        ],
    )


def _errors(nights: Nights) -> Errors:
    actual = nights["actual"]
    return Errors(
        forecasts=len(nights),
        forecast=abs(nights["p50"] - actual).mean(),
        baselines={name: abs(nights[name] - actual).mean() for name in BASELINES},
        coverage=((nights["p10"] <= actual) & (actual <= nights["p90"])).mean(),
    )


def _warnings(nights: Nights, warned: NDArray[np.bool_]) -> Warnings:
    crowded = nights["actual"] > nights["crowded_above"]
    return Warnings(
        nights=len(nights),
        crowded=crowded.sum(),
        warned=(warned & crowded).sum(),
        unmet=(warned & ~crowded).sum(),
    )
