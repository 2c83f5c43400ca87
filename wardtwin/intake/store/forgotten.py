"""Digests of pruned and erased subjects, which keep old data from bringing them back.

A digest leads to no record and no event. It shuts out only the episode that was removed: one that
begins later under the same number is new.
"""

from collections.abc import Collection, Iterable
from hashlib import sha256
from typing import NamedTuple

from bus_schemas.messages import facts as kinds
from bus_schemas.messages.facts import Personal
from replay.log.database import Database

COLUMNS = "digest INTEGER PRIMARY KEY, until INTEGER NOT NULL, erased INTEGER NOT NULL"
_IN_A_BED = ("admit", "reclass", "transfer", "cancel_discharge")


class Removal(NamedTuple):
    """What was removed had begun before `until`. If it was `erased`, it may not have ended."""

    until: int
    erased: bool

    def later(self, facts: Iterable[Personal], *, has_begun: bool) -> list[Personal]:
        """The facts that tell of a later episode, which an earlier fact may have begun already."""
        kept = []
        for fact in facts:
            if not self.erased:
                fact = self._as_new(fact, has_begun)
            began = self._began(fact, has_begun)
            if has_begun if began is None else began >= self.until:
                kept.append(fact)
                has_begun = True
        return kept

    def _as_new(self, fact: Personal, has_begun: bool) -> Personal:
        """A pruned stay had ended, so whoever is in a bed under its number has come since.

        Their messages may still give the old time of admission.
        """
        if isinstance(fact, kinds.Movement):
            if fact.kind == "cancel_discharge" and fact.at < self.until:  # it names the old end
                fact = fact._replace(at=fact.recorded)
            if fact.kind == "update" or not (has_begun or fact.kind in _IN_A_BED):
                return fact
        elif not isinstance(fact, kinds.Sighting):
            return fact
        is_stale = fact.admitted is not None and fact.admitted < self.until
        return fact._replace(admitted=None) if is_stale else fact

    def _began(self, fact: Personal, has_begun: bool) -> int | None:
        """When the fact's episode began, as far as the fact tells."""
        match fact:
            case kinds.Stay():
                return fact.admitted
            case kinds.Placement():
                return fact.entered
            case kinds.Listing():
                return fact.joined
            case kinds.EmergencyAttendance():
                return fact.arrived
            case kinds.AdmissionBooking():
                return fact.booked
            case kinds.Appointment():
                return fact.booked if self.erased else fact.recorded or fact.booked
            case kinds.Sighting():
                return fact.admitted or (None if self.erased else self.until)
            case kinds.Movement():
                opening = ("admit",) if self.erased else _IN_A_BED
                if has_begun or fact.kind in opening:
                    return min(fact.at, fact.admitted or fact.at)
        return None


def forget(db: Database, subjects: Iterable[str], removal: Removal) -> None:
    """Store a digest of each subject."""
    rows = ((_digest(subject), *removal) for subject in subjects)
    db.run_each("INSERT OR REPLACE INTO intake_forgotten VALUES (?, ?, ?)", rows)


def removals(db: Database, subjects: Collection[str]) -> dict[str, Removal]:
    """How each of these subjects was removed, of those that were."""
    if not db.value("SELECT 1 FROM intake_forgotten LIMIT 1"):
        return {}
    by_digest = {_digest(subject): subject for subject in subjects}
    query = f"SELECT * FROM intake_forgotten WHERE digest IN ({','.join('?' * len(by_digest))})"
    return {
        by_digest[digest]: Removal(until, bool(erased))
        for digest, until, erased in db.rows(query, *by_digest)
    }


def _digest(subject: str) -> int:
    return int.from_bytes(sha256(subject.encode()).digest()[:8], signed=True)
