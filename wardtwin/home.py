"""The data directory: one site's log, models and secrets."""

import os
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from shutil import rmtree
from tempfile import NamedTemporaryFile
from uuid import uuid4

from filelock import FileLock, Timeout

from agents.models import ModelStore
from bus_schemas.errors import BadInput
from replay.log import EventLog
from replay.sequencer import Sequencer
from twin.state import State

SCRATCH = "orders"
COPY = "copy"  # the kind of scratch folder that holds a copy of a log
_ELSEWHERE = "elsewhere"  # a file in a scratch folder, which names its other half


class Busy(BadInput):
    """Another process has the right to write the log."""


class Home:
    """A data directory. It is made on first use, for its owner alone."""

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        self.models = ModelStore(self.path / "models")
        self.log_path = self.path / "log.sqlite"

    def log(self) -> EventLog:
        """The log, for reading. A twin may be writing it."""
        return EventLog(self.log_path)

    def state(self) -> State:
        """The fold of the log, which is empty until a twin or an import has begun one."""
        if not self.log_path.exists():
            return State()
        with self.log() as log:
            return log.state()

    @contextmanager
    def sequencer(self) -> Iterator[Sequencer]:
        """The right to write the log, which one process has at a time."""
        lock = FileLock(self.folder() / "twin.lock", blocking=False)
        try:
            lock.acquire()
        except Timeout:
            raise Busy(
                f"another wardtwin is running on {self.path}: stop it, or name another --data"
            ) from None
        try:
            self.sweep()
            if not self.log_path.exists():
                EventLog.create(self.log_path)
            with self.log() as log:
                yield Sequencer(log, time.time)
        finally:
            lock.release()

    def folder(self, name: str = "") -> Path:
        """The directory, or a folder in it, made if it is missing."""
        try:
            for path in (self.path, self.path / name):
                path.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise BadInput(f"cannot use {self.path} for data: {error.strerror}") from None
        return self.path / name

    def secret(self, name: str) -> str:
        """A random secret, made on first use. Processes that race all get the same one."""
        path = self.folder("secrets") / name
        if not path.exists():
            with NamedTemporaryFile("w", dir=path.parent) as draft:
                draft.write(secrets.token_urlsafe(32))
                draft.flush()
                os.fsync(draft.fileno())
                with suppress(FileExistsError):
                    os.link(draft.name, path)
        try:
            secret = path.read_text(encoding="utf-8").strip()
        except (OSError, UnicodeDecodeError):
            raise BadInput(f"cannot read {path} as text") from None
        if not secret:
            raise BadInput(f"{path} is empty: put the secret back, or delete it to get a new one")
        return secret

    @contextmanager
    def scratch(self, kind: str, elsewhere: Path | None = None) -> Iterator[Path]:
        """A folder for patients' data that must not outlive its command.

        It is deleted at the end of the block or, if the process is killed, by the next `sweep`.
        Its name begins with `kind`, and sorts by age. With `elsewhere` it is made in that folder,
        and the data directory only records where.
        """
        own = self.folder(SCRATCH) / f"{kind}-{time.time_ns()}-{uuid4().hex}"
        with FileLock(_lock_of(own)):
            try:
                own.mkdir(mode=0o700)
                if elsewhere is None:
                    yield own
                else:
                    (own / _ELSEWHERE).write_bytes(bytes(elsewhere.absolute()))
                    (elsewhere / f".{own.name}").mkdir(mode=0o700)
                    yield elsewhere / f".{own.name}"
            finally:
                _remove(own)

    def sweep(self) -> list[Path]:
        """Delete the scratch folders of commands that have ended, and return those in use."""
        in_use = []
        for entry in sorted((self.path / SCRATCH).glob("*")):
            if entry.suffix != ".lock":
                try:
                    with FileLock(_lock_of(entry), blocking=False):
                        _remove(entry)
                except Timeout:
                    in_use.append(entry)
        return in_use


def _lock_of(scratch: Path) -> Path:
    return scratch.with_name(f"{scratch.name}.lock")


def _remove(scratch: Path) -> None:
    """Delete a scratch folder, with its other half and its lock. What resists is tried again."""
    with suppress(OSError):
        if (pointer := scratch / _ELSEWHERE).exists():
            with suppress(FileNotFoundError, NotADirectoryError):
                rmtree(Path(os.fsdecode(pointer.read_bytes())) / f".{scratch.name}")
        if scratch.is_dir():
            rmtree(scratch)
        scratch.unlink(missing_ok=True)
        _lock_of(scratch).unlink(missing_ok=True)
