"""The open stays that later data has passed by, each with the last day on which it was in sight.

Any other open stay is in sight for as far as the data reaches. Rows are only added, so undoing an
import brings back the ones before it.
"""

from collections.abc import Mapping
from datetime import date

from replay.log.database import Database

COLUMNS = "subject TEXT, import INTEGER, through TEXT, PRIMARY KEY (subject, import)"


def last_seen(db: Database) -> dict[str, date]:
    """The last day in sight of each stay that is out of it. Some may have ended since."""
    latest = "SELECT subject, through, max(import) FROM intake_unseen GROUP BY subject"
    rows = db.rows(f"SELECT subject, through FROM ({latest}) WHERE through IS NOT NULL")
    return {subject: date.fromisoformat(through) for subject, through in rows}


def add(db: Database, number: int, days: Mapping[str, date | None]) -> None:
    """Store what the import `number` has changed. `None` brings a stay back into sight."""
    rows = [(subject, number, day and day.isoformat()) for subject, day in days.items()]
    db.run_each("INSERT OR REPLACE INTO intake_unseen VALUES (?, ?, ?)", rows)


def remove(db: Database, number: int) -> None:
    db.run("DELETE FROM intake_unseen WHERE import = ?", number)
