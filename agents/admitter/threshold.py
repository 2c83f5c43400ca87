"""The baseline: admit while fewer than two wait."""

from agents.models import Model
from agents.policy import Policy
from bus_schemas.messages.clinic import SlotDecided, SlotOpened
from bus_schemas.messages.envelope import Message, data_of
from twin.clinic_rules import admit_below
from twin.state import State

BEST_LIMIT = 2  # in the plain session, at light and at heavy demand


def decide(state: State, event: Message, model: Model | None) -> SlotDecided:
    return admit_below(data_of(event, SlotOpened), BEST_LIMIT)


POLICY = Policy(decide)
