"""The delay predictor against what became of the listings, and against the simple rules."""

from collections.abc import Iterator, Sequence
from math import inf, isnan
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from agents.delay.scores import DelayMeasures, calibration_bins, score
from agents.delay.simple_rules import SIMPLE_RULES, RecentClass
from bus_schemas.messages.envelope import Message, data_of, subject_of
from bus_schemas.messages.waitlist import DelayPredicted, Joined, Percentiles
from replay.scorecard.findings import (
    AgentScore,
    Answers,
    Row,
    Verdict,
    days_to_verdict,
    how_much_longer,
    verdict_on,
)
from twin.calendar import DAY
from twin.confidence_sequence import RunningMean
from twin.estimates import Estimate, share
from twin.history import History
from twin.history.episodes import KnownListing
from twin.state import State
from twin.survival import survival

BLOCK_DAYS = 30  # neighbours on the list share their luck
ENDED_SHARE = 0.95
MAX_UNRESOLVED_SHARE = 0.1
RECENT_LISTINGS = 500
FIXED_WITHIN_DAYS = 3.5  # waits that differ by no more than a weekend are set by the notice


class Calibration(BaseModel):
    """Some listings: the mean of their predicted chances, and the share that was admitted."""

    listings: int
    predicted: float
    admitted: Estimate


class WaitScore(BaseModel):
    """The median wait beside the simple rules', as mean errors in days over the same admissions.

    `gain` is the best rule's error less the agent's. `coverage` is the share inside the 80%
    interval, among the classes whose waits vary by more than a weekend.
    """

    admissions: int
    error_days: float
    rule_errors_days: dict[str, float]
    best_rule: str
    gain: Estimate | None
    coverage: float | None


class DelayScore(AgentScore):
    """Everything here was observed. `brier_gain` is the baseline's Brier score less the agent's.

    The `baseline` gives everybody the average of their class. It has hindsight, because an average
    of the outcomes known at the time starts out too high, and would be easy to beat. The verdict
    rests on that gain where listings have fixed deadlines, and otherwise on that of `waits`.
    """

    too_young: int = 0
    unresolved: int = 0
    predictor: DelayMeasures | None = None
    baseline: DelayMeasures | None = None
    brier_gain: Estimate | None = None
    waits: WaitScore | None = None
    overall: Calibration | None = None
    recent: Calibration | None = None
    bins: list[Calibration] = []
    classes: dict[str, Calibration] = {}

    def _rows(self) -> Iterator[Row]:
        scored = self.predictor.patients if self.predictor else 0
        yield Row(
            measure="Listings old enough to have an outcome",
            value=f"{scored:,}; {self.too_young:,} are too young",
            number=scored,
            among=scored + self.too_young,
        )
        if self.overall:
            predicted = Row.of("Share predicted to be admitted", self.overall.predicted, ".1%")
            yield predicted.beside("in fact", self.overall.admitted.value, ".1%")
        for measure, name, spec in (
            ("AUC (0.5 is chance)", "auc", ".2f"),
            ("Brier score (lower is better)", "brier", ".3f"),
            ("Calibration error", "calibration_error", ".1%"),
            ("Error of the median wait, in days", "wait_error_days", ".1f"),
            ("Waits inside the 80% interval", "coverage", ".0%"),
        ):
            own, other = getattr(self.predictor, name, None), getattr(self.baseline, name, None)
            if own is not None and (other is None or "%" in spec):  # hindsight gets shares right
                yield Row.of(measure, own, spec)
            elif own is not None and other is not None:
                yield Row.of(measure, own, spec).beside("class average in hindsight", other, spec)
        if waits := self.waits:
            rule = waits.best_rule
            row = Row.of("Error in days, beside the best simple rule's", waits.error_days, ".1f")
            yield row.beside(rule.replace("_", " "), waits.rule_errors_days[rule], ".1f")
        if waits and waits.coverage is not None:
            yield Row.of("Inside it, of the waits that vary", waits.coverage, ".0%")


class _Prediction(NamedTuple):
    own: DelayPredicted
    deadline_days: float | None
    by_rule: tuple[float, ...]


class _Case(NamedTuple):
    prediction: _Prediction
    listing: KnownListing
    admitted: bool
    waited_days: float


