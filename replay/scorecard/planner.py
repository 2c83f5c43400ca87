"""The planner's forecasts against the census and simple baselines, and its warnings."""

from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from agents.planner.backtest import baselines
from bus_schemas.messages.planning import OccupancyPlanned, Outlook
from replay.scorecard.findings import Answers, Row, Score, Verdict, part_of, verdict_on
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

_BESIDE = "{}; by the last census {}"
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


class NightSeen(BaseModel):
    """A census beside what was forecast for it a day earlier."""

    date: date
    actual: float
    p10: float
    p50: float
    p90: float
    crowded_above: float


class Accuracy(BaseModel):
    """`gain` is the error of `best_baseline` less that of the forecast."""

    measure: str
    errors: Errors
    recent: Errors
    best_baseline: str
    gain: Estimate | None
    ahead: list[Ahead]


class Advice(BaseModel):
    """Days on which a unit was told to remove patients, and whose night's census is known."""

    unit_days: int = 0
    patients: int = 0
    crowded: int = 0


class PlannerScore(Score):
    """`estimated_nights_averted` is the planner's own claim. All else was observed."""

    carried_out: bool = False
    total: Accuracy | None = None
    units: dict[str, Accuracy] = {}
    nights: list[NightSeen] = []
    advice: Advice | None = None
    estimated_nights_averted: float | None = None

    def _rows(self) -> Iterator[Row]:
        if total := self.total:
            errors, unit = total.errors, "beds" if total.measure == "beds" else "points"
            yield Row(measure=f"Forecast error, in {unit}", value=f"{errors.forecast:.1f}")
            for name, error in errors.baselines.items():
                yield Row(measure=f"Error of {BASELINES[name]}", value=f"{error:.1f}")
            yield Row(measure="Nights inside the 80% interval", value=f"{errors.coverage:.0%}")
            unmet = "False alarms or averted nights" if self.carried_out else "False alarms"
            for ahead in (each for each in total.ahead if each.days in (1, 3)):
                when = "a day" if ahead.days == 1 else "three days"
                both = ahead.warnings, ahead.by_last_census
                value = _BESIDE.format(*(part_of(w.warned, w.crowded) for w in both))
                yield Row(measure=f"Crowded nights warned of {when} ahead", value=value)
                value = _BESIDE.format(*(part_of(w.unmet, w.warned + w.unmet) for w in both))
                yield Row(measure=f"{unmet} among warnings {when} ahead", value=value)
        if advice := self.advice:
            value = f"{advice.patients:,} on {advice.unit_days:,} unit-days"
            yield Row(measure="Patients whom it advised to remove", value=value)
            measure = "Of those unit-days, crowded " + (
                "even so" if self.carried_out else "at night"
            )
            yield Row(measure=measure, value=part_of(advice.crowded, advice.unit_days))
        if self.estimated_nights_averted is not None:
            yield Row(
                measure="Crowded nights that it expected its advice to avert",
                value=f"{self.estimated_nights_averted:.1f}",
                basis="estimate",
            )


class _Removal(NamedTuple):
    day: date
    unit: str
    patients: int
    crowded_above: float
    risk_averted: float


