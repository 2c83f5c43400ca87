"""How many admissions and discharges each hour had. Hours are counted from the epoch."""

from collections import Counter
from collections.abc import Mapping

from bus_schemas.messages.wards import Admitted, Discharged
from replay.log.database import Database

HOUR = 3600
COLUMNS = "hour INTEGER PRIMARY KEY, moves INTEGER"


def moves_from(db: Database, hour: int) -> Counter[int]:
    query = "SELECT hour, moves FROM intake_hours WHERE hour >= ? AND moves > 0"
    return Counter(dict(db.rows(query, hour)))


def add(db: Database, moves: Mapping[int, int]) -> None:
    db.run_each(
        "INSERT INTO intake_hours VALUES (?, ?) "
        "ON CONFLICT DO UPDATE SET moves = moves + excluded.moves",
        [(hour, count) for hour, count in moves.items() if count],
    )


def count_records(db: Database) -> None:
    """Fill the new table of a log that has records already."""
    db.run(
        "INSERT INTO intake_hours SELECT json_extract(value, '$[0]') / ?, count(*) "
        "FROM intake_records, json_each(timeline) "
        "WHERE json_extract(value, '$[1]') IN (?, ?) GROUP BY 1",
        *(HOUR, Admitted.TYPE, Discharged.TYPE),
    )
