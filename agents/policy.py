"""What an agent is: a pure function, and the model that it needs."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

from agents.models import Model
from bus_schemas.messages.actions import Action, Challenged
from bus_schemas.messages.envelope import Message
from bus_schemas.site import Site
from twin.draws import key_of
from twin.history import History
from twin.state import State

T = TypeVar("T")


class Progress(Protocol):
    """Wraps the steps of long work, so that the caller can show a progress bar."""

    def __call__(self, steps: Sequence[T], description: str, /) -> Iterable[T]: ...


def quietly(steps: Sequence[T], description: str, /) -> Iterable[T]:
    return steps


@dataclass(frozen=True)
class Policy:
    """One way to play a role.

    `decide(state, event, model)` gets the state just after the question, and must not change it.
    It has no clock, socket or memory, and takes its random numbers from `seed_of(event)`.

    `model_for(site, current, progress)` returns the model to use at a site: `current` if that
    still fits, or else a shipped or newly trained one. `warm_up` does slow imports and
    compilation ahead of the first deadline.

    `release` is logged. Raise it whenever the same question may get another answer, so that a
    replay of an earlier log can say why.

    A planner's `look_back(state, at, history)` gives the plan that it would have made at a past
    instant, from the latest state and the log's history, and must use nothing that came later.
    Without it the planner is not scored on imported history.
    """

    decide: Callable[[State, Message, Model | None], Action]
    model_for: Callable[[Site, Model | None, Progress], Model] | None = None
    warm_up: Callable[[], None] | None = None
    release: int = 1
    look_back: Callable[[State, int, History | None], Action] | None = None


def seed_of(event: Message) -> int:
    """A 64-bit seed that is the same whenever this question is asked, whatever its `seq`."""
    return key_of(event.type, event.subject, event.at)


def answer(sender: str, question: Message, action: Action | Challenged) -> Message:
    """The message that carries an action. Its id derives from the question's."""
    return Message(
        id=f"{sender}-{question.seq}",
        source=sender,
        type=action.TYPE,
        time=question.time,
        subject=question.subject,
        cause=question.id,
        data=action,
    )
