"""What an Encounter or an Appointment says."""

from collections.abc import Mapping
from zoneinfo import ZoneInfo

from bus_schemas.errors import Refusal
from bus_schemas.messages.facts import MAX_WORD_CHARACTERS, Appointment, Attendance, Stay
from wardtwin.intake.readers import dates
from wardtwin.intake.readers.cells import tidy
from wardtwin.intake.readers.dates import ParsedTime
from wardtwin.intake.readers.fhir.resources import Encounter, FhirAppointment, Location, Reference
from wardtwin.intake.readers.source import Source

_AWAY = ("HH", "VR", "FLD")  # classes whose location may be somebody's home
_WITHIN_A_WARD = ("bd", "ro")
_STATUSES: dict[str, Attendance] = {
    "pending": "booked",
    "booked": "booked",
    "arrived": "arrived",
    "checked-in": "arrived",
    "fulfilled": "seen",
    "noshow": "no_show",
    "cancelled": "cancelled",
    "entered-in-error": "entered_in_error",
}


def stay_of(encounter: Encounter, source: Source) -> Stay:
    """The stay, as yet without its locations. `Refusal` says why there is none."""
    zone = source.site.zone
    if not encounter.number:
        raise Refusal("missing", "has no identifier")
    if encounter.part_of.id not in ("", encounter.id):
        raise Refusal("unused", "is part of another")
    if encounter.status == "planned":
        raise Refusal("unused", "is only planned")
    began = encounter.period.start
    for earlier in sorted(encounter.class_history, key=lambda c: c.period.start, reverse=True):
        if earlier.class_.code != encounter.class_.code:
            began = earlier.period.end or began
            break
    if not (start := _moment(began, zone)):
        raise Refusal("missing", "has no start time")
    end = _moment(encounter.period.end, zone)
    if encounter.status == "finished" and not end:
        last = encounter.location[-1].period.end if encounter.location else ""
        if not (end := _moment(last, zone)):
            raise Refusal("missing", "is finished but has no end time")
    if not (span := dates.in_order(start, end) if end else (start.at, None)):
        raise Refusal("bad_time", "ends before it starts")
    priority, patient = encounter.priority.first, encounter.subject.id
    route = priority.display or priority.code or encounter.hospitalization.admit_source.first.code
    return Stay(
        source.pseudonyms.of("visit", encounter.number),
        span[0],
        span[1],
        route=_word(route),
        patient_class=_word(encounter.class_.code),
        patient=source.pseudonyms.of("patient", patient) if patient else None,
        dates_only=not start.timed,
        cancelled=encounter.status in ("cancelled", "entered-in-error"),
    )


def places_of(encounter: Encounter, since: int, zone: ZoneInfo) -> list[tuple[int, Reference]]:
    """When the patient entered each location. Where wards are marked, rooms and beds give way."""
    if encounter.class_.code in _AWAY:
        return []
    used = [each for each in encounter.location if each.status not in ("planned", "reserved")]
    wards = [each for each in used if each.physical_type.first.code == "wa"]
    entered = [(_moment(each.period.start, zone), each.location) for each in wards or used]
    return sorted(((at.at if at else since, place) for at, place in entered), key=lambda p: p[0])


def located(
    stay: Stay, places: list[tuple[int, Reference]], locations: Mapping[str, Location]
) -> Stay:
    moves = tuple((at, _name(place, locations)) for at, place in places)
    before = [name for at, name in moves if at <= stay.admitted]
    return stay._replace(moves=moves, location=before[-1] if before else moves[0][1])


def appointment_of(booking: FhirAppointment, source: Source) -> Appointment:
    if not booking.number:
        raise Refusal("missing", "has no identifier")
    if not (starts := _moment(booking.start, source.site.zone)):
        raise Refusal("missing", "has no start time")
    if booking.status not in _STATUSES:
        raise Refusal("unused", "is not booked yet")
    booked, patient = _moment(booking.created, source.site.zone), booking.actor("Patient")
    return Appointment(
        source.pseudonyms.of("appointment", booking.number),
        _STATUSES[booking.status],
        starts.at,
        provider=_word(booking.actor("Practitioner", "PractitionerRole", "Location")),
        walk_in=booking.appointment_type.first.code.upper() == "WALKIN",
        dates_only=not starts.timed,
        booked=min(booked.at, starts.at) if booked else None,
        patient=source.pseudonyms.of("patient", patient) if patient else None,
    )


def _name(place: Reference, locations: Mapping[str, Location]) -> str:
    """The Location's name or, for a bed or a room, that of the ward it is part of."""
    known = locations.get(place.id)
    for _ in _WITHIN_A_WARD:
        if known and known.physical_type.first.code in _WITHIN_A_WARD and known.part_of.id:
            place, known = known.part_of, locations.get(known.part_of.id)
    return _word((known and known.name) or place.display or place.id)


def _moment(text: str, zone: ZoneInfo) -> ParsedTime | None:
    if text and not (moment := dates.plain_moment(text, zone)):
        raise Refusal("bad_time", "has a time that is not like 2024-03-05T14:30:00Z")
    return moment if text else None


def _word(text: str) -> str:
    return tidy(text)[:MAX_WORD_CHARACTERS]
