"""Intake's tables. They share the log's file, so facts and events commit together."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from typing import NamedTuple

from pydantic_core import to_json

from bus_schemas.messages import facts as kinds
from bus_schemas.messages.envelope import PAYLOADS, Payload
from bus_schemas.messages.facts import Personal
from bus_schemas.messages.wards import Admitted, Transferred
from bus_schemas.stored_facts import fact_from, stored_name, stored_values
from replay.log.database import Damaged, Database
from wardtwin.intake.store import forgotten, hours, unseen
from wardtwin.intake.store.payload_json import json_of

PAGE_RECORDS = 500  # that are loaded at once
TABLES = {
    "intake_records": "subject TEXT PRIMARY KEY, person TEXT, facts TEXT, timeline TEXT",
    "intake_links": "subject TEXT, name TEXT, PRIMARY KEY (subject, name)",
    "intake_forgotten": forgotten.COLUMNS,
    "intake_unseen": unseen.COLUMNS,
    "intake_days": "day TEXT PRIMARY KEY, counted TEXT, told TEXT",
    "intake_cohorts": "day TEXT, nights INTEGER, stays INTEGER, PRIMARY KEY (day, nights)",
    "intake_hours": hours.COLUMNS,
    "intake_figures": "import INTEGER, kind TEXT, day TEXT, location TEXT, figure REAL",
    "intake_sessions": "closed TEXT PRIMARY KEY",
    "intake_notes": "key TEXT PRIMARY KEY, value TEXT",
}
MAX_LINKED = 200  # a number that more records name is a placeholder, and links none of them
_INDEX_LINKS = "CREATE INDEX IF NOT EXISTS linked ON intake_links (name)"
_AMONG = "IN (SELECT value FROM json_each(?))"
_NO_VISITS = (
    kinds.Appointment,
    kinds.Listing,
    kinds.Merge,
    kinds.EmergencyAttendance,
    kinds.AdmissionBooking,
)
# The fields by which a fact ties its record to others.
_LINKS: dict[type, tuple[str, ...]] = {
    kinds.Stay: ("patient", "resource", "part_of"),
    kinds.Placement: ("patient",),
    kinds.Sighting: ("patient",),
    kinds.Movement: ("patient", "account"),
    kinds.Renumbering: ("visit",),
    kinds.Merge: ("patient",),
    kinds.Appointment: ("resource",),
    kinds.EmergencyAttendance: ("resource",),
    kinds.AdmissionBooking: ("visit", "resource"),
}
_IS_MERGE = "json_extract(facts, '$[0][2]') = 'merge'"
# For each of some names: its own record, if it has one, and the first subjects that link to it.
_AROUND = (
    "SELECT value, own.subject, facts, timeline, (SELECT json_group_array(subject) FROM "
    "(SELECT subject FROM intake_links WHERE name = value LIMIT ?)) "
    "FROM json_each(?) LEFT JOIN intake_records AS own ON own.subject = value"
)

Step = tuple[int, Payload]


def create_tables(db: Database) -> None:
    has_hours = db.has_table("intake_hours")
    for table, columns in TABLES.items():
        kind = " WITHOUT ROWID" * (table == "intake_links")
        db.run(f"CREATE TABLE IF NOT EXISTS {table} ({columns}){kind}")
    db.run("CREATE INDEX IF NOT EXISTS people ON intake_records (person) WHERE person IS NOT NULL")
    db.run(_INDEX_LINKS)
    if not has_hours:
        hours.count_records(db)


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

    @property
    def is_visit(self) -> bool:
        """Whether it tells of a stay, or has been emptied, and is none of the other kinds."""
        return not (self.said and isinstance(self.said[0].fact, _NO_VISITS))

    @property
    def stated(self) -> list[StoredFact]:
        """The facts that a source gave, without those derived from its visit."""
        return [each for each in self.said if not getattr(each.fact, "derived", False)]

    @property
    def links(self) -> set[str]:
        """The patients, accounts, visits and resources through which it bears on other records."""
        names: set[str] = set()
        for _, _, fact in self.said:
            if type(fact) is kinds.Listing:
                return set()
            for field in _LINKS.get(type(fact), ()):
                if name := getattr(fact, field):
                    names.add(name)
            if type(fact) is kinds.EmergencyAttendance and fact.derived and fact.visit:
                names.add(fact.visit)
        return names

    def row(self, person: str | None, timeline: Sequence[Step]) -> tuple[str | None, ...]:
        facts = to_json(
            [(n, at, stored_name(type(fact)), stored_values(fact)) for n, at, fact in self.said]
        )
        steps = ",".join([f'[{at},"{data.TYPE}",{json_of(data)}]' for at, data in timeline])
        return self.subject, person, facts.decode(), f"[{steps}]"


class Records:
    """The records of all subjects. `person` is the patient of an appointment.

    Only a holder of the log's sequencer may use them, since that migrates an earlier format.
    """

    def __init__(self, db: Database) -> None:
        self._db = db

    def load(self, subjects: Sequence[str]) -> list[Record | None]:
        """Each subject's record: a blank one if it is new, and none if it was forgotten."""
        marks = ",".join("?" * len(subjects))
        found = {r.subject: r for r in self._where(f"subject IN ({marks})", *subjects)}
        gone = forgotten.removals(self._db, subjects)
        return [found.get(each) or (None if each in gone else Record(each)) for each in subjects]

    def to_extend(
        self, facts: Mapping[str, list[Personal]]
    ) -> Iterator[tuple[Record, list[Personal]]]:
        """Each subject's record, with its new facts less those of a pruned or erased episode."""
        gone = forgotten.removals(self._db, facts)
        for (subject, new), record in zip(facts.items(), self.load(list(facts)), strict=True):
            if subject in gone:
                new = gone[subject].later(new, has_begun=record is not None)
            yield record or Record(subject), new

    def begun_between(self, first: int, last: int) -> set[str]:
        """The subjects whose timelines begin from one instant through another."""
        begins = "CAST(substr(timeline, 3, 12) AS INTEGER)"
        query = f"SELECT subject FROM intake_records WHERE {begins} BETWEEN ? AND ?"
        return {subject for (subject,) in self._db.rows(query, first, last)}

    def last_steps(self) -> Iterator[tuple[str, int, str]]:
        """Each subject that has events, with the instant and the type of its last one."""
        last = "json_extract(timeline, '$[#-1][0]'), json_extract(timeline, '$[#-1][1]')"
        yield from self._db.rows(
            f"SELECT subject, {last} FROM intake_records WHERE timeline != '[]'"
        )

    def in_bed(self, subjects: Iterable[str]) -> dict[str, int]:
        """Those of the subjects whose stays are open, each with the instant of its first step."""
        rows = self._db.rows(
            "SELECT subject, json_extract(timeline, '$[0][0]') FROM intake_records "
            f"WHERE subject {_AMONG} AND json_extract(timeline, '$[#-1][1]') IN (?, ?)",
            *(_listed(subjects), Admitted.TYPE, Transferred.TYPE),
        )
        return dict(rows)

    def pages(self, size: int) -> Iterator[list[Record]]:
        """All records. Those of one page may be saved before the next is read."""
        after = ""
        while page := self._where("subject > ? ORDER BY subject LIMIT ?", after, size):
            yield page
            after = page[-1].subject

    def save(self, rows: Iterable[Sequence[str | None]]) -> None:
        self._db.run_each("INSERT OR REPLACE INTO intake_records VALUES (?, ?, ?, ?)", rows)

    def delete(self, subjects: Iterable[str]) -> None:
        if rows := list(zip(subjects)):
            for table in ("intake_records", "intake_links", "intake_unseen"):
                self._db.run_each(f"DELETE FROM {table} WHERE subject = ?", rows)

    def has_links(self) -> bool:
        return bool(self._db.value("SELECT 1 FROM intake_links LIMIT 1"))

    @contextmanager
    def first_links(self) -> Iterator[None]:
        """Index the first of many links only once they are all in, which is far quicker."""
        self._db.run("DROP INDEX linked")
        try:
            yield
        finally:
            self._db.run(_INDEX_LINKS)

    def link(self, links: Mapping[str, Set[str]], *, replace: bool) -> None:
        """Store each subject's links, with or without `replace`-ing those that it had."""
        if replace:
            self._db.run(f"DELETE FROM intake_links WHERE subject {_AMONG}", _listed(links))
        if rows := [(subject, name) for subject, names in links.items() for name in names]:
            self._db.run_each("INSERT OR IGNORE INTO intake_links VALUES (?, ?)", rows)

    def linked_to(self, names: Iterable[str]) -> list[tuple[str, str]]:
        """Each subject that links to one of the names, with that name."""
        query = f"SELECT subject, name FROM intake_links WHERE name {_AMONG}"
        return list(self._db.rows(query, _listed(names)))

    def related(self, names: Iterable[str]) -> tuple[dict[str, Record], set[str]]:
        """All records that links lead to from these names, and the placeholders met on the way."""
        found: dict[str, Record] = {}
        seen, placeholders, new = set(names), set[str](), set(names)
        while new:
            records, linked = [], set[str]()
            for name, subject, facts, timeline, others in self._db.rows(
                _AROUND, MAX_LINKED + 1, _listed(new)
            ):
                records += [self._record(subject, facts, timeline)] if subject else []
                if len(others := json.loads(others)) > MAX_LINKED:
                    placeholders.add(name)
                else:
                    linked.update(others)
            found |= {record.subject: record for record in records}
            new = linked.union(*(record.links for record in records)) - seen
            seen |= new
        return found, placeholders

    def idle_before(self, instant: int, going: Set[str]) -> tuple[set[str], set[str]]:
        """Records that have no events, of which nothing was said or is planned since an instant.

        Returns those that stand alone, and those that are part of episodes that are `going`, as
        an earlier visit number is. A part of an episode that stays is in neither.
        """
        if not has_tables(self._db):
            return set(), set()
        ties: dict[str, set[str]] = {}
        for record in self._where(f"timeline = '[]' AND NOT {_IS_MERGE}"):
            said = [(at, getattr(fact, "planned", None) or at) for _, at, fact in record.said]
            if max(map(max, said)) < instant:
                patients = {getattr(each.fact, "patient", None) for each in record.said}
                names = {record.subject, *record.links} - patients
                named = self._where(f"subject {_AMONG}", _listed(names))
                others = {each.subject for each in named} | {s for s, _ in self.linked_to(names)}
                ties[record.subject] = others - {record.subject}
        while held := [s for s in ties if any(t not in ties and t not in going for t in ties[s])]:
            for subject in held:
                del ties[subject]
        alone = {subject for subject, others in ties.items() if not others}
        return alone, ties.keys() - alone

    def merges(self, patient: str | None = None) -> list[StoredFact]:
        """All that was said of mergers, or of those that lead from a patient's number."""
        if patient is None:
            return [each for record in self._where(_IS_MERGE) for each in record.said]
        said, seen, new = list[StoredFact](), {patient}, {patient}
        while new:
            linked = f"SELECT subject FROM intake_links WHERE name {_AMONG}"
            among = f"subject IN (SELECT value FROM json_each(?) UNION {linked})"
            records = self._where(f"{among} AND {_IS_MERGE}", _listed(new), _listed(new))
            said += [each for record in records for each in record.said]
            new = {name for record in records for name in (record.subject, *record.links)} - seen
            seen |= new
        return said

    def of_person(self, patient: str) -> list[Record]:
        return self._where("person = ?", patient)

    def mentioning(self, pseudonym: str) -> list[Record]:
        """The records whose facts hold a pseudonym. This reads them all."""
        return self._where("instr(facts, ?)", pseudonym)

    def _where(self, condition: str, *values: object) -> list[Record]:
        query = f"SELECT subject, facts, timeline FROM intake_records WHERE {condition}"
        return [self._record(*row) for row in self._db.rows(query, *values)]

    def _record(self, subject: str, facts: str, timeline: str) -> Record:
        try:
            return Record(subject, facts, timeline)
        except (KeyError, TypeError, ValueError):
            raise Damaged(self._db.path, "one of intake's records cannot be read") from None


def _listed(names: Iterable[str]) -> str:
    return json.dumps(list(names))
