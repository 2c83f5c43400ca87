"""The deployed hierarchical DQN, as it decides. `hdqn_training` is how it learns.

The upper level picks a goal: how long the two queues should be once this slot has begun. It knows
the ledger to expect of each. The lower level knows which action reaches a goal, and what it earns.
"""

from dataclasses import dataclass

import numpy as np

from agents.admitter.rules import Rules
from agents.admitter.sessions import ACTIONS, RISKS, Bools, Ints, Sessions
from agents.network import Floats, Network, forward

# The goals within reach, as changes to the booked queue and the walk-in queue.
MOVES = np.array([(0, 0), (0, 1), (-1, 0), (-1, 1), (0, -1)])


@dataclass(frozen=True, eq=False)
class Hdqn:
    """Both levels, and the rules that they were trained for."""

    rules: Rules
    upper: Network
    lower: Network

    def __call__(self, sessions: Sessions) -> Ints:
        best = self.goal_values(sessions).argmax(axis=1)
        return self.act(sessions, sessions.queues + MOVES[best])

    def goal_values(self, sessions: Sessions, precision: type = np.float32) -> Floats:
        """The ledger to expect of each of `MOVES` from here on, or -inf if it is out of reach."""
        outputs = forward(self.upper, upper_inputs(sessions).astype(precision, copy=False))
        values = (
            price_unit(self.rules) * (outputs[:, :1] + outputs[:, 1:]) - sunk(sessions)[:, None]
        )
        return np.where(within_reach(sessions), values, -np.inf)

    def act(self, sessions: Sessions, goals: Ints) -> Ints:
        """The lower level's action for each session's goal."""
        values = forward(self.lower, lower_inputs(sessions, goals))
        return np.asarray(np.where(sessions.possible, values, -np.inf).argmax(axis=1))

    def action_values(self, session: Sessions) -> Floats:
        """For one session, the ledger to expect of each action that some goal leads to."""
        by_goal = self.goal_values(session, np.float64)[0]
        actions = self.act(session.take(np.zeros(len(MOVES), np.intp)), session.queues + MOVES)
        values = np.full(len(ACTIONS), -np.inf)
        np.maximum.at(values, actions, by_goal)
        return values[None]


def within_reach(sessions: Sessions) -> Bools:
    """Which of `MOVES` some possible action makes."""
    return np.asarray(sessions.possible @ (sessions.QUEUE_MOVES[:, None] == MOVES).all(axis=2))


def price_unit(rules: Rules) -> float:
    """The networks count money in the site's highest price, so any currency trains alike."""
    return float(max(rules.costs.model_dump(exclude={"overtime_earns_fee"}).values())) or 1.0


def sunk(sessions: Sessions) -> Floats:
    """The cost of the requests that must be refused whatever is decided."""
    return np.asarray(sessions.rules.costs.turned_away * (sessions.requests - sessions.may_admit))


def upper_inputs(sessions: Sessions) -> Floats:
    slots, slot, coming = sessions.rules.slots, sessions.slot, sessions.coming
    due, walk_ins = sessions.due, sessions.walk_ins
    excess = due + sessions.early + walk_ins + coming[:, 1:].sum(axis=1) - (slots - slot)
    columns = [
        *(due / 2, due > 0, due > 1, sessions.early),
        *(walk_ins / 2, walk_ins > 0, walk_ins > 1, walk_ins > 2),
        *(sessions.may_admit, excess / 2, np.clip(sessions.guard_room, -2, 4) / 2),
        *(sessions.risk == level for level in range(len(RISKS))),
        *sessions.work_ahead,
    ]
    inputs = np.zeros((len(sessions), 2 * slots + len(columns) + 1), np.float32)
    inputs[:, : slots - slot] = coming
    inputs[:, slots + slot] = 1
    inputs[:, 2 * slots] = 2 * slot / slots - 1
    inputs[:, 2 * slots + 1 :] = np.array(columns, np.float32).T
    return inputs


def lower_inputs(sessions: Sessions, goals: Ints) -> Floats:
    gaps = np.sign(goals - sessions.queues)[:, :, None] == np.array([-1, 0, 1])
    return np.hstack([gaps.reshape(len(goals), -1), sessions.possible], dtype=np.float32)
