"""How much of the planner's advice staff took, why not, and how those nights went."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import date

import numpy as np
from pydantic import BaseModel

from bus_schemas.messages.responses import Responded
from replay.scorecard.findings import Row

DayAction = tuple[date, str, str]  # a day, a unit and a lever
NightOf = Callable[[date, str], np.void | None]

NO_CAUSE = (
    "Nights are set beside responses, and that is not cause and effect: staff act on the days that "
    "worry them, and decline when they know better."
)
_AFTER = {
    "done": "advice that was done",
    "partly": "advice that was partly done",
    "declined": "declined advice",
    "unanswered": "advice with no response",
}


class Taken(BaseModel):
    """Actions by their response, and the patients or beds of those that have one.

    An action that several plans of a day advise, with no response to any, counts once.
    """

    done: int = 0
    partly: int = 0
    declined: int = 0
    unanswered: int = 0
    number_advised: int = 0
    number_done: int = 0

    @property
    def answered(self) -> int:
        return self.done + self.partly + self.declined


class NightsAfter(BaseModel):
    """Wards' nights, beside what was forecast for them at the midnight before."""

    nights: int
    crowded: int
    forecast_crowded: float
    census_less_forecast: float


class Uptake(BaseModel):
    """Staff's responses: in all, by lever and by reason, and the nights after each kind."""

    total: Taken
    levers: dict[str, Taken]
    reasons: dict[str, int]
    nights: dict[str, NightsAfter]

    def rows(self) -> Iterator[Row]:
        total = self.total
        yield Row.of("Actions of logged plans with no response", total.unanswered, ",")
        yield Row.of("Actions with a response", total.answered, ",")
        if not total.answered:
            return
        yield Row.part("Of those, done", total.done, total.answered)
        yield Row.part("Of those, partly done", total.partly, total.answered)
        yield Row.part("Of those, declined", total.declined, total.answered)
        for lever, each in self.levers.items():
            if each.answered:
                measure = f"Carried out, of the {lever.replace('_', ' ')} with a response"
                yield Row.part(measure, each.number_done, each.number_advised)
        for reason, count in self.reasons.items():
            yield Row.part(f"Reason given: {reason}", count, total.partly + total.declined)
        for outcome, after in self.nights.items():
            row = Row.part(f"Crowded nights after {_AFTER[outcome]}", after.crowded, after.nights)
            yield row.beside("forecast", after.forecast_crowded, ".1f")

    def sentence(self) -> str:
        total = self.total
        return (
            f"Staff marked {total.done:,} of its actions as done, {total.partly:,} as partly done "
            f"and {total.declined:,} as declined"
            + (f"; {total.unanswered:,} have no response." if total.unanswered else ".")
        )


def uptake_of(
    offered: Iterable[DayAction], responses: Iterable[Responded], night_of: NightOf
) -> Uptake | None:
    """Count the responses, and the `offered` actions that have none. `None` if there is neither."""
    answers: dict[DayAction, list[Responded]] = {action: [] for action in offered}
    for each in responses:
        answers.setdefault((each.plan.date(), each.unit, each.lever), []).append(each)
    if not answers:
        return None
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    outcomes: dict[tuple[date, str], set[str]] = defaultdict(set)
    for (day, unit, lever), given in answers.items():
        counts[lever].update([str(each.outcome) for each in given] or ["unanswered"])
        counts[lever]["number_advised"] += sum(each.advised for each in given)
        counts[lever]["number_done"] += sum(each.done for each in given)
        outcomes[day, unit].update(each.outcome for each in given)
    reasons = Counter(each.reason for given in answers.values() for each in given if each.reason)
    return Uptake(
        total=Taken(**sum(counts.values(), Counter[str]())),
        levers={lever: Taken(**counts[lever]) for lever in sorted(counts)},
        reasons=dict(reasons.most_common()),
        nights=_nights_after(outcomes, night_of),
    )


def _nights_after(
    outcomes: Mapping[tuple[date, str], set[str]], night_of: NightOf
) -> dict[str, NightsAfter]:
    """A ward's day with different responses counts as partly done."""
    nights: dict[str, list[np.void]] = {outcome: [] for outcome in _AFTER}
    for (day, unit), kinds in outcomes.items():
        if (night := night_of(day, unit)) is not None:
            nights["partly" if len(kinds) > 1 else min(kinds, default="unanswered")].append(night)
    return {
        outcome: NightsAfter(
            nights=len(each),
            crowded=sum(night["actual"] > night["crowded_above"] for night in each),
            forecast_crowded=sum(night["p_crowded"] for night in each),
            census_less_forecast=np.mean([night["actual"] - night["p50"] for night in each]),
        )
        for outcome, each in nights.items()
        if each
    }
