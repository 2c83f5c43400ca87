"""What an Encounter or an Appointment says."""

import math
import re
import time
from collections.abc import Iterator, Sequence

from bus_schemas.errors import Refusal
from bus_schemas.messages.emergency import EmergencyOutcome
from bus_schemas.messages.facts import (
    MAX_WORD_CHARACTERS,
    Absence,
    AdmissionBooking,
    Appointment,
    Attendance,
    EmergencyAttendance,
    Personal,
    ResourceDeleted,
    Stay,
    in_role,
)
from wardtwin.intake.emergency_outcome import with_admission
from wardtwin.intake.readers import dates
from wardtwin.intake.readers.ages import band_at
from wardtwin.intake.readers.cells import tidy
from wardtwin.intake.readers.dates import ParsedTime
from wardtwin.intake.readers.fhir.locations import WardTime, moves_in, used, ward_of
from wardtwin.intake.readers.fhir.references import References, identifier_in
from wardtwin.intake.readers.fhir.resources import Encounter, FhirAppointment, Reference
from wardtwin.intake.readers.source import Source
from wardtwin.intake.vocabulary import Vocabulary, known_route

MAX_LOCATIONS = 1000
_UNDER_WAY = ("", "arrived", "triaged", "in-progress", "onleave")
_WITHDRAWN = ("cancelled", "entered-in-error")
_DISPOSITIONS: dict[str, EmergencyOutcome] = {"aadvice": "left", "other-hcf": "transferred"}
_STATUSES: dict[str, Attendance] = {
    "pending": "booked",
    "booked": "booked",
    "arrived": "arrived",
    "checked-in": "arrived",
    "fulfilled": "seen",
    "noshow": "no_show",
    "cancelled": "cancelled",
    "entered-in-error": "entered_in_error",
    "waitlist": "cancelled",
    "proposed": "cancelled",
}


