"""The default planner's choice for the whole hospital, pool by pool."""

from collections.abc import Iterable

from agents.planner.moves import MovePlan
from agents.planner.pool_plan import PoolPlan, Pulled
from agents.planner.situation import Situation
from bus_schemas.messages.planning import Levers, OccupancyPlanned, WardMove


def choose_levers(situation: Situation) -> OccupancyPlanned:
    """The levers and moves for the rest of the day, without their grounds."""
    pulled, moves = Pulled(), []
    for pool in situation.pools:
        own = PoolPlan(situation, pool).today()
        pulled += own
        moves += MovePlan(situation, pool, own).moves() if len(pool.groups) > 1 else []
    return bare_plan(situation, pulled, moves)


def bare_plan(
    situation: Situation, pulled: Pulled, moves: Iterable[WardMove] = ()
) -> OccupancyPlanned:
    """The message with those levers and moves, for every general ward."""
    moves = tuple(moves)
    counts: dict[str, dict[str, int]] = {u: {} for pool in situation.pools for u in pool.units}
    for (unit, lever), count in pulled.items():
        counts[unit][lever] = count
    for move in moves:
        counts[move.unit][move.lever] = counts[move.unit].get(move.lever, 0) + move.patients
    units = {unit: Levers(**levers) for unit, levers in counts.items()}
    remove = sum(levers.total for levers in units.values())
    return OccupancyPlanned(date=situation.day, remove=remove, units=units, moves=moves)
