"""The event log: one SQLite file, and the only truth about a site."""

import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Self
from uuid import uuid4

from bus_schemas.errors import BadInput
from bus_schemas.messages.envelope import Message, decode
from twin.state import State

FORMAT = 1
_SCHEMA = f"""
BEGIN;
CREATE TABLE events (
    seq INTEGER PRIMARY KEY,
    source TEXT NOT NULL,
    id TEXT NOT NULL,
    type TEXT NOT NULL,
    subject TEXT,
    at INTEGER NOT NULL,
    received REAL NOT NULL,
    body TEXT NOT NULL
);
CREATE UNIQUE INDEX repeats ON events (source, id) WHERE source != 'twin';
CREATE TABLE snapshots (seq INTEGER PRIMARY KEY, state TEXT NOT NULL);
CREATE TABLE notes (key TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO notes VALUES ('log', '{{log}}');
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class Entry(NamedTuple):
    """An event, its JSON text, and the wall-clock time at which it arrived."""

    event: Message
    body: str
    received: float


class EventLog:
    """One connection to a log. Only the sequencer appends; anyone may read meanwhile."""

    def __init__(self, path: Path, *, create: bool = False) -> None:
        if not (create or path.exists()):
            raise BadInput(
                f"there is no log in {path.parent}: "
                "start one with `wardtwin up` or `wardtwin import`, or name another with --data"
            )
        self.path = path
        try:
            self._db = sqlite3.connect(path, timeout=30)
            version = self._db.execute("PRAGMA user_version").fetchone()[0]
            if version > FORMAT:
                raise BadInput(
                    f"{path} has log format {version}, and this wardtwin reads up to {FORMAT}: "
                    "upgrade wardtwin"
                )
            self._db.execute("PRAGMA synchronous = FULL")
            if version == 0 and create:
                self._db.execute("PRAGMA journal_mode = WAL")
                self._db.executescript(_SCHEMA.format(log=uuid4().hex))
            self.id = self.note("log") or ""
        except sqlite3.DatabaseError as error:
            raise BadInput(f"{path} cannot be opened as a log: {error}") from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._db.close()

    @property
    def head(self) -> int:
        """The newest `seq`, or 0."""
        return int(self._db.execute("SELECT coalesce(max(seq), 0) FROM events").fetchone()[0])

    def append(self, entries: Sequence[Entry]) -> None:
        """Commit all of the entries, or none."""
        with self._db:
            self._db.executemany(
                "INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                (
                    (e.seq, e.source, e.id, e.type, e.subject, e.at, received, body)
                    for e, body, received in entries
                ),
            )

    def seq_of(self, source: str, message_id: str) -> int | None:
        """Where a sender's message stands in the log, if it does."""
        row = self._db.execute(
            "SELECT seq FROM events WHERE source = ? AND id = ? AND source != 'twin'",
            (source, message_id),
        ).fetchone()
        return row[0] if row else None

    def bodies(
        self, after: int = 0, through: int | None = None, types: Sequence[str] = ()
    ) -> Iterator[str]:
        """Events as JSON text in `seq` order, of all types unless some are named."""
        of_types = f"AND type IN ({', '.join('?' * len(types))})" if types else ""
        rows = self._db.execute(
            f"SELECT body FROM events WHERE seq > ? AND seq <= ? {of_types} ORDER BY seq",
            (after, self.head if through is None else through, *types),
        )
        return (body for (body,) in rows)

    def events(
        self, after: int = 0, through: int | None = None, types: Sequence[str] = ()
    ) -> Iterator[Message]:
        return map(decode, self.bodies(after, through, types))

    def state(self, through: int | None = None) -> State:
        """The fold of the log up to an event, by default its last."""
        through = self.head if through is None else through
        snapshot = self.snapshot(through)
        state = State.load(snapshot) if snapshot else State()
        for event in self.events(state.seq, through):
            state.apply(event)
        return state

    def snapshot(self, through: int) -> str | None:
        """The newest snapshot that is not past an event."""
        row = self._db.execute(
            "SELECT state FROM snapshots WHERE seq <= ? ORDER BY seq DESC LIMIT 1", (through,)
        ).fetchone()
        return row[0] if row else None

    def save_snapshot(self, state: State) -> None:
        with self._db:
            self._db.execute("DELETE FROM snapshots")
            self._db.execute("INSERT INTO snapshots VALUES (?, ?)", (state.seq, state.dump()))

    def note(self, key: str) -> str | None:
        """A fact that is no event and stays off the bus, such as the simulator's seed."""
        row = self._db.execute("SELECT value FROM notes WHERE key = ?", (key,)).fetchone()
        return row[0] if row else None

    def set_note(self, key: str, value: str) -> None:
        with self._db:
            self._db.execute("INSERT OR REPLACE INTO notes VALUES (?, ?)", (key, value))
