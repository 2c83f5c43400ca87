"""The SQLite file under a log: its tables, its transactions, and its failures in plain words."""

import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from bus_schemas.errors import BadInput, WardtwinError
from bus_schemas.upgrades import FORMAT

_SCHEMA = f"""
CREATE TABLE events (
    seq INTEGER PRIMARY KEY,
    source TEXT NOT NULL,
    id TEXT NOT NULL,
    type TEXT NOT NULL,
    subject TEXT,
    clock INTEGER NOT NULL,
    received REAL NOT NULL,
    body TEXT NOT NULL,
    link BLOB NOT NULL
);
CREATE UNIQUE INDEX repeats ON events (source, id) WHERE source != 'twin';
CREATE INDEX types ON events (type);
CREATE TABLE snapshots (seq INTEGER PRIMARY KEY, checksum BLOB NOT NULL, state BLOB NOT NULL);
CREATE TABLE notes (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE seal (seq INTEGER NOT NULL, digest BLOB NOT NULL);
INSERT INTO seal VALUES (0, x'');
PRAGMA user_version = {FORMAT};
PRAGMA journal_mode = WAL;
"""
_MAX_IDLE_WAL_BYTES = 64 << 20  # a large import grows the file, which then shrinks to this


class Damaged(BadInput):
    """A log that does not hold what was written to it."""

    def __init__(self, path: Path, fault: str) -> None:
        super().__init__(f"the log {path} is damaged ({fault}): restore it from a backup")
        self.fault = fault


class Database:
    """One connection. Every commit is on the disk when it returns."""

    def __init__(self, path: Path, *, new: bool = False) -> None:
        self.path = path
        with self._explained():
            self._connection = sqlite3.connect(path, timeout=30, isolation_level=None)
            self._connection.execute("PRAGMA synchronous = FULL")
            self._connection.execute("PRAGMA fullfsync = ON")  # macOS's plain fsync does not wait
            self._connection.execute(f"PRAGMA journal_size_limit = {_MAX_IDLE_WAL_BYTES}")
            if new:
                self._connection.executescript(_SCHEMA)
        version = self.format
        if version > FORMAT:
            raise BadInput(
                f"{path} has log format {version}, and this wardtwin reads up to {FORMAT}: "
                "upgrade wardtwin"
            )
        if version < 1:
            raise Damaged(path, "it is empty, or is not a wardtwin log")

    @property
    def format(self) -> int:
        """The file's format. An earlier one can be read, and the first writer migrates it."""
        return int(self.value("PRAGMA user_version"))

    def has_table(self, name: str) -> bool:
        return bool(self.value("SELECT count(*) FROM sqlite_schema WHERE name = ?", name))

    def close(self) -> None:
        self._connection.close()

    def rows(self, sql: str, *values: object) -> Iterator[Any]:
        with self._explained():
            for row in self._connection.execute(sql, values):  # noqa: UP028
                yield row  # `yield from` would close the cursor, perhaps after its connection

    def row(self, sql: str, *values: object) -> Any:
        """Run a statement, and return its first row or `None`."""
        try:
            return self._connection.execute(sql, values).fetchone()
        except sqlite3.DatabaseError as error:
            raise self._explain(error) from None

    def value(self, sql: str, *values: object) -> Any:
        """Run a statement, and return the first column of its first row or `None`."""
        row = self.row(sql, *values)
        return row[0] if row else None

    def run(self, sql: str, *values: object) -> None:
        self.row(sql, *values)

    def run_each(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        with self._explained():
            self._connection.executemany(sql, rows)

    def copy_to(self, path: Path) -> None:
        """Write the file as it is at one moment, without its free pages."""
        path.touch(mode=0o600)
        try:
            self._connection.execute("VACUUM INTO ?", (str(path),))
            with closing(sqlite3.connect(path)) as copy:
                copy.execute("PRAGMA journal_mode = WAL")
        except sqlite3.DatabaseError as error:
            raise WardtwinError(f"cannot copy {self.path}: {error}") from None
        with path.open("rb+") as file:  # VACUUM INTO does not wait for the disk
            os.fsync(file.fileno())

    def keep_temporary_files_here(self) -> None:
        """Make SQLite spill beside the log, and not into the system's temporary folder.

        `VACUUM`, savepoints and large sorts all spill patients' rows. The setting holds for the
        whole process, so call this again before such work.
        """
        folder = str(self.path.absolute().parent).replace("'", "''")
        with suppress(UnicodeEncodeError):  # SQL cannot spell this folder's name
            self.run(f"PRAGMA temp_store_directory = '{folder}'")

    def begin(self) -> None:
        """Hold what is written from here on, to be committed with the sequencer's next events."""
        if not self._connection.in_transaction:
            self.run("BEGIN")

    def commit(self) -> None:
        if self._connection.in_transaction:
            self.run("COMMIT")

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Commit all or nothing, and read one moment of the log. An inner one joins the outer."""
        if self._connection.in_transaction:
            yield
            return
        self.begin()
        try:
            yield
            self.commit()
        finally:
            with self._explained():
                self._connection.rollback()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            raise self._explain(error) from None

    def _explain(self, error: sqlite3.DatabaseError) -> Exception:
        if isinstance(error, sqlite3.ProgrammingError | sqlite3.IntegrityError):
            return error  # our own mistake, and no fault of the file's
        code = getattr(error, "sqlite_errorcode", None)
        if code is None:  # Python's own complaint, which quotes the row
            return Damaged(self.path, "a row is not text")
        match code & 0xFF:
            case sqlite3.SQLITE_CORRUPT | sqlite3.SQLITE_NOTADB | sqlite3.SQLITE_ERROR:
                return Damaged(self.path, str(error))
            case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR:
                return WardtwinError(
                    f"the disk of {self.path} is full or failing ({error}). Whatever was "
                    "confirmed is stored: make room, and run the same command again"
                )
        return BadInput(f"cannot use the log {self.path}: {error}")
