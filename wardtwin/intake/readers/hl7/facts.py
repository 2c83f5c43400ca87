"""What an ADT or SIU message says. Only the fields named here are ever looked at."""

import re

from bus_schemas.errors import Refusal
from bus_schemas.messages.facts import (
    MAX_WORD_CHARACTERS,
    Appointment,
    Attendance,
    Merge,
    Movement,
    MovementKind,
)
from bus_schemas.messages.intake import MAX_REPORTED_FACTS
from bus_schemas.site import Site
from twin.calendar import local_day
from wardtwin.intake.pseudonyms import Pseudonyms
from wardtwin.intake.readers import dates
from wardtwin.intake.readers.cells import tidy
from wardtwin.intake.readers.dates import ParsedTime
from wardtwin.intake.readers.hl7.message import Hl7Message
from wardtwin.intake.readers.sheets import header_key

Hl7Fact = Movement | Appointment | Merge
MOVEMENTS: dict[str, MovementKind] = {
    "ADT^A01": "admit",
    "ADT^A02": "transfer",
    "ADT^A03": "discharge",
    "ADT^A04": "admit",
    "ADT^A05": "pre_admit",
    "ADT^A06": "reclass",
    "ADT^A07": "reclass",
    "ADT^A08": "update",
    "ADT^A11": "cancel_admit",
    "ADT^A12": "cancel_transfer",
    "ADT^A13": "cancel_discharge",
    "ADT^A17": "transfer",
}
SCHEDULING: dict[str, Attendance] = {
    "SIU^S12": "booked",
    "SIU^S13": "booked",
    "SIU^S14": "booked",
    "SIU^S15": "cancelled",
    "SIU^S17": "entered_in_error",
    "SIU^S26": "no_show",
}
MERGE, SWAP = "ADT^A40", "ADT^A17"
USED_TYPES = frozenset((*MOVEMENTS, *SCHEDULING, MERGE))
_FILLER_STATUSES: dict[str, Attendance] = {
    "arrived": "arrived",
    "checkedin": "arrived",
    "waiting": "arrived",
    "started": "seen",
    "complete": "seen",
    "completed": "seen",
    "noshow": "no_show",
    "cancelled": "cancelled",
    "canceled": "cancelled",
    "deleted": "entered_in_error",
}
_STARTS = ("TQ1-7", "SCH-11.4", "AIS-4", "AIP-6", "AIL-6", "AIG-8")
_TIME = re.compile(r"(\d{8})(?:(\d\d)(\d\d)?(\d\d)?(?:\.\d+)?)?([+-]\d{4})?")


def facts_in(message: Hl7Message, site: Site, pseudonyms: Pseudonyms) -> list[Hl7Fact]:
    """The message's facts: none if its type is of no use. A bad message raises `Refusal`."""
    name = message.type
    if not name:
        raise Refusal("missing", "no message type in MSH-9")
    if name == "ADT":
        raise Refusal("missing", "no event in MSH-9 or EVN-1")
    message.require_whole()
    if name in MOVEMENTS:
        halves = range(2 if name == SWAP else 1)
        return [_Fields(message, site, pseudonyms, n).movement(MOVEMENTS[name]) for n in halves]
    if name in SCHEDULING:
        return [_Fields(message, site, pseudonyms).appointment(SCHEDULING[name])]
    if name == MERGE:
        if (count := len(message.all("MRG"))) > MAX_REPORTED_FACTS:
            raise Refusal("too_large", f"over {MAX_REPORTED_FACTS} merges in one message")
        return [_Fields(message, site, pseudonyms, n).merge() for n in range(max(count, 1))]
    return []


