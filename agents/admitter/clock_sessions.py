"""Many sessions at once that run by the clock: visits vary in length, and patients in punctuality.

Times are in slots since the session began. The admitter decides only whom to admit: the provider
sees the next patient whenever free, booked ones first.
"""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agents.admitter.rules import Rules
from agents.admitter.sessions import (
    ADMITS,
    SERVES_BOOKED,
    SERVES_WALK_IN,
    Bools,
    Ints,
    News,
    Reward,
    Sessions,
)
from agents.network import Floats
from twin.model.lengths import lengths

MINUTES_A_DAY = 1440


@dataclass(frozen=True)
class ClockSessions(Sessions):
    """`busy_for` is how long the visit under way has lasted, or NaN. A player sees no later field.

    Those are drawn as a session opens. By booked slot: when the patient `comes` in time or asks
    `late`, `cancels`, and is `called` in. By visit: its `lengths`.
    """

    busy_for: Floats
    comes: Floats
    late: Bools
    cancels: Bools
    called: Floats
    lengths: Floats
    visits: Ints
    free_at: Floats

    QUEUE_MOVES = np.stack([np.zeros(len(ADMITS), int), ADMITS], axis=1)

    @staticmethod
    def seen(sessions: Sessions, busy_for: float) -> "ClockSessions":
        """One session as a player sees it, which cannot be played on."""
        values: dict[str, Any] = {each.name: np.zeros(1) for each in fields(ClockSessions)}
        values |= {each.name: getattr(sessions, each.name) for each in fields(sessions)}
        values["busy_for"] = np.array([busy_for])
        return ClockSessions(**values)

    @staticmethod
    def drawn(rules: Rules, books: Floats, rng: np.random.Generator) -> "ClockSessions":
        """New sessions for these books, just before slot 0."""
        demand, slots, count = rules.demand, np.arange(rules.slots), len(books)
        fate, timing, spread = rng.random((3, *books.shape))
        cancels = fate < books * demand.cancel_share / max(demand.absent_share, 1e-9)
        if usual := demand.punctuality:
            minutes = rng.normal(usual.mean_minutes, usual.sd_minutes, books.shape)
            late = minutes > usual.late_after_minutes
            comes = slots + np.minimum(minutes / (rules.slot_minutes or 1), 0.999)
        else:
            late = timing < demand.late_share
            comes = slots - spread - (timing < demand.late_share + demand.early_share)
        attends = fate >= books
        return replace(
            ClockSessions.seen(Sessions.before_any_news(rules, books), np.nan),
            slot=-1,
            busy_for=np.full(count, np.nan),
            comes=np.where(attends & ~late, comes, np.inf),
            late=attends & late,
            cancels=cancels & (rules.cancel_notice_slots > 0),
            called=np.full(books.shape, np.inf),
            lengths=_lengths(rules, rng.exponential(size=(count, 2 * rules.slots + 1))),
            visits=np.zeros(count, np.int64),
            free_at=np.zeros(count),
        )

    def take(self, rows: NDArray[np.intp]) -> "ClockSessions":
        shared = ("rules", "slot", "books")
        return replace(
            self,
            **{f.name: getattr(self, f.name)[rows] for f in fields(self) if f.name not in shared},
        )

    @cached_property
    def possible(self) -> Bools:
        """To admit or not, each with the patient who is next anyway."""
        booked = (self.due + self.early > 0)[:, None]
        walk_in = ~booked & (ADMITS | (self.walk_ins > 0)[:, None])
        is_next = (booked == SERVES_BOOKED) & (walk_in == SERVES_WALK_IN)
        return np.asarray(is_next & (~ADMITS | self.may_admit[:, None]))

    @property
    def work_ahead(self) -> list[Floats]:
        """What is left of the visit under way, and the work in hand and to come, in slots."""
        visit, minutes = self.rules.demand.visit_minutes, self.rules.slot_minutes or 1
        is_busy, spent = np.isfinite(self.busy_for), np.nan_to_num(self.busy_for)
        left, mean = np.maximum(1 - spent, 0), 1.0
        if visit:
            days = lengths(visit.duration).median_left(spent * minutes / MINUTES_A_DAY)
            left, mean = days * MINUTES_A_DAY / minutes, visit.mean / minutes
        in_hand = is_busy * left + mean * (self.due + self.early + self.walk_ins)
        excess = in_hand + mean * self.coming.sum(axis=1) - (self.rules.slots - self.slot)
        return [1.0 * is_busy, np.minimum(is_busy * left, 3), in_hand / 2, excess / 2]

    def play(self, actions: Ints, reward: Reward = "ledger") -> tuple["ClockSessions", Floats]:
        """The sessions once the slot is over, and what it earned, at the last with overtime."""
        costs, begins, rows = self.rules.costs, self.slot, np.arange(len(self))
        ends = np.inf if self.is_last else begins + 1.0
        admit = ADMITS[actions]
        walk_ins, called, visits = self.walk_ins + admit, self.called.copy(), self.visits
        began, free_at = begins - self.busy_for, self.free_at
        busy, earned = free_at.clip(begins, begins + 1) - begins, np.zeros(len(self))
        while True:
            comes = np.where(np.isinf(called), self.comes, np.inf)
            at = np.maximum(free_at, begins)
            at = np.where(walk_ins > 0, at, np.maximum(at, comes.min(axis=1)))
            if not (starts := at < ends).any():
                break
            at = np.where(starts, at, begins)
            present = comes <= at[:, None]
            booked = starts & present.any(axis=1)
            walk_in = starts & ~booked
            called[rows[booked], present.argmax(axis=1)[booked]] = at[booked]
            free_at = np.where(starts, at + self.lengths[rows, visits], free_at)
            began, visits, walk_ins = (
                np.where(starts, at, began),
                visits + starts,
                walk_ins - walk_in,
            )
            busy += starts * (np.minimum(free_at, begins + 1) - np.minimum(at, begins + 1))
            is_paid = (at < self.rules.slots) | costs.overtime_earns_fee
            earned += is_paid * (costs.booked_fee * booked + costs.walk_in_fee * walk_in)
            earned -= costs.walk_in_wait * walk_in * (at - begins)
        due = np.maximum(self.comes, np.arange(self.rules.slots)).clip(min=begins)
        waits = np.minimum(called, ends) - np.where(np.isfinite(due), due, 0)
        earned -= costs.booked_wait * np.where(np.isfinite(due), waits, 0).clip(min=0).sum(axis=1)
        earned -= costs.walk_in_wait * walk_ins + costs.idle * (1 - busy)
        earned -= costs.turned_away * (self.requests - admit)
        earned -= costs.overtime * self.is_last * (free_at - self.rules.slots).clip(min=0)
        after = replace(
            self,
            walk_ins=walk_ins,
            requests=np.zeros_like(self.requests),
            busy_for=np.where(free_at > begins + 1, begins + 1 - began, np.nan),
            called=called,
            visits=visits,
            free_at=free_at,
        )
        return after, earned

    def next_slot(self, news: News) -> "ClockSessions":
        """Only the walk-ins are news. The booked patients' fates were drawn already."""
        slot, slots = self.slot + 1, np.arange(self.rules.slots)
        came = self.comes <= slot
        cancelled = self.cancels & (slots <= slot + self.rules.cancel_notice_slots)
        waiting = came & np.isinf(self.called)
        return replace(
            self,
            slot=slot,
            expected=self.expected & ~came & ~cancelled & (slots >= slot),
            due=waiting[:, : slot + 1].sum(axis=1),
            early=waiting[:, slot + 1 :].sum(axis=1),
            requests=news.walk_ins + (slot > 0) * self.late[:, slot - 1],
        )

    def news_chances(self) -> Floats:
        return np.zeros((len(News._fields) - 1, len(self)))


def _lengths(rules: Rules, exponentials: Floats) -> Floats:
    if (visit := rules.demand.visit_minutes) is None:
        return np.ones_like(exponentials)
    table = lengths(visit.duration)
    days = np.interp(exponentials, table.hazard(np.array(table.days)), table.days)
    return np.asarray(days * MINUTES_A_DAY / (rules.slot_minutes or 1))
