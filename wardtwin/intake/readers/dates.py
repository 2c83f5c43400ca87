"""Dates and times as people write them. A time without a zone is local to the site."""

import re
import sys
from collections.abc import Collection, Iterable
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from typing import Literal, NamedTuple
from zoneinfo import ZoneInfo

from bus_schemas.site.reading import DateOrder
from twin.calendar import DAY, local_day, local_time

FIRST_YEAR, LAST_YEAR = 1970, 2299
NOON = DAY // 2  # stands for a date without a time: no clock change skips it
ORDERS: tuple[DateOrder, ...] = ("dmy", "mdy", "ymd")
_MONTHS = (  # noqa: SIM905
    "january february march april may june july august september october november december"
).split()
_EPOCH = date(1970, 1, 1).toordinal()
_SPREADSHEET_EPOCH = date(1899, 12, 30)
_CLOCK = re.compile(
    r"(\d\d?)[:.h](\d\d)(?:[:.](\d\d)(?:[.,:]\d+)?)? ?(?:([ap])\.?m\.?)?"
    r" ?(z|(?:utc|gmt)?[+-]\d\d(?::?\d\d)?|utc|gmt)?"
)
_DAY_AND_CLOCK = re.compile(r"(.{6,}?)(?:,? |t|:| at )(\d\d?[:.h]\d\d(?!\.\d{4}$).*)")
_COMPACT = re.compile(r"(\d{8})[t ]?(\d\d)(\d\d)(\d\d)?(?:\.\d+)?(z|[+-]\d{4})?")
_SERIAL = re.compile(r"(\d{5,6})(?:[.,](\d+))?")
_THREE_NUMBERS = re.compile(r"(\d{1,4})[-/. ] ?(\d\d?)[-/. ] ?(\d{1,4})\.?")
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")


class TimeOfDay(NamedTuple):
    """Seconds since midnight, and east of UTC where the text says."""

    seconds: int
    offset: int | None = None


class Stamp(NamedTuple):
    """A cell split in two. Its day is still text, since only the whole column tells the order."""

    day: str
    clock: TimeOfDay | None


class ParsedTime(NamedTuple):
    """An instant. `again` is the second one, if the clocks showed this time twice.

    If they never showed it, `skipped` is true, and `again` is the instant an hour earlier.
    """

    at: int
    timed: bool
    again: int | None = None
    skipped: bool = False


def split(text: str) -> Stamp | None:
    """The day and the time in a cell, or None if it is no date."""
    if not 5 <= len(text) <= 60:
        return None
    text = text.lower()
    day, _, rest = text.partition("t" if text[10:11] == "t" else " ")
    if readings(day) and (clock := clock_of(rest)):  # the usual case, from the caches
        return Stamp(sys.intern(day), clock)
    if parts := _DAY_AND_CLOCK.fullmatch(text):
        day, clock = parts[1], clock_of(parts[2])
    elif parts := _COMPACT.fullmatch(text):
        day, clock = parts[1], clock_of(f"{parts[2]}:{parts[3]}:{parts[4] or '00'}{parts[5] or ''}")
    elif parts := _SERIAL.fullmatch(text):
        day = str(_SPREADSHEET_EPOCH + timedelta(int(parts[1])))
        clock = TimeOfDay(round(float(f"0.{parts[2] or 0}") * DAY))
    else:
        return Stamp(text, None) if readings(text) else None
    return Stamp(day, clock) if clock and readings(day) else None


def is_spelt_date(text: str) -> bool:
    """Whether a cell is a date, and not just a number that a spreadsheet could take for one."""
    return bool(split(text := text.strip())) and not _SERIAL.fullmatch(text)


@lru_cache(maxsize=2 * DAY)
def clock_of(text: str) -> TimeOfDay | None:
    if not (parts := _CLOCK.fullmatch(text)):
        return None
    hour, minute, second = int(parts[1]), int(parts[2]), int(parts[3] or 0)
    if parts[4]:
        if hour > 12:
            return None
        hour = hour % 12 + 12 * (parts[4] == "p")
    seconds = 3600 * hour + 60 * minute + second
    if minute > 59 or second > 59 or seconds > DAY:
        return None
    if not parts[5]:
        return TimeOfDay(seconds)
    digits = re.sub(r"\D", "", parts[5]).ljust(4, "0")
    offset = 3600 * int(digits[:2]) + 60 * int(digits[2:])
    return (
        TimeOfDay(seconds, -offset if "-" in parts[5] else offset) if offset < 15 * 3600 else None
    )


