"""The event log: one SQLite file, and the only truth about a site."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2b
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, Self
from uuid import uuid4

from bus_schemas.errors import BadInput, Refusal
from bus_schemas.messages.configuration import Configured
from bus_schemas.messages.envelope import Message, cannot_fold, data_of, decode
from bus_schemas.messages.intake import ClockSetBack
from replay.log.database import Damaged, Database
from replay.log.snapshots import Snapshots
from twin.state import State

COLUMNS = "seq, source, id, type, subject, clock, received, body"
Row = tuple[int, str, str, str, str | None, int, float, str]

# One long read would keep SQLite from reusing its journal, which slows every commit meanwhile.
READ_EVENTS = 1000


class Entry(NamedTuple):
    """An event, its JSON text, and the wall-clock time at which it arrived."""

    event: Message
    body: str
    received: float


def link_of(previous: bytes, row: Row) -> bytes:
    """A row's link in the hash chain, which covers each of its columns and every row before it."""
    seq, source, name, kind, subject, clock, received, body = row
    text = f"{seq} {source} {name} {kind} {subject} {clock} {float(received).hex()} {body}"
    return blake2b(previous + text.encode(), digest_size=16).digest()


class EventLog:
    """One connection to a log. Only the sequencer appends; anyone may read meanwhile."""

    def __init__(self, path: Path) -> None:
        if not path.exists():
            raise BadInput(
                f"there is no log in {path.parent}: "
                "start one with `wardtwin up` or `wardtwin import`, or name another with --data"
            )
        self.path, self.db = path, Database(path)
        self.snapshots = Snapshots(self.db)

    @staticmethod
    def create(path: Path) -> None:
        """Make an empty log for its owner alone. Nobody ever sees it half made."""
        with TemporaryDirectory(dir=path.parent) as folder:
            draft = Path(folder) / path.name
            draft.touch(mode=0o600)
            Database(draft, new=True).close()
            with EventLog(draft) as log:
                log.set_note("log", uuid4().hex)
            draft.replace(path)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.db.close()

    @property
    def id(self) -> str:
        """A random name, which changes if rows are ever removed."""
        return self.note("log") or ""

    @property
    def head(self) -> int:
        """The newest `seq`, or 0."""
        return int(self.db.value("SELECT coalesce(max(seq), 0) FROM events"))

    def append(self, entries: Iterable[Entry]) -> None:
        """Commit all of the entries, or none."""
        with self.db.transaction():
            last = self.db.row("SELECT clock, link FROM events ORDER BY seq DESC LIMIT 1")
            clock, link = last or (-(2**62), b"")
            rows = []
            for e, body, received in entries:
                clock = e.at if e.type == ClockSetBack.TYPE else max(clock, e.at)
                row = (e.seq or 0, e.source, e.id, e.type, e.subject, clock, received, body)
                link = link_of(link, row)
                rows.append((*row, link))
            self.db.run_each("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
            self.seal()

    def seq_of(self, source: str, message_id: str) -> int | None:
        """Where a sender's message stands in the log, if it does."""
        seq: int | None = self.db.value(
            "SELECT seq FROM events WHERE source = ? AND id = ? AND source != 'twin'",
            source,
            message_id,
        )
        return seq

    def configuration(self) -> Configured | None:
        """The latest configuration, without a fold. A log that has not begun has none."""
        seq = self.db.value("SELECT max(seq) FROM events WHERE type = ?", Configured.TYPE)
        return data_of(next(self.events(seq - 1, seq)), Configured) if seq else None

    def seq_at(self, instant: int) -> int:
        """The last event before the log's clock last passed an instant, or 0."""

        def clock(seq: int) -> int:  # it seldom goes back, so no index is needed
            return int(
                self.db.value("SELECT clock FROM events WHERE seq >= ? ORDER BY seq LIMIT 1", seq)
            )

        first, last = 1, self.head
        query = "SELECT seq, clock FROM events WHERE type = ? ORDER BY seq DESC"
        for seq, set_to in list(self.db.rows(query, ClockSetBack.TYPE)):
            if set_to <= instant:
                first = seq
                break
            last = seq - 1
        return first - 1 + bisect_right(range(first, last + 1), instant, key=clock)

    def received(self, seq: int) -> float | None:
        """The wall-clock time at which an event arrived."""
        received: float | None = self.db.value("SELECT received FROM events WHERE seq = ?", seq)
        return received

    def bodies(
        self, after: int = 0, through: int | None = None, types: Sequence[str] = ()
    ) -> Iterator[str]:
        """Events as JSON text in `seq` order, of all types unless some are named."""
        wanted = "seq > ? AND seq <= ?"
        if types:
            marks = ", ".join("?" * len(types))
            wanted = f"seq IN (SELECT seq FROM events WHERE {wanted} AND type IN ({marks}))"
        through = self.head if through is None else through
        query = f"SELECT body FROM events WHERE {wanted} ORDER BY seq"
        return (
            body
            for first in range(max(after, 0), min(through, self.head), READ_EVENTS)
            for (body,) in list(
                self.db.rows(query, first, min(first + READ_EVENTS, through), *types)
            )
        )

    def events(
        self, after: int = 0, through: int | None = None, types: Sequence[str] = ()
    ) -> Iterator[Message]:
        """Events in `seq` order, in today's format, of all types unless some are named."""
        for body in self.bodies(after, through, types):
            try:
                yield decode(body, tolerant=True)
            except Refusal as refusal:
                if refusal.code == "unknown_type":
                    raise cannot_fold(body, refusal) from None
                raise Damaged(self.path, f"an event cannot be read: {refusal}") from None

    def state(self, through: int | None = None) -> State:
        """The fold of the log up to an event, by default its last."""
        with self.db.transaction():
            through = self.head if through is None else through
            state = self.snapshot_state(through)
            for _ in self.fold(state, through):
                pass
        return state

    def snapshot_state(self, through: int) -> State:
        """The latest state that is at hand without folding, and not past an event."""
        snapshot = self.snapshots.newest(through)
        return State.load(snapshot) if snapshot else State()

    def fold(self, state: State, through: int | None = None) -> Iterator[Message]:
        """Yield each later event just after `state` has taken it in."""
        for event in self.events(state.seq, through):
            try:
                state.apply(event)
            except Refusal as refusal:
                raise Damaged(self.path, f"event {event.seq} is impossible: {refusal}") from None
            yield event

    def note(self, key: str) -> str | None:
        """A fact that is no event and stays off the bus, such as the simulator's seed."""
        value: str | None = self.db.value("SELECT value FROM notes WHERE key = ?", key)
        return value

    def notes(self) -> dict[str, str]:
        return dict(self.db.rows("SELECT key, value FROM notes ORDER BY key"))

    def set_note(self, key: str, value: str) -> None:
        with self.db.transaction():
            self.db.run("INSERT OR REPLACE INTO notes VALUES (?, ?)", key, value)
            self.seal()

    def seal(self) -> None:
        """Record where the chain ends, since a chain cannot show that it has lost its tail."""
        self.db.run("UPDATE seal SET seq = ?, digest = ?", *self._seal())

    def faults(self, after: int = 0) -> Iterator[str]:
        """Each break in the chain past an event. Call it within a transaction."""
        link = self.db.value("SELECT link FROM events WHERE seq = ?", after) or b""
        for row in self.db.rows(
            f"SELECT {COLUMNS}, link FROM events WHERE seq > ? ORDER BY seq", after
        ):
            if not _follows(link, row[:-1], row[-1]):
                if row[0] == after + 1:
                    yield f"event {row[0]} was altered"
                else:
                    yield _missing(after + 1, row[0] - 1)
            after, link = row[0], row[-1]
        sealed = self.db.row("SELECT seq, digest FROM seal")
        if sealed and isinstance(sealed[0], int) and sealed[0] > after:
            yield _missing(after + 1, sealed[0])
        elif sealed != self._seal():
            yield "the seal does not match the last event and the notes"

    def _seal(self) -> tuple[int, bytes]:
        last = self.db.row("SELECT seq, hex(link) FROM events ORDER BY seq DESC LIMIT 1")
        seq, link = last or (0, "")
        return seq, blake2b(f"{link} {self.notes()!a}".encode(), digest_size=16).digest()


def _follows(previous: bytes, row: Row, link: bytes) -> bool:
    try:
        return link_of(previous, row) == link
    except (TypeError, ValueError):  # SQLite lets any column hold anything
        return False


def _missing(first: int, last: int) -> str:
    return f"event {first} is missing" if first == last else f"events {first} to {last} are missing"