class DelayScorer:
    """Chooses listings by their age alone. Choosing those that have ended favours the quick."""

    def __init__(self) -> None:
        self._predictions: dict[str, _Prediction] = {}

    def has_predicted(self, subject: str) -> bool:
        return subject in self._predictions

    def advised(self, state: State, question: Message, prediction: DelayPredicted) -> None:
        classes = state.site.waitlist.classes if state.site.waitlist else {}
        name = data_of(question, Joined).patient_class
        settings, recent = classes.get(name), RecentClass.in_state(state, name)
        deadline = settings.deadline_days if settings else None
        fixed = deadline if isinstance(deadline, float) else None
        by_rule = tuple(map(recent.wait, SIMPLE_RULES))
        self._predictions[subject_of(question)] = _Prediction(prediction, fixed, by_rule)

    def score(self, state: State, history: History, answers: Answers) -> DelayScore:
        cases, too_young, unresolved = self._cases(history, _known_until(state, history))
        if not cases:
            return DelayScore(
                verdict="not_enough_evidence",
                summary="Not enough evidence: no listing is old enough to have an outcome. "
                "A verdict takes about four months from the first.",
                answers=answers,
                too_young=too_young,
                unresolved=unresolved,
            )
        classes: dict[str, list[_Case]] = {}
        for case in cases:
            classes.setdefault(case.listing.patient_class, []).append(case)
        averages = {name: _average(own) for name, own in classes.items()}
        said = [case.prediction.own for case in cases]
        usual = [averages[case.listing.patient_class] for case in cases]
        gains = [
            (base.p_admit - case.admitted) ** 2 - (own.p_admit - case.admitted) ** 2
            for case, own, base in zip(cases, said, usual, strict=True)
        ]
        judged = RunningMean.of([case.listing.joined / DAY for case in cases], gains, BLOCK_DAYS)
        gain = judged.interval
        chances, verdict = [own.p_admit for own in said], verdict_on(gain)
        summary = _summary(verdict, gain, len(cases))
        waits, closer = _wait_score(cases) or (None, judged)
        if waits and all(case.prediction.deadline_days is None for case in cases):
            verdict, judged = verdict_on(waits.gain), closer
            summary = _wait_summary(verdict, waits)
        summary, more_days = summary + how_much_longer(judged), days_to_verdict(judged)
        left_out = f"{unresolved:,} listings have no outcome, though they are old or off the list"
        if unresolved > MAX_UNRESOLVED_SHARE * (unresolved + len(cases)):
            verdict, more_days = "not_enough_evidence", None
            summary = f"Not enough evidence: {left_out}, so the rest are no fair sample."
        return DelayScore(
            verdict=verdict,
            summary=summary,
            days_to_verdict=more_days,
            answers=answers,
            notes=[f"{left_out}. They are left out."] if unresolved else [],
            too_young=too_young,
            unresolved=unresolved,
            predictor=_scores(cases, said),
            baseline=_scores(cases, usual),
            brier_gain=gain,
            waits=waits,
            overall=_calibration(cases),
            recent=_calibration(cases[-RECENT_LISTINGS:]),
            bins=[
                Calibration(
                    listings=size, predicted=predicted, admitted=share(round(got * size), size)
                )
                for size, predicted, got in calibration_bins(chances, [c.admitted for c in cases])
            ],
            classes={name: _calibration(classes[name]) for name in sorted(classes)},
        )

    def _cases(self, history: History, now: int) -> tuple[list[_Case], int, int]:
        """The listings to score in order of joining, and how many are too young or unresolved."""
        usual_days = _days_until_ended(history, now)
        cases, too_young, unresolved = [], 0, 0
        for subject, prediction in self._predictions.items():
            listing = history.listings.get(subject)
            if listing is None:  # it vanished from the list, or a correction withdrew it
                unresolved += 1
                continue
            deadline = prediction.deadline_days
            waited = listing.days_listed(now)
            ripe_days = usual_days[listing.patient_class] if deadline is None else deadline
            if (now - listing.joined) / DAY < ripe_days:
                too_young += 1
            elif listing.ended is None and deadline is None:
                unresolved += 1
            else:
                in_time = listing.admitted and (deadline is None or waited <= deadline)
                cases.append(_Case(prediction, listing, in_time, waited))
        return sorted(cases, key=lambda case: case.listing.joined), too_young, unresolved


