"""One night's learning: train on under the demand that the log shows, and compare."""

from math import sqrt
from typing import NamedTuple

from agents.admitter.hdqn import Hdqn
from agents.admitter.hdqn_training import last, learning
from agents.admitter.sessions import ledgers
from bus_schemas.site.clinic import Demand

ROUNDS_PER_SLOT = 2
RATE = 3e-3
TRIAL_SESSIONS = 10_000


class Trial(NamedTuple):
    """The mean ledgers of two networks, over the same simulated sessions."""

    candidate: Hdqn
    candidate_ledger: float
    current_ledger: float
    is_better: bool


def learn_from(demand: Demand, current: Hdqn, seed: int) -> Trial:
    """The candidate is better only if it leads by more than two standard errors."""
    rules = current.rules.with_demand(demand)
    start = Hdqn(rules, current.upper, current.lower)
    candidate = last(learning(start, seed, ROUNDS_PER_SLOT * rules.slots, RATE))
    new, old = (ledgers(rules, TRIAL_SESSIONS, each, seed) for each in (candidate, current))
    gains = new - old
    is_better = gains.mean() > 2 * gains.std() / sqrt(len(gains))
    return Trial(candidate, float(new.mean()), float(old.mean()), bool(is_better))
