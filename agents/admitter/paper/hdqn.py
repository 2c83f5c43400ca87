"""The hierarchical DQN of Issabakhsh and Lee (2022), Algorithm I, as printed.

Its upper level is paid only for reaching an arbitrary goal, so only the lower level sees money.
The paper leaves out the horizons, the penalty, the exploration and the target networks' period;
those below are ours. A subgoal lasts one slot, and the top goal a session. The learning rate
falls once exploration has, so that the last policy is not a matter of luck.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from agents.admitter.hdqn import price_unit
from agents.admitter.rules import Rules
from agents.admitter.sessions import ACTIONS, RISKS, Bools, Ints, Player, Reward, Sessions
from agents.descent import Descent
from agents.network import Floats, Network, forward, fresh

HIDDEN = (64, 32, 32, 2)
RATE, DISCOUNT, MEMORY, BATCH = 1e-3, 0.99, 1500, 100
SESSIONS = 10_000

AT_ONCE = 16  # sessions that take a step between two gradient steps
TARGET_PERIOD = 100  # gradient steps
EXPLORING = 0.6  # the share of training over which epsilon falls
PENALTY = 0.5  # in price units


class Level:
    """A deep Q-network with its own replay memory and target network."""

    def __init__(self, inputs: int, choices: int, rng: np.random.Generator) -> None:
        self.network = self._target = fresh((inputs, *HIDDEN, choices), rng)
        self._descent, self._rng = Descent(self.network), rng
        self._memory: list[NDArray[Any]] = []
        self._stored = self._steps = 0

    def choose(self, inputs: Floats, possible: Bools, epsilon: float) -> Ints:
        strays = self._rng.random(len(inputs)) < epsilon
        at_random = (self._rng.random(possible.shape) * possible).argmax(axis=1)
        return np.where(strays, at_random, greedy(self.network, inputs, possible))

    def remember(
        self,
        inputs: Floats,
        chosen: Ints,
        reward: Floats,
        ends: Bools,
        then: Floats,
        possible: Bools,
    ) -> None:
        """Store transitions. `then` are the next inputs, and `possible` the choices there."""
        parts = (inputs, chosen, reward, ends, then, possible)
        self._memory = self._memory or [np.zeros((MEMORY, *p.shape[1:]), p.dtype) for p in parts]
        rows = (self._stored + np.arange(len(inputs))) % MEMORY
        for column, part in zip(self._memory, parts, strict=True):
            column[rows] = part
        self._stored += len(inputs)

    def learn(self, share_done: float) -> None:
        """One gradient step on a random minibatch."""
        rows = self._rng.integers(min(self._stored, MEMORY), size=BATCH)
        inputs, chosen, reward, ends, then, possible = (column[rows] for column in self._memory)
        best = np.where(possible, forward(self._target, then), -np.inf).max(axis=1)
        targets = torch.from_numpy(reward + DISCOUNT * ~ends * best)
        values = self._descent(inputs).gather(1, torch.from_numpy(chosen)[:, None])[:, 0]
        rate = RATE * min(1, (1 - share_done) / (1 - EXPLORING))
        self._descent.step(((targets - values) ** 2).mean(), rate)
        self.network = self._descent.frozen()
        self._steps += 1
        if self._steps % TARGET_PERIOD == 0:
            self._target = self.network


def greedy(network: Network, inputs: Floats, possible: Bools | bool = True) -> Ints:
    return np.asarray(np.where(possible, forward(network, inputs), -np.inf).argmax(axis=1))


def epsilon_at(share_done: float) -> float:
    return max(0.05, 1 - share_done / EXPLORING)


def state_inputs(sessions: Sessions) -> Floats:
    """The paper's x, y and P, with the stage and whether a request may be admitted."""
    slots = np.arange(sessions.rules.slots, dtype=np.uint64)
    return np.hstack(
        [
            sessions.booked_from[:, None] >> slots & 1 > 0,
            sessions.walk_ins_from[:, None] >> slots[:-1] & 1 > 0,
            sessions.risk[:, None] == np.arange(len(RISKS)),
            np.broadcast_to(slots == sessions.slot, (len(sessions), len(slots))),
            sessions.may_admit[:, None],
        ],
        dtype=np.float32,
    )


def goals(rules: Rules) -> Ints:
    """Every length of the booked queue, length of the walk-in queue and risk: 168 for 8 slots."""
    return np.indices((rules.slots, max(rules.slots - 1, 1), len(RISKS))).reshape(3, -1).T


def _with_goal(state: Floats, goal: Ints) -> Floats:
    return np.hstack([state, goal / 4], dtype=np.float32)


def _has_reached(sessions: Sessions, goal: Ints) -> Bools:
    return np.asarray((np.column_stack([sessions.queues, sessions.risk]) == goal).all(axis=1))


def hdqn_as_printed(
    rules: Rules, seed: int, reward: Reward, stages: int, sessions_in_all: int = SESSIONS
) -> Iterator[Player]:
    """Train, and yield the greedy policy after each of some equal stages."""
    rng, every_goal = np.random.default_rng(seed), goals(rules)
    width = state_inputs(Sessions.opened(rules, 1, rng)).shape[1] + every_goal.shape[1]
    upper, lower = Level(width, len(every_goal), rng), Level(width, len(ACTIONS), rng)
    any_goal = np.ones((AT_ONCE, len(every_goal)), np.bool_)
    batches = max(1, sessions_in_all // AT_ONCE // stages)
    for batch in range(stages * batches):
        share_done = batch / (stages * batches)
        epsilon = epsilon_at(share_done)
        sessions, top_goal = Sessions.opened(rules, AT_ONCE, rng), rng.choice(every_goal, AT_ONCE)
        state = state_inputs(sessions)
        for _ in range(rules.slots):
            chosen = upper.choose(_with_goal(state, top_goal), any_goal, epsilon)
            subgoal, is_last = every_goal[chosen], sessions.is_last
            actions = lower.choose(_with_goal(state, subgoal), sessions.possible, epsilon)
            after, earned = sessions.play(actions, reward)
            sessions = after if is_last else after.moved_on(rng)
            following = state_inputs(sessions)
            for level, goal, choice, paid, possible in (
                (lower, subgoal, actions, earned / price_unit(rules), sessions.possible),
                (upper, top_goal, chosen, 0, any_goal),
            ):
                reached = _has_reached(sessions, goal)
                before, then = _with_goal(state, goal), _with_goal(following, goal)
                paid = paid - PENALTY * ~reached
                level.remember(before, choice, paid, reached | is_last, then, possible)
                level.learn(share_done)
            state = following
        if (batch + 1) % batches == 0:
            yield _player(upper.network, lower.network, every_goal)


def _player(upper: Network, lower: Network, every_goal: Ints) -> Player:
    """The top goal is arbitrary, so the books take the goals in turn."""

    def play(sessions: Sessions) -> Ints:
        state, top_goal = state_inputs(sessions), every_goal[sessions.book % len(every_goal)]
        subgoal = every_goal[greedy(upper, _with_goal(state, top_goal))]
        return greedy(lower, _with_goal(state, subgoal), sessions.possible)

    return play
