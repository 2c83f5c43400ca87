"""The baseline: discharge early whatever tonight's census has above the safe level."""

from agents.models import Model
from agents.policy import Policy
from bus_schemas.messages.actions import Action, Declined
from bus_schemas.messages.envelope import Message, data_of
from bus_schemas.messages.planning import Levers, OccupancyPlanned
from bus_schemas.messages.wards import CensusTaken
from twin.calendar import ONE_DAY
from twin.model.capacity import beds_on, safe_level
from twin.state import State


def decide(state: State, event: Message, model: Model | None) -> Action:
    if not isinstance(event.data, CensusTaken):
        return Declined(reason="this policy makes no forecast")
    census, site = data_of(event, CensusTaken), state.site
    if not census.complete:
        return Declined(reason="the data covers this day only in part")
    day, units = census.date + ONE_DAY, {}
    for unit in site.wards if census.basis != "percent" else ():
        if unit in census.units and (beds := beds_on(state, unit, day)) is not None:
            excess = int(census.units[unit]) - safe_level(beds, site.planning)
            units[unit] = Levers(early_discharges=max(0, excess))
    if not units:
        return Declined(reason="no unit has both a census in beds and a capacity")
    remove = sum(levers.total for levers in units.values())
    return OccupancyPlanned(date=day, remove=remove, units=units)


POLICY = Policy(decide)
