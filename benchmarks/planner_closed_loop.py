"""The planner in closed loop on the 600-bed example, beside its rivals on the same patients.

Each run has two weeks under its policy before the days that count. The runs begin in different
seasons. `--tune` searches for the thresholds, on seeds that are not reported. Without it the whole
study takes about four minutes of one core.
"""

import argparse
from dataclasses import replace
from datetime import date, timedelta
from functools import partial
from math import ceil
from pathlib import Path

import numpy as np

from agents.planner.closed_loop import ClosedLoop
from agents.planner.costs import cost_of
from agents.planner.decision import bare_plan, choose_levers
from agents.planner.loop_forecast import LoopForecast
from agents.planner.moves import MovePlan
from agents.planner.pool_plan import REMOVALS, PoolPlan, Pulled
from benchmarks.planner_bound import best_figures
from bus_schemas.site.file import changed, read_site
from twin.estimates import mean_of
from twin.model.pools import WardPool

SITE = read_site(Path(__file__).parents[1] / "examples" / "hospitals" / "600-beds.toml")
FIRST_DAY = date(2027, 1, 4)
TUNING_SEEDS = range(1000, 1008)
SHOWN = ("outlier_nights", "boarding_hours", "cancellations", *REMOVALS)
LEVER_COSTS = (
    "early_discharge_cost",
    "postpone_cost",
    "transfer_cost",
    "escalation_cost",
    "move_cost",
)
# By the factor on the levers' costs: the share of a pool's beds above which to discharge early,
# postpone, transfer and open escalation beds.
THRESHOLDS = {
    1: (0.97, 1.08, 0.95, 1.01),
    0.5: (0.95, 1.04, 0.93, 0.97),
    2: (0.97, 1.1, 0.95, 1.07),
}


def by_thresholds(shares, situation):
    """Each lever takes those above its threshold, counting boarders and today's bookings.

    It has the planner's caps, and places its levers and moves outliers as the planner does.
    """
    pulled, moves = Pulled(), []
    for pool in situation.pools:
        if pool.units[0] in situation.unsteered:
            continue
        demand, plan, own = situation.demand[pool.units], PoolPlan(situation, pool), Pulled()
        count = demand.now + demand.electives[0] + sum(situation.boarders[g] for g in pool.groups)
        for lever, share in zip(REMOVALS, shares, strict=False):
            if (excess := ceil(count - share * demand.full[0])) > 0:
                placed = plan.placed(lever)[:excess]
                own.update((unit, lever) for unit, _ in placed)
                count -= len(placed)
        spare = [unit for unit in pool.units for _ in range(SITE.wards[unit].escalation_beds)]
        opened = spare[: max(0, ceil(count - shares[-1] * demand.full[0]))]
        own.update((unit, "escalation_beds") for unit in opened)
        pulled += own
        moves += MovePlan(situation, pool, own).moves()
    return bare_plan(situation, pulled, moves)


def ward_by_ward(situation):
    """The planner, told that no ward can lend another a bed."""
    alone = [WardPool((unit,), {unit: (unit,)}) for pool in situation.pools for unit in pool.units]
    return choose_levers(replace(situation, pools=alone))


def costs_times(factor):
    costs = SITE.planning
    return costs.model_copy(update={name: factor * getattr(costs, name) for name in LEVER_COSTS})


def loops(forecast, seeds, days, demand=1.0):
    """A loop for each seed, their first days spread over a year in whole weeks."""
    actual = changed(SITE, {"change": {"emergency_demand": demand, "elective_demand": demand}})
    starts = (FIRST_DAY + timedelta(weeks=52 * run // len(seeds)) for run in range(len(seeds)))
    return {
        s: ClosedLoop(forecast, day, days, actual) for s, day in zip(seeds, starts, strict=True)
    }


def compare(title, runs, policies, planning, bound=False):
    played = {
        name: [loop.play(seed, choose, planning) for seed, loop in runs.items()]
        for name, choose in {"staff alone": None, "the planner": choose_levers, **policies}.items()
    }
    if bound:
        played["the future known"] = [
            best_figures(SITE, loop.first_day, loop.days, seed, planning)
            for seed, loop in runs.items()
        ]
    costs = {name: np.array([cost_of(f, planning) for f in each]) for name, each in played.items()}
    print(f"\n{title}: {len(runs)} runs, a week")
    print(
        f"| policy | cost | more than the planner | {' | '.join(SHOWN)} | escalation beds | moves |"
    )
    for name, each in played.items():
        mean = {key: np.mean([figures[key] for figures in each]) for key in each[0]}
        cells = [
            *map(mean.get, SHOWN),
            mean["escalation_beds"],
            mean["moves_out"] + mean["moves_back"],
        ]
        more = mean_of((costs[name] - costs["the planner"]).tolist())
        print(
            f"| {name} | {costs[name].mean():.0f} | {more:.0f} | "
            + " | ".join(f"{cell:.1f}" for cell in cells),
            flush=True,
        )
    if bound:
        staff, ours, best = (
            costs[n].mean() for n in ("staff alone", "the planner", "the future known")
        )
        print(f"The planner goes {(staff - ours) / (staff - best):.0%} of the way to the bound.")


def tune(runs):
    """Coordinate search. The rule's figures do not depend on these costs, so trials are shared."""
    tried = {}

    def cost(shares, factor):
        if shares not in tried:
            choose = partial(by_thresholds, shares)
            tried[shares] = [loop.play(seed, choose) for seed, loop in runs.items()]
        return np.mean([cost_of(figures, costs_times(factor)) for figures in tried[shares]])

    for factor, start in THRESHOLDS.items():
        best, before = min([start, *tried], key=partial(cost, factor=factor)), None
        while best != before:
            before = best
            for lever in range(len(best)):
                for step in (-0.02, 0.02):
                    trial = (*best[:lever], round(best[lever] + step, 2), *best[lever + 1 :])
                    if cost(trial, factor) < cost(best, factor):
                        best = trial
                        break
        print(f"costs times {factor}: {best} costs {cost(best, factor):.0f}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=36, help="half as many for each variant")
    parser.add_argument("--days", type=int, default=28)
    parser.add_argument("--tune", action="store_true")
    options = parser.parse_args()
    forecast, days = LoopForecast(SITE, FIRST_DAY), options.days
    if options.tune:
        return tune(loops(forecast, TUNING_SEEDS, days))

    def thresholds(factor):
        return {"tuned thresholds": partial(by_thresholds, THRESHOLDS[factor])}

    seeds, few = range(options.runs), range(options.runs // 2)
    rivals = {"each ward alone": ward_by_ward, **thresholds(1)}
    compare("As fitted", loops(forecast, seeds, days), rivals, SITE.planning, bound=True)
    for factor in (0.5, 2):
        title = f"The levers' costs times {factor}"
        compare(title, loops(forecast, few, days), thresholds(factor), costs_times(factor))
    for demand in (0.9, 1.1):
        runs = loops(forecast, few, days, demand)
        compare(f"Admissions times {demand}", runs, thresholds(1), SITE.planning)


if __name__ == "__main__":
    main()
