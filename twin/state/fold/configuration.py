"""Settings, models and the opening state."""

from datetime import datetime

from bus_schemas.errors import Impossible
from bus_schemas.messages.configuration import AgentSetup, Configured, ModelChanged, Opened
from bus_schemas.messages.envelope import Message
from bus_schemas.site.agents import Role
from twin.state import State, folds
from twin.state.arrivals import BookedElective, EmergencyVisit


@folds(Configured)
def _configured(state: State, event: Message, data: Configured, at: int) -> None:
    if state.seq == 0 or state.clock == 0:
        state.began_at = at
    state.configured_at = max(state.clock, at)
    state.site, state.origin, state.mode = data.site, data.origin, data.mode
    if _cast(state.agents) != _cast(data.agents):
        state.questions.recast_at = event.seq or 0
    state.agents = dict(data.agents)


def _cast(agents: dict[Role, AgentSetup]) -> dict[Role, bool]:
    return {role: setup.challenger is not None for role, setup in agents.items()}


@folds(ModelChanged)
def _model_changed(state: State, event: Message, data: ModelChanged, at: int) -> None:
    if data.agent not in state.agents:
        raise Impossible(f"this site runs no {data.agent}")
    state.agents[data.agent] = state.agents[data.agent].model_copy(update={"model": data.model})


@folds(Opened)
def _opened(state: State, event: Message, data: Opened, at: int) -> None:
    for stay in data.stays:
        state.wards.admit(stay.subject, stay.data, int(stay.time.timestamp()))
        held = state.wards.stays[stay.subject]
        held.entered, held.spell_began = _instant(stay.entered), _instant(stay.spell_began)
    for visit in data.visits:
        arrived = EmergencyVisit.of(visit.data, int(visit.time.timestamp()))
        arrived.decided, arrived.home = _instant(visit.decided), visit.home
        arrived.specialty = visit.specialty
        state.emergency[visit.subject] = arrived
    for each in data.electives:
        state.bookings[each.subject] = BookedElective.of(each.data, int(each.time.timestamp()))
    for listing in data.listings:
        joined = int(listing.time.timestamp())
        state.waitlist.join(listing.subject, listing.data.patient_class, joined)
    for booking in data.bookings:
        state.clinic.book(booking.subject, booking.data, int(booking.time.timestamp()))
    state.waitlist.turns = dict(data.turns)


def _instant(time: datetime | None) -> int | None:
    return int(time.timestamp()) if time else None
