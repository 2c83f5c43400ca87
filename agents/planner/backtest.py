"""The forecast tried on the past, beside three forecasts that need no model."""

import datetime as dt
from dataclasses import dataclass

import numpy as np

from agents.planner.forecast import interval
from agents.planner.history import (
    MIN_DAYS,
    CensusTable,
    NoForecast,
    last_complete_day,
    total_of,
    unit_histories,
)
from agents.planner.projection import project
from agents.planner.series import WEEK, Floats, following, recent_mean
from agents.policy import Progress, quietly
from bus_schemas.messages.wards import Census
from bus_schemas.site.wards import Planning
from twin.state import State
from twin.state.census import CensusState

BASELINES = ("today", "last_week", "six_week_mean")


class WholeCensus(CensusState):
    """A census that forgets nothing. Fold a log into a state that has one, to backtest it."""

    def forget(self, census: Census) -> None:
        pass


@dataclass(frozen=True)
class Trials:
    """For each day forecast from, and each of the seven nights after it."""

    days: list[dt.date]
    actual: Floats
    percentiles: Floats  # the 10th, 50th and 90th come first
    baselines: Floats


@dataclass(frozen=True)
class BacktestScore:
    """Mean absolute errors, over the seven days ahead and for each, of forecasts from `origins`."""

    origins: int
    first: dt.date
    last: dt.date
    mae: float
    coverage_80: float
    baselines: dict[str, float]
    mae_by_day: dict[str, list[float]]


@dataclass(frozen=True)
class Backtest:
    """`overall` is of the total or, where percentages give none, of all units' forecasts pooled."""

    measure: str
    overall: BacktestScore
    units: dict[str, BacktestScore]
    total: Trials | None


def baselines(census: Floats) -> dict[str, Floats]:
    """For the seven days after a series. Where a weekday has a gap, the next simpler stands in."""
    weeks = np.concatenate([np.full(6 * WEEK, np.nan), census])[-6 * WEEK :].reshape(-1, WEEK)
    today = np.full(WEEK, census[-1])
    last_week = np.where(np.isnan(weeks[-1]), today, weeks[-1])
    usual = recent_mean(weeks, np.inf)
    guesses = (today, last_week, np.where(np.isnan(usual), today, usual))
    return dict(zip(BASELINES, guesses, strict=True))


def backtest(state: State, progress: Progress = quietly) -> Backtest:
    """Forecast from every day of the last third of the complete days, from its past alone."""
    histories = unit_histories(state, last_complete_day(state), days=None)
    planning, total = state.site.planning, None
    units = {
        unit: tried
        for unit, history in histories.items()
        if (tried := trials(history, planning, progress, unit))
    }
    if not units:
        raise NoForecast(
            f"too little history: a backtest takes at least {MIN_DAYS + WEEK} complete days"
        )
    if len(histories) == 1:
        (total,) = units.values()
    elif together := total_of(list(histories.values())):
        total = trials(together, planning, progress, "all units")
    measures = {histories[unit].measure for unit in units}
    return Backtest(
        " and ".join(sorted(measures)),
        score([total] if total else list(units.values())),
        {unit: score([tried]) for unit, tried in units.items()},
        total,
    )


def trials(
    history: CensusTable, planning: Planning, progress: Progress = quietly, name: str = ""
) -> Trials | None:
    """`None` unless every one of the seven days ahead can be scored at least once."""
    census = history["occupied"]
    actual, known = following(census), np.flatnonzero(~np.isnan(census))
    days, rows, percentiles, simple = [], [], [], []
    for row in progress(known[len(known) * 2 // 3 :].tolist(), name):
        past = history.through(history.last - dt.timedelta(len(census) - 1 - row))
        if not (past.lack or np.isnan(actual[row]).all()):
            days.append(past.last)
            rows.append(row)
            percentiles.append(interval(project(past, planning)))
            simple.append(list(baselines(past["occupied"]).values()))
    if np.isnan(actual[rows]).all(0).any():
        return None
    return Trials(days, actual[rows], np.stack(percentiles, 1), np.stack(simple, 1))


def score(tried: list[Trials]) -> BacktestScore:
    actual = np.concatenate([each.actual for each in tried])
    low, middle, high = np.concatenate([each.percentiles for each in tried], axis=1)
    simple = np.concatenate([each.baselines for each in tried], axis=1)
    by_day = np.nanmean(np.abs([middle - actual, *(simple - actual)]), axis=1)
    mae, *others = by_day.mean(1).round(3).tolist()
    inside = ((low <= actual) & (actual <= high))[~np.isnan(actual)]
    return BacktestScore(
        origins=len(actual),
        first=min(each.days[0] for each in tried),
        last=max(each.days[-1] for each in tried),
        mae=mae,
        coverage_80=round(float(inside.mean()), 3),
        baselines=dict(zip(BASELINES, others, strict=True)),
        mae_by_day=dict(zip(("forecast", *BASELINES), by_day.round(3).tolist(), strict=True)),
    )
