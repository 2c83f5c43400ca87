"""A real hospital as the runner's world: standing still, or played from an extract."""

from bus_schemas.errors import Refusal
from bus_schemas.messages.envelope import Message, Payload
from wardtwin.intake.changes import Changes
from wardtwin.intake.loading import Loading


class StoppedWorld:
    """A real hospital in which nothing more happens."""

    def next_at(self) -> int | None:
        return None

    def step(self) -> None:
        """Nothing is due."""

    def take(self, message: Message) -> None:
        raise Refusal("forbidden", "this twin takes no live feed")

    def carry_out(self, question: Message, action: Payload | None) -> None:
        """Nothing is ever carried out in a real hospital."""


class Playback(StoppedWorld):
    """Plays an extract as news in the order of time, so an admission never carries its discharge.

    The whole extract is in the records from the start, so a run that is stopped loses nothing.
    """

    def __init__(self, loading: Loading, changes: Changes) -> None:
        self._transaction = loading.transaction
        position, clock = self._transaction.position, self._transaction.sequencer.state.clock
        played = position.played if position.playing and position.played is not None else clock
        position.played = played
        changes.play_after(played)
        self._event_writer = loading.event_writer(changes, lambda *_: True)
        self._event_writer.open(restate=True)
        self._event_writer.catch_up(played)
        loading.announce()
        self._note_position()

    def next_at(self) -> int | None:
        return self._event_writer.next_at()

    def step(self) -> None:
        self._transaction.db.begin()
        position = self._transaction.position
        position.played = max(position.played or 0, self.next_at() or 0)
        self._event_writer.step()
        self._note_position()

    def _note_position(self) -> None:
        position = self._transaction.position
        position.playing = self.next_at() is not None
        if not position.playing:
            self._event_writer.close()
        position.save(self._transaction.db)
