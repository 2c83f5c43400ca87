"""The paper's experiment, with every learner trained from scratch and scored exactly."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from math import ceil
from typing import NamedTuple

import numpy as np

from agents.admitter import flat, hdqn_training, solver
from agents.admitter.habits import Habits
from agents.admitter.paper import hdqn
from agents.admitter.rules import WALK_INS_PER_SLOT, Rules, plain_site, rules_of
from agents.admitter.sessions import Player, Reached, Reward, Sessions, played
from agents.policy import Progress, quietly
from bus_schemas.site.file import reference_site

MAX_STAGES = 10  # points on a learning curve
RISK_FACTORS = (0.5, 1.0, 2.0)  # of the usual chance of absence: low, medium and high risk
RISK_SESSIONS = 10_000


class Learner(NamedTuple):
    sessions: int
    stages: int
    training: Iterator[Player]

    def players(self, description: str, progress: Progress) -> Iterator[Player]:
        """Train, and yield the policy after each stage."""
        return (next(self.training) for _ in progress(range(self.stages), description))


@dataclass(frozen=True)
class Experiment:
    """The plain session at one demand, by policy.

    `played` weighs each state by how often the policy meets it. `over_states` counts every state
    with one request once, as the paper does.
    """

    ledgers: dict[str, float]
    threshold: int
    curves: dict[str, list[float]]
    sessions: dict[str, int]
    played: dict[str, Habits]
    over_states: dict[str, Habits]


@dataclass(frozen=True)
class ClinicReproduction:
    """`admitted_by_risk` is per session of the full clinic, whose bookings all have that risk."""

    experiments: dict[str, Experiment]
    admitted_by_risk: dict[str, list[float]]


def reproduce(
    seed: int, reward: Reward = "ledger", effort: float = 1.0, progress: Progress = quietly
) -> ClinicReproduction:
    """`reward` is what the paper's three learners train on; `effort` scales all training."""
    experiments = {
        name: _experiment(name, rules_of(plain_site(rate)), seed, reward, effort, progress)
        for name, rate in WALK_INS_PER_SLOT.items()
    }
    full = rules_of(reference_site())
    learner = _learners(full, seed, reward, effort)["hdqn_paper"]
    *_, as_printed = learner.players("Training hdqn_paper in the full clinic", progress)
    by_risk: dict[str, list[float]] = {"optimum": [], "hdqn_paper": []}
    for factor in RISK_FACTORS:
        book = np.full((1, full.slots), factor * full.demand.absent_share)
        sampled = played(
            full, book.repeat(RISK_SESSIONS, 0), as_printed, np.random.default_rng(seed)
        )
        for name, slots in (
            ("optimum", solver.reached(full, book, solver.optimal)),
            ("hdqn_paper", sampled),
        ):
            by_risk[name].append(Habits.of(slots).admitted_per_session)
    return ClinicReproduction(experiments, by_risk)


def _learners(rules: Rules, seed: int, reward: Reward, effort: float) -> dict[str, Learner]:
    stages = min(MAX_STAGES, ceil(100 * effort))
    per_stage = max(1, round(effort * hdqn_training.ROUNDS_PER_SLOT * rules.slots / stages))
    rounds = hdqn_training.learning(hdqn_training.untrained(rules, seed), seed, per_stage * stages)
    deep, table = int(effort * hdqn.SESSIONS), int(effort * flat.TABLE_SESSIONS)
    return {
        "hdqn": Learner(
            per_stage * stages * hdqn_training.STATES_PER_ROUND // rules.slots,
            stages,
            islice(rounds, per_stage - 1, None, per_stage),
        ),
        "hdqn_paper": Learner(
            deep, stages, hdqn.hdqn_as_printed(rules, seed, reward, stages, deep)
        ),
        "dqn": Learner(deep, stages, flat.dqn(rules, seed, reward, stages, deep)),
        "q_learning": Learner(table, stages, flat.q_learning(rules, seed, reward, stages, table)),
    }


def _experiment(
    demand: str, rules: Rules, seed: int, reward: Reward, effort: float, progress: Progress
) -> Experiment:
    book = solver.sample_books(rules, 1)

    def copies(name: str) -> int:
        """The paper's HDQN plays one copy of the book for each of its arbitrary top goals."""
        return len(hdqn.goals(rules)) if name == "hdqn_paper" else 1

    def ledger(name: str, player: Player) -> float:
        return solver.expected_ledger(rules, book.repeat(copies(name), 0), player, by_slot=True)

    learners = _learners(rules, seed, reward, effort)
    players: dict[str, Player] = {"optimum": solver.optimal}
    curves: dict[str, list[float]] = {name: [] for name in learners}
    for name, learner in learners.items():
        for player in learner.players(f"Training {name} at {demand} demand", progress):
            players[name] = player
            curves[name].append(ledger(name, player))
    limit = max(range(rules.slots + 1), key=lambda k: ledger("", flat.admitting_below(k)))
    players["best_threshold"] = flat.admitting_below(limit)
    players["admit_all"] = flat.admitting_below(2 * rules.slots)

    states = [each.take(np.flatnonzero(each.requests == 1)) for each in solver.states(rules, book)]
    return Experiment(
        ledgers={name: ledger(name, player) for name, player in players.items()},
        threshold=limit,
        curves=curves,
        sessions={name: learner.sessions for name, learner in learners.items()},
        played={
            name: Habits.of(solver.reached(rules, book.repeat(copies(name), 0), player, True))
            for name, player in players.items()
        },
        over_states={
            name: Habits.of(_once(each, player, copies(name)) for each in states)
            for name, player in players.items()
        },
    )


def _once(states: Sessions, player: Player, copies: int) -> Reached:
    """The player's action in each state, with the states dealt among the copies of the book."""
    dealt = replace(
        states, books=states.books.repeat(copies, 0), book=np.arange(len(states)) % copies
    )
    return Reached(dealt, np.ones(len(dealt)), player(dealt))
