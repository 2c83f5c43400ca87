"""Bringing a log's file to today's format. Events are never rewritten: only intake's tables are."""

import json

from pydantic_core import from_json, to_json

from bus_schemas.upgrades import FACTS, FORMAT, NOTES, upgraded
from replay.log.database import Damaged, Database

_ROWS_AT_ONCE = 2000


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


def _migrate_notes(db: Database, version: int) -> None:
    notes = intake_notes(db, version)
    db.run("DELETE FROM intake_notes")
    db.run_each("INSERT INTO intake_notes VALUES (?, ?)", notes.items())


def intake_notes(db: Database, version: int) -> dict[str, str]:
    """The JSON of each of intake's notes in today's format, from a file of the format `version`."""
    notes = {key: json.loads(value) for key, value in db.rows("SELECT * FROM intake_notes")}
    return {key: json.dumps(note) for key, note in upgraded(notes, NOTES, version).items()}
