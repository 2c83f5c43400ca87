"""The one writer of a site's log."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from uuid import uuid4

from bus_schemas.messages.envelope import Message
from bus_schemas.replies import Head, Page, Snapshot
from replay.log import Entry, EventLog
from replay.log.database import Damaged
from replay.log.history import CacheWriter
from replay.log.migration import migrate
from twin.state import Draft

SNAPSHOT_EVERY = 10_000  # events
HISTORY_SPARSER = 10  # times, since an import would spend longer on snapshots than on events
PAGE_EVENTS = 1000
SPILL_EVENTS = 500  # more would outlive the garbage collector's young generations


class Sequencer:
    """Numbers events, folds them into `state`, and commits them in groups.

    `state` runs ahead of the log until `commit`. Nothing is published or confirmed before then.
    After a failed commit it stays ahead, so the sequencer is of no further use.
    """

    def __init__(self, log: EventLog, now: Callable[[], float]) -> None:
        self.log, self._now = log, now
        self.staged: list[Entry] = []
        self._staged_ids: dict[tuple[str, str], int] = {}
        self._spilling, self._spill_at, self._spill_from = False, SPILL_EVENTS, 0
        self._unpublished: list[Entry] = []
        self._cache: CacheWriter | None = None
        log.db.keep_temporary_files_here()
        self.state = log.snapshot_state(log.head)
        self._snapshot_at = self.state.seq
        with log.db.transaction():
            if fault := next(log.faults(self.state.seq), None):
                raise Damaged(log.path, fault)
            migrate(log.db)
            log.snapshots.discard(after=self.state.seq)
            for _ in log.fold(self.state):
                self._snapshot_if_due()
        self.head = Head(
            log=log.id, run=uuid4().hex, resumed_from=self.state.seq, seq=0, answered_through=0
        )
        self._move_head()

    def record(self, draft: Draft) -> Message:
        """Stage an event. One that raises `Refusal` has changed nothing."""
        event = self.state.record(draft)
        self._stage(event, event.encode())
        return event

    def accept(self, message: Message) -> Message:
        """Stage a sender's message."""
        return self.record(
            Draft(
                message.data, message.at, message.subject, message.cause, message.source, message.id
            )
        )

    def restore(self, event: Message, body: str) -> None:
        """Stage an exported event as it is."""
        self.state.apply(event)
        self._stage(event, body)

    def seq_of(self, message: Message) -> int | None:
        """The place of a message that was accepted before."""
        return self._staged_ids.get((message.source, message.id)) or self.log.seq_of(
            message.source, message.id
        )

    def commit(self) -> list[Entry]:
        """Store what is staged, with all written since `log.db.begin`, and return it."""
        entries = self.staged
        if entries:
            self.log.append(entries)
            self.staged, self._staged_ids = [], {}
            self._move_head()
            if self._cache:
                self._cache.see(entries)
        if not self._spilling:
            self.log.db.commit()
        self._snapshot_if_due()
        entries, self._unpublished = self._unpublished + entries, []
        return entries

    @contextmanager
    def all_or_nothing(self, publish_up_to: int = 0) -> Iterator[None]:
        """Commit all that is staged by the end of the block, or none of it, in bounded memory.

        Others see the log as it was meanwhile. If it comes to at most `publish_up_to` events, the
        next `commit` returns them. More are not published: consumers catch up on them.
        """
        self.log.db.keep_temporary_files_here()
        self._spill_from = began_at = self.state.seq - len(self.staged)
        with self.log.db.transaction():
            self._cache = cache = CacheWriter(self.log)
            self._spilling, self._spill_at = True, max(SPILL_EVENTS, publish_up_to + 1)
            try:
                yield
                entries = self.commit()
                if self.state.seq - began_at <= publish_up_to:
                    self._unpublished = entries
            finally:
                self._spilling, self._cache = False, None
            self._snapshot_if_due()
        self.log.db.commit()
        cache.save()

    def snapshot(self) -> Snapshot:
        return Snapshot(head=self.head, state=self.log.snapshots.newest(self.head.answered_through))

    def page(self, after: int) -> Page:
        events = tuple(islice(self.log.bodies(after), PAGE_EVENTS))
        return Page(head=self.head, after=after, events=events)

    def _stage(self, event: Message, body: str) -> None:
        self.staged.append(Entry(event, body, self._now()))
        self._staged_ids[event.source, event.id] = self.state.seq
        if self._spilling and len(self.staged) >= self._spill_at:
            self._spill_at = SPILL_EVENTS
            self.commit()

    def _snapshot_if_due(self) -> None:
        """It waits for a moment with no open question, so that it delays no answer."""
        every = SNAPSHOT_EVERY
        if self._spilling:
            every = max(HISTORY_SPARSER * every, (self._snapshot_at - self._spill_from) // 3)
        if self.state.seq >= self._snapshot_at + every and not self.state.questions.open:
            self.log.snapshots.save(self.state)
            self._snapshot_at = self.state.seq

    def _move_head(self) -> None:
        oldest = next(iter(self.state.questions.open.values()), None)
        answered = oldest.seq - 1 if oldest and oldest.seq else self.state.seq
        self.head = self.head.model_copy(
            update={"seq": self.state.seq, "answered_through": answered}
        )
