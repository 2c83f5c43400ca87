"""Dates and times as a caller gives them: text, `date`, `datetime` or a pandas `Timestamp`."""

from contextlib import suppress
from datetime import date, datetime

from bus_schemas.errors import BadInput

When = date | datetime | str


def as_moment(given: When | None, name: str) -> date | datetime | None:
    """A day, or a time if one is given. `name` is the option or parameter, for the error."""
    if given is None:
        return None
    text = str(given).strip()
    with suppress(ValueError):
        when = date.fromisoformat(text) if len(text) <= 10 else datetime.fromisoformat(text)
        if 1900 <= when.year < 2300:
            return when
    raise BadInput(f"{name} takes a date like 2024-03-05, or a time like '2024-03-05 14:30'")


def as_day(given: When | None, name: str) -> date | None:
    """A day, or the day of a time."""
    when = as_moment(given, name)
    return when.date() if isinstance(when, datetime) else when
