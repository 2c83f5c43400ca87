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
    _spare_transfers(situation, pulled)
    return bare_plan(situation, pulled, moves)


def _spare_transfers(situation: Situation, pulled: Pulled) -> None:
    """Where groups are not known, send away only those for whom no ward will have a bed."""
    units = [unit for pool in situation.pools if not pool.is_known for unit in pool.units]
    asked = sum(pulled[unit, "transfers"] for unit in units)
    freed = pulled.total() - asked

    def need(unit: str) -> float:
        ward = situation.ward(unit)
        return float(ward.mean[0] - ward.full[0] - pulled[unit, "transfers"])

    for _ in range(asked - max(0, int(situation.lacking[0]) - freed)):
        pulled[min((u for u in units if pulled[u, "transfers"]), key=need), "transfers"] -= 1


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
