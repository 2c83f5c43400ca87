"""What the scores of the three agents have in common."""

import re
from collections.abc import Iterator
from typing import Literal

from pydantic import BaseModel, computed_field

from bus_schemas.messages.actions import Action, Declined
from bus_schemas.site.agents import Role
from twin.confidence_sequence import RunningMean
from twin.estimates import Estimate, without_minus_zero

MAX_REASONS = 10
_OTHER = "another reason"
_DIGITS = re.compile(r"\d")

Verdict = Literal["better", "worse", "same", "not_enough_evidence", "not_scored"]
Basis = Literal["observed", "estimate"]
AGENT_NAMES: dict[Role, str] = {
    "planner": "Bed planner",
    "admitter": "Walk-in admitter",
    "delay": "Delay predictor",
}


class Row(BaseModel):
    """One figure, in words as `value` and as a `number`.

    The number may have an interval from `low` to `high`, be a count `among` so many, or stand
    beside that of a `yardstick`. An `estimate` rests on a model of what did not happen.
    """

    measure: str
    value: str
    basis: Basis = "observed"
    number: float | None = None
    low: float | None = None
    high: float | None = None
    among: int | None = None
    yardstick: float | None = None

    @staticmethod
    def of(measure: str, figure: float | Estimate, spec: str, basis: Basis = "observed") -> "Row":
        """A number, or one with its interval, in the format `spec`."""
        row = Row(measure=measure, value=format(figure, without_minus_zero(spec)), basis=basis)
        if isinstance(figure, Estimate):
            row.number, row.low, row.high = figure.value, figure.low, figure.high
        else:
            row.number = float(figure)
        return row

    @staticmethod
    def part(measure: str, count: int, among: int, basis: Basis = "observed") -> "Row":
        """So many of so many."""
        value = part_of(count, among)
        return Row(measure=measure, value=value, basis=basis, number=count, among=among)

    def beside(self, name: str, figure: float, spec: str) -> "Row":
        """The row with a yardstick's figure added."""
        value = f"{self.value}; {name} {figure:{spec}}"
        return self.model_copy(update={"value": value, "yardstick": float(figure)})


class Answers(BaseModel):
    """What became of the questions to an agent. `declined` counts them by the agent's reason.

    Those `on_history` were not asked at the time, but by the scorecard.
    """

    asked: int = 0
    on_history: int = 0
    advised: int = 0
    declined: dict[str, int] = {}

    def count(self, action: Action) -> None:
        if isinstance(action, Declined):
            self._decline(action.reason)
        else:
            self.advised += 1

    def _decline(self, reason: str) -> None:
        """Reasons that differ only in their figures count as one, under the latest wording."""
        alike = [each for each in self.declined if _DIGITS.sub("", each) == _DIGITS.sub("", reason)]
        if not alike and len(self.declined) >= MAX_REASONS:
            alike, reason = [_OTHER], _OTHER
        self.declined[reason] = 1 + sum(self.declined.pop(each, 0) for each in alike)


class AgentScore(BaseModel):
    """An agent against its yardstick: staff for the admitter, simple baselines for the others.

    The verdict is `better` or `worse` only if the 95% interval of the difference leaves out zero.
    With not enough evidence, `days_to_verdict` is about how much longer that takes, if it is known.
    """

    verdict: Verdict
    summary: str
    answers: Answers
    notes: list[str] = []
    days_to_verdict: int | None = None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def rows(self) -> list[Row]:
        """The headline figures."""
        answers = self.answers
        text = f"{answers.advised:,} of {answers.asked:,}"
        if answers.declined:
            text += f"; {sum(answers.declined.values()):,} declined"
        if unanswered := answers.asked - answers.advised - sum(answers.declined.values()):
            text += f"; {unanswered:,} not in time"
        measure = "Questions answered with advice"
        asked = Row(measure=measure, value=text, number=answers.advised, among=answers.asked)
        return [*self._rows(), *[asked] * bool(answers.asked)]

    def _rows(self) -> Iterator[Row]:
        raise NotImplementedError


def verdict_on(gain: Estimate | None) -> Verdict:
    """What an interval says about a difference that is positive where the agent does better."""
    if gain is None:
        return "not_enough_evidence"
    if gain.low == gain.high == 0:
        return "same"
    return "better" if gain.low > 0 else "worse" if gain.high < 0 else "not_enough_evidence"


def days_to_verdict(gain: RunningMean) -> int | None:
    """About how many more days a verdict takes. `None` if there is one, or none in five years."""
    if verdict_on(gain.interval) != "not_enough_evidence":
        return None
    return gain.days_to_interval or gain.days_to_tell


def how_much_longer(gain: RunningMean) -> str:
    """A sentence to follow "not enough evidence", after a space. With a verdict it is empty."""
    if verdict_on(gain.interval) != "not_enough_evidence":
        return ""
    if days := gain.days_to_interval:
        return f" A first verdict is possible in about {_span(days)}."
    if days := gain.days_to_tell or 0:
        return f" If it goes on like this, a verdict takes about {_span(days)} more."
    return " A difference this small would take over five more years to tell from none."


def _span(days: int) -> str:
    length, name = next(
        (each for each in ((365, "year"), (30, "month"), (7, "week")) if days >= 2 * each[0]),
        (1, "day"),
    )
    count = round(days / length)
    return f"{count} {name}{'s' * (count != 1)}"


def part_of(count: int, among: int) -> str:
    return f"{count:,} of {among:,}" + (f" ({count / among:.0%})" if among else "")