def varying(classes: NDArray[np.str_], wait_days: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Which waits are above zero, and of a class whose middle 80% differ by over a weekend."""
    varied = [
        name
        for name in np.unique(classes)
        if np.ptp(np.quantile(wait_days[classes == name], [0.1, 0.9])) > FIXED_WITHIN_DAYS
    ]
    return np.isin(classes, varied) & (wait_days > 0)


def _wait_score(cases: Sequence[_Case]) -> tuple[WaitScore, RunningMean] | None:
    cases = [c for c in cases if c.admitted and not isnan(sum(c.prediction.by_rule))]
    if not cases:
        return None
    waits = np.array([case.waited_days for case in cases])
    told = (case.prediction.own.wait_days for case in cases)
    low, middle, high = np.array([(each.p10, each.p50, each.p90) for each in told]).T
    misses = abs(np.array([case.prediction.by_rule for case in cases]).T - waits)
    best = int(misses.mean(axis=1).argmin())
    # Those who wait at the same time share their luck, so a block is as long as a long wait.
    block_days = max(BLOCK_DAYS, float(np.quantile(waits, 0.9)) / 2)
    joined = [case.listing.joined / DAY for case in cases]
    gain = RunningMean.of(joined, misses[best] - abs(middle - waits), block_days)
    varies = varying(np.array([case.listing.patient_class for case in cases]), waits)
    scored = WaitScore(
        admissions=len(cases),
        error_days=abs(middle - waits).mean(),
        rule_errors_days=dict(zip(SIMPLE_RULES, misses.mean(axis=1), strict=True)),
        best_rule=SIMPLE_RULES[best],
        gain=gain.interval,
        coverage=((low <= waits) & (waits <= high))[varies].mean() if varies.any() else None,
    )
    return scored, gain


def _wait_summary(verdict: Verdict, waits: WaitScore) -> str:
    if waits.gain is None:
        return f"Not enough evidence yet, after {waits.admissions:,} admissions."
    words = {"better": "Better than", "worse": "Worse than", "same": "Same as"}
    return (
        f"{words.get(verdict, 'Not enough evidence to tell it from')} the best simple rule: "
        f"its wait is closer by {waits.gain:+z.1f} days, over {waits.admissions:,} admissions."
    )


def _known_until(state: State, history: History) -> int:
    """A real list comes in extracts, so it may be older than the clock."""
    news = (each.ended or each.joined for each in history.listings.values())
    return max(news, default=0) if state.origin == "real" else state.clock


def _days_until_ended(history: History, now: int) -> dict[str, float]:
    """For each class, the age by which nearly all of its listings have ended."""
    spans: dict[str, list[tuple[float, bool]]] = {}
    for each in history.listings.values():
        spans.setdefault(each.patient_class, []).append(
            (each.days_listed(now), each.ended is not None)
        )
    ages = {
        name: survival(*zip(*each, strict=True)).age_by(ENDED_SHARE) for name, each in spans.items()
    }
    return {name: inf if age is None else age for name, age in ages.items()}


def _average(cases: Sequence[_Case]) -> DelayPredicted:
    waits = [case.waited_days for case in cases if case.admitted]
    p10, p50, p90 = np.quantile(waits or [0], [0.1, 0.5, 0.9])
    percentiles = Percentiles(p10=p10, p50=p50, p90=p90)
    return DelayPredicted(p_admit=len(waits) / len(cases), wait_days=percentiles)


def _scores(cases: Sequence[_Case], said: Sequence[DelayPredicted]) -> DelayMeasures:
    return score(
        [each.p_admit for each in said],
        [(each.wait_days.p10, each.wait_days.p50, each.wait_days.p90) for each in said],
        [case.admitted for case in cases],
        [case.waited_days for case in cases],
    )


def _calibration(cases: Sequence[_Case]) -> Calibration:
    return Calibration(
        listings=len(cases),
        predicted=sum(case.prediction.own.p_admit for case in cases) / len(cases),
        admitted=share(sum(case.admitted for case in cases), len(cases)),
    )


def _summary(verdict: Verdict, gain: Estimate | None, listings: int) -> str:
    if gain is None:
        return f"Not enough evidence yet, after the outcomes of {listings:,} listings."
    if verdict == "same":
        return f"Same as each class's average, over {listings:,} listings."
    words = {"better": "Better than", "worse": "Worse than"}
    return (
        f"{words.get(verdict, 'Not enough evidence to tell it from')} each class's average: "
        f"a gain in Brier score of {gain:+.3f}, over {listings:,} listings."
    )
