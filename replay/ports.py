"""What the runner is handed: a world, a wire, a clock and watchers."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from bus_schemas.messages.envelope import Message, Payload
from bus_schemas.replies import Head, Reply
from replay.log import Entry
from twin.state import State


class World(Protocol):
    """Where events come from: the simulated hospital, or a real one's feed."""

    def next_at(self) -> int | None:
        """The instant of the next events, or `None` at the end."""

    def step(self) -> None:
        """Record all events of that instant."""

    def take(self, message: Message) -> None:
        """Record a feed's message and what follows from it, or raise `Refusal`."""

    def carry_out(self, question: Message, action: Payload | None) -> None:
        """Act on an answer, or without one on the staff rule."""


class Job(Protocol):
    """Work between steps, such as nightly learning. It is called often, and knows when it is due.

    No question is open. It may record events, and calls `flush` before it reads the log.
    """

    def __call__(self, flush: Callable[[], None], /) -> None: ...


class RawMessage(NamedTuple):
    """Unchecked bytes from the inbox of `sender`."""

    sender: str
    content: bytes


class Wire(Protocol):
    """The sequencer's end of the bus. It may lose or repeat anything."""

    def publish(self, entries: Sequence[Entry]) -> None: ...

    def beat(self, head: Head) -> None: ...

    def reply(self, sender: str, reply: Reply) -> None: ...

    def receive(self, timeout_seconds: float) -> Sequence[RawMessage]:
        """What has come, waiting that long for the first letter."""


class Clock(Protocol):
    """The wall clock, as the `time` module offers it."""

    def time(self) -> float: ...

    def monotonic(self) -> float: ...


class Watcher:
    """Is told what the runner does, on the runner's thread. Override what you need."""

    def committed(self, entries: Sequence[Entry], state: State) -> None:
        """Events are in the log, and `state` is their fold."""

    def beat(self, state: State) -> None:
        """The runner is alive, and `state` is committed. About twice a second."""

    def refused(self, sender: str, code: str, reason: str) -> None:
        """A message was refused."""

    def answered(self, agent: str, seconds: float) -> None:
        """An action was settled, that long after its question was published."""
