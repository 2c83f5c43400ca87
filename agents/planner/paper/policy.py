"""The paper's policy as a planner: one decision for all general wards, shared out among them."""

import numpy as np

from agents.planner.advice import policy_of
from agents.planner.band_mdp import (
    REMOVALS,
    backward_induction,
    matrices_under_actions,
    observe,
    rewards,
)
from agents.planner.decision import bare_plan
from agents.planner.pool_plan import Pulled
from agents.planner.situation import Situation
from bus_schemas.messages.planning import Levers, OccupancyPlanned
from bus_schemas.site.wards import Planning
from twin.forecast.averages import whole_weeks
from twin.forecast.bands import HIGH, band_of
from twin.forecast.outlook import UnitForecast
from twin.forecast.site import SiteForecast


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


def _choose(situation: Situation, ahead: SiteForecast) -> OccupancyPlanned:
    planning, pulled = situation.site.planning, Pulled()
    wards = {
        unit: ahead.units[unit]
        for pool in situation.pools
        for unit in pool.units
        if unit not in situation.unsteered
    }
    if wards:
        beds = [each.capacity[0] for each in wards.values()]
        patients = removals(list(wards.values()), None if None in beds else sum(filter(None, beds)))
        excess = {unit: each.census[-1] - each.safe[0] for unit, each in wards.items()}
        caps = {unit: _caps(situation, unit) for unit in wards}
        for unit, levers in share_out(patients, excess, caps, planning).items():
            pulled.update({(unit, lever): count for lever, count in levers})
    return bare_plan(situation, pulled)


def _caps(situation: Situation, unit: str) -> Levers:
    """A ward's own caps. The paper acts in its upper bands, whatever the safe level."""
    ward, planning = situation.ward(unit), situation.site.planning
    early = int(min(planning.early_discharge_cap_share * ward.due[0], ward.now))
    electives = 0 if ward.electives is None else ward.electives[0]
    return Levers(
        early_discharges=early,
        postponements=int(planning.postpone_cap_share * electives),
        transfers=int(min(planning.transfer_cap * ward.beds_known, ward.now - early)),
    )


POLICY = policy_of(_choose, plans_again=False)
