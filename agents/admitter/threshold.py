"""The baselines: admit while fewer than two wait, whenever possible, or never."""

from sys import maxsize

from agents.models import Model
from agents.policy import Policy
from bus_schemas.messages.clinic import SlotDecided, SlotOpened
from bus_schemas.messages.envelope import Message, data_of
from twin.model.clinic_rules import admit_below
from twin.state import State


def _admitting_below(limit: int) -> Policy:
    def decide(state: State, event: Message, model: Model | None) -> SlotDecided:
        return admit_below(data_of(event, SlotOpened), limit)

    return Policy(decide)


POLICY = _admitting_below(2)  # the best limit in the plain session, at light and at heavy demand
ADMIT_ALL = _admitting_below(maxsize)
ADMIT_NOBODY = _admitting_below(0)
