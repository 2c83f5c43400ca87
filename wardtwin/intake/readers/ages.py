"""The age band of a date of birth, which is all that is kept of it."""

import re
from zoneinfo import ZoneInfo

from bus_schemas.messages.emergency import AgeBand, age_band
from twin.calendar import local_day


def band_at(born: str, at: int, zone: ZoneInfo) -> AgeBand | None:
    """The band at an instant of somebody born on a date like 19500304, 1950-03-04 or 1950."""
    if not (parts := re.match(r"((?:19|2[0-2])\d\d)(\d{4})?", born.replace("-", ""))):
        return None
    today = local_day(at, zone)
    return age_band(today.year - int(parts[1]) - (f"{today:%m%d}" < (parts[2] or "0701")))
