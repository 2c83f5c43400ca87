"""The paper's policy as a planner: one decision for all general wards, shared out among them."""

import numpy as np

from agents.planner.advice import Scope, policy_of
from agents.planner.band_mdp import (
    REMOVALS,
    backward_induction,
    matrices_under_actions,
    observe,
    rewards,
)
from bus_schemas.messages.planning import Levers
from bus_schemas.site.wards import Planning
from twin.calendar import ONE_DAY
from twin.forecast.averages import whole_weeks
from twin.forecast.bands import HIGH, band_of
from twin.forecast.outlook import UnitForecast
from twin.forecast.site import SiteForecast
from twin.model.capacity import total_beds_on
from twin.state import State


def removals(units: list[UnitForecast], capacity: int | None) -> int:
    """How many the week's policy removes from the units together, after their last census."""
    last, natural = units[0].last, np.sum([each.natural for each in units], axis=0)
    steps = observe(whole_weeks(natural), last, capacity)
    band = band_of(np.sum([each.census[-1:] for each in units], axis=0), steps.starts)[0]
    if band < HIGH:
        return 0
    policy, _ = backward_induction(matrices_under_actions(steps), rewards())
    return int(REMOVALS[policy[last.weekday(), band]])


def share_out(
    patients: int, excess: dict[str, float], caps: dict[str, Levers], planning: Planning
) -> dict[str, Levers]:
    """The cheapest lever first, each patient from the unit that is furthest past its safe level.

    The paper says how many go, and not how. What the caps do not allow stays undone.
    """
    prices = {
        "early_discharges": planning.early_discharge_cost,
        "postponements": planning.postpone_cost,
        "transfers": planning.transfer_cost,
    }
    taken = {unit: dict.fromkeys(prices, 0) for unit in caps}
    for lever in sorted(prices, key=prices.__getitem__):
        while patients and (
            units := [unit for unit in caps if taken[unit][lever] < getattr(caps[unit], lever)]
        ):
            fullest = max(units, key=lambda unit: excess[unit] - sum(taken[unit].values()))
            taken[fullest][lever] += 1
            patients -= 1
    return {unit: Levers(**levers) for unit, levers in taken.items()}


def _choose(state: State, surveyed: SiteForecast, reach: dict[str, Scope]) -> dict[str, Levers]:
    planning, prospects = state.site.planning, {unit: surveyed.units[unit] for unit in reach}
    if not prospects:
        return {}
    capacity = total_beds_on(state, reach, surveyed.forecast.after + ONE_DAY)
    excess = {unit: each.census[-1] - each.safe[0] for unit, each in prospects.items()}
    caps = {unit: scope.caps[0] for unit, scope in reach.items()}
    return share_out(removals(list(prospects.values()), capacity), excess, caps, planning)


POLICY = policy_of(_choose)
