"""What the scores of the three agents have in common."""

import re
from collections.abc import Iterator
from typing import Literal

from pydantic import BaseModel, computed_field

from twin.estimates import Estimate

MAX_REASONS = 10
_OTHER = "another reason"
_DIGITS = re.compile(r"\d")

Verdict = Literal["better", "worse", "same", "not_enough_evidence", "not_scored"]
Basis = Literal["observed", "estimate"]


class Row(BaseModel):
    """One figure in plain words. An `estimate` rests on a model of what did not happen."""

    measure: str
    value: str
    basis: Basis = "observed"


class Answers(BaseModel):
    """What became of the questions to an agent. `declined` counts them by the agent's reason."""

    asked: int = 0
    advised: int = 0
    declined: dict[str, int] = {}

    def decline(self, reason: str) -> None:
        """Reasons that differ only in their figures count as one, under the latest wording."""
        alike = [each for each in self.declined if _DIGITS.sub("", each) == _DIGITS.sub("", reason)]
        if not alike and len(self.declined) >= MAX_REASONS:
            alike, reason = [_OTHER], _OTHER
        self.declined[reason] = 1 + sum(self.declined.pop(each, 0) for each in alike)


class AgentScore(BaseModel):
    """An agent against its yardstick: staff for the admitter, simple baselines for the others.

    The verdict is `better` or `worse` only if the 95% interval of the difference leaves out zero.
    """

    verdict: Verdict
    summary: str
    answers: Answers
    notes: list[str] = []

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
        asked = [Row(measure="Questions answered with advice", value=text)] if answers.asked else []
        return [*asked, *self._rows()]

    def _rows(self) -> Iterator[Row]:
        raise NotImplementedError


def verdict_on(gain: Estimate | None) -> Verdict:
    """What an interval says about a difference that is positive where the agent does better."""
    if gain is None:
        return "not_enough_evidence"
    if gain.low == gain.high == 0:
        return "same"
    return "better" if gain.low > 0 else "worse" if gain.high < 0 else "not_enough_evidence"


def part_of(count: int, among: int) -> str:
    return f"{count:,} of {among:,}" + (f" ({count / among:.0%})" if among else "")
