"""The planner's score: its forecasts, and what became of the nights on which it advised."""

from collections.abc import Iterator
from datetime import date
from itertools import chain
from typing import NamedTuple

from pydantic import BaseModel

from bus_schemas.messages.planning import OccupancyPlanned
from replay.scorecard.findings import AgentScore, Answers, Row, Verdict, part_of, verdict_on
from replay.scorecard.forecasts import (
    BLOCK_DAYS,
    MIN_BLOCKS,
    Accuracy,
    accuracy_of,
    forecast_nights,
    met,
)
from twin.forecast.scoring import BASELINES, ScoredNights
from twin.history import History

_BESIDE = "{}; by the last census {}"
_SHADOW = (
    "The verdict is on the forecast. No plan was carried out, so none has been put to the test."
)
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
    """`estimated_nights_averted` is the planner's own claim. All else was observed."""

    carried_out: bool = False
    total: Accuracy | None = None
    units: dict[str, Accuracy] = {}
    nights: list[NightSeen] = []
    advice: AdvisedDays | None = None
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
            value = part_of(advice.crowded, advice.unit_days)
            yield Row(measure="Of those unit-days, crowded at night", value=value)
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
        self._nights: dict[str | None, dict[date, ScoredNights]] = {}  # `None` is the total
        self._measures: dict[str | None, str] = {}
        self._removals: dict[date, list[_Removal]] = {}
        self._capacity_unknown = False

    def advised(self, history: History, plan: OccupancyPlanned) -> None:
        if plan.forecast is None:
            return
        after = plan.forecast.after
        removals = self._removals[plan.date] = []  # a later plan for a day replaces the earlier
        for unit, outlook in ((None, plan.forecast.total), *plan.forecast.units.items()):
            if outlook:
                self._measures[unit] = outlook.measure
                self._capacity_unknown |= outlook.nights[0].capacity is None
                nights = forecast_nights(after, outlook, history, unit)
                self._nights.setdefault(unit, {})[after] = nights
        for unit, levers in plan.units.items():
            outlook, grounds = plan.forecast.units.get(unit), plan.grounds.get(unit)
            if levers.total and outlook and grounds:
                limit = outlook.nights[0].crowded_above
                averted = grounds.risk_without - grounds.risk_with
                removals.append(_Removal(plan.date, unit, levers.total, limit, averted))

    def score(self, history: History, answers: Answers, carried_out: bool) -> PlannerScore:
        if answers.advised and not self._nights:
            summary = "No figure: its plans carry no forecast."
            return PlannerScore(verdict="not_scored", summary=summary, answers=answers)
        nights = {unit: met(made.values(), history, unit) for unit, made in self._nights.items()}
        accuracy = {
            u: accuracy_of(each, self._measures[u]) for u, each in nights.items() if len(each)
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

    def _advice(self, history: History) -> tuple[AdvisedDays, float]:
        advice, averted = AdvisedDays(), 0.0
        for removal in chain.from_iterable(self._removals.values()):
            if (level := history.level(removal.day, removal.unit)) is not None:
                advice.unit_days += 1
                advice.patients += removal.patients
                advice.crowded += level > removal.crowded_above
                averted += removal.risk_averted
        return advice, averted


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
