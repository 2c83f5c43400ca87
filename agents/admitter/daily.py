"""One night's learning: train on under the demand that the log shows, and compare."""

from math import sqrt
from typing import NamedTuple

from agents.admitter.hdqn import Hdqn
from agents.admitter.hdqn_training import last, learning
from agents.admitter.sessions import ledgers
from bus_schemas.site.clinic import Demand
from twin.fit.demand import SeenDemand

ROUNDS_PER_SLOT = 2
RATE = 3e-3
TRIAL_SESSIONS = 10_000
# Shares of one whole change together, so that they still add up.
_RATES = (
    ("booked_share",),
    ("cancel_share", "no_show_share"),
    ("early_share", "late_share"),
    ("walk_ins_per_slot", "max_walk_ins_per_slot"),
)


class NetworkTrial(NamedTuple):
    """The mean ledgers of two networks, over the same simulated sessions."""

    candidate: Hdqn
    candidate_ledger: float
    current_ledger: float
    is_better: bool


def revised(before: Demand, seen: SeenDemand) -> Demand:
    """The demand to learn under: a rate changes only once it lies outside the log's 95% interval.

    A trial cannot tell that its own demand is a fluke of a few sessions.
    """
    estimates, fitted = seen.estimates(), seen.demand(before)
    doubted = {name for name, each in estimates.items() if getattr(before, name) not in each}
    if fitted.max_walk_ins_per_slot != before.max_walk_ins_per_slot:
        doubted.add("max_walk_ins_per_slot")
    names = [name for group in _RATES if doubted.intersection(group) for name in group]
    return before.model_copy(update={name: getattr(fitted, name) for name in names})


def learn_from(demand: Demand, current: Hdqn, seed: int) -> NetworkTrial:
    """The candidate is better only if it leads by more than two standard errors."""
    rules = current.rules.with_demand(demand)
    start = Hdqn(rules, current.upper, current.lower)
    candidate = last(learning(start, seed, ROUNDS_PER_SLOT * rules.slots, RATE))
    new, old = (ledgers(rules, TRIAL_SESSIONS, each, seed) for each in (candidate, current))
    gains = new - old
    is_better = gains.mean() > 2 * gains.std() / sqrt(len(gains))
    return NetworkTrial(candidate, float(new.mean()), float(old.mean()), bool(is_better))
