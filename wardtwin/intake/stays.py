"""Reading an extract of stays."""

import hmac
from datetime import date, datetime, time
from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo

import pandas as pd

from bus_schemas.errors import BadInput
from bus_schemas.messages.wards import Route

ROUTES: dict[str, Route] = {"emergency": "emergency", "elective": "elective", "": "unknown"}


class StayRecord(NamedTuple):
    subject: str
    admitted: int
    discharged: int | None
    unit: str
    route: Route


def pseudonym(key: str, identifier: str) -> str:
    return hmac.digest(key.encode(), identifier.encode(), "sha256").hex()[:32]


def read_stays(path: Path, zone: ZoneInfo, key: str, default_unit: str) -> list[StayRecord]:
    """Read a CSV file with the columns stay_id, admitted and discharged, in ISO dates."""
    try:
        table = pd.read_csv(path, dtype=str, keep_default_na=False)
    except (OSError, ValueError) as error:
        raise BadInput(f"cannot read {path}: {error}") from None
    if missing := {"stay_id", "admitted", "discharged"} - set(table.columns):
        raise BadInput(f"{path} has no column {', '.join(sorted(missing))}")
    stays = []
    for line, row in enumerate(table.to_dict("records"), start=2):
        try:
            admitted = _instant(row["admitted"], zone)
            discharged = _instant(row["discharged"], zone) if row["discharged"] else None
        except ValueError:
            raise BadInput(f"{path}, line {line}: write dates as 2024-03-05") from None
        if discharged is not None and discharged < admitted:
            raise BadInput(f"{path}, line {line}: discharged before admitted")
        route = ROUTES.get(row.get("route", "").lower(), "other")
        unit = row.get("unit") or default_unit
        stays.append(StayRecord(pseudonym(key, row["stay_id"]), admitted, discharged, unit, route))
    return stays


def _instant(text: str, zone: ZoneInfo) -> int:
    """A date alone stands for its noon, which no clock change skips."""
    if len(text) == len("2024-03-05"):
        return int(datetime.combine(date.fromisoformat(text), time(12), zone).timestamp())
    moment = datetime.fromisoformat(text)
    return int(moment.replace(tzinfo=moment.tzinfo or zone).timestamp())
