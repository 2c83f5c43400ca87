"""A wire with no broker: the agents answer in the runner's own thread."""

from collections.abc import Iterable, Sequence

from agents.models import ModelStore
from bus_schemas.errors import WardtwinError
from bus_schemas.messages.envelope import Message
from bus_schemas.replies import Head, Refused, Reply
from replay.log import Entry
from replay.ports import RawMessage
from replay.respond import players, respond
from replay.sequencer import Sequencer


class LocalWire:
    """The agents fold their own state, as they would over a broker, so they decide alike."""

    def __init__(self, sequencer: Sequencer, models: ModelStore) -> None:
        self._models = models
        self._letters: list[RawMessage] = []
        self._state = sequencer.log.state(sequencer.head.answered_through)
        self._follow(sequencer.log.events(self._state.seq))
        if sequencer.state.questions.recast_at > sequencer.head.answered_through:
            self._letters = []  # the runner leaves those questions to the staff rule

    def publish(self, entries: Sequence[Entry]) -> None:
        self._follow(entry.event for entry in entries)

    def beat(self, head: Head) -> None:
        """Nothing is lost here, so nobody listens."""

    def reply(self, sender: str, reply: Reply) -> None:
        if isinstance(reply, Refused):
            raise WardtwinError(f"the {sender} agent's answer was refused: {reply.reason}")

    def receive(self, timeout_seconds: float) -> Sequence[RawMessage]:
        letters, self._letters = self._letters, []
        return letters

    def _follow(self, events: Iterable[Message]) -> None:
        for event in events:
            self._state.apply(event)
            if event.id not in self._state.questions.open:
                continue
            for player in players(self._state):
                if action := respond(player, self._state, event, self._models):
                    self._letters.append(RawMessage(player, action.encode().encode()))
