"""The delay predictor against what became of the listings, and against each class's average."""

from collections.abc import Iterator, Sequence
from math import inf
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

from agents.delay.scores import DelayMeasures, calibration_bins, score
from bus_schemas.messages.envelope import Message, data_of, subject_of
from bus_schemas.messages.waitlist import DelayPredicted, Joined, Percentiles
from replay.scorecard.findings import AgentScore, Answers, Row, Verdict, verdict_on
from twin.calendar import DAY
from twin.estimates import Estimate, mean_in_blocks, share
from twin.history import History
from twin.history.episodes import KnownListing
from twin.state import State
from twin.survival import survival

BLOCK_DAYS = 30  # neighbours on the list share their luck
MIN_BLOCKS = 4
ENDED_SHARE = 0.95
MAX_UNRESOLVED_SHARE = 0.1
RECENT_LISTINGS = 500


class Calibration(BaseModel):
    """Some listings: the mean of their predicted chances, and the share that was admitted."""

    listings: int
    predicted: float
    admitted: Estimate


class DelayScore(AgentScore):
    """Everything here was observed. `brier_gain` is the baseline's Brier score less the agent's.

    The `baseline` gives everybody the average of their class. It has hindsight, because an average
    of the outcomes known at the time starts out too high, and would be easy to beat.
    """

    too_young: int = 0
    unresolved: int = 0
    predictor: DelayMeasures | None = None
    baseline: DelayMeasures | None = None
    brier_gain: Estimate | None = None
    overall: Calibration | None = None
    recent: Calibration | None = None
    bins: list[Calibration] = []
    classes: dict[str, Calibration] = {}

    def _rows(self) -> Iterator[Row]:
        scored = self.predictor.patients if self.predictor else 0
        yield Row(
            measure="Listings old enough to have an outcome",
            value=f"{scored:,}; {self.too_young:,} are too young",
        )
        if self.overall:
            value = (
                f"{self.overall.predicted:.1%} predicted, {self.overall.admitted.value:.1%} were"
            )
            yield Row(measure="Share admitted", value=value)
        for measure, name, spec in (
            ("AUC (0.5 is chance)", "auc", ".2f"),
            ("Brier score (lower is better)", "brier", ".3f"),
            ("Calibration error", "calibration_error", ".1%"),
            ("Error of the median wait, in days", "wait_error_days", ".1f"),
            ("Waits inside the 80% interval", "coverage", ".0%"),
        ):
            own, other = getattr(self.predictor, name, None), getattr(self.baseline, name, None)
            if own is not None:
                shown = other is not None and "%" not in spec  # hindsight makes the shares right
                beside = f"; class average in hindsight {other:{spec}}" if shown else ""
                yield Row(measure=measure, value=f"{own:{spec}}{beside}")


class _Prediction(NamedTuple):
    own: DelayPredicted
    deadline_days: float | None


class _Case(NamedTuple):
    prediction: _Prediction
    listing: KnownListing
    admitted: bool
    waited_days: float


class DelayScorer:
    """Chooses listings by their age alone. Choosing those that have ended favours the quick."""

    def __init__(self) -> None:
        self._predictions: dict[str, _Prediction] = {}

    def advised(self, state: State, question: Message, prediction: DelayPredicted) -> None:
        classes = state.site.waitlist.classes if state.site.waitlist else {}
        settings = classes.get(data_of(question, Joined).patient_class)
        deadline = settings.deadline_days if settings else None
        fixed = deadline if isinstance(deadline, float) else None
        self._predictions[subject_of(question)] = _Prediction(prediction, fixed)

    def score(self, state: State, history: History, answers: Answers) -> DelayScore:
        cases, too_young, unresolved = self._cases(history, _known_until(state, history))
        if not cases:
            return DelayScore(
                verdict="not_enough_evidence",
                summary="Not enough evidence: no listing is old enough to have an outcome.",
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
        gain = mean_in_blocks(
            (
                (
                    (case.listing.joined - cases[0].listing.joined) // (BLOCK_DAYS * DAY),
                    (base.p_admit - case.admitted) ** 2 - (own.p_admit - case.admitted) ** 2,
                )
                for case, own, base in zip(cases, said, usual, strict=True)
            ),
            MIN_BLOCKS,
        )
        chances, verdict = [own.p_admit for own in said], verdict_on(gain)
        summary = _summary(verdict, gain, len(cases))
        left_out = f"{unresolved:,} listings have no outcome, though they are old or off the list"
        if unresolved > MAX_UNRESOLVED_SHARE * (unresolved + len(cases)):
            verdict = "not_enough_evidence"
            summary = f"Not enough evidence: {left_out}, so the rest are no fair sample."
        return DelayScore(
            verdict=verdict,
            summary=summary,
            answers=answers,
            notes=[f"{left_out}. They are left out."] if unresolved else [],
            too_young=too_young,
            unresolved=unresolved,
            predictor=_scores(cases, said),
            baseline=_scores(cases, usual),
            brier_gain=gain,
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
        return (
            "Not enough evidence: a comparison needs outcomes of listings from "
            f"{MIN_BLOCKS} spans of {BLOCK_DAYS} days."
        )
    if verdict == "same":
        return f"Same as each class's average, over {listings:,} listings."
    words = {"better": "Better than", "worse": "Worse than"}
    return (
        f"{words.get(verdict, 'Not enough evidence to tell it from')} each class's average: "
        f"a gain in Brier score of {gain:+.3f}, over {listings:,} listings."
    )
