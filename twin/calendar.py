"""Local days and instants. An instant is whole seconds since 1970."""

from collections.abc import Iterable
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

DAY = 86_400
ONE_DAY = timedelta(days=1)


def instant(day: date, zone: ZoneInfo, clock: time = time()) -> int:
    """The instant of a local day and time; by default, of the start of the day."""
    return int(datetime.combine(day, clock, zone).timestamp())


def local_time(at: int, zone: ZoneInfo) -> datetime:
    return datetime.fromtimestamp(at, zone)


def local_day(at: int, zone: ZoneInfo) -> date:
    return datetime.fromtimestamp(at, zone).date()


def meetings(day: date, zone: ZoneInfo, times: Iterable[time]) -> list[int]:
    """The instants of a day's meetings in order. One at 00:00 follows that midnight's plan."""
    return sorted({max(instant(day, zone, each), instant(day, zone) + 1) for each in times})
