"""What the paper sets beside its HDQN: a flat DQN and tabular Q-learning. And the fixed rules."""

from collections.abc import Iterator

import numpy as np

from agents.admitter.hdqn import price_unit
from agents.admitter.paper.hdqn import (
    AT_ONCE,
    DISCOUNT,
    SESSIONS,
    Level,
    epsilon_at,
    greedy,
    state_inputs,
)
from agents.admitter.rules import Rules
from agents.admitter.sessions import ACTIONS, RISKS, Ints, Player, Reward, Sessions
from agents.network import Floats, Network

TABLE_SESSIONS = 1_600_000  # as in the paper
TABLE_AT_ONCE = 4000
TABLE_RATE_FLOOR = 0.01


def dqn(
    rules: Rules, seed: int, reward: Reward, stages: int, sessions_in_all: int = SESSIONS
) -> Iterator[Player]:
    """Train one level of the paper's network, and yield its greedy policy after each stage."""
    rng = np.random.default_rng(seed)
    level = Level(state_inputs(Sessions.opened(rules, 1, rng)).shape[1], len(ACTIONS), rng)
    batches = max(1, sessions_in_all // AT_ONCE // stages)
    for batch in range(stages * batches):
        sessions = Sessions.opened(rules, AT_ONCE, rng)
        state, share_done = state_inputs(sessions), batch / (stages * batches)
        for _ in range(rules.slots):
            actions = level.choose(state, sessions.possible, epsilon_at(share_done))
            after, earned = sessions.play(actions, reward)
            ends = np.full(AT_ONCE, sessions.is_last)
            sessions = after if sessions.is_last else after.moved_on(rng)
            before, state = state, state_inputs(sessions)
            level.remember(
                before, actions, earned / price_unit(rules), ends, state, sessions.possible
            )
            level.learn(share_done)
        if (batch + 1) % batches == 0:
            yield _by_network(level.network)


def q_learning(
    rules: Rules, seed: int, reward: Reward, stages: int, sessions_in_all: int = TABLE_SESSIONS
) -> Iterator[Player]:
    """Learn a table over the paper's states, and yield its greedy policy after each stage.

    The table has a row for every state, so it is for sessions of about the paper's 8 slots.
    """
    rng = np.random.default_rng(seed)
    table = np.zeros((np.prod(_table_shape(rules)), len(ACTIONS)), np.float32)
    visits = np.zeros(table.size, np.int32)
    batches = max(1, sessions_in_all // TABLE_AT_ONCE // stages)
    for batch in range(stages * batches):
        sessions = Sessions.opened(rules, TABLE_AT_ONCE, rng)
        rows, epsilon = _rows(sessions), epsilon_at(batch / (stages * batches))
        values = _values(table, rows, sessions)
        for _ in range(rules.slots):
            strays = rng.random(len(sessions)) < epsilon
            actions = np.where(strays, sessions.any_action(rng), values.argmax(axis=1))
            after, targets = sessions.play(actions, reward)
            cells, same = np.unique(rows * len(ACTIONS) + actions, return_inverse=True)
            if not sessions.is_last:
                sessions = after.moved_on(rng)
                rows = _rows(sessions)
                values = _values(table, rows, sessions)
                targets = targets + DISCOUNT * values.max(axis=1)
            # Sessions that share a cell update it together, towards the mean of their targets.
            counts = np.bincount(same)
            visits[cells] += counts
            rate = np.maximum((counts / visits[cells]) ** 0.6, TABLE_RATE_FLOOR)
            table.flat[cells] += rate * (np.bincount(same, targets) / counts - table.flat[cells])
        if (batch + 1) % batches == 0:
            yield _by_table(table.copy())


def admitting_below(limit: int) -> Player:
    """`twin.clinic_rules.admit_below`, for many sessions at once."""

    def play(sessions: Sessions) -> Ints:
        booked, walk_ins = sessions.queues.T
        admit = sessions.may_admit & (booked + walk_ins < limit)
        serve = np.where(booked > 0, 1, 2 * (walk_ins + admit > 0))
        return np.asarray(2 * serve + admit)

    return play


def _by_network(network: Network) -> Player:
    return lambda sessions: greedy(network, state_inputs(sessions), sessions.possible)


def _by_table(table: Floats) -> Player:
    return lambda sessions: np.asarray(_values(table, _rows(sessions), sessions).argmax(axis=1))


def _values(table: Floats, rows: Ints, sessions: Sessions) -> Floats:
    return np.where(sessions.possible, table[rows], -np.inf)


def _table_shape(rules: Rules) -> tuple[int, ...]:
    return rules.slots, 2**rules.slots, 2 ** (rules.slots - 1), len(RISKS), 2


def _rows(sessions: Sessions) -> Ints:
    waiting = (bits.astype(np.int64) for bits in (sessions.booked_from, sessions.walk_ins_from))
    digits = [np.full(len(sessions), sessions.slot), *waiting, sessions.risk, sessions.may_admit]
    return np.asarray(np.ravel_multi_index(digits, _table_shape(sessions.rules)))
