"""The coming day's advice together with the policy for the rest of the week."""

import datetime as dt
from dataclasses import dataclass

from agents.planner.advice import Scope, planned, scopes, solutions
from agents.planner.bed_mdp import Solution, play
from bus_schemas.messages.planning import Forecast, Levers
from twin.forecast.outlook import UnitForecast
from twin.forecast.site import SiteForecast
from twin.state import State

LIKELY_SDS = 2.5  # a rule is given for the censuses this near the forecast
COST_SETTINGS = {
    *("safe_share", "over_capacity_cost", "early_discharge_cost", "postpone_cost"),
    "transfer_cost",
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
    """The costs are those expected of the week and what it leaves for later.

    They need the unit's capacity."""

    levers: Levers
    advice: str
    reason: str
    risk_without: float
    risk_with: float
    shortfall: int
    cost_without: float | None
    cost_with: float | None
    week: list[PlannedDay]


@dataclass(frozen=True)
class WeekPlan:
    date: dt.date
    remove: int
    units: dict[str, UnitPlan]
    costs: dict[str, float] | None
    forecast: Forecast


def week_plan(state: State, surveyed: SiteForecast) -> WeekPlan:
    """What the default planner says on the forecast from a midnight."""
    reach = scopes(state, surveyed)
    solved = solutions(state, surveyed, reach)
    plan = planned(surveyed, reach, {unit: each.choice(0) for unit, each in solved.items()})
    units = {}
    for unit, solution in solved.items():
        prospect = surveyed.units[unit]
        without, acting = (
            None if None in prospect.capacity else round(play(solution, acting=acts).cost, 1)
            for acts in (False, True)
        )
        units[unit] = UnitPlan(
            levers=plan.units[unit],
            **plan.grounds[unit].model_dump(),
            cost_without=without,
            cost_with=acting,
            week=_days(solution, prospect, reach[unit]),
        )
    priced = any(each.cost_with is not None for each in units.values())
    costs = state.site.planning.model_dump(include=COST_SETTINGS) if priced else None
    return WeekPlan(plan.date, plan.remove, units, costs, surveyed.forecast)


def _days(solution: Solution, prospect: UnitForecast, scope: Scope) -> list[PlannedDay]:
    without, acting = play(solution, acting=False), play(solution, acting=True)
    last_census = int(prospect.census[-1])
    return [
        PlannedDay(
            date=date,
            electives=None if scope.electives is None else round(scope.electives[day], 1),
            caps=scope.caps[day],
            rules=_rules(solution, day) if day else [Rule(last_census, solution.choice(0))],
            mean_without=round(without.mean[day], 1),
            mean_with=round(acting.mean[day], 1),
            risk_without=round(without.p_crowded[day], 3),
            risk_with=round(acting.p_crowded[day], 3),
        )
        for day, date in enumerate(prospect.dates)
    ]


def _rules(solution: Solution, day: int) -> list[Rule]:
    week = solution.week
    removed_so_far = sum(caps.postponements + caps.transfers for caps in week.caps[:day])
    highest = week.mean[day - 1] + LIKELY_SDS * week.sd[day - 1] + 1
    lowest = week.mean[day - 1] - LIKELY_SDS * week.sd[day - 1] - removed_so_far - 1
    rules: list[Rule] = []
    for state, census in enumerate(solution.states):
        levers = solution.choice(day, state)
        if max(lowest, 0) <= census <= highest and not (rules and rules[-1].levers == levers):
            rules.append(Rule(int(census), levers))
    return rules
