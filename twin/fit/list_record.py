"""A waiting list's listings as arrays, which can be wound back to any earlier instant."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

from twin.calendar import DAY
from twin.state import State
from twin.state.waitlist import REAL_OUTCOMES

Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
OPEN = 2**62  # in place of the end of a listing that still waits

PASSED_OVER_AMONG = 40  # the latest admissions of a class, and any more of the last four weeks
PASSED_OVER_SHARE = 0.05
PASSED_OVER_DAYS = 21


@dataclass(frozen=True, eq=False)
class ClassRecord:
    """One class's listings in order of joining."""

    joined: Ints
    ended: Ints
    admitted: Bools

    @staticmethod
    def of(listings: Iterable[tuple[int, int, bool]]) -> "ClassRecord":
        """From when each joined and ended, and whether with an admission."""
        joined, ended, admitted = np.array(list(listings), np.int64).reshape(-1, 3).T
        return _in_order(joined, ended, admitted > 0)

    def at(self, now: int, days: int) -> "ClassRecord":
        """As known just before `now`, less those who had gone so many days earlier."""
        kept = (self.joined < now) & (self.ended >= now - days * DAY)
        ended = np.where(self.ended[kept] < now, self.ended[kept], OPEN)
        return _in_order(self.joined[kept], ended, self.admitted[kept] & (ended < OPEN))

    @cached_property
    def waiting(self) -> Ints:
        """When each who still waits joined."""
        return np.asarray(self.joined[self.ended == OPEN])

    @cached_property
    def admissions(self) -> tuple[Ints, Ints]:
        """When the admitted joined and when they were admitted, in order of admission."""
        joined, ended = self.joined[self.admitted], self.ended[self.admitted]
        order = np.argsort(ended, kind="stable")
        return joined[order], ended[order]

    @cached_property
    def passed_over(self) -> int:
        """How many at the head of the queue joined weeks before nearly all the lately admitted.

        They are unfit, away or forgotten, and hold nobody up.
        """
        joined, ended = self.admissions
        if len(joined) < PASSED_OVER_AMONG:
            return 0
        latest = np.sort(joined[-max(PASSED_OVER_AMONG, (ended > ended[-1] - 28 * DAY).sum()) :])
        reached = latest[int(PASSED_OVER_SHARE * len(latest))]
        return int(np.searchsorted(self.waiting, reached - PASSED_OVER_DAYS * DAY))


@dataclass(frozen=True, eq=False)
class ListRecord:
    """Every class's listings. Admissions before `whole_since` may have been forgotten."""

    classes: dict[str, ClassRecord]
    whole_since: int = -OPEN

    @staticmethod
    def of(state: State) -> "ListRecord":
        """What the state remembers, with the site's classes first."""
        ward, queues, outcomes = state.site.waitlist, state.waitlist.queues, state.waitlist.outcomes
        classes, whole_since = {}, -OPEN
        for name in dict.fromkeys([*(ward.classes if ward else ()), *sorted({*queues, *outcomes})]):
            ended = [
                (each.joined, each.joined + each.waited_seconds, each.admitted)
                for each in outcomes.get(name, ())
                if each.joined is not None
            ]
            if len(ended) >= REAL_OUTCOMES:
                whole_since = max(whole_since, ended[0][1])
            waiting = [(each.joined, OPEN, False) for each in queues.get(name, {}).values()]
            classes[name] = ClassRecord.of(ended + waiting)
        return ListRecord(classes, whole_since)

    def at(self, now: int, days: int) -> "ListRecord":
        """As known just before `now`, less those who had gone so many days earlier."""
        classes = {name: each.at(now, days) for name, each in self.classes.items()}
        return ListRecord(classes, max(self.whole_since, now - days * DAY))

    @cached_property
    def first_admission(self) -> int | None:
        """From when on its admissions are all known, if it has any."""
        firsts = [ends[0] for each in self.classes.values() if len(ends := each.admissions[1])]
        return max(int(min(firsts)), self.whole_since) if firsts else None

    @cached_property
    def latest_news(self) -> int:
        """When somebody last joined or went."""
        times = (np.where(c.ended < OPEN, c.ended, c.joined) for c in self.classes.values())
        return int(max((each.max(initial=-OPEN) for each in times), default=-OPEN))

    @cached_property
    def digest(self) -> bytes:
        """The same for records that hold the same."""
        sizes = {name: len(each.joined) for name, each in self.classes.items()}
        found = blake2b(repr((sizes, self.whole_since)).encode(), digest_size=16)
        for each in self.classes.values():
            found.update(each.joined.tobytes() + each.ended.tobytes() + each.admitted.tobytes())
        return found.digest()


def _in_order(joined: Ints, ended: Ints, admitted: Bools) -> ClassRecord:
    order = np.lexsort((admitted, ended, joined))
    return ClassRecord(joined[order], ended[order], admitted[order])
