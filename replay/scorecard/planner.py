"""The planner's score: its forecasts, and what became of the nights on which it advised."""

from collections.abc import Iterator, Sequence
from datetime import date
from functools import partial
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
from pydantic import BaseModel

from bus_schemas.messages.planning import Forecast, OccupancyPlanned
from bus_schemas.messages.responses import Responded, advised_actions, made_at
from replay.scorecard.findings import (
    AgentScore,
    Answers,
    Row,
    Verdict,
    days_to_verdict,
    how_much_longer,
    part_of,
    verdict_on,
)
from replay.scorecard.forecasts import (
    Accuracy,
    accuracy_of,
    forecast_nights,
    gain_in_error,
    met,
)
from replay.scorecard.savings import Savings
from replay.scorecard.uptake import NO_CAUSE, DayAction, Uptake, uptake_of
from twin.calendar import instant
from twin.forecast.scoring import BASELINES, ScoredNights
from twin.history import History

_SHADOW = "The verdict is on the forecast. The plans themselves have not been put to a test."
_HEEDED = (
    "What staff did changed some censuses that were forecast without it, which counts as error."
)
_BRIER = "Brier score (lower is better)"
_NO_CAPACITY = "Where the beds are not known, crowded means high for this hospital, not full."
_LIVE = (
    "The plans were carried out, and changed the census that was forecast without them. So the "
    "errors include the plans' own effect, and a warning that did not come true may have been "
    "heeded. For a clean score, run in shadow mode."
)


class NightSeen(BaseModel):
    """A census beside what was forecast for it a day earlier."""

    date: date
    actual: float
    p10: float
    p50: float
    p90: float
    crowded_above: float


class AdvisedDays(BaseModel):
    """Days on which a unit was told to remove patients, and whose night's census is known."""

    unit_days: int = 0
    patients: int = 0
    crowded: int = 0


class PlannerScore(AgentScore):
    """The planner's forecasts of the `total`, of each of the `units` and of those `pooled`.

    `estimated_nights_averted` is the planner's own claim, and `estimated_savings` a fitted twin's.
    All else was observed.
    """

    carried_out: bool = False
    total: Accuracy | None = None
    units: dict[str, Accuracy] = {}
    pooled: Accuracy | None = None
    nights: list[NightSeen] = []
    uptake: Uptake | None = None
    advice: AdvisedDays | None = None
    estimated_nights_averted: float | None = None
    estimated_savings: Savings | None = None
    beds_known: bool = False

    def _rows(self) -> Iterator[Row]:
        if judged := self.total or self.pooled:
            yield from self._forecast_rows(judged)
        if self.total and self.pooled:
            yield from _ward_rows(self.pooled)
        if advice := self.advice:
            yield Row.of(
                "Patients whom it advised to remove, on the days that it was asked",
                advice.patients,
                ",",
            )
            measure = "Crowded nights, on the wards and days of that advice"
            yield Row.part(measure, advice.crowded, advice.unit_days)
        if self.uptake:
            yield from self.uptake.rows()
        if self.estimated_nights_averted is not None:
            measure = "Crowded nights that it expected its advice to avert"
            yield Row.of(measure, self.estimated_nights_averted, ".1f", "estimate")
        if self.estimated_savings:
            yield from self.estimated_savings.rows()

    def _forecast_rows(self, judged: Accuracy) -> Iterator[Row]:
        errors, unit = judged.errors, _unit(judged)
        if judged.gain:
            yield Row.of(f"Gain over the best simple rule, in {unit}", judged.gain, "+.1f")
        yield Row.of(f"Forecast error over seven nights, in {unit}", errors.forecast, ".1f")
        for name, error in errors.baselines.items():
            yield Row.of(f"Error of {BASELINES[name]}", error, ".1f")
        yield Row.of("Nights inside the 80% interval", errors.coverage, ".0%")
        row = Row.of(f"Chance of a crowded night: {_BRIER}", judged.brier.forecast, ".3f")
        yield row.beside("simple rule", judged.brier.simple_rule, ".3f")
        unmet = "False alarms or averted nights" if self.carried_out else "False alarms"
        for ahead in (each for each in judged.ahead if each.days in (1, 3)):
            when = "a day" if ahead.days == 1 else "three days"
            both = ahead.warnings, ahead.by_last_census
            for measure, (own, rule) in {
                f"Crowded nights warned of {when} ahead": [(w.warned, w.crowded) for w in both],
                f"{unmet} among warnings {when} ahead": [
                    (w.unmet, w.warned + w.unmet) for w in both
                ],
            }.items():
                if own[1] or rule[1]:
                    row = Row.part(measure, *own)
                    row.value += f"; by the last census {part_of(*rule)}"
                    row.yardstick = rule[0]
                    yield row