class _Fields:
    """A message's fields by their usual names, such as PV1-3.2, for its `person`th patient."""

    def __init__(
        self, message: Hl7Message, site: Site, pseudonyms: Pseudonyms, person: int = 0
    ) -> None:
        self._message, self._site, self._pseudonyms = message, site, pseudonyms
        self._segments = {name: message.first(name, person) for name in ("PID", "PV1", "MRG")}

    def movement(self, kind: MovementKind) -> Movement:
        places = self._site.reading.hl7.visit_number
        if not (visit := self._text(*places)):
            raise Refusal("missing", f"no visit number in {' or '.join(places)}")
        own = {"admit": ["PV1-44"], "discharge": ["PV1-45"]}.get(kind, [])
        at = self._when("EVN-6", *own, "EVN-2", "MSH-7").at
        recorded = self._moment("EVN-2") or self._moment("MSH-7")
        admitted, discharged = self._moment("PV1-44"), self._moment("PV1-45")
        return Movement(
            self._pseudonyms.of("visit", visit),
            kind,
            at,
            recorded.at if recorded else at,
            location=self._word("PV1-3"),
            bed=f"{self._word('PV1-3.2')} {self._word('PV1-3.3')}".strip()[:MAX_WORD_CHARACTERS],
            route=self._word("PV1-4"),
            patient_class=self._word("PV1-2"),
            patient=self._patient("PID-3", "PID-2"),
            prior_location=self._word("PV1-6"),
            admitted=admitted.at if admitted else None,
            discharged=discharged.at if discharged else None,
        )

    def appointment(self, status: Attendance) -> Appointment:
        if not (number := self._text("SCH-2", "SCH-1")):
            raise Refusal("missing", "no appointment number in SCH-2 or SCH-1")
        if status == "booked":
            status = _FILLER_STATUSES.get(header_key(self._text("SCH-25", "AIS-10")), status)
        starts = self._when(*_STARTS)
        return Appointment(
            self._pseudonyms.of("appointment", number),
            status,
            starts.at,
            provider=self._word("AIP-3", "PV1-7", "AIL-3"),
            walk_in="walkin" in (header_key(self._text("SCH-7")), header_key(self._text("SCH-8"))),
            dates_only=not starts.timed,
            recorded=self._when("EVN-6", "EVN-2", "MSH-7").at,
            patient=self._patient("PID-3", "PID-2"),
        )

    def merge(self) -> Merge:
        retired, patient = self._patient("MRG-1", "MRG-4"), self._patient("PID-3", "PID-2")
        if not (retired and patient):
            raise Refusal("missing", "a merge needs record numbers in both MRG-1 and PID-3")
        return Merge(retired, patient)

    def _text(self, *places: str) -> str:
        """The first of these that has a value."""
        for place in places:
            name, (field, _, component) = place[:3], place[4:].partition(".")
            if name not in self._segments:
                self._segments[name] = self._message.first(name)
            if text := self._segments[name].text(int(field), int(component or 1)):
                return text
        return ""

    def _word(self, *places: str) -> str:
        return tidy(self._text(*places)[: 2 * MAX_WORD_CHARACTERS])[:MAX_WORD_CHARACTERS]

    def _patient(self, *places: str) -> str | None:
        number = self._text(*places)
        return self._pseudonyms.of("patient", number) if number else None

    def _when(self, *places: str) -> ParsedTime:
        """The first time given. One with only a date gives way to a later one on that day."""
        given = [place for place in places if self._text(place)]
        if not given:
            raise Refusal("missing", f"no time in {', '.join(places)}")
        if not (first := self._moment(given[0])):
            raise Refusal("bad_time", f"{given[0]} is not a time like 202403051430")
        zone = self._site.zone
        for moment in filter(None, map(self._moment, () if first.timed else given[1:])):
            if moment.timed and local_day(moment.at, zone) == local_day(first.at, zone):
                return moment
        return first

    def _moment(self, place: str) -> ParsedTime | None:
        text = self._text(place)
        if parts := _TIME.fullmatch(text):
            day, hour, minute, second, offset = parts.groups("")
            text = f"{day} {hour}:{minute or '00'}:{second or '00'}{offset}" if hour else day
        moment = dates.plain_moment(text, self._site.zone)
        # In the hour that the clocks repeat, a header with its offset tells which one is meant.
        sent = moment and moment.again and place != "MSH-7" and self._moment("MSH-7")
        if moment and moment.again and sent and moment.again <= sent.at < moment.again + 3600:
            return ParsedTime(moment.again, True)
        return moment
