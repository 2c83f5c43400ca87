"""A message's fields by their usual names, as text, pseudonyms and times."""

import re
from typing import NamedTuple

from bus_schemas.errors import Refusal
from bus_schemas.messages.facts import MAX_WORD_CHARACTERS
from bus_schemas.site import Site
from twin.calendar import local_day, local_time
from wardtwin.intake.pseudonyms import Pseudonyms
from wardtwin.intake.readers import dates
from wardtwin.intake.readers.cells import tidy
from wardtwin.intake.readers.dates import ParsedTime
from wardtwin.intake.readers.hl7.message import Hl7Message, Segment
from wardtwin.intake.readers.record_numbers import PatientNumber

_TIME = re.compile(r"(\d{8})(?:(\d\d)(\d\d)?(\d\d)?(?:\.\d+)?)?([+-]\d{4})?")
_UNREADABLE = re.compile("[\ufffd\x1b\x80-\x9f]")  # what decoding by the wrong set leaves


class _Position(NamedTuple):
    segment: Segment
    field: int
    component: int


class Fields:
    """The fields of one patient in a message, by names such as PV1-3.2.

    `segments` holds that patient's own; any other is the message's first of its name.
    """

    def __init__(
        self, message: Hl7Message, site: Site, pseudonyms: Pseudonyms, segments: dict[str, Segment]
    ) -> None:
        self.message, self.site, self.pseudonyms = message, site, pseudonyms
        self._segments = segments

    def text(self, *places: str) -> str:
        """The first of these that has a value. Raises `Refusal` if it cannot be decoded."""
        for place in places:
            segment, field, component = self._at(place)
            if text := segment.text(field, component):
                return self._readable(text, place)
        return ""

    def word(self, *places: str) -> str:
        return tidy(self.text(*places)[: 2 * MAX_WORD_CHARACTERS])[:MAX_WORD_CHARACTERS]

    def is_null(self, place: str) -> bool:
        """Whether the field holds `""`, which tells the receiver to delete its value."""
        segment, field, _ = self._at(place)
        return segment.raw(field).strip() == '""'

    def numbers(self, *places: str) -> list[PatientNumber]:
        """The identifiers in each repetition of these fields."""
        found = []
        for place in places:
            segment, field, _ = self._at(place)
            for repetition in segment.repetitions(field):
                if number := segment.text(field, 1, repetition):
                    kinds = (segment.text(field, part, repetition) for part in (5, 4))
                    found.append(PatientNumber(self._readable(number, place), *kinds))
        return found

    def when(self, *places: str) -> ParsedTime:
        """The first time given. One with only a date gives way to a later one on that day."""
        given = [place for place in places if self.text(place)]
        if not given:
            raise Refusal("missing", f"no time in {', '.join(places)}")
        if not (first := self.moment(given[0])):
            fault = dates.fault_of(self.text(given[0]), "202403051430")
            raise Refusal("bad_time", f"{given[0]} is {fault}")
        zone = self.site.zone
        for moment in filter(None, map(self.moment, () if first.timed else given[1:])):
            if moment.timed and local_day(moment.at, zone) == local_day(first.at, zone):
                return moment
        return first

    def instant(self, *places: str) -> int | None:
        """The first of these that holds a time."""
        return next((moment.at for moment in map(self.moment, places) if moment), None)

    def moment(self, place: str) -> ParsedTime | None:
        """A time without an offset has that of MSH-7, and else is the site's own.

        Where MSH-7's offset is the site's at the time of sending, the sender keeps the site's
        clock, also for a time before that clock last changed.
        """
        text, offset = self._spelt(place)
        moment = dates.plain_moment(text, self.site.zone) if text else None
        if not (moment and moment.timed) or offset is not None or place == "MSH-7":
            return moment
        header, default = self._spelt("MSH-7")
        if default is None or not (sent := dates.plain_moment(header, self.site.zone)):
            return moment
        if default != self._offset_at(sent.at):
            return dates.plain_moment(f"{text}{_written(default)}", self.site.zone)
        if moment.again and moment.again <= sent.at < moment.again + 3600:
            return ParsedTime(moment.again, True)  # in the hour that the clocks repeat
        return moment

    def _spelt(self, place: str) -> tuple[str, int | None]:
        """A time as `dates` reads it, and its own offset in seconds."""
        if not (text := self.text(place)):
            return "", None
        if parts := _TIME.fullmatch(text):
            day, hour, minute, second, offset = parts.groups("")
            text = f"{day} {hour}:{minute or '00'}:{second or '00'}{offset}" if hour else day
        stamp = dates.split(text)
        return text, stamp.clock.offset if stamp and stamp.clock else None

    def _offset_at(self, at: int) -> float | None:
        offset = local_time(at, self.site.zone).utcoffset()
        return None if offset is None else offset.total_seconds()

    def _at(self, place: str) -> _Position:
        name, (field, _, component) = place[:3], place[4:].partition(".")
        if name not in self._segments:
            self._segments[name] = self.message.first(name)
        return _Position(self._segments[name], int(field), int(component or 1))

    def _readable(self, text: str, place: str) -> str:
        if (text.isascii() and "\x1b" not in text) or not _UNREADABLE.search(text):
            return text
        cure = "reading.hl7.encoding"
        if self.message.encoding != self.site.reading.hl7.encoding:
            cure += " and ignore_msh_18"
        raise Refusal(
            "undecodable",
            f"{place} is not {self.message.encoding} text: mend MSH-18, or set {cure}",
        )


def _written(offset: int) -> str:
    return f"{'-' if offset < 0 else '+'}{abs(offset) // 3600:02}{abs(offset) // 60 % 60:02}"
