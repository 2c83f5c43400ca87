"""The log's present, as a state from which a simulation can start."""

from dataclasses import replace
from datetime import date

from bus_schemas.errors import BadInput
from bus_schemas.site import Site
from bus_schemas.site.demand import WhatIf
from replay.log import EventLog
from twin.calendar import ONE_DAY, instant
from twin.model.capacity import bed_changes, beds_on
from twin.state import State
from twin.state.clinic import ClinicState
from twin.state.questions import QuestionsState


def present(log: EventLog) -> State:
    """The newest state that the data covers in full, so never an extract's closing drain."""
    state = log.state()
    days = state.census.days
    if days and not days[next(reversed(days))].complete:
        complete = [day for day in days if days[day].complete]
        if not complete:
            raise BadInput(
                "--from-now: the data covers no day in full, so who is in bed is unknown"
            )
        state = log.state(log.seq_at(instant(complete[-1] + ONE_DAY, state.site.zone)))
    if any(day.basis != "stays" for day in list(state.census.days.values())[-1:]):
        raise BadInput("--from-now: a census does not say who is in the beds; import stays")
    return replace(state, clinic=ClinicState(), questions=QuestionsState())


def with_beds_of(day: date, site: Site, state: State) -> Site:
    """The site with `beds` as they are on a day, so that a scenario's `+2` is two more than then.

    It takes over the state's logged changes of capacity.
    """
    state, wards = replace(state, site=site.model_copy(update={"change": WhatIf()})), {}
    for unit, ward in site.wards.items():
        later = {since: beds for since, beds in bed_changes(state, unit).items() if since > day}
        wards[unit] = ward.model_copy(
            update={"beds": beds_on(state, unit, day), "beds_from": later}
        )
    return site.model_copy(update={"wards": wards})


def without_logged_beds(state: State) -> State:
    """The state less its changes of capacity, which would overrule any scenario."""
    return replace(state, census=replace(state.census, capacity={}))
