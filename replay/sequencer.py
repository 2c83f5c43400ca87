"""The one writer of a site's log."""

from collections.abc import Callable

from bus_schemas.messages.envelope import Message
from bus_schemas.replies import Head, Page, Snapshot
from replay.log import Entry, EventLog
from twin.state import Draft

SNAPSHOT_EVERY = 20_000  # events
PAGE_EVENTS = 1000


class Sequencer:
    """Numbers events, folds them into `state`, and commits them in groups.

    `state` runs ahead of the log until `commit`. Nothing is published or confirmed before then.
    """

    def __init__(self, log: EventLog, now: Callable[[], float]) -> None:
        self.log, self._now = log, now
        self.state = log.state()
        self.staged: list[Entry] = []
        self._staged_ids: dict[tuple[str, str], int] = {}
        self._snapshot_at = self.state.seq - self.state.seq % SNAPSHOT_EVERY
        self.head = self._head()

    def record(self, draft: Draft) -> Message:
        """Stage an event. One that raises `Refusal` has changed nothing."""
        event = self.state.record(draft)
        self.staged.append(Entry(event, event.encode(), self._now()))
        if draft.id:
            self._staged_ids[draft.source, draft.id] = self.state.seq
        return event

    def accept(self, message: Message) -> Message:
        """Stage a sender's message."""
        return self.record(
            Draft(
                message.data, message.at, message.subject, message.cause, message.source, message.id
            )
        )

    def seq_of(self, message: Message) -> int | None:
        """The place of a message that was accepted before."""
        return self._staged_ids.get((message.source, message.id)) or self.log.seq_of(
            message.source, message.id
        )

    def commit(self) -> list[Entry]:
        """Store what is staged, and return it."""
        entries = self.staged
        if entries:
            self.log.append(entries)
            self.staged, self._staged_ids = [], {}
            self.head = self._head()
        # A snapshot never passes an open question, whose agent needs the state at that event.
        if self.state.seq >= self._snapshot_at + SNAPSHOT_EVERY and not self.state.questions.open:
            self.log.save_snapshot(self.state)
            self._snapshot_at = self.state.seq
        return entries

    def snapshot(self) -> Snapshot:
        return Snapshot(head=self.head, state=self.log.snapshot(self.head.answered_through))

    def page(self, after: int) -> Page:
        through = min(self.head.seq, after + PAGE_EVENTS)
        return Page(head=self.head, events=tuple(self.log.bodies(after, through)))

    def _head(self) -> Head:
        oldest = next(iter(self.state.questions.open.values()), None)
        answered = oldest.seq - 1 if oldest and oldest.seq else self.state.seq
        return Head(log=self.log.id, seq=self.state.seq, answered_through=answered)
