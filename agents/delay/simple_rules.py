"""The simple rules for a wait, which look at one class's queue and its recent past."""

from typing import Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from twin.calendar import DAY
from twin.fit.list_record import OPEN, ClassRecord
from twin.state import State
from twin.state.waitlist import RECENT_OUTCOMES

SimpleRule = Literal["class_average", "last_to_enter", "head_of_line", "queue_length"]
SIMPLE_RULES: tuple[SimpleRule, ...] = get_args(SimpleRule)


class RecentClass(NamedTuple):
    """A class as a newcomer finds it: the waits of its latest admissions, oldest first, and more.

    `admissions_per_day` is 0 where it is not known.
    """

    wait_days: NDArray[np.float64]
    admitted_share: float
    admissions_per_day: float
    head_days: float
    ahead: int

    @staticmethod
    def in_state(state: State, name: str, joining: bool = True) -> "RecentClass":
        """With `joining`, the last in the queue is the newcomer."""
        ends = state.waitlist.outcomes.get(name, [])[-RECENT_OUTCOMES:]
        queue = state.waitlist.queues.get(name, {})
        head = next(iter(queue.values()), None)
        first = ends[0].joined + ends[0].waited_seconds if ends and ends[0].joined else state.clock
        return _recent(
            np.array([each.waited_seconds for each in ends if each.admitted]),
            len(ends),
            state.clock - first,
            state.clock - head.joined if head else 0,
            max(0, len(queue) - joining),
        )

    @staticmethod
    def in_record(listings: ClassRecord, now: int) -> "RecentClass":
        ends = np.argsort(listings.ended, kind="stable")[: (listings.ended < OPEN).sum()]
        ends = ends[-RECENT_OUTCOMES:]
        return _recent(
            (listings.ended[ends] - listings.joined[ends])[listings.admitted[ends]],
            len(ends),
            now - listings.ended[ends].min(initial=now),
            now - listings.waiting.min(initial=now),
            len(listings.waiting),
        )

    def wait(self, rule: SimpleRule) -> float:
        """What a rule gives, in days. It is NaN if the rule has nothing to go on."""
        if rule == "head_of_line":
            return self.head_days
        if not len(self.wait_days):
            return np.nan
        if rule == "queue_length":
            return (self.ahead * self.admitted_share + 1) / (self.admissions_per_day or np.nan)
        return float(np.median(self.wait_days) if rule == "class_average" else self.wait_days[-1])


def _recent(waits: NDArray[np.int64], ended: int, span: int, head: int, ahead: int) -> RecentClass:
    return RecentClass(
        waits / DAY,
        len(waits) / ended if ended else 1.0,
        len(waits) / (span / DAY) if span >= DAY else 0.0,
        head / DAY,
        ahead,
    )
