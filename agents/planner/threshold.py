"""The baseline: discharge early whatever tonight's census has above the safe level."""

from agents.models import Model
from agents.policy import Policy
from bus_schemas.messages.actions import Action, Declined
from bus_schemas.messages.envelope import Message, data_of
from bus_schemas.messages.planning import Levers, OccupancyPlanned
from bus_schemas.messages.wards import CensusTaken
from twin.calendar import ONE_DAY
from twin.state import State


def decide(state: State, event: Message, model: Model | None) -> Action:
    if not isinstance(event.data, CensusTaken):
        return Declined(reason="this policy makes no forecast")
    census, site = data_of(event, CensusTaken), state.site
    if not census.complete:
        return Declined(reason="the data covers this day only in part")
    units = {
        unit: Levers(
            early_discharges=max(
                0, int(census.units.get(unit, 0)) - int(site.planning.safe_share * ward.beds)
            )
        )
        for unit, ward in site.wards.items()
        if ward.beds is not None
    }
    if not units:
        return Declined(reason="no unit has a capacity: set wards.<unit>.beds")
    remove = sum(levers.total for levers in units.values())
    return OccupancyPlanned(date=census.date + ONE_DAY, remove=remove, units=units)


POLICY = Policy(decide)
