"""The forecast tried on the past: the very one that would have been shown on each day."""

import datetime as dt
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from bus_schemas.errors import BadInput
from bus_schemas.messages.planning import Forecast
from twin.calendar import ONE_DAY, instant
from twin.forecast.averages import WEEK, Floats, padded, recent_mean, tally
from twin.forecast.days import present
from twin.forecast.levels import MIN_DAYS, Levels, NoForecast
from twin.forecast.scoring import (
    BASELINE_DAYS,
    BASELINES,
    ScoredNights,
    errors_of,
    settled,
    to_score,
)
from twin.forecast.site import forecast, latest_moment
from twin.history import History
from twin.history.census import Censuses
from twin.history.columns import codes
from twin.state import State

ADMISSION_HOURS = 8
DEFAULT_DAYS = 750  # at most, since each takes a whole forecast
Origins = Sequence[tuple[dt.date, dt.time]]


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
class TonightScore:
    """Mean absolute errors of the coming midnight, from one time of day.

    `usual_change` is that of the count at that time plus the mean change of six same weekdays.
    """

    mae: float
    usual_change: float
    coverage_80: float


@dataclass(frozen=True)
class HourScore:
    """The forecasts from one time of day.

    The last two are the mean absolute errors of the admissions in the next eight hours, and of the
    mean of six same weekdays.
    """

    total: TonightScore | None
    units: dict[str, TonightScore]
    admissions_mae: float | None
    admissions_six_week_mean: float | None


@dataclass(frozen=True)
class Backtest:
    """`overall` is of the total or, where percentages give none, of all units' forecasts pooled."""

    measure: str
    overall: BacktestScore
    units: dict[str, BacktestScore]
    total: ScoredNights | None
    hours: dict[str, HourScore]


def backtest(
    state: State,
    history: History,
    hours: Sequence[dt.time] = (),
    since: dt.date | None = None,
    through: dt.date | None = None,
    progress: Callable[[Origins, str], Iterable[tuple[dt.date, dt.time]]] = lambda each, _: each,
) -> Backtest:
    """Forecast from each day as `forecast` would have, and score that against the later censuses.

    Args:
        state: The site with its beds, as it is known now.
        history: The log's whole history.
        hours: The times of day to forecast from. By default each day's beginning.
        since: The first day to forecast from. By default that of the last third of the data,
            or of its last `DEFAULT_DAYS` if those are fewer.
        through: The last such day. By default the last complete one.
        progress: Wraps the origins, to show how far it has come.
    """
    levels, zone = Levels.of(state, history.censuses, None), state.site.zone
    first = levels.last - dt.timedelta(len(levels.census) - 1)
    days = _days(history.censuses, since, through)
    series: dict[str | None, Floats] = dict(zip(levels.units, levels.census.T, strict=True))
    if levels.total is not None:
        series[None] = levels.total

    made: dict[dt.time, dict[str | None, list[ScoredNights]]] = {}
    admissions: dict[dt.time, list[tuple[dt.date, int, float]]] = defaultdict(list)
    origins = [(day, hour) for day in days for hour in sorted(set(hours)) or [dt.time()]]
    for day, hour in progress(origins, "Forecasting from past days"):
        with suppress(NoForecast):
            told = forecast(
                state, min(instant(day, zone, hour), latest_moment(state)), history
            ).forecast
            row, by_unit = (day - first).days, made.setdefault(hour, defaultdict(list))
            for unit, outlook in ((None, told.total), *told.units.items()):
                if outlook and unit in series:
                    later = np.append(series[unit][row : row + WEEK], [np.nan] * WEEK)[:WEEK]
                    by_unit[unit].append(
                        settled(to_score(told.after, outlook, series[unit][:row]), later)
                    )
            admissions[hour] += _admissions_ahead(day, told)

    pooled = {
        unit: nights
        for unit in series
        if (each := [nights for by_unit in made.values() for nights in by_unit.get(unit, ())])
        and len(np.unique((nights := np.concatenate(each))["ahead"])) == WEEK
    }
    total = pooled.pop(None, None)
    if not pooled:
        raise NoForecast(
            f"too little history: a backtest takes {MIN_DAYS} complete days before the days that "
            f"it forecasts from, and {WEEK} after, so at least {MIN_DAYS + WEEK} complete days"
        )
    measures = {"percent" if each else "beds" for each in levels.percent}
    return Backtest(
        " and ".join(sorted(measures)),
        _score(np.concatenate(list(pooled.values())) if total is None else total),
        {str(unit): _score(nights) for unit, nights in pooled.items()},
        total,
        {
            f"{hour:%H:%M}": _from_hour(state, history, levels, hour, each, admissions[hour])
            for hour, each in made.items()
            if hours
        },
    )


