"""Questions to the agents, their answers, and the twin's verdicts."""

from typing import ClassVar, Literal, Self, cast

from pydantic import AwareDatetime, JsonValue, ValidationInfo, model_validator

from bus_schemas.messages.envelope import PAYLOADS, TOLERANT, Payload, Reason, Sender, tolerance
from bus_schemas.site.agents import CHALLENGER, ROLES, Role

Outcome = Literal["applied", "shadowed", "refused", "late"]


class Question(Payload):
    """An event that an agent answers."""

    ASKS: ClassVar[Role]


class Action(Payload):
    """An agent's answer. The message's `cause` names the question.

    `stale_since` is set if the feed has been quiet since then, so the advice may be out of date.
    """

    stale_since: AwareDatetime | None = None


class Declined(Action):
    """The agent cannot answer, and says why in place of a number."""

    TYPE = "action.declined"
    SENDERS = ROLES

    reason: Reason


class Challenged(Payload):
    """What the challenger of `agent` would answer: the `type` and the data of an action.

    It gets no verdict, and is never carried out.
    """

    TYPE = "challenger.answered"
    SENDERS = (CHALLENGER,)

    agent: Role
    type: str
    answer: dict[str, JsonValue]

    @staticmethod
    def of(agent: Role, action: Action) -> "Challenged":
        answer = action.model_dump(mode="json", exclude_none=True)
        return Challenged(agent=agent, type=action.TYPE, answer=answer)

    @property
    def action(self) -> Action:
        return cast(Action, PAYLOADS[self.type].model_validate(self.answer, **TOLERANT))

    @model_validator(mode="after")
    def _holds_an_action(self, info: ValidationInfo) -> Self:
        if not issubclass(PAYLOADS.get(self.type, Payload), Action):
            raise ValueError("type must be that of an action")
        PAYLOADS[self.type].model_validate(self.answer, **tolerance(info))
        return self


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