def _ward_rows(pooled: Accuracy) -> Iterator[Row]:
    errors, best = pooled.errors, pooled.best_baseline
    row = Row.of(f"Forecast error for one ward, in {_unit(pooled)}", errors.forecast, ".1f")
    yield row.beside(BASELINES[best], errors.baselines[best], ".1f")
    row = Row.of(f"Chance that a ward is crowded: {_BRIER}", pooled.brier.forecast, ".3f")
    yield row.beside("simple rule", pooled.brier.simple_rule, ".3f")


class _Removal(NamedTuple):
    day: date
    unit: str
    patients: int
    crowded_above: float
    risk_averted: float


class PlannerScorer:
    """Collects plans, and scores each midnight's forecast.

    Baselines use the censuses as known at the time; errors use them as last restated.
    """

    def __init__(self) -> None:
        self._nights: dict[str | None, dict[date, ScoredNights]] = {}  # `None` is the total
        self._measures: dict[str | None, str] = {}
        self._removals: dict[date, dict[str, _Removal]] = {}
        self._offered: dict[DayAction, None] = {}
        self._beds_known: set[bool] = set()  # of each series

    def advised(self, history: History, plan: OccupancyPlanned, zone: ZoneInfo) -> None:
        """Take in a plan. One from the same midnight replaces it, and a later one adds to it."""
        if plan.forecast is None:
            return
        # A forecast from later in the day knows more than the baselines do, so it is not scored.
        if made_at(plan, zone).timestamp() <= instant(plan.date, zone):
            self._forecast(history, plan.forecast)
            self._removals.pop(plan.date, None)
        removals = self._removals.setdefault(plan.date, {})
        for unit, levers in plan.units.items():
            outlook, grounds = plan.forecast.units.get(unit), plan.grounds.get(unit)
            if levers.total and outlook and grounds:
                limit = outlook.nights[0].crowded_above
                averted = grounds.risk_without - grounds.risk_with
                removals[unit] = _Removal(plan.date, unit, levers.total, limit, averted)

    def offered(self, plan: OccupancyPlanned) -> None:
        """Note the actions of a plan that staff could see at the time."""
        self._offered |= dict.fromkeys((plan.date, *action) for action in advised_actions(plan))

    def set_back(self, day: date) -> None:
        """Forget the plans for later days."""
        self._removals = {each: kept for each, kept in self._removals.items() if each <= day}
        self._offered = {action: None for action in self._offered if action[0] <= day}
        for unit, made in self._nights.items():
            self._nights[unit] = {after: nights for after, nights in made.items() if after < day}

    def _forecast(self, history: History, forecast: Forecast) -> None:
        for unit, outlook in ((None, forecast.total), *forecast.units.items()):
            if outlook:
                self._measures[unit] = outlook.measure
                self._beds_known.add(outlook.nights[0].capacity is not None)
                nights = forecast_nights(forecast.after, outlook, history, unit)
                self._nights.setdefault(unit, {})[forecast.after] = nights

    def score(
        self, history: History, answers: Answers, carried_out: bool, responses: Sequence[Responded]
    ) -> PlannerScore:
        nights = {u: met(made.values(), history, u) for u, made in self._nights.items() if made}
        nights = {unit: each for unit, each in nights.items() if len(each)}
        offered = () if carried_out and not responses else self._offered
        uptake = uptake_of(offered, responses, partial(_night_of, nights))
        if answers.advised and not (self._nights or self._removals):
            summary = "No figure: its plans carry no forecast."
            return PlannerScore(
                verdict="not_scored", summary=summary, answers=answers, uptake=uptake
            )
        accuracy = {unit: accuracy_of(each, self._measures[unit]) for unit, each in nights.items()}
        total, pooled, judged = accuracy.get(None), None, nights.get(None)
        if (wards := self._comparable(nights)) and (len(wards) > 1 or judged is None):
            together = np.concatenate([nights[unit] for unit in wards])
            pooled = accuracy_of(together, self._measures[wards[0]])
            judged = together if judged is None else judged
        verdict, summary, more_days = _judge(total or pooled, judged, carried_out)
        notes = [_LIVE if carried_out else _SHADOW, *[_NO_CAPACITY] * (False in self._beds_known)]
        if uptake and uptake.total.answered:
            summary += f" {uptake.sentence()}"
            notes += [NO_CAUSE, *[_HEEDED] * bool(uptake.total.number_done and not carried_out)]
        advice, averted = self._advice(history)
        return PlannerScore(
            verdict=verdict,
            summary=summary,
            days_to_verdict=more_days,
            answers=answers,
            notes=notes if accuracy else [],
            carried_out=carried_out,
            total=total,
            units={unit: each for unit, each in accuracy.items() if unit is not None},
            pooled=pooled,
            uptake=uptake,
            beds_known=True in self._beds_known,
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

    def _comparable(self, nights: dict[str | None, ScoredNights]) -> list[str]:
        """The units whose errors can be pooled: those in beds or, without any, in percent."""
        units = [unit for unit in nights if unit is not None]
        return [unit for unit in units if self._measures[unit] == "beds"] or units

    def _advice(self, history: History) -> tuple[AdvisedDays, float]:
        advice, averted = AdvisedDays(), 0.0
        for removal in (each for day in self._removals.values() for each in day.values()):
            if (level := history.level(removal.day, removal.unit)) is not None:
                advice.unit_days += 1
                advice.patients += removal.patients
                advice.crowded += level > removal.crowded_above
                averted += removal.risk_averted
        return advice, averted


def _night_of(nights: dict[str | None, ScoredNights], day: date, unit: str) -> np.void | None:
    """A unit's night, as it was forecast at the midnight before."""
    if (own := nights.get(unit)) is None:
        return None
    return next(iter(own[(own["night"] == day.toordinal()) & (own["ahead"] == 1)]), None)


def _unit(accuracy: Accuracy) -> str:
    return "beds" if accuracy.measure == "beds" else "percentage points"


def _judge(
    accuracy: Accuracy | None, nights: ScoredNights | None, carried_out: bool
) -> tuple[Verdict, str, int | None]:
    """The verdict, in a word and in sentences, and the days that one may still take."""
    if accuracy is None or nights is None:
        summary = "Not enough evidence: no forecast has met a complete census yet."
        return "not_enough_evidence", f"{summary} A verdict takes at least two months.", None
    gain, errors = gain_in_error(nights, accuracy.best_baseline), accuracy.errors
    verdict = verdict_on(gain.interval)
    if carried_out and verdict == "worse":
        verdict = "not_enough_evidence"
    words = {"better": "Forecasts better than", "worse": "Forecasts worse than", "same": "Same as"}
    summary = (
        f"{words.get(verdict, 'Not enough evidence to tell its forecast from')} the best simple "
        f"rule, {BASELINES[accuracy.best_baseline]}: off by {errors.forecast:.1f} "
        f"{_unit(accuracy)} on average, against {errors.baselines[accuracy.best_baseline]:.1f}"
        + (f", a gain of {gain.interval:+z.1f}." if gain.interval else ".")
    )
    return verdict, summary + how_much_longer(gain), days_to_verdict(gain)