class PlannerScorer:
    """Baselines use the censuses as known at the time; errors use them as last restated."""

    def __init__(self) -> None:
        self._nights: dict[str | None, list[Nights]] = {}  # by unit; `None` is the total
        self._measures: dict[str | None, str] = {}
        self._removals: list[_Removal] = []
        self._capacity_unknown = False

    def advised(self, history: History, plan: OccupancyPlanned) -> None:
        if plan.forecast is None:
            return
        after = plan.forecast.after
        for unit, outlook in ((None, plan.forecast.total), *plan.forecast.units.items()):
            if outlook:
                self._measures[unit] = outlook.measure
                self._capacity_unknown |= outlook.nights[0].capacity is None
                past = [history.level(after - timedelta(n), unit) for n in range(BASELINE_DAYS)]
                self._nights.setdefault(unit, []).append(_forecast(after, outlook, past[::-1]))
        for unit, levers in plan.units.items():
            outlook, grounds = plan.forecast.units.get(unit), plan.grounds.get(unit)
            if levers.total and outlook and grounds:
                limit, averted = (
                    outlook.nights[0].crowded_above,
                    grounds.risk_without - grounds.risk_with,
                )
                self._removals.append(_Removal(plan.date, unit, levers.total, limit, averted))

    def score(self, history: History, answers: Answers, carried_out: bool) -> PlannerScore:
        nights = {unit: _settled(made, history, unit) for unit, made in self._nights.items()}
        accuracy = {
            u: _accuracy(each, self._measures[u]) for u, each in nights.items() if len(each)
        }
        total = accuracy.get(None)
        advice, averted = self._advice(history)
        verdict = verdict_on(total.gain if total else None)
        if carried_out and verdict == "worse":
            verdict = "not_enough_evidence"
        notes = [_LIVE if carried_out else _SHADOW, *[_NO_CAPACITY] * self._capacity_unknown]
        return PlannerScore(
            verdict=verdict,
            summary=_summary(verdict, total),
            answers=answers,
            notes=notes if accuracy else [],
            carried_out=carried_out,
            total=total,
            units={unit: each for unit, each in accuracy.items() if unit is not None},
            nights=[
                NightSeen(
                    date=date.fromordinal(night["night"]),
                    **{key: night[key] for key in NightSeen.model_fields if key != "date"},
                )
                for night in nights.get(None, ())
                if night["ahead"] == 1
            ],
            advice=advice if advice.unit_days else None,
            estimated_nights_averted=averted if advice.unit_days else None,
        )

    def _advice(self, history: History) -> tuple[Advice, float]:
        advice, averted = Advice(), 0.0
        for removal in self._removals:
            if (level := history.level(removal.day, removal.unit)) is not None:
                advice.unit_days += 1
                advice.patients += removal.patients
                advice.crowded += level > removal.crowded_above
                averted += removal.risk_averted
        return advice, averted


_SHADOW = (
    "The verdict is on the forecast. No plan was carried out, so none has been put to the test."
)
_NO_CAPACITY = "Where the beds are not known, crowded means high for this hospital, not full."
_LIVE = (
    "The plans were carried out, and changed the census that was forecast without them. So the "
    "errors include the plans' own effect, and a warning that did not come true may have been "
    "heeded. For a clean score, run in shadow mode."
)


def _forecast(after: date, outlook: Outlook, past: Sequence[float | None]) -> Nights:
    nights = np.zeros(len(outlook.nights), _NIGHT)
    nights["night"] = [night.date.toordinal() for night in outlook.nights]
    nights["ahead"] = nights["night"] - after.toordinal()
    for key in ("p10", "p50", "p90", "p_crowded", "crowded_above"):
        nights[key] = [getattr(night, key) for night in outlook.nights]
    for name, values in baselines(np.array(past, float)).items():
        nights[name] = values[: len(nights)]
    return nights


def _settled(made: list[Nights], history: History, unit: str | None) -> Nights:
    """The forecast nights for which the census and every baseline are known."""
    nights = np.concatenate(made)
    levels = [history.level(date.fromordinal(night), unit) for night in nights["night"]]
    nights["actual"] = np.array(levels, float)
    known = ~np.isnan([nights[key] for key in ("actual", *BASELINES)]).any(axis=0)
    return nights[known]


def _accuracy(nights: Nights, measure: str) -> Accuracy:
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


def _summary(verdict: Verdict, total: Accuracy | None) -> str:
    if total is None:
        return "Not enough evidence: no forecast of the total has met a complete census yet."
    if total.gain is None:
        return (
            "Not enough evidence: a comparison needs forecast nights from "
            f"{MIN_BLOCKS} spans of {BLOCK_DAYS} days."
        )
    words = {"better": "Forecasts better than", "worse": "Forecasts worse than", "same": "Same as"}
    return (
        f"{words.get(verdict, 'Not enough evidence to tell it from')} the best baseline, "
        f"{BASELINES[total.best_baseline]}: a gain of {total.gain:+.1f} "
        f"{'beds' if total.measure == 'beds' else 'points'} in mean error."
    )