@lru_cache(maxsize=2**17)
def readings(text: str) -> dict[DateOrder | Literal["plain"], date]:
    """The day under each order that fits, or under "plain" if its spelling leaves no choice."""
    text = _WEEKDAY.sub("", text)
    if re.fullmatch(r"\d{8}", text):
        return _plain(text[:4], text[4:6], text[6:])
    if parts := _THREE_NUMBERS.fullmatch(text):
        a, b, c = parts.groups()
        if len(a) == 4:
            return _plain(a, b, c)
        days = _day(c, b, a), _day(c, a, b), _day(a, b, c)
        return {order: day for order, day in zip(ORDERS, days, strict=True) if day}
    words = re.findall(r"[a-z]+|\d+", re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", text))
    numbers = [word for word in words if word.isdecimal()]
    months = [
        str(number)
        for word in words
        for number, name in enumerate(_MONTHS, 1)
        if len(word) >= 3 and name.startswith(word)
    ]
    if (len(words), len(numbers), len(months)) != (3, 2, 1):
        return {}
    year, day = numbers if len(numbers[0]) == 4 else reversed(numbers)
    return _plain(year, months[0], day)


def day_of(text: str, order: DateOrder) -> date | None:
    found = readings(text)
    return found.get("plain") or found.get(order)


def is_doubtful(text: str) -> bool:
    """Whether day first and month first give two different days."""
    found = readings(text)
    return "dmy" in found and "mdy" in found and found["dmy"] != found["mdy"]


def proves(text: str) -> DateOrder | None:
    """Day first or month first, if the text can only be one of the two."""
    fitting = [order for order in ORDERS[:2] if order in readings(text)]
    return fitting[0] if len(fitting) == 1 else None


def may_be_year_first(texts: Collection[str]) -> bool:
    """Whether dates like 24-01-31 lie at least as close together when the year is read first."""
    found = [readings(text) for text in texts if "plain" not in readings(text)]
    spans = {
        order: _span(days[order] for days in found)
        for order in ORDERS
        if found and all(order in days for days in found)
    }
    return "ymd" in spans and spans["ymd"] == min(spans.values())


def half_converted(texts: Collection[str]) -> bool:
    """Whether a spreadsheet made dates of those it could read with day and month swapped.

    It leaves the rest as text: every day after the 12th is then text, and no other is.
    """
    plain = [readings(text)["plain"] for text in texts if "plain" in readings(text)]
    typed = [text for text in texts if "plain" not in readings(text)]
    return (
        min(len(plain), len(typed)) >= 2
        and all(day.day <= 12 for day in plain)
        and all(map(proves, typed))
    )


def moment(day: date, clock: TimeOfDay | None, zone: ZoneInfo) -> ParsedTime:
    """A time that the clocks skipped is read as if they had not changed yet."""
    wall = (day.toordinal() - _EPOCH) * DAY + (clock.seconds if clock else NOON)
    if clock and clock.offset is not None:
        return ParsedTime(wall - clock.offset, True)
    if (offset := _steady_offset(day, zone)) is not None:
        return ParsedTime(wall - offset, clock is not None)
    first, second = _offsets(wall, zone)
    if first == second:
        return ParsedTime(wall - first, clock is not None)
    return ParsedTime(wall - first, clock is not None, wall - second, second > first)


def without_midnights(moments: list[ParsedTime | None], zone: ZoneInfo) -> list[ParsedTime | None]:
    """Days that an export moved to another zone: each is a midnight here, or each is in UTC."""
    for origin in (zone, ZoneInfo("UTC")):
        if all(local_time(each.at, origin).time() == time() for each in moments if each):
            return [each and moment(local_day(each.at, origin), None, zone) for each in moments]
    return moments


def plain_moment(text: str, zone: ZoneInfo) -> ParsedTime | None:
    """A time from a message, where the year must come first and in full."""
    stamp = split(text) if re.match(r"\d{4}-?\d\d-?\d\d", text) else None
    day = stamp and readings(stamp.day).get("plain")
    return moment(day, stamp.clock, zone) if stamp and day else None


def fault_of(text: str, example: str) -> str:
    """Why `plain_moment` cannot read a time, without quoting it."""
    year = re.match(r"(\d{4})-?[01]\d-?[0-3]\d", text)
    if year and not FIRST_YEAR <= int(year[1]) <= LAST_YEAR:
        return f"a time outside the limit of the years {FIRST_YEAR} to {LAST_YEAR}"
    return f"not a time like {example}"


def in_order(start: ParsedTime, end: ParsedTime) -> tuple[int, int] | None:
    """The instants of a start and its end, or None if the end comes first however it is read."""
    if start.at <= end.at:
        return start.at, end.at
    if end.again is not None and start.at <= end.again:
        return start.at, end.again
    if start.skipped and start.again is not None and start.again <= end.at:
        return start.again, end.at
    if start.timed != end.timed and start.at - end.at <= NOON - start.timed:
        at = start.at if start.timed else end.at
        return at, at
    return None


@lru_cache(maxsize=2**17)
def _steady_offset(day: date, zone: ZoneInfo) -> int | None:
    """The zone's seconds east of UTC, unless the clocks change on that day or at its ends."""
    midnight = (day.toordinal() - _EPOCH) * DAY
    offsets = {*_offsets(midnight - 1, zone), *_offsets(midnight + DAY, zone)}
    return offsets.pop() if len(offsets) == 1 else None


def _offsets(wall: int, zone: ZoneInfo) -> tuple[int, int]:
    """The offsets of a time on the clocks, before and after any change that it falls in."""
    local = datetime(1970, 1, 1, tzinfo=zone) + timedelta(seconds=wall)
    first, second = (local.replace(fold=fold).utcoffset() or timedelta() for fold in (0, 1))
    return int(first.total_seconds()), int(second.total_seconds())


def _span(days: Iterable[date]) -> timedelta:
    ordered = sorted(days)
    return ordered[-1] - ordered[0]


def _plain(year: str, month: str, day: str) -> dict[DateOrder | Literal["plain"], date]:
    found = _day(year, month, day)
    return {"plain": found} if found else {}


def _day(year: str, month: str, day: str) -> date | None:
    if len(year) not in (2, 4) or len(day) > 2:
        return None
    number = int(year) + (0 if len(year) == 4 else 2000 if year < "70" else 1900)
    try:
        return date(number, int(month), int(day)) if FIRST_YEAR <= number <= LAST_YEAR else None
    except ValueError:
        return None
