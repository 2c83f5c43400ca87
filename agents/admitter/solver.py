"""Exact answers, by enumerating every way in which a session can go.

Given its appointment book, a session is a finite Markov decision process. Backward induction gives
the optimum, and pushing probabilities forward gives the expected ledger of any policy.
"""

from collections.abc import Iterator
from itertools import product

import numpy as np

from agents.admitter.rules import Rules
from agents.admitter.sessions import ACTIONS, Ints, News, Player, Reached, Sessions
from agents.network import Floats
from bus_schemas.errors import BadInput

MAX_NOTICE_SLOTS = 6  # each slot of notice doubles the states


def is_solvable(rules: Rules) -> bool:
    return min(rules.cancel_notice_slots, rules.slots) <= MAX_NOTICE_SLOTS


def require_solvable(rules: Rules) -> None:
    if not is_solvable(rules):
        raise BadInput(
            f"clinic.cancel_notice_slots: the exact solver takes at most {MAX_NOTICE_SLOTS}"
        )


def action_values(sessions: Sessions) -> Floats:
    """The expected ledger of each action followed by optimal play, or -inf if it is impossible."""
    rows, actions = np.nonzero(sessions.possible)
    after, earned = sessions.take(rows).play(actions)
    if not sessions.is_last:
        after, same_after = _distinct(after)
        following, origin, chance = _outcomes(after)
        following, same = _distinct(following)
        best = action_values(following).max(axis=1)
        earned = earned + np.bincount(origin, chance * best[same])[same_after]
    values = np.full((len(sessions), len(ACTIONS)), -np.inf)
    values[rows, actions] = earned
    return values


def optimal(sessions: Sessions) -> Ints:
    return np.asarray(action_values(sessions).argmax(axis=1))


def optimum(rules: Rules, books: Floats) -> float:
    """The most that can be expected of a session, on average over the books."""
    openings = (_opening(rules, book[None]) for book in books)
    return float(np.mean([chance @ action_values(first).max(axis=1) for first, chance in openings]))


def expected_ledger(rules: Rules, books: Floats, player: Player, by_slot: bool = False) -> float:
    """What a player can expect of a session, on average over the books."""
    return sum(float(each.chance @ each.earned) for each in reached(rules, books, player, by_slot))


def reached(
    rules: Rules, books: Floats, player: Player, by_slot: bool = False
) -> Iterator[Reached]:
    """Follow a player through every slot. `by_slot` is for one that sees who waits from when."""
    sessions, chance = _opening(rules, books)
    while True:
        actions = player(sessions)
        yield Reached(sessions, chance, actions)
        if sessions.is_last:
            return
        sessions, chance = _spread(sessions.play(actions)[0], chance, by_slot)


def states(rules: Rules, books: Floats) -> Iterator[Sessions]:
    """For each slot, all of the paper's states that some policy can reach."""
    sessions, _ = _opening(rules, books)
    yield sessions
    while not sessions.is_last:
        rows, actions = np.nonzero(sessions.possible)
        sessions, _ = _spread(sessions.take(rows).play(actions)[0], np.ones(len(rows)), True)
        yield sessions


def sample_books(rules: Rules, count: int, seed: int = 0) -> Floats:
    """Books to score on. Where all are alike, as in the plain session, one is enough."""
    books = rules.books(count, np.random.default_rng([seed, count]))
    return books[:1] if (books == books[0]).all() else books


def _opening(rules: Rules, books: Floats) -> tuple[Sessions, Floats]:
    require_solvable(rules)
    sessions = Sessions.before_any_news(rules, books)
    chance: Floats = np.full(len(books), 1 / len(books))
    while sessions.slot < 0:
        sessions, chance = _spread(sessions, chance)
    return sessions, chance


def _spread(after: Sessions, chance: Floats, by_slot: bool = False) -> tuple[Sessions, Floats]:
    """The distribution at the next slot."""
    after, same_after = _distinct(after, by_slot)
    following, origin, share = _outcomes(after)
    following, same = _distinct(following, by_slot)
    return following, np.asarray(
        np.bincount(same, np.bincount(same_after, chance)[origin] * share), float
    )


def _outcomes(after: Sessions) -> tuple[Sessions, Ints, Floats]:
    """Every state that can follow, the row that it follows from, and its chance."""
    happens = np.array(list(product([False, True], repeat=4)))
    each = after.news_chances().T[:, None]
    of_bookings = np.where(happens, each, 1 - each).prod(axis=2)
    chances = of_bookings[:, :, None] * after.walk_in_chances()
    origin, which, walk_ins = np.nonzero(chances)
    news = News(walk_ins, *happens[which].T)
    return after.take(origin).next_slot(news), origin, chances[origin, which, walk_ins]


def _distinct(sessions: Sessions, by_slot: bool = False) -> tuple[Sessions, Ints]:
    """The different states, and for each row which of them it is."""
    slot = sessions.slot
    # Of later slots nothing has been heard, so the book tells who is expected in them.
    heard_of = max(slot + max(sessions.rules.cancel_notice_slots, 1) + 1, 0)
    columns = [
        *(sessions.book, sessions.due, sessions.early, sessions.walk_ins, sessions.requests),
        *sessions.expected[:, max(slot, 0) : heard_of].T,
        *((sessions.booked_from, sessions.walk_ins_from) if by_slot else ()),
    ]
    digits = [column.astype(np.int64, copy=False) for column in columns]
    keys = np.ravel_multi_index(digits, [digit.max() + 1 for digit in digits])
    _, first, same = np.unique(keys, return_index=True, return_inverse=True)
    return sessions.take(first), same
