"""The data directory: one site's log, models and secrets."""

import os
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

from filelock import FileLock, Timeout

from agents.models import ModelStore
from bus_schemas.errors import BadInput
from replay.log import EventLog
from replay.sequencer import Sequencer
from twin.state import State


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
        return path.read_text().strip()
