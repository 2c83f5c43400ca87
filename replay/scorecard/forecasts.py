"""The accuracy of logged forecasts, and how well they warned of crowded nights."""

from collections.abc import Iterable
from datetime import date, timedelta

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from bus_schemas.messages.planning import Outlook
from twin.estimates import Estimate, mean_in_blocks
from twin.forecast.scoring import BASELINE_DAYS, Errors, ScoredNights, errors_of, settled, to_score
from twin.history import History

BLOCK_DAYS = 21  # forecasts from neighbouring days share their nights
MIN_BLOCKS = 4
WARNING_CHANCE = 0.5
RECENT_DAYS = 28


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


def forecast_nights(
    after: date, outlook: Outlook, history: History, unit: str | None
) -> ScoredNights:
    """A forecast, beside the baselines from the censuses that are known so far."""
    past = [history.level(after - timedelta(n), unit) for n in reversed(range(BASELINE_DAYS))]
    return to_score(after, outlook, np.array(past, float))


def met(made: Iterable[ScoredNights], history: History, unit: str | None) -> ScoredNights:
    """The forecast nights that can be scored, each with its census as last restated."""
    nights = np.concatenate(list(made))
    levels = [history.level(date.fromordinal(night), unit) for night in nights["night"]]
    return settled(nights, np.array(levels, float))


def accuracy_of(nights: ScoredNights, measure: str) -> Accuracy:
    errors = errors_of(nights)
    best = min(errors.baselines, key=errors.baselines.__getitem__)
    gains = abs(nights[best] - nights["actual"]) - abs(nights["p50"] - nights["actual"])
    blocks = (nights["night"] - nights["night"].min()) // BLOCK_DAYS
    by_days = {int(days): nights[nights["ahead"] == days] for days in np.unique(nights["ahead"])}
    return Accuracy(
        measure=measure,
        errors=errors,
        recent=errors_of(nights[nights["night"] > nights["night"].max() - RECENT_DAYS]),
        best_baseline=best,
        gain=mean_in_blocks(zip(blocks.tolist(), gains.tolist(), strict=True), MIN_BLOCKS),
        ahead=[
            Ahead(
                days=days,
                errors=errors_of(each),
                warnings=_warnings(each, each["p_crowded"] >= WARNING_CHANCE),
                by_last_census=_warnings(each, each["today"] > each["crowded_above"]),
            )
            for days, each in by_days.items()
        ],
    )


def _warnings(nights: ScoredNights, warned: NDArray[np.bool_]) -> Warnings:
    crowded = nights["actual"] > nights["crowded_above"]
    return Warnings(
        nights=len(nights),
        crowded=crowded.sum(),
        warned=(warned & crowded).sum(),
        unmet=(warned & ~crowded).sum(),
    )
