"""The wards that are likely to be crowded, and why a plan leaves one of them alone."""

from datetime import date

from agents.planner.pool_plan import PoolPlan
from agents.planner.situation import Situation
from agents.planner.wording import some
from bus_schemas.messages.planning import Forecast, OccupancyPlanned

LIKELY = 0.5


def likely_crowded(forecast: Forecast) -> dict[str, date]:
    """The units that are likely to be crowded this week, each with its first such night.

    The forecast's answer and the plan both name these.
    """
    nights = {
        unit: [night.date for night in outlook.nights if night.p_crowded >= LIKELY]
        for unit, outlook in forecast.units.items()
    }
    return {unit: dates[0] for unit, dates in nights.items() if dates}


def crowded_word(forecast: Forecast) -> str:
    """What to call a crowded unit. Where its beds are unknown, it is only unusually full."""
    known = {each.nights[0].capacity is not None for each in forecast.units.values()}
    return " or ".join(["crowded"] * (True in known) + ["unusually full"] * (False in known))


def why_left_alone(situation: Situation, plan: OccupancyPlanned, unit: str) -> str:
    """Why a plan has no action for a ward. The words suit several wards as well as one."""
    if unit in situation.unsteered:
        return situation.unsteered[unit]
    pool = next(pool for pool in situation.pools if unit in pool.units)
    shared = next((each for each in plan.pools if unit in each.units), None)
    if shared and shared.risk_without < LIKELY:
        free = some(round(shared.beds - shared.mean_with), "bed")
        return f"the wards that lend each other beds have room, with about {free} free tonight"
    if any(plan.units[other].total for other in pool.units):
        return "the plan frees beds on other wards, which can lend them"
    if any(unit == ward for ward, _ in PoolPlan(situation, pool).placed("early_discharges")):
        why = "no lever is worth its cost"
    elif situation.done[unit, "early_discharges"]:
        why = "no more may go home early today"
    else:
        why = "too few are due home tomorrow to send any early"
    has_room = not situation.is_crowded[0] and len(situation.general) > 1
    return f"{why}, and the hospital as a whole has room" if has_room else why
