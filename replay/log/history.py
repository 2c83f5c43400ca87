"""A log's history, and the disposable cache of it that lies beside the log's file."""

import json
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from hashlib import blake2b
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any
from zipfile import BadZipFile

import numpy as np
from pydantic import TypeAdapter

import twin.history
from bus_schemas.messages.intake import Imported
from bus_schemas.messages.responses import Responded
from bus_schemas.messages.wards import Census
from bus_schemas.upgrades import FORMAT
from replay.log import Entry, EventLog
from twin.history import CENSUS_TYPES, IMPORT_TYPES, TYPES, History, HistoryNotes
from twin.history.columns import Columns, codes
from twin.history.episodes import KINDS, Episodes
from twin.history.responses import Responses

SAVE_EVERY = 10_000  # events; fewer are quicker to read than the cache is to write
PACK_EVERY = 200_000
FAR_BEHIND = 50_000
_READ = frozenset(TYPES)


def history_of(log: EventLog, through: int | None = None) -> History:
    """The history that the log held at the event `through`, by default its last."""
    with log.db.transaction():
        through, name = log.head if through is None else through, log.id
        seq, history = _cached(log, through) or (0, History())
        _read(log, history, seq, through)
        stamp = _stamp(log, through) if through == log.head >= seq + SAVE_EVERY else None
    if stamp:
        with suppress(OSError):  # a reader may have no right to write here
            _save(log.path, history, through, stamp)
            with EventLog(log.path) as now:
                if now.id != name:  # an erasure came meanwhile
                    discard_cache(log.path)
    return history


class CacheWriter:
    """Brings the cache up to date with one transaction of the log's writer, if that is large.

    The writer has the events at hand, whereas the next reader would have to decode them all. A
    cache that was far behind already is left to that reader.
    """

    def __init__(self, log: EventLog) -> None:
        self._log, self._began_at = log, log.head
        self._history: History | None = None
        self._is_large, self._packed_at = False, 0

    def see(self, stored: Sequence[Entry]) -> None:
        """Take in the entries that were last appended."""
        head = stored[-1].event.seq or 0
        if history := self._history:
            for event, _, _ in stored:
                if event.type in _READ:
                    history.see(event)
            if head >= self._packed_at + PACK_EVERY:
                history.pack()
                self._packed_at = head
        elif not self._is_large and head >= self._began_at + SAVE_EVERY:
            self._is_large = True
            seq, history = _cached(self._log, self._began_at) or (0, History())
            if self._began_at - seq <= FAR_BEHIND:
                _read(self._log, history, seq, head)
                self._history, self._packed_at = history, head

    def save(self) -> None:
        """Call it once the transaction is committed."""
        if self._history:
            head = self._log.head
            with suppress(OSError):  # the work is stored, and a reader can do without a cache
                _save(self._log.path, self._history, head, _stamp(self._log, head))


def daily_census(log: EventLog) -> list[Census]:
    """Every day of the log in order, each as it was last stated."""
    return [census for _, census in sorted(_part(log, CENSUS_TYPES).days.items())]


def standing_imports(log: EventLog) -> list[Imported]:
    """The imports that were not undone, in order."""
    return _part(log, IMPORT_TYPES).imports


def standing_responses(log: EventLog) -> Responses:
    """Staff's responses to advice, each as last corrected."""
    return _part(log, [Responded.TYPE]).responses


def discard_cache(log_path: Path) -> None:
    """Delete the cache, and any half-written one, since they know of removed patients."""
    for path in log_path.parent.iterdir():
        if path.name.startswith(_path(log_path).name):
            path.unlink(missing_ok=True)


def _read(log: EventLog, history: History, seq: int, through: int) -> None:
    for after in range(seq, through, PACK_EVERY):
        if after > seq:
            history.pack()
        for event in log.events(after, min(after + PACK_EVERY, through), TYPES):
            history.see(event)


def _part(log: EventLog, types: list[str]) -> History:
    history = History()
    for event in log.events(types=types):
        history.see(event)
    return history


def _path(log_path: Path) -> Path:
    return log_path.with_name(f"{log_path.stem}-history.cache")


def _stamp(log: EventLog, seq: int) -> str:
    """It changes with any event through `seq`, and with the code that reads them."""
    link = log.db.value("SELECT hex(link) FROM events WHERE seq = ?", seq)
    return f"{log.id} {link} {_code_fingerprint()}"


@cache
def _code_fingerprint() -> str:
    sources = [*sorted(Path(twin.history.__file__).parent.glob("*.py")), Path(__file__)]
    return blake2b(b"%d" % FORMAT + b"".join(map(Path.read_bytes, sources))).hexdigest()


@cache
def _rows() -> TypeAdapter[tuple[Episodes, HistoryNotes]]:
    return TypeAdapter(tuple[Episodes, HistoryNotes])


def _save(log_path: Path, history: History, seq: int, stamp: str) -> None:
    history.pack()
    arrays: dict[str, Any] = {}
    words: dict[str, list[str]] = {}
    for kind, columns in history.archive.items():
        for field, values in columns.arrays.items():
            name = f"{kind}.{field}"
            arrays[name] = values
            if values.dtype == object:
                words[name] = sorted(set(values))
                arrays[name] = codes(values, words[name]).astype(np.int32)
    about = json.dumps({"seq": seq, "stamp": stamp, "words": words}).encode()
    rows = _rows().dump_json((history.recent, history.notes))
    arrays |= {"about": np.frombuffer(about, np.uint8), "rows": np.frombuffer(rows, np.uint8)}
    path = _path(log_path)
    with NamedTemporaryFile(dir=path.parent, prefix=path.name, delete=False) as draft:
        try:
            np.savez(draft, **arrays)
            draft.close()
            Path(draft.name).replace(path)
        finally:
            Path(draft.name).unlink(missing_ok=True)


def _cached(log: EventLog, through: int) -> tuple[int, History] | None:
    """Nothing if the cache is missing, damaged, of another log, or past `through`."""
    try:
        with _path(log.path).open("rb") as file, np.load(file) as stored:
            about = json.loads(stored["about"].tobytes())
            if about["seq"] > through or about["stamp"] != _stamp(log, about["seq"]):
                return None
            archive = {name: Columns(kind, {}) for name, kind in KINDS.items()}
            for name in sorted(set(stored.files) - {"about", "rows"}):
                values, (kind, field) = stored[name], name.split(".")
                if name in about["words"]:
                    values = np.array(about["words"][name], object)[values]
                archive[kind].arrays[field] = values
            return about["seq"], History(*_rows().validate_json(stored["rows"].tobytes()), archive)
    except (OSError, EOFError, BadZipFile, KeyError, ValueError):
        return None
