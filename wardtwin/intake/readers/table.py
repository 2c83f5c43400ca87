"""A table's columns as identifiers, labels, numbers and times, with its bad rows set aside."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import date
from typing import Any, TypeVar

from bus_schemas.messages.facts import MAX_WORD_CHARACTERS
from twin.calendar import local_day
from wardtwin.intake.clock import without_strays
from wardtwin.intake.pseudonyms import Scope
from wardtwin.intake.readers import dates
from wardtwin.intake.readers.cells import (
    BLANKS,
    fold,
    parse_clock,
    parse_identifier,
    parse_number,
    parse_stamp,
    parse_stamp_or_clock,
    tidy,
)
from wardtwin.intake.readers.date_order import DateColumn, settle_orders
from wardtwin.intake.readers.dates import ParsedTime
from wardtwin.intake.readers.rows import TableCells
from wardtwin.intake.readers.sheets import header_key

T = TypeVar("T")

_AS_A_FLOAT = re.compile(r"\d{1,15}([.,]0+|([.,]\d+)?[eE]\+\d\d?)")


class Table(TableCells):
    """The wanted columns of one file. Asking for a column marks the rows where it is bad."""

    def is_excluded(self, location: str) -> bool:
        """Whether the site file says that a location is no unit."""
        locations = self._source.site.intake.locations
        return any(
            unit is False and fold(name) == fold(location) for name, unit in locations.items()
        )

    def is_site_unit(self, location: str) -> bool:
        """Whether the site file has a ward of this name."""
        return fold(location) in map(fold, self._source.site.wards)

    def sound(self, *columns: Iterable[Any]) -> Iterator[tuple[Any, ...]]:
        """Each row without a fault so far: its number, then its value in each column."""
        for values in zip(range(len(self.lines)), *columns, strict=True):
            if self.lines[values[0]] not in self.faults:
                yield values

    def parsed(self, field: str, parse: Callable[[str], T]) -> list[T | None]:
        """Parse each distinct cell once; a `ValueError` says what is wrong with it.

        The column's text is then let go, to save memory, so it can be parsed only once.
        """
        cells = self.cells(field)
        self._cells.pop(field, None)
        values: dict[str, T | None] = dict.fromkeys(cells)
        causes = {}
        for text in values:
            try:
                values[text] = parse(text)
            except ValueError as error:
                causes[text] = f"{self.headers.get(field, field)} {error}"
        if causes:
            for row, text in enumerate(cells):
                if text in causes:
                    self.reject(row, causes[text])
        return list(map(values.get, cells))

    def require(self, field: str, values: Iterable[object]) -> None:
        for row, value in enumerate(values):
            if value is None:
                self.reject(row, f"{self.headers[field]} is empty")

    def pseudonyms(self, field: str, scope: Scope) -> list[str | None]:
        def pseudonym(text: str) -> str | None:
            identifier = parse_identifier(text)
            return identifier and self._source.pseudonyms.of(scope, identifier)

        found = self.parsed(field, pseudonym)
        if field == "id" and self._kind in ("stays", "transfers"):
            self._visits = found
        return found

    def subjects(self, scope: Scope, *traits: Iterable[object]) -> list[str | None]:
        """Each row's pseudonym: from its id or, in a table with none, from what cannot change."""
        if "id" in self:
            subjects = self.pseudonyms("id", scope)
            self.require("id", subjects)
            return subjects
        self.notes.append(
            "It has no id column, so its rows cannot be joined to a feed, and a row whose start "
            "is corrected in a later extract will count twice. --column id=HEADER names one."
        )
        subjects, seen = [], Counter[str]()
        for key in map(repr, zip(*traits, strict=True)):
            seen[key] += 1
            subjects.append(self._source.pseudonyms.of(scope, f"{key}{seen[key]}"))
        return subjects

    def labels(self, field: str) -> list[str | None]:
        """Names of things. Spellings that differ only in case become the commonest of them."""
        spellings: dict[str, str] = {}
        for text, _ in Counter(self.cells(field)).most_common():
            spellings.setdefault(fold(text), tidy(text))

        def label(text: str) -> str:
            if len(tidy(text)) > MAX_WORD_CHARACTERS:
                raise ValueError(f"is over {MAX_WORD_CHARACTERS} characters long")
            is_number = field == "route" and _AS_A_FLOAT.fullmatch(text)
            if is_number and text not in self._source.site.intake.routes:
                return f"{parse_number(text):.15g}"  # a spreadsheet has made floats of the codes
            return "" if fold(text) in ("", "null") else spellings[fold(text)]

        return self.parsed(field, label)

    def choices(self, field: str, meanings: Mapping[str, str]) -> list[str | None]:
        """The meaning of each cell, which must be blank or one of the known words."""
        by_key = {header_key(word): meaning for word, meaning in meanings.items()}
        for own, word in self.settings.words.items():
            if header_key(word) in by_key:
                by_key[header_key(own)] = by_key[header_key(word)]

        def choice(text: str) -> str | None:
            if (key := header_key(text.removesuffix(".0"))) not in by_key:
                if fold(text) in BLANKS:
                    return None
                known = ", ".join(dict.fromkeys(meanings.values()))
                raise ValueError(f"is none of {known}: translate it under `words` in the site file")
            return by_key[key]

        return self.parsed(field, choice)

    def moments(self, *fields: str, same_day: bool = False) -> list[list[ParsedTime | None]]:
        """Columns of dates, each joined with its `_time` column if the table has one.

        They are read together, because one column can show the order of day and month in another.
        With `same_day`, a time alone lies on the first one's day.
        """
        first = self._stamps(fields[0], None)
        stamps = [first, *(self._stamps(f, first if same_day else None) for f in fields[1:])]
        columns = list(map(DateColumn, (self.headers.get(f, f) for f in fields), stamps))
        stated, source = self.settings.date_order, self._source
        orders = settle_orders(self.path, columns, self.lines, stated, source.doubtful_file)
        moments, zone = [], source.site.zone
        for column, order in zip(columns, orders, strict=True):
            days = {text: dates.day_of(text, order) for text in column.days}
            found: list[ParsedTime | None] = []
            for row, stamp in enumerate(column.stamps):
                day = stamp and days[stamp.day]
                if stamp and not day:
                    self.reject(row, f"{column.header} is no date in the order {order}")
                found.append(dates.moment(day, stamp.clock, zone) if stamp and day else None)
            zoned = all(s.clock and s.clock.offset is not None for s in column.stamps if s)
            moments.append(dates.without_midnights(found, zone) if zoned else found)
        if (self._kind, fields[0]) in (("stays", "admitted"), ("census", "date")):
            self._reject_late_strays(columns[0].header, moments[0])
        if skipped := sum(each.skipped for found in moments for each in found if each):
            self.notes.append(
                f"{skipped:,} of its times did not exist in {zone.key}, since the clocks went "
                "forward then, and moved by an hour. If that is not its zone, give --timezone."
            )
        return moments

    def days(self, field: str) -> list[date | None]:
        (moments,) = self.moments(field)
        self.require(field, moments)
        return [moment and local_day(moment.at, self._source.site.zone) for moment in moments]

    def spans(
        self,
        first: str,
        starts: list[ParsedTime | None],
        second: str,
        ends: list[ParsedTime | None],
    ) -> list[tuple[int, int | None] | None]:
        """The instants of each start and its end, which must not come before it."""
        spans: list[tuple[int, int | None] | None] = []
        for row, (start, end) in enumerate(zip(starts, ends, strict=True)):
            spans.append(start and (dates.in_order(start, end) if end else (start.at, None)))
            if start and not spans[-1]:
                names = (self.headers.get(field, field) for field in (second, first))
                self.reject(row, " is before ".join(names))
        return spans

    def _reject_late_strays(self, header: str, moments: list[ParsedTime | None]) -> None:
        """A mistyped year would carry the clock past the end of the data."""
        if ordered := sorted(moment.at for moment in moments if moment):
            last = without_strays(ordered)[1]
            for row, moment in enumerate(moments if last < ordered[-1] else ()):
                if moment and moment.at > last:
                    self.reject(row, f"{header} is months after that of all the other rows")

    def _stamps(
        self, field: str, days_from: list[dates.Stamp | None] | None
    ) -> list[dates.Stamp | None]:
        stamps = self.parsed(field, parse_stamp_or_clock if days_from else parse_stamp)
        if days_from:
            stamps = [
                own if not own or own.day else other and own._replace(day=other.day)
                for own, other in zip(stamps, days_from, strict=True)
            ]
        # Midnight on every row is how databases and spreadsheets write a day.
        if not any(stamp and stamp.clock and stamp.clock.seconds for stamp in stamps):
            days = {stamp: dates.Stamp(stamp.day, None) for stamp in set(stamps) if stamp}
            stamps = [stamp and days[stamp] for stamp in stamps]
        if f"{field}_time" in self:
            clocks = self.parsed(f"{field}_time", parse_clock)
            pairs = zip(stamps, clocks, strict=True)
            stamps = [stamp and dates.Stamp(stamp.day, stamp.clock or at) for stamp, at in pairs]
        return stamps


def meanings(**synonyms: str) -> dict[str, str]:
    """Each word with what it means, from each meaning with its other words."""
    return {word: name for name, words in synonyms.items() for word in (name, *words.split())}
