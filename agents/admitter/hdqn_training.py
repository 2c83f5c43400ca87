"""How the deployed HDQN learns: from the rewards of simulated sessions, and nothing else.

Each round plays a batch of sessions. In every state it tries each goal, lets the lower level pursue
it, and draws what happens next several times, with the same draws for every goal. The upper level
learns the ledger that followed, plus its target network's value of the next state. The lower level
learns the slot's ledger less a penalty for missing the goal, as in the paper.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import torch

from agents.admitter.hdqn import (
    MOVES,
    Hdqn,
    lower_inputs,
    price_unit,
    sunk,
    upper_inputs,
    within_reach,
)
from agents.admitter.rules import Rules
from agents.admitter.sessions import ACTIONS, News, Sessions
from agents.descent import Descent
from agents.network import Floats, fresh
from agents.policy import Progress, quietly

ROUNDS_PER_SLOT = 20  # a round carries value back by one slot
STATES_PER_ROUND = 1024
REDRAWS = 6
REMEMBERED_ROUNDS = 4
UPPER_STEPS, LOWER_STEPS, BATCH = 40, 5, 192
UPPER_HIDDEN, LOWER_HIDDEN = (64, 64), (32,)
RATE = 6e-3
MISS_PENALTY = 8.0  # in price units: more than any action can gain by ignoring the goal
LEVEL_WEIGHT = 0.15  # of an error that all choices in a state share, which changes no decision


class Lessons(NamedTuple):
    """A replay memory: inputs, and the target of each choice, or NaN if it was impossible."""

    inputs: Floats
    targets: Floats

    @staticmethod
    def joined(parts: Iterable["Lessons"]) -> "Lessons":
        return Lessons(
            *(np.concatenate(arrays, dtype=np.float32) for arrays in zip(*parts, strict=True))
        )


def train(rules: Rules, seed: int, progress: Progress = quietly) -> Hdqn:
    """Train from scratch."""
    rounds = ROUNDS_PER_SLOT * rules.slots
    return last(learning(untrained(rules, seed), seed, rounds, progress=progress))


def last(agents: Iterator[Hdqn]) -> Hdqn:
    return deque(agents, maxlen=1)[0]


def untrained(rules: Rules, seed: int) -> Hdqn:
    rng = np.random.default_rng(seed)
    example = Sessions.opened(rules, 1, rng)
    upper = (upper_inputs(example).shape[1], *UPPER_HIDDEN, 1 + len(MOVES))
    lower = (lower_inputs(example, example.queues).shape[1], *LOWER_HIDDEN, len(ACTIONS))
    return Hdqn(rules, fresh(upper, rng), fresh(lower, rng))


def learning(
    agent: Hdqn, seed: int, rounds: int, rate: float = RATE, progress: Progress = quietly
) -> Iterator[Hdqn]:
    """Yield the agent after each round. It is also the next round's target network."""
    rng = np.random.default_rng([seed, rounds])
    upper, lower = Descent(agent.upper), Descent(agent.lower)
    upper_memory: deque[Lessons] = deque(maxlen=REMEMBERED_ROUNDS)
    lower_memory: deque[Lessons] = deque(maxlen=REMEMBERED_ROUNDS)
    for done in progress(range(rounds), "Training the admitter"):
        states = list(_explore(agent, rng))
        upper_memory.append(Lessons.joined([_try_goals(agent, each, rng) for each in states]))
        lower_memory.append(Lessons.joined([_try_actions(each, rng) for each in states]))
        falling = rate * (1 - done / rounds) ** 1.5
        for inputs, targets in _batches(upper_memory, UPPER_STEPS, rng):
            outputs = upper(inputs)
            upper.step(_loss(outputs[:, :1] + outputs[:, 1:], targets, LEVEL_WEIGHT), falling)
        for inputs, targets in _batches(lower_memory, LOWER_STEPS, rng):
            lower.step(_loss(lower(inputs), targets, 0), 10 * falling)
        agent = Hdqn(agent.rules, upper.frozen(), lower.frozen())
        yield agent


def _explore(agent: Hdqn, rng: np.random.Generator) -> Iterator[Sessions]:
    """Play sessions, some far more erratically than others: staff, too, leave long queues."""
    sessions = Sessions.opened(agent.rules, STATES_PER_ROUND // agent.rules.slots, rng)
    erratic = rng.random(len(sessions)) ** 3
    while True:
        yield sessions
        if sessions.is_last:
            return
        strays = rng.random(len(sessions)) < erratic
        after, _ = sessions.play(np.where(strays, sessions.any_action(rng), agent(sessions)))
        sessions = after.moved_on(rng)


def _try_goals(agent: Hdqn, sessions: Sessions, rng: np.random.Generator) -> Lessons:
    rows, moves = np.nonzero(within_reach(sessions))
    trying = sessions.take(rows)
    after, earned = trying.play(agent.act(trying, trying.queues + MOVES[moves]))
    if not sessions.is_last:
        # One draw from each of `REDRAWS` equal strata gives a far steadier mean than free draws.
        shape = (len(News._fields), len(sessions), REDRAWS)
        uniforms = (rng.random(shape).argsort(axis=2) + rng.random(shape)) / REDRAWS
        copies = after.take(np.arange(len(after)).repeat(REDRAWS))
        following = copies.next_slot(copies.news_at(uniforms[:, rows].reshape(shape[0], -1)))
        earned = earned + agent.goal_values(following).max(axis=1).reshape(-1, REDRAWS).mean(axis=1)
    targets = np.full((len(sessions), len(MOVES)), np.nan)
    targets[rows, moves] = (earned + sunk(trying)) / price_unit(agent.rules)
    return Lessons(upper_inputs(sessions), targets)


def _try_actions(sessions: Sessions, rng: np.random.Generator) -> Lessons:
    moves = (rng.random((len(sessions), len(MOVES))) * within_reach(sessions)).argmax(axis=1)
    goals = sessions.queues + MOVES[moves]
    rows, actions = np.nonzero(sessions.possible)
    _, earned = sessions.take(rows).play(actions)
    missed = (sessions.QUEUE_MOVES[actions] != MOVES[moves[rows]]).any(axis=1)
    targets = np.full(sessions.possible.shape, np.nan)
    targets[rows, actions] = earned / price_unit(sessions.rules) - MISS_PENALTY * missed
    return Lessons(lower_inputs(sessions, goals), targets)


def _batches(memory: deque[Lessons], count: int, rng: np.random.Generator) -> Iterator[Lessons]:
    inputs, targets = Lessons.joined(memory)
    for rows in rng.integers(len(inputs), size=(count, BATCH)):
        yield Lessons(inputs[rows], targets[rows])


def _loss(values: torch.Tensor, targets: Floats, level_weight: float) -> torch.Tensor:
    """Squared error, in which the part that all of a state's choices share weighs less."""
    tried = ~np.isnan(targets)
    errors = values - torch.from_numpy(np.nan_to_num(targets))
    weights = torch.from_numpy((tried / tried.sum(axis=1, keepdims=True)).astype(np.float32))
    level = (weights * errors).sum(dim=1)
    return ((weights * errors**2).sum(dim=1) - (1 - level_weight) * level**2).mean()
