"""Intake's tables. They share the log's file, so facts and events commit together."""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from hashlib import sha256
from typing import NamedTuple

from pydantic_core import to_json

from bus_schemas.messages.envelope import PAYLOADS, Payload
from bus_schemas.messages.facts import Personal
from bus_schemas.stored_facts import fact_from, stored_name, stored_values
from replay.log.database import Damaged, Database

TABLES = {
    "intake_records": "subject TEXT PRIMARY KEY, person TEXT, facts TEXT, timeline TEXT",
    "intake_forgotten": "digest INTEGER PRIMARY KEY",
    "intake_days": "day TEXT PRIMARY KEY, counted TEXT, told TEXT",
    "intake_cohorts": "day TEXT, nights INTEGER, stays INTEGER, PRIMARY KEY (day, nights)",
    "intake_figures": "import INTEGER, kind TEXT, day TEXT, location TEXT, figure REAL",
    "intake_sessions": "closed TEXT PRIMARY KEY",
    "intake_notes": "key TEXT PRIMARY KEY, value TEXT",
}
_IS_MERGE = "json_extract(facts, '$[0][2]') = 'merge'"

Step = tuple[int, Payload]


def create_tables(db: Database) -> None:
    for table, columns in TABLES.items():
        db.run(f"CREATE TABLE IF NOT EXISTS {table} ({columns})")
    db.run("CREATE INDEX IF NOT EXISTS people ON intake_records (person) WHERE person IS NOT NULL")


def has_tables(db: Database) -> bool:
    return db.has_table("intake_records")


class StoredFact(NamedTuple):
    """A fact, the import that brought it (0 for the live feed), and when its source was written."""

    number: int
    known_at: int
    fact: Personal


class Record:
    """All that was said of one subject, and the events that the log has for it.

    A fact is stored as `[import, known_at, kind, {field: value}]`, an event as `[at, type, data]`.
    """

    __slots__ = ("_timeline", "said", "subject")

    def __init__(self, subject: str, facts: str | None = None, timeline: str | None = None) -> None:
        self.subject, self._timeline = subject, timeline
        self.said = [
            StoredFact(number, known_at, fact_from(kind, subject, values))
            for number, known_at, kind, values in (json.loads(facts) if facts else ())
        ]

    @property
    def timeline(self) -> list[Step]:
        if self._timeline is None:
            return []
        steps = json.loads(self._timeline)
        return [(at, PAYLOADS[name].model_validate(data)) for at, name, data in steps]

    @property
    def has_events(self) -> bool:
        return self._timeline not in (None, "[]")

    def row(self, person: str | None, timeline: Sequence[Step]) -> tuple[str | None, ...]:
        facts = to_json(
            [(n, at, stored_name(type(fact)), stored_values(fact)) for n, at, fact in self.said]
        )
        steps = ",".join([f'[{at},"{data.TYPE}",{_json(data)}]' for at, data in timeline])
        return self.subject, person, facts.decode(), f"[{steps}]"


class Records:
    """The records of all subjects. `person` is the patient of an appointment or of a merger.

    Only a holder of the log's sequencer may use them, since that migrates an earlier format.
    """

    def __init__(self, db: Database) -> None:
        self._db = db

    def load(self, subjects: Sequence[str]) -> list[Record | None]:
        """Each subject's record: a blank one if it is new, and none if it was forgotten."""
        marks = ",".join("?" * len(subjects))
        found = {r.subject: r for r in self._where(f"subject IN ({marks})", *subjects)}
        gone: set[int] = set()
        if self._db.value("SELECT 1 FROM intake_forgotten LIMIT 1"):
            query = f"SELECT digest FROM intake_forgotten WHERE digest IN ({marks})"
            gone = {digest for (digest,) in self._db.rows(query, *map(_digest, subjects))}
        return [
            None if gone and _digest(subject) in gone else found.get(subject) or Record(subject)
            for subject in subjects
        ]

    def pages(self, size: int) -> Iterator[list[Record]]:
        """All records. Those of one page may be saved before the next is read."""
        after = ""
        while page := self._where("subject > ? ORDER BY subject LIMIT ?", after, size):
            yield page
            after = page[-1].subject

    def save(self, rows: Iterable[Sequence[str | None]]) -> None:
        self._db.run_each("INSERT OR REPLACE INTO intake_records VALUES (?, ?, ?, ?)", rows)

    def delete(self, subjects: Iterable[str]) -> None:
        self._db.run_each("DELETE FROM intake_records WHERE subject = ?", zip(subjects))

    def forget(self, subjects: Collection[str]) -> None:
        """Delete records for good.

        A digest of each stays, so that an overlapping extract cannot bring them back and count them
        twice. It leads to no record and no event.
        """
        if has_tables(self._db):
            self.delete(subjects)
            digests = zip(map(_digest, subjects))
            self._db.run_each("INSERT OR IGNORE INTO intake_forgotten VALUES (?)", digests)

    def idle_before(self, instant: int) -> set[str]:
        """Visits and appointments that have no events, and of which nothing was said since."""
        if not has_tables(self._db):
            return set()
        idle = self._where(f"timeline = '[]' AND NOT {_IS_MERGE}")
        return {each.subject for each in idle if max(s.known_at for s in each.said) < instant}

    def aliases(self, patient: str) -> set[str]:
        """The patient, and all whom mergers have made the same person."""
        rows = self._db.rows(
            f"""WITH RECURSIVE same(patient) AS (
                SELECT ?
                UNION SELECT person FROM intake_records JOIN same ON subject = patient
                UNION SELECT subject FROM intake_records JOIN same ON person = patient
                    WHERE {_IS_MERGE}
            ) SELECT patient FROM same WHERE patient IS NOT NULL""",
            patient,
        )
        return {alias for (alias,) in rows}

    def of_person(self, patient: str) -> list[Record]:
        return self._where("person = ?", patient)

    def mentioning(self, patient: str) -> set[str]:
        rows = self._db.rows("SELECT subject FROM intake_records WHERE instr(facts, ?)", patient)
        return {subject for (subject,) in rows}

    def _where(self, condition: str, *values: object) -> list[Record]:
        query = f"SELECT subject, facts, timeline FROM intake_records WHERE {condition}"
        try:
            return [Record(*row) for row in self._db.rows(query, *values)]
        except (KeyError, TypeError, ValueError):
            raise Damaged(self._db.path, "one of intake's records cannot be read") from None


def _json(data: Payload) -> str:
    return data.__pydantic_serializer__.to_json(data, exclude_none=True).decode()


def _digest(subject: str) -> int:
    return int.from_bytes(sha256(subject.encode()).digest()[:8], signed=True)
