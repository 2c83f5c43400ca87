"""The planners in closed loop on the reference hospital's general wards, on the same patients.

Each run has some months under staff, which the planners may learn from, and then one policy.
Costs are of the levers that were really pulled. It takes about three minutes of one core.
"""

import argparse
from collections import deque

import numpy as np
from scipy.stats import t as student

from agents.planner.costs import day_cost
from bus_schemas.messages.configuration import AgentSetup, Configured
from bus_schemas.site.file import reference_site
from replay.unlogged import run_unlogged
from twin.calendar import DAY
from twin.sim.opening import opening_state, run_by_staff
from twin.state import Draft, State

SITE = reference_site().model_copy(update={"clinic": None, "waitlist": None})
LEARNING_DAYS = 120
POLICIES = ("staff", "threshold", "paper", "bed_count")


def nightly_cost(learnt: State, seed: int, policy: str, days: int) -> float:
    state = learnt.copy()
    agents = {} if policy == "staff" else {"planner": AgentSetup(policy=policy)}
    premises = Configured(site=SITE, origin="simulated", mode="live", agents=agents)
    state.record(Draft(premises, state.clock))
    deque(run_unlogged(state, seed, state.clock + days * DAY), 0)
    nights = list(state.census.days.values())[-days:]
    costs = [
        day_cost(night.units[unit], ward.beds or 0, SITE.planning)
        for night in nights
        for unit, ward in SITE.wards.items()
    ]
    return sum(costs) / days


def interval(values: np.ndarray) -> str:
    margin = student.ppf(0.975, len(values) - 1) * values.std(ddof=1) / np.sqrt(len(values))
    return f"{values.mean():.2f} ± {margin:.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=6)
    parser.add_argument("--days", type=int, default=120)
    options = parser.parse_args()
    costs = []
    for seed in range(1, options.runs + 1):
        state = opening_state(SITE, seed)
        deque(run_by_staff(state, seed, state.clock + LEARNING_DAYS * DAY), 0)
        costs.append([nightly_cost(state, seed, policy, options.days) for policy in POLICIES])
    table = np.array(costs)
    for policy, cost in zip(POLICIES, table.T, strict=True):
        print(
            f"{policy:<10} costs {interval(cost)} a night, and saves {interval(table[:, 0] - cost)}"
        )


if __name__ == "__main__":
    main()
