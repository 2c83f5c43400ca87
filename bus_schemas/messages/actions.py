"""Questions to the agents, their answers, and the twin's verdicts."""

from typing import ClassVar, Literal

from bus_schemas.messages.envelope import Payload, Reason, Sender
from bus_schemas.site.agents import ROLES, Role

Outcome = Literal["applied", "shadowed", "refused", "late"]


class Question(Payload):
    """An event that an agent answers."""

    ASKS: ClassVar[Role]


class Action(Payload):
    """An agent's answer. The message's `cause` names the question."""


class Declined(Action):
    """The agent cannot answer, and says why in place of a number."""

    TYPE = "action.declined"
    SENDERS = ROLES

    reason: Reason


class Settled(Payload):
    """The twin's verdict on the action named in `cause`."""

    TYPE = "action.settled"

    agent: Sender
    outcome: Outcome
    reason: Reason | None = None


class Lapsed(Payload):
    """No valid answer to the question in `cause` came by the deadline: the staff rule decides."""

    TYPE = "question.lapsed"

    agent: Sender
