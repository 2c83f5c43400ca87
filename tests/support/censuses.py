"""States that hold a census, and the planner's answer to them."""

from datetime import date, timedelta

import numpy as np

from agents.policy import answer
from agents.roster import policy
from bus_schemas.messages.configuration import Configured
from bus_schemas.messages.wards import CensusTaken
from bus_schemas.site import Site
from twin.calendar import ONE_DAY, instant
from twin.state import Draft, State
from twin.verdict import check_action

MONDAY = date(2024, 1, 1)


def swinging(days, level=100, sd=8, seed=0, week=(0,) * 7):
    """A random census series: a level for each weekday, plus AR(1) noise with memory 0.8."""
    rng, departure, levels = np.random.default_rng(seed), 0.0, []
    for day in range(days):
        departure = 0.8 * departure + rng.normal(0, 0.6 * sd)
        levels.append(max(0, round(level + week[day % 7] + departure)))
    return np.array(levels, float)


def reported(units, site=None, basis="beds"):
    """The state of a real hospital with these census series since `MONDAY`, and its last event."""
    site, state, event = site or Site(), State(), None
    state.record(
        Draft(Configured(site=site, origin="real", mode="shadow"), instant(MONDAY, site.zone))
    )
    for row, levels in enumerate(zip(*units.values(), strict=True)):
        day, figures = MONDAY + timedelta(row), dict(zip(units, levels, strict=True))
        known = {unit: float(level) for unit, level in figures.items() if not np.isnan(level)}
        if known:
            census = CensusTaken(
                date=day,
                occupied=sum(known.values()),
                units=known,
                basis=basis,
                missing=tuple(set(units) - set(known)) or None,
            )
            event = state.record(Draft(census, instant(day + ONE_DAY, site.zone)))
    return state, event


def asked(state, event, name="bed_count"):
    """The planner's answer to an event, checked as the twin would check it."""
    action = policy("planner", name).decide(state, event, None)
    check_action(state, event, answer("planner", event, action))
    return action