class FhirFacts:
    """Turns resources into facts. A `Refusal` says why one gives no more than it has so far."""

    def __init__(self, source: Source, references: References) -> None:
        self._site, self._pseudonyms, self._references = source.site, source.pseudonyms, references
        self._words = Vocabulary(source.site, {})

    def of_encounter(self, encounter: Encounter) -> Iterator[Personal]:
        """Its stay or booking, and any time in the emergency department."""
        if not encounter.number:
            raise Refusal("missing", "has no identifier")
        references, status = self._references, encounter.status
        stay = Stay(
            self._pseudonyms.of("visit", encounter.number),
            0,
            route=self._route(encounter),
            patient_class=_word(encounter.class_.code),
            patient=references.patient(encounter.subject, encounter).pseudonym,
            specialty=_word(next(iter(encounter.service_type.words), "")),
            resource=references.resource("Encounter", encounter.id),
            part_of=references.resource("Encounter", references.target(encounter.part_of)[1]),
            updated=self._updated(encounter),
        )
        if status in _WITHDRAWN:
            if stay.resource and (status == "entered-in-error" or stay.patient_class == "EMER"):
                yield ResourceDeleted(stay.resource, stay.updated)
            yield stay._replace(cancelled=True)
        elif status == "planned":
            yield self._booking(encounter, stay)
        else:
            yield from self._visit(encounter, stay)

    def of_appointment(self, booking: FhirAppointment) -> Iterator[Personal]:
        """One without a start can only end an appointment that is known already."""
        if not booking.number:
            raise Refusal("missing", "has no identifier")
        if booking.status not in _STATUSES:
            raise Refusal("unused", f"has {_shown(booking.status)}, which is not understood")
        status, starts = _STATUSES[booking.status], self._moment(booking.start)
        if not starts and booking.status not in _WITHDRAWN:
            raise Refusal("missing", "has no start time")
        booked, patient = self._moment(booking.created), self._actor(booking, "Patient")
        provider = self._actor(booking, "Practitioner", "PractitionerRole", "Location")
        yield Appointment(
            self._pseudonyms.of("appointment", booking.number),
            status,
            starts.at if starts else self._updated(booking) or 0,
            provider=_word(self._references.target(provider)[1] or identifier_in(provider).value),
            walk_in=booking.appointment_type.code_among({"WALKIN"}).upper() == "WALKIN",
            dates_only=bool(starts and not starts.timed),
            booked=min(booked.at, starts.at) if booked and starts else None,
            patient=self._references.patient(patient, booking).pseudonym,
            status_word=booking.status if booking.status in ("waitlist", "proposed") else "",
            undated=not starts,
            resource=self._references.resource("Appointment", booking.id),
            updated=self._updated(booking),
        )

    def with_admissions(self, facts: Sequence[Personal]) -> list[Personal]:
        """The facts, with each emergency visit admitted if a stay of it or its patient follows."""
        beds: dict[str, list[int]] = {}
        for each in facts:
            if type(each) is Stay and not each.cancelled and self._words.is_bed(each.patient_class):
                for name in filter(None, (each.visit, each.patient, each.part_of)):
                    beds.setdefault(name, []).append(each.admitted)

        def settled(visit: EmergencyAttendance) -> EmergencyAttendance:
            names = filter(None, (visit.visit, visit.patient, visit.resource))
            return with_admission(visit, (at for name in names for at in beds.get(name, ())))

        return [settled(each) if type(each) is EmergencyAttendance else each for each in facts]

    def _visit(self, encounter: Encounter, stay: Stay) -> Iterator[Personal]:
        """One that is over, or may be, without an end must not keep a bed that it had."""
        began = encounter.period.start
        for earlier in sorted(encounter.class_history, key=lambda c: c.period.start, reverse=True):
            if earlier.class_.code != encounter.class_.code:
                began = earlier.period.end or began
                break
        start, end = self._moment(began), self._end(encounter)
        if not (end or encounter.status in _UNDER_WAY):
            if guess := self._updated(encounter) or (start and start.at):
                yield Absence(stay.visit, guess)
            if encounter.status == "finished":
                raise Refusal(
                    "missing", "is finished but has no end time" if start else "has no start time"
                )
            raise Refusal("missing", f"has {_shown(encounter.status)} and no end time")
        if not start:
            raise Refusal("missing", "has no start time")
        if not (span := dates.in_order(start, end) if end else (start.at, None)):
            raise Refusal("bad_time", "ends before it starts")
        moves = self._moves(encounter, *span)
        stay = stay._replace(admitted=span[0], discharged=span[1], dates_only=not start.timed)
        yield stay._replace(moves=tuple(moves), location=_place_at(moves, span[0]))
        if self._words.is_emergency("EMER"):
            yield from self._emergency(encounter, stay, moves)

    def _end(self, encounter: Encounter) -> ParsedTime | None:
        """An Encounter that is under way may give the end that is expected."""
        end = self._moment(encounter.period.end)
        if encounter.status in _UNDER_WAY[1:]:
            written = self._updated(encounter) or time.time()
            return end if end and end.at <= written else None
        if end or encounter.status != "finished" or not encounter.location:
            return end
        ends = [self._moment(each.period.end) for each in encounter.location]
        return ends[-1] and max(filter(None, ends), key=lambda each: each.at)

    def _emergency(
        self, encounter: Encounter, stay: Stay, moves: list[tuple[int, str]]
    ) -> Iterator[EmergencyAttendance]:
        earlier = [each.period for each in encounter.class_history if each.class_.code == "EMER"]
        if stay.patient_class == "EMER":
            arrived, left = stay.admitted, stay.discharged
        elif earlier and (came := self._moment(earlier[0].start)):
            arrived, left = (
                came.at,
                (self._moment(earlier[-1].end) or ParsedTime(stay.admitted, True)).at,
            )
        else:
            return
        disposition = encounter.hospitalization.discharge_disposition.code_among(_DISPOSITIONS)
        born = self._references.patient(encounter.subject, encounter).born
        yield EmergencyAttendance(
            in_role("emergency", stay.visit),
            arrived,
            left=left,
            outcome=_DISPOSITIONS.get(disposition, "discharged") if left else "unknown",
            area=_place_at(moves, arrived),
            age_band=band_at(born, arrived, self._site.zone),
            patient=stay.patient,
            visit=stay.visit,
            resource=stay.resource,
            updated=stay.updated,
        )

    def _booking(self, encounter: Encounter, stay: Stay) -> AdmissionBooking:
        if not self._words.is_for_a_bed(stay.patient_class, stay.route):
            raise Refusal("unused", "is only planned, and not as an elective admission")
        if not (planned := self._moment(encounter.period.start)):
            raise Refusal("missing", "has no start time")
        wards = [ward_of(each, encounter, self._references) for each in encounter.location]
        return AdmissionBooking(
            in_role("booking", stay.visit),
            planned.at,
            stay.updated,
            location=_word(min(wards, default=(0, ""))[1]),
            specialty=stay.specialty,
            patient=stay.patient,
            visit=stay.visit,
            resource=stay.resource,
            updated=stay.updated,
        )

    def _moves(self, encounter: Encounter, since: int, until: int | None) -> list[tuple[int, str]]:
        if len(encounter.location) > MAX_LOCATIONS:
            raise Refusal("too_large", f"has over {MAX_LOCATIONS:,} locations")

        def began(start: str) -> int:
            return entered.at if (entered := self._moment(start)) else since

        times = []
        for each in used(encounter, began):
            left = self._moment(each.period.end)
            rank, name = ward_of(each, encounter, self._references)
            span = began(each.period.start), left.at if left else math.inf
            times.append(WardTime(*span, rank, _word(name), each.status, bool(each.period.start)))
        return moves_in(times, until or math.inf)

    def _route(self, encounter: Encounter) -> str:
        """The first word with a known meaning: of the NHS's method, the priority or the source."""
        extensions = (*encounter.hospitalization.extension, *encounter.extension)
        methods = [e.value_codeable_concept for e in extensions if "AdmissionMethod" in e.url]
        source = encounter.hospitalization.admit_source
        words = [*(each.first.code for each in methods), *encounter.priority.words]
        words = [_word(word) for word in (*words, source.first.code, *source.words) if word]
        return next((w for w in words if known_route(w, self._site)), words[0] if words else "")

    def _actor(self, booking: FhirAppointment, *kinds: str) -> Reference:
        """The first participant of the first of these kinds that takes part."""
        inside = {f"#{each.get('id')}": each.get("resourceType") for each in booking.contained}
        for kind in kinds:
            for actor in (each.actor for each in booking.participant):
                if kind in (self._references.target(actor)[0], inside.get(actor.reference)):
                    return actor
        return Reference()

    def _updated(self, resource: Encounter | FhirAppointment) -> int | None:
        moment = dates.plain_moment(resource.meta.last_updated, self._site.zone)
        return moment.at if moment else None

    def _moment(self, text: str) -> ParsedTime | None:
        if text and not (moment := dates.plain_moment(text, self._site.zone)):
            fault = dates.fault_of(text, "2024-03-05T14:30:00Z")
            raise Refusal("bad_time", f"has {fault}".replace("not a time", "a time that is not"))
        return moment if text else None


def _place_at(moves: list[tuple[int, str]], at: int) -> str:
    before = [name for entered, name in moves if entered <= at]
    return before[-1] if before else next((name for _, name in moves), "")


def _shown(status: str) -> str:
    """A status in a form that is safe to show."""
    return f"the status {status}" if re.fullmatch(r"[a-z-]{1,20}", status) else "no known status"


def _word(text: str) -> str:
    return tidy(text)[:MAX_WORD_CHARACTERS]