def _days(censuses: Censuses, since: dt.date | None, through: dt.date | None) -> list[dt.date]:
    """The days to forecast from, each of which follows a complete one."""
    known = [
        censuses.first + dt.timedelta(n) for n in np.flatnonzero(censuses.basis != "").tolist()
    ]
    if since and through and through < since:
        raise BadInput(f"--through {through} is before --from {since}")
    if len(known) >= MIN_DAYS + WEEK:
        earliest, latest = known[MIN_DAYS - 1] + ONE_DAY, known[-1] - (WEEK - 1) * ONE_DAY
        if since and since > latest:
            raise BadInput(
                f"--from {since} is too late: the last complete day is {known[-1]}, and a "
                f"forecast is scored on {WEEK} nights, so give {latest} or earlier"
            )
        if through and through < earliest:
            raise BadInput(
                f"--through {through} is too early: the first complete day is {known[0]}, and a "
                f"forecast takes {MIN_DAYS} of them, so give {earliest} or later"
            )
    last = min(through or known[-1], known[-1])
    days = [day + ONE_DAY for day in known if day < last]
    if not since:
        complete = sum(day <= last for day in known)
        return days[complete * 2 // 3 :][-DEFAULT_DAYS:]
    if days and days[-1] < since:
        raise BadInput(f"no day from {since} through {last} follows a complete one")
    return [day for day in days if day >= since]


def _admissions_ahead(day: dt.date, told: Forecast) -> list[tuple[dt.date, int, float]]:
    """The day, the seconds to the end of the forecast's first hours, and their admissions."""
    hours = told.total.hours[:ADMISSION_HOURS] if told.total else ()
    if not (hours and told.made_at) or hours[0].admissions is None:
        return []
    seconds = int(hours[-1].time.timestamp() - told.made_at.timestamp())
    return [(day, seconds, sum(hour.admissions or 0 for hour in hours))]


def _score(nights: ScoredNights) -> BacktestScore:
    by_day = [errors_of(nights[nights["ahead"] == ahead + 1]) for ahead in range(WEEK)]
    errors = {"forecast": [each.forecast for each in by_day]}
    errors |= {name: [each.baselines[name] for each in by_day] for name in BASELINES}
    means = {name: round(float(np.mean(each)), 3) for name, each in errors.items()}
    censuses = nights["night"] - nights["ahead"]
    return BacktestScore(
        origins=max(each.forecasts for each in by_day),
        first=dt.date.fromordinal(censuses.min()),
        last=dt.date.fromordinal(censuses.max()),
        mae=means.pop("forecast"),
        coverage_80=round(errors_of(nights).coverage, 3),
        baselines=means,
        mae_by_day={name: np.round(each, 3).tolist() for name, each in errors.items()},
    )


def _from_hour(
    state: State,
    history: History,
    levels: Levels,
    hour: dt.time,
    made: dict[str | None, list[ScoredNights]],
    admissions: list[tuple[dt.date, int, float]],
) -> HourScore:
    spells, days = history.spells, len(levels.census)
    first = levels.last - dt.timedelta(days - 1)
    origins = np.array(
        [instant(first + dt.timedelta(n), state.site.zone, hour) for n in range(days)]
    )
    unit = codes(spells.unit, levels.units)
    rows, day = present(spells.began[unit >= 0], spells.ended[unit >= 0], origins)
    counts = tally(levels.census.shape, day, unit[unit >= 0][rows])
    if not admissions:  # with no times of day, the latest count is the last midnight's
        counts = padded(levels.census[:-1], days)

    def usual(values: Floats, row: int) -> float:
        return float(recent_mean(padded(values[:row], BASELINE_DAYS)[::WEEK], np.inf))

    scores = {}
    for name, each in made.items():
        tonight = np.concatenate(each)
        tonight = tonight[tonight["ahead"] == 1]
        within = [name in (None, unit) for unit in levels.units]
        count, census = counts[:, within].sum(1), levels.census[:, within].sum(1)
        guesses = [
            count[n] + np.nan_to_num(usual(census - count, n))
            for n in tonight["night"] - first.toordinal()
        ]
        if len(tonight):
            errors, simple = errors_of(tonight), np.abs(guesses - tonight["actual"]).mean()
            scores[name] = TonightScore(
                *np.round([errors.forecast, simple, errors.coverage], 3).tolist()
            )

    ours = simple = None
    if admissions:
        times, ends = np.sort(spells.began[spells.first]), origins + admissions[0][1]
        came = 1.0 * (np.searchsorted(times, ends) - np.searchsorted(times, origins))
        came[np.isnan(levels.census).any(1) | (ends > latest_moment(state))] = np.nan
        misses = [
            (expected - came[row], usual(came, row) - came[row])
            for day, _, expected in admissions
            for row in [(day - first).days]
        ]
        ours, simple = np.nanmean(np.abs(misses), axis=0).round(3).tolist()
    total = scores.pop(None, None)
    return HourScore(total, {str(name): each for name, each in scores.items()}, ours, simple)
