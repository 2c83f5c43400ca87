"""The spool: a live feed's messages that were acknowledged while the twin was busy or down."""

import logging
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from threading import Lock
from typing import Any, Self

from bus_schemas.errors import BadInput, Refusal, WardtwinError
from bus_schemas.messages.envelope import FEED, Message, decode
from replay.ports import Watcher, World
from wardtwin.home import Home

FILE = "spool.sqlite"
MAX_MESSAGES = 1_000_000
MESSAGES_AT_ONCE = 200
LOOK_SECONDS = 0.1
DRAIN_SECONDS = 0.5
_SETUP = """
PRAGMA synchronous = EXTRA;
PRAGMA fullfsync = ON;
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS reports (number INTEGER PRIMARY KEY AUTOINCREMENT, body TEXT NOT NULL);
"""

log = logging.getLogger(__name__)


class Spool:
    """`feed.reported` messages in order of arrival, so pseudonymised, for any process or thread.

    It is a file of its own, since an import holds the log's for as long as it runs. The file is
    made with the first message, and a message that is taken out is overwritten.
    """

    def __init__(self, home: Home) -> None:
        self.path, self._turn = home.path / FILE, Lock()
        self._connection: sqlite3.Connection | None = None
        self._first = 0  # the number of the oldest message, at the last look

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._turn:
            if self._connection:
                self._connection.close()
            self._connection = None

    def count(self) -> int:
        """How many messages wait. They leave in order, so their numbers have no gaps."""
        first, last = self._span()
        return last - first + 1 if last else 0

    def is_empty(self) -> bool:
        """Whether no message waits. If the twin has begun to take them, it gets time to finish.

        Otherwise a steady sender would keep the spool in use for ever, which is far slower.
        """
        gives_up, (first, _) = time.monotonic() + DRAIN_SECONDS, self._span()
        is_draining = 0 < self._first < first
        while first and is_draining and time.monotonic() < gives_up:
            time.sleep(LOOK_SECONDS / 10)
            first, _ = self._span()
        self._first = first
        return not first

    def add(self, message: Message) -> None:
        """Return once the message is on the disk. Raises `WardtwinError` if it cannot be."""
        if self.count() >= MAX_MESSAGES:
            raise WardtwinError(f"{MAX_MESSAGES:,} messages wait for the twin already: start it")
        with self._open() as db:
            db.execute("INSERT INTO reports (body) VALUES (?)", (message.encode(),))

    def drain(
        self, world: World, commit: Callable[[], object], watchers: Sequence[Watcher] = ()
    ) -> None:
        """Hand the waiting messages to a live world, and delete each only after `commit`.

        A kill between the two repeats some, which changes nothing.
        """
        last, query = self._span()[1], "SELECT * FROM reports WHERE number <= ? ORDER BY 1 LIMIT ?"
        while last and (rows := self._rows(query, last, MESSAGES_AT_ONCE)):
            for _, body in rows:
                self._hand_over(body, world, watchers)
            commit()
            self._rows("DELETE FROM reports WHERE number <= ?", rows[-1][0])

    def copy_to(self, home: Home) -> None:
        """Give another data directory the messages that wait here."""
        if self.count():
            (path := home.path / FILE).touch(mode=0o600)
            with self._open() as db, closing(sqlite3.connect(path)) as copy:
                db.backup(copy)

    def _hand_over(self, body: str, world: World, watchers: Sequence[Watcher]) -> None:
        try:
            world.take(decode(body, tolerant=True))
        except Refusal as refusal:
            if refusal.code in ("forbidden", "unknown_type"):  # no fault of the message
                raise BadInput(f"the messages in {self.path} cannot be taken: {refusal}") from None
            log.warning("HL7: a message that had waited in the spool was refused: %s", refusal)
            for watcher in watchers:
                watcher.refused(FEED, refusal.code, str(refusal))

    def _span(self) -> tuple[int, int]:
        query = "SELECT (SELECT min(number) FROM reports), (SELECT max(number) FROM reports)"
        ((first, last),) = self._rows(query) if self.path.exists() else [(0, 0)]
        return first or 0, last or 0

    def _rows(self, sql: str, *values: object) -> list[Any]:
        with self._open() as db:
            return db.execute(sql, values).fetchall()

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._turn:
                if self._connection is None:
                    if not self.path.exists():  # closing a descriptor would drop SQLite's locks
                        self.path.touch(mode=0o600)
                    db = sqlite3.connect(
                        self.path, timeout=30, isolation_level=None, check_same_thread=False
                    )
                    db.executescript(_SETUP)
                    self._connection = db
                yield self._connection
        except (OSError, sqlite3.DatabaseError) as error:
            raise WardtwinError(f"cannot use the spool {self.path}: {error}") from None


class SpoolReader:
    """A live twin's job of taking what waits in the spool."""

    def __init__(self, spool: Spool, world: World, watchers: Sequence[Watcher] = ()) -> None:
        self._spool, self._world, self._watchers = spool, world, watchers
        self._look_at = 0.0

    def __call__(self, flush: Callable[[], None]) -> None:
        if time.monotonic() >= self._look_at:
            self._spool.drain(self._world, flush, self._watchers)
            self._look_at = time.monotonic() + LOOK_SECONDS
