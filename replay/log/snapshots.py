"""Snapshots: a disposable cache of the fold, kept in the log's file."""

from functools import cache
from hashlib import blake2b
from pathlib import Path

import bus_schemas
import twin
from replay.log.database import Database
from twin.state import State

MAX_SNAPSHOTS = 100
KEPT_DENSE = 20  # the newest are never thinned
MAX_BYTES = 300_000_000  # of them all, so a large hospital keeps fewer


class Snapshots:
    """One that is damaged, or was folded by other code or from other events, is passed over."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def newest(self, through: int) -> str | None:
        """The JSON of the newest sound snapshot that is not past an event."""
        for seq, checksum, state in self._db.rows(
            "SELECT seq, checksum, CAST(state AS BLOB) FROM snapshots "
            "WHERE seq <= ? ORDER BY seq DESC",
            through,
        ):
            if checksum == self._checksum(seq, state):
                return str(state, "utf-8")
        return None

    def save(self, state: State) -> None:
        """Add one, and thin the older ones so that they stay evenly spread."""
        content = state.dump().encode()
        with self._db.transaction():
            self._db.run(
                "INSERT OR REPLACE INTO snapshots VALUES (?, ?, ?)",
                state.seq,
                self._checksum(state.seq, content),
                content,
            )
            seqs = [0, *(seq for (seq,) in self._db.rows("SELECT seq FROM snapshots ORDER BY 1"))]
            most = min(MAX_SNAPSHOTS, max(MAX_BYTES // len(content), 5))
            while len(seqs) - 1 > most:
                older = range(1, len(seqs) - max(1, KEPT_DENSE * most // MAX_SNAPSHOTS))
                crowded = min(older, key=lambda i: seqs[i + 1] - seqs[i - 1])
                self._db.run("DELETE FROM snapshots WHERE seq = ?", seqs.pop(crowded))

    def discard(self, after: int = 0) -> None:
        self._db.run("DELETE FROM snapshots WHERE seq > ?", after)

    def _checksum(self, seq: int, content: bytes) -> bytes:
        link = self._db.value("SELECT CAST(link AS BLOB) FROM events WHERE seq = ?", seq) or b""
        return blake2b(_fold_fingerprint() + link + content, digest_size=16).digest()


@cache
def _fold_fingerprint() -> bytes:
    """A hash of all code that the fold may import, so no release has to say that it changed."""
    packages = (Path(package.__path__[0]) for package in (twin, bus_schemas))
    sources = (path for package in packages for path in sorted(package.rglob("*.py")))
    return blake2b(b"".join(path.read_bytes() for path in sources)).digest()
