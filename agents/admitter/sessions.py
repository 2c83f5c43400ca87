"""Many clinic sessions at once, as arrays: the environment that learners and the solver share.

A slot has two halves. `play` carries out an action and charges for it; `next_slot` takes in the
news that comes before the following slot opens.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from math import exp, factorial
from typing import ClassVar, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from agents.admitter.rules import Rules
from agents.network import Floats
from bus_schemas.messages.clinic import Risk, Serve
from twin.model.clinic_rules import expected_overtime

Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Bits = NDArray[np.uint64]
Reward = Literal["ledger", "paper"]
Player = Callable[["Sessions"], Ints]  # picks one of `ACTIONS` for each session

# In the order of the paper's Table 3.
ACTIONS: tuple[tuple[bool, Serve], ...] = (
    (False, "nobody"),
    (True, "nobody"),
    (False, "booked"),
    (True, "booked"),
    (False, "walk_in"),
    (True, "walk_in"),
)
ADMITS = np.array([admit for admit, _ in ACTIONS])
SERVES_BOOKED = np.array([serve == "booked" for _, serve in ACTIONS])
SERVES_WALK_IN = np.array([serve == "walk_in" for _, serve in ACTIONS])

RISKS: tuple[Risk, ...] = ("low", "medium", "high")
RISK_EDGES = (0.8, 1.2)  # as multiples of the provider's usual share of absences


class News(NamedTuple):
    """What happens between a slot and the next, in each session."""

    walk_ins: Ints
    late: Bools  # the patient who has missed this slot turns up
    on_time: Bools  # the next slot's patient comes
    cancels: Bools  # the patient whose notice runs out cancels
    early: Bools  # the patient of the slot after next comes


@dataclass(frozen=True)
class Sessions:
    """Sessions at the same slot, one to a row."""

    rules: Rules
    slot: int
    books: Floats  # see `Rules.books`
    book: Ints  # each session's row of `books`
    expected: Bools  # by slot: booked, and has neither come nor cancelled
    due: Ints  # booked patients whose wait counts
    early: Ints  # 1 if the next slot's patient waits too
    walk_ins: Ints
    requests: Ints
    booked_from: Bits  # the paper's x: a bit for the slot of each booked patient who waits
    walk_ins_from: Bits  # its y: a bit for the slot in which each waiting walk-in was admitted

    # What each of `ACTIONS` does at once to the booked queue and the walk-in queue.
    QUEUE_MOVES: ClassVar[Ints] = np.stack([0 - SERVES_BOOKED, ADMITS - 1 * SERVES_WALK_IN], axis=1)

    @staticmethod
    def before_any_news(rules: Rules, books: Floats) -> "Sessions":
        """One session for each book, so long before slot 0 that nobody has cancelled or come."""
        none, bits = np.zeros(len(books), np.int64), np.zeros(len(books), np.uint64)
        slot, book = -2 - rules.cancel_notice_slots, np.arange(len(books))
        return Sessions(
            rules, slot, books, book, ~np.isnan(books), none, none, none, none, bits, bits
        )

    @staticmethod
    def opened(rules: Rules, books: int | Floats, rng: np.random.Generator) -> "Sessions":
        """New sessions at slot 0, for these books or for that many new ones."""
        books = rules.books(books, rng) if isinstance(books, int) else books
        sessions = Sessions.before_any_news(rules, books)
        if rules.slot_minutes:
            from agents.admitter.clock_sessions import ClockSessions  # which builds on this module

            sessions = ClockSessions.drawn(rules, books, rng)
        while sessions.slot < 0:
            sessions = sessions.moved_on(rng)
        return sessions

    def __len__(self) -> int:
        return len(self.book)

    def take(self, rows: NDArray[np.intp]) -> "Sessions":
        columns = ("book", "expected", "due", "early", "walk_ins", "requests")
        return replace(
            self,
            **{name: getattr(self, name)[rows] for name in columns},
            booked_from=self.booked_from[rows],
            walk_ins_from=self.walk_ins_from[rows],
        )

    @property
    def is_last(self) -> bool:
        return self.slot == self.rules.slots - 1

    @property
    def queues(self) -> Ints:
        """The lengths of the booked queue and the walk-in queue."""
        return np.stack([self.due + self.early, self.walk_ins], axis=1)

    @property
    def work_ahead(self) -> list[Floats]:
        """What a player needs beyond the queues, which is nothing where a visit takes one slot."""
        return []

    @cached_property
    def still_booked(self) -> Ints:
        """How many are expected in later slots."""
        return np.asarray(self.expected[:, self.slot + 1 :].sum(axis=1))

    @cached_property
    def coming(self) -> Floats:
        """From this slot on, the chance of attending of each patient who is still expected."""
        chances = 1 - self.books[:, self.slot :]
        return np.where(self.expected[:, self.slot :], chances[self.book], 0)

    @cached_property
    def mean_absence(self) -> Floats:
        """The paper's P: the mean chance that those expected in later slots stay away."""
        absent = self.still_booked - self.coming[:, 1:].sum(axis=1)
        return np.asarray(absent / np.maximum(self.still_booked, 1))

    @cached_property
    def risk(self) -> Ints:
        """An index into `RISKS`."""
        edges = np.multiply(RISK_EDGES, self.rules.demand.absent_share)
        return np.searchsorted(edges, self.mean_absence)

    @cached_property
    def guard_room(self) -> Floats:
        """Slots by which one more admission would stay within the overtime guard."""
        rules, waiting = self.rules, self.due + self.early + self.walk_ins
        if rules.overtime_guard_slots is False:
            return np.full(len(self), np.inf)
        overtime = expected_overtime(
            waiting, self.still_booked, rules.guard_show_share, rules.slots - self.slot
        )
        return np.asarray(rules.overtime_guard_slots - overtime)

    @cached_property
    def may_admit(self) -> Bools:
        return (self.requests > 0) & (self.guard_room >= 0)

    @cached_property
    def possible(self) -> Bools:
        """Which of `ACTIONS` each session allows."""
        return np.asarray(
            (~ADMITS | self.may_admit[:, None])
            & (~SERVES_BOOKED | (self.due + self.early > 0)[:, None])
            & (~SERVES_WALK_IN | ADMITS | (self.walk_ins > 0)[:, None])
        )

    def any_action(self, rng: np.random.Generator) -> Ints:
        """A possible action for each session, at random."""
        return np.asarray((rng.random(self.possible.shape) * self.possible).argmax(axis=1))

    def play(self, actions: Ints, reward: Reward = "ledger") -> tuple["Sessions", Floats]:
        """The sessions after an action each, and what it earned, at the last with overtime."""
        admit, booked, walk_in = ADMITS[actions], SERVES_BOOKED[actions], SERVES_WALK_IN[actions]
        admitted = self.walk_ins_from | admit.astype(np.uint64) << np.uint64(self.slot)
        after = replace(
            self,
            due=self.due - (booked & (self.due > 0)),
            early=self.early - (booked & (self.due == 0)),
            walk_ins=self.walk_ins + admit - walk_in,
            requests=np.zeros_like(self.requests),
            booked_from=self.booked_from & (self.booked_from - booked),  # clears the lowest bit
            walk_ins_from=admitted & (admitted - walk_in),
        )
        costs = self.rules.costs
        earned = (
            np.where(booked, costs.booked_fee, np.where(walk_in, costs.walk_in_fee, -costs.idle))
            - costs.booked_wait * after.due
            - costs.walk_in_wait * after.walk_ins
        )
        if reward == "paper":
            free = (self.rules.slots - 1 - self.slot) * self.mean_absence
            overtime = np.maximum(0, after.queues.sum(axis=1) - free)
            return after, earned - costs.turned_away * ~admit - costs.overtime * overtime
        earned = earned - costs.turned_away * (self.requests - admit)
        return after, earned + after._overtime() if self.is_last else earned

    def _overtime(self) -> Floats:
        costs, booked, walk_ins = self.rules.costs, self.due, self.walk_ins
        return np.asarray(
            costs.overtime_earns_fee * (costs.booked_fee * booked + costs.walk_in_fee * walk_ins)
            - costs.overtime * (booked + walk_ins)
            - costs.booked_wait * booked * (booked - 1) / 2
            - costs.walk_in_wait * walk_ins * (booked + (walk_ins - 1) / 2)
        )

    def next_slot(self, news: News) -> "Sessions":
        slot, expected = self.slot + 1, self.expected.copy()
        booked_from, early = self.booked_from, news.early
        if self.rules.cancel_notice_slots == 1:  # the same patient, and cancelling comes first
            early = early & ~news.cancels
        for whose, gone in (
            (slot - 1, np.True_),
            (slot, news.on_time),
            (slot + self.rules.cancel_notice_slots, news.cancels),
            (slot + 1, early),
        ):
            if 0 <= whose < self.rules.slots:
                expected[:, whose] &= ~gone
        for whose, came in ((slot, news.on_time), (slot + 1, early)):
            if 0 <= whose < self.rules.slots:
                booked_from = booked_from | came.astype(np.uint64) << np.uint64(whose)
        return replace(
            self,
            slot=slot,
            expected=expected,
            due=self.due + self.early + news.on_time,
            early=early.astype(np.int64),
            requests=news.walk_ins + news.late,
            booked_from=booked_from,
        )

    def moved_on(self, rng: np.random.Generator) -> "Sessions":
        """The next slot, with news drawn at random."""
        return self.next_slot(self.news_at(rng.random((len(News._fields), len(self)))))

    def news_at(self, uniforms: Floats) -> News:
        """The news that a row of uniform draws for each of its fields stands for."""
        walk_ins = np.searchsorted(self.walk_in_chances().cumsum()[:-1], uniforms[0], "right")
        return News(walk_ins, *(uniforms[1:] < self.news_chances()))

    def walk_in_chances(self) -> Floats:
        """The chance of each number of walk-ins before the next slot."""
        demand = self.rules.demand
        rate = demand.walk_ins_per_slot if self.slot >= -1 else 0.0
        fewer = [exp(-rate) * rate**n / factorial(n) for n in range(demand.max_walk_ins_per_slot)]
        return np.array([*fewer, max(0.0, 1 - sum(fewer))])

    def news_chances(self) -> Floats:
        """The chances of `late`, `on_time`, `cancels` and `early`, given all that is known.

        A patient may cancel, else come early, else on time, else late, in that order; so each
        chance is that fate's share of the fates that are left.
        """
        demand, notice = self.rules.demand, self.rules.cancel_notice_slots
        cancelling = (
            demand.cancel_share / demand.absent_share if notice and demand.cancel_share else 0
        )
        on_time = max(0.0, 1 - demand.early_share - demand.late_share)
        # For each fate: whose it is, then its weights and those of the fates that are left, among
        # patients who come and among those who do not.
        fates = (
            (self.slot, (demand.late_share, 0), (demand.late_share, 1 - cancelling)),
            (self.slot + 1, (on_time, 0), (on_time + demand.late_share, 1 - cancelling)),
            (self.slot + 1 + notice, (0, cancelling), (1, 1)),
            (self.slot + 2, (demand.early_share, 0), (1, 1 - cancelling)),
        )
        chances = np.zeros((len(fates), len(self)))
        for row, (whose, fate, left) in enumerate(fates):
            if 0 <= whose < self.rules.slots:
                absence = np.nan_to_num(self.books[:, whose])
                kinds = np.stack([1 - absence, absence], axis=1)
                by_book = kinds @ fate / np.maximum(kinds @ left, 1e-300)
                chances[row] = by_book[self.book] * self.expected[:, whose]
        return chances


class Reached(NamedTuple):
    """States that a player meets at one slot, with the chance of each and its action there."""

    sessions: Sessions
    chance: Floats
    actions: Ints

    @property
    def earned(self) -> Floats:
        return self.sessions.play(self.actions)[1]


def played(
    rules: Rules, books: int | Floats, player: Player, rng: np.random.Generator
) -> Iterator[Reached]:
    """Follow a player through random sessions. Who comes does not depend on what it does."""
    sessions = Sessions.opened(rules, books, rng)
    while True:
        actions = player(sessions)
        yield Reached(sessions, np.full(len(sessions), 1 / len(sessions)), actions)
        if sessions.is_last:
            return
        sessions = sessions.play(actions)[0].moved_on(rng)


def ledgers(rules: Rules, count: int, player: Player, seed: int) -> Floats:
    """The ledgers of random sessions. With one seed, every player meets the same patients."""
    slots = played(rules, count, player, np.random.default_rng(seed))
    return np.asarray(sum(each.earned for each in slots))
