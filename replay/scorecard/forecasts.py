"""The accuracy of forecasts, and how well they warned of crowded nights."""

from collections.abc import Iterable
from datetime import date, timedelta

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from pydantic import BaseModel

from bus_schemas.messages.planning import Outlook
from twin.confidence_sequence import RunningMean
from twin.estimates import Estimate
from twin.forecast.averages import Floats
from twin.forecast.scoring import BASELINE_DAYS, Errors, ScoredNights, errors_of, settled, to_score
from twin.history import History

BLOCK_DAYS = 14  # forecasts from neighbouring days share their nights
WARNING_CHANCE = 0.5
RECENT_DAYS = 28
RULE_DAYS = 182  # from which the simple rule takes its chance of a crowded night


class Warnings(BaseModel):
    """How many crowded nights were `warned` of, and how many warnings were `unmet`."""

    nights: int
    crowded: int
    warned: int
    unmet: int


class Brier(BaseModel):
    """Mean squared errors of the chance of a crowded night. `gain` is the rule's less ours."""

    forecast: float
    simple_rule: float
    gain: Estimate | None


class Ahead(BaseModel):
    """The nights that many days after the census. `by_last_census` warns while it is crowded."""

    days: int
    errors: Errors
    warnings: Warnings
    by_last_census: Warnings
    brier: Brier


class Accuracy(BaseModel):
    """A series' forecasts. `gain` is the error of `best_baseline` less that of the forecast."""

    measure: str
    errors: Errors
    recent: Errors
    best_baseline: str
    gain: Estimate | None
    brier: Brier
    ahead: list[Ahead]


def forecast_nights(
    after: date, outlook: Outlook, history: History, unit: str | None
) -> ScoredNights:
    """A forecast, beside the baselines from the censuses that are known so far."""
    past = [history.level(after - timedelta(n), unit) for n in reversed(range(BASELINE_DAYS))]
    return to_score(after, outlook, np.array(past, float))


def met(made: Iterable[ScoredNights], history: History, unit: str | None) -> ScoredNights:
    """The forecast nights that can be scored, each with its census as last restated.

    They gain `p_by_rule`, the simple rule's chance of a crowded night.
    """
    each = list(made)
    nights = np.concatenate(each, dtype=each[0].dtype)
    first = int((nights["night"] - nights["ahead"]).min()) - RULE_DAYS + 1
    days = map(date.fromordinal, range(first, nights["night"].max() + 1))
    levels = np.array([history.level(day, unit) for day in days], float)
    nights = settled(nights, levels[nights["night"] - first])
    scored = np.zeros(len(nights), [*nights.dtype.descr, ("p_by_rule", float)])
    scored[list(nights.dtype.names or ())] = nights
    scored["p_by_rule"] = _chance_by_rule(nights, levels, first)
    return scored


def _chance_by_rule(nights: ScoredNights, levels: Floats, first: int) -> Floats:
    """How often, lately, a night was crowded so many days after one like the last census.

    Nights are alike if both were crowded, or neither. `levels` are the censuses from day `first`.
    """
    chances, windows = np.zeros(len(nights)), sliding_window_view(levels, RULE_DAYS)
    for ahead in np.unique(nights["ahead"]):
        rows = nights["ahead"] == ahead
        past = windows[nights["night"][rows] - ahead - first - RULE_DAYS + 1]
        limit = nights["crowded_above"][rows, None]
        crowded, known = past > limit, ~np.isnan(past)
        is_crowded = nights["today"][rows, None] > limit
        alike = (crowded[:, :-ahead] == is_crowded) & known[:, :-ahead] & known[:, ahead:]
        # One more case, which stays as it is, stands in where there is none.
        hits = (alike & crowded[:, ahead:]).sum(1) + is_crowded[:, 0]
        chances[rows] = hits / (alike.sum(1) + 1)
    return chances


def gain_in_error(nights: ScoredNights, baseline: str) -> RunningMean:
    """By how much the forecast was closer than a baseline."""
    gains = abs(nights[baseline] - nights["actual"]) - abs(nights["p50"] - nights["actual"])
    return RunningMean.of(nights["night"], gains, BLOCK_DAYS)


def accuracy_of(nights: ScoredNights, measure: str) -> Accuracy:
    """The score of the nights that `met` gives."""
    errors = errors_of(nights)
    best = min(errors.baselines, key=errors.baselines.__getitem__)
    by_days = {int(days): nights[nights["ahead"] == days] for days in np.unique(nights["ahead"])}
    return Accuracy(
        measure=measure,
        errors=errors,
        recent=errors_of(nights[nights["night"] > nights["night"].max() - RECENT_DAYS]),
        best_baseline=best,
        gain=gain_in_error(nights, best).interval,
        brier=_brier(nights),
        ahead=[
            Ahead(
                days=days,
                errors=errors_of(each),
                warnings=_warnings(each, each["p_crowded"] >= WARNING_CHANCE),
                by_last_census=_warnings(each, each["today"] > each["crowded_above"]),
                brier=_brier(each),
            )
            for days, each in by_days.items()
        ],
    )


def _brier(nights: ScoredNights) -> Brier:
    crowded = nights["actual"] > nights["crowded_above"]
    ours, simple = ((nights[key] - crowded) ** 2 for key in ("p_crowded", "p_by_rule"))
    gain = RunningMean.of(nights["night"], simple - ours, BLOCK_DAYS)
    return Brier(forecast=ours.mean(), simple_rule=simple.mean(), gain=gain.interval)


def _warnings(nights: ScoredNights, warned: NDArray[np.bool_]) -> Warnings:
    crowded = nights["actual"] > nights["crowded_above"]
    return Warnings(
        nights=len(nights),
        crowded=crowded.sum(),
        warned=(warned & crowded).sum(),
        unmet=(warned & ~crowded).sum(),
    )
