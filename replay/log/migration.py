"""Bringing a log's file to today's format. Events are never rewritten: only intake's tables are."""

import json

from pydantic_core import from_json, to_json

from bus_schemas.upgrades import FACTS, FORMAT, NOTES, identities_from_1, removal_from_1, upgraded
from replay.log.database import Damaged, Database

_ROWS_AT_ONCE = 2000
_ADD_UNSEEN = (
    "CREATE TABLE intake_unseen "
    "(subject TEXT, import INTEGER, through TEXT, PRIMARY KEY (subject, import))"
)


def migrate(db: Database) -> None:
    """Upgrade the tables and the version in one transaction. The caller is the log's one writer."""
    version = db.format
    if version == FORMAT:
        return
    with db.transaction():
        if db.has_table("intake_records"):
            try:
                _migrate_records(db, version)
                _migrate_notes(db, version)
                if version == 1:
                    _add_links(db)
                    _date_the_forgotten(db)
                    db.run(_ADD_UNSEEN)
            except (KeyError, TypeError, ValueError, AttributeError):
                raise Damaged(db.path, f"intake's tables are not of format {version}") from None
        db.run(f"PRAGMA user_version = {FORMAT}")


def _migrate_records(db: Database, version: int) -> None:
    after, page = 0, "SELECT rowid, facts FROM intake_records WHERE rowid > ? ORDER BY 1 LIMIT ?"
    while rows := list(db.rows(page, after, _ROWS_AT_ONCE)):
        db.run_each(
            "UPDATE intake_records SET facts = ? WHERE rowid = ?",
            [(to_json(upgraded(from_json(f), FACTS, version)).decode(), row) for row, f in rows],
        )
        after = rows[-1][0]


def _add_links(db: Database) -> None:
    """Format 2 finds a patient's stays and mergers through a table, which starts from the facts."""
    imports = json.loads(intake_notes(db, 2).get("sources", "{}")).get("imports", ())
    fhir = {each["number"] for each in imports if each["kind"] == "fhir"}
    db.run(
        "CREATE TABLE intake_links (subject TEXT, name TEXT, PRIMARY KEY (subject, name)) "
        "WITHOUT ROWID"
    )
    page = (
        "SELECT subject, person, facts FROM intake_records "
        "WHERE subject > ? AND instr(facts, ?) ORDER BY 1 LIMIT ?"
    )
    after = ""
    while rows := list(db.rows(page, after, '"patient"', _ROWS_AT_ONCE)):
        links, changed = [], []
        for after, person, text in rows:
            facts = from_json(text)
            links += [(after, patient) for patient in identities_from_1(facts, fhir)]
            if any(number in fhir for number, *_ in facts):
                changed.append(
                    (person and facts[-1][3].get("patient"), to_json(facts).decode(), after)
                )
        db.run_each("INSERT INTO intake_links VALUES (?, ?)", links)
        db.run_each("UPDATE intake_records SET person = ?, facts = ? WHERE subject = ?", changed)
    db.run("CREATE INDEX linked ON intake_links (name)")


def _date_the_forgotten(db: Database) -> None:
    bodies = db.rows("SELECT body FROM events WHERE type = 'log.redacted'")
    removal = removal_from_1([json.loads(body) for (body,) in bodies])
    for column, value in zip(("until", "erased"), removal, strict=True):
        db.run(f"ALTER TABLE intake_forgotten ADD {column} INTEGER NOT NULL DEFAULT {value:d}")


def _migrate_notes(db: Database, version: int) -> None:
    notes = intake_notes(db, version)
    db.run("DELETE FROM intake_notes")
    db.run_each("INSERT INTO intake_notes VALUES (?, ?)", notes.items())


def intake_notes(db: Database, version: int) -> dict[str, str]:
    """The JSON of each of intake's notes in today's format, from a file of the format `version`."""
    notes = {key: json.loads(value) for key, value in db.rows("SELECT * FROM intake_notes")}
    return {key: json.dumps(note) for key, note in upgraded(notes, NOTES, version).items()}
