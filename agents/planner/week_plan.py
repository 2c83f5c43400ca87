"""The coming day's advice together with the policy for the rest of the week."""

import datetime as dt
from dataclasses import dataclass, replace

import numpy as np

from agents.planner.advice import situation_at
from agents.planner.bed_mdp import Solution, play
from agents.planner.decision import choose_levers
from agents.planner.grounds import Explanation, after_relief
from agents.planner.pool_plan import REMOVALS, PoolPlan
from bus_schemas.messages.planning import Forecast, Levers, PoolBeds, WardMove
from twin.forecast.averages import Floats, Ints
from twin.forecast.counts import CensusDistribution
from twin.forecast.outlook import UnitForecast
from twin.forecast.site import SiteForecast
from twin.state import State

LIKELY_SDS = 2.5  # a rule is given for the censuses this near the forecast
COST_SETTINGS = {
    *("safe_share", "over_capacity_cost", "early_discharge_cost", "postpone_cost"),
    *("transfer_cost", "outlier_cost", "boarding_cost", "cancellation_cost"),
    *("escalation_cost", "move_cost"),
}


@dataclass(frozen=True)
class Rule:
    """What to do if the census of the night before is at least this, up to the next rule."""

    from_census: int
    levers: Levers


@dataclass(frozen=True)
class PlannedDay:
    """`without` is if nobody acts all week, and `with` is if everybody follows the rules."""

    date: dt.date
    electives: float | None
    caps: Levers
    rules: list[Rule]
    mean_without: float
    mean_with: float
    risk_without: float
    risk_with: float


@dataclass(frozen=True)
class UnitPlan:
    """One ward's advice, with the fields of `Grounds`, and its week.

    The costs are those expected of the week and what it leaves for later, and need the beds. A ward
    that shares beds has its part of its pool's costs, and the pool has the rules of later days.
    """

    levers: Levers
    advice: str
    reason: str
    risk_without: float
    risk_with: float
    shortfall: int
    elsewhere: int
    actions: dict[str, str]
    cost_without: float | None
    cost_with: float | None
    week: list[PlannedDay]


@dataclass(frozen=True)
class PoolWeek:
    """Tonight and the week of several wards that lend each other beds."""

    tonight: PoolBeds
    week: list[PlannedDay]


@dataclass(frozen=True)
class WeekPlan:
    """The fields of `OccupancyPlanned`, with the week of each ward and pool, and the costs."""

    date: dt.date
    made_at: dt.datetime | None
    summary: tuple[str, ...]
    attention: tuple[str, ...]
    unhelped: dict[str, str]
    remove: int
    units: dict[str, UnitPlan]
    moves: tuple[WardMove, ...]
    pools: list[PoolWeek]
    costs: dict[str, float] | None
    forecast: Forecast


def week_plan(state: State, ahead: SiteForecast) -> WeekPlan:
    """What the default planner says on a forecast."""
    situation = situation_at(state, ahead)
    explained = Explanation(situation, ahead, choose_levers(situation))
    plan = explained.plan()
    units, pools, shared = {}, [], {each.units: each for each in plan.pools}
    for pool in situation.pools:
        own, whole = PoolPlan(situation, pool), situation.demand[pool.units]
        today = [sum(getattr(plan.units[u], lever) for u in pool.units) for lever in REMOVALS]
        solution = replace(own.solution, levers=own.solution.levers.copy())
        solution.levers[0] = today
        weeks = [play(solution, acting=acts) for acts in (False, True)]
        relief = (weeks[0].mean - weeks[1].mean).clip(0)
        later = [_rules(solution, day) for day in range(1, len(relief))]
        if pool.units in shared:
            rules = [[Rule(int(whole.now), solution.choice(0))], *later]
            days = _days(ahead.sets[pool.units], relief, rules, solution.week.caps, whole.electives)
            pools.append(PoolWeek(shared[pool.units], days))
        for unit in pool.units:
            ward, grounds = situation.ward(unit), plan.grounds[unit]
            share = (ward.mean.sum() + 1e-9) / sum(
                situation.ward(u).mean.sum() + 1e-9 for u in pool.units
            )
            rules = [[Rule(int(ward.now), plan.units[unit])]]
            rules += [[] for _ in later] if pool.units in shared else later
            caps = next(caps for part, caps in own.caps.items() if unit in part)
            moved = explained.relief[unit] - plan.units[unit].total
            freed = share * relief + moved * ward.retention ** np.arange(len(relief))
            freed[0] = explained.relief[unit]
            days = _days(ahead.units[unit], freed, rules, caps, ward.electives)
            without, acting = (round(share * w.cost, 1) if ward.beds_known else None for w in weeks)
            units[unit] = UnitPlan(
                plan.units[unit], **dict(grounds), cost_without=without, cost_with=acting, week=days
            )
    priced = any(each.cost_with is not None for each in units.values())
    costs = state.site.planning.model_dump(include=COST_SETTINGS) if priced else None
    return WeekPlan(
        date=plan.date,
        made_at=ahead.forecast.made_at,
        summary=plan.summary,
        attention=plan.attention,
        unhelped=plan.unhelped,
        remove=plan.remove,
        units=units,
        moves=plan.moves,
        pools=pools,
        costs=costs,
        forecast=ahead.forecast,
    )


def _days(
    ahead: UnitForecast,
    relief: Floats,
    rules: list[list[Rule]],
    caps: Ints,
    electives: Floats | None,
) -> list[PlannedDay]:
    means = ahead.mean, after_relief(ahead.mean, ahead.elsewhere, ahead.ceiling, relief)
    without, acting = (
        CensusDistribution(m, ahead.sd, ahead.ceiling).above(ahead.safe) for m in means
    )
    return [
        PlannedDay(
            date=date,
            electives=None if electives is None else round(electives[day], 1),
            caps=Levers(**dict(zip(REMOVALS, caps[day].tolist(), strict=True))),
            rules=rules[day],
            mean_without=round(means[0][day], 1),
            mean_with=round(means[1][day], 1),
            risk_without=round(without[day], 3),
            risk_with=round(acting[day], 3),
        )
        for day, date in enumerate(ahead.dates)
    ]


def _rules(solution: Solution, day: int) -> list[Rule]:
    week = solution.week
    removed_so_far = week.caps[:day, 1:].sum()
    highest = week.mean[day - 1] + LIKELY_SDS * week.sd[day - 1] + 1
    lowest = week.mean[day - 1] - LIKELY_SDS * week.sd[day - 1] - removed_so_far - 1
    rules: list[Rule] = []
    for state, census in enumerate(solution.states):
        levers = solution.choice(day, state)
        if max(lowest, 0) <= census <= highest and not (rules and rules[-1].levers == levers):
            rules.append(Rule(int(census), levers))
    return rules
