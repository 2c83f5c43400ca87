"""What the references of an import's resources point to: places, patients and other resources."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import parse_qs

from pydantic import ValidationError

from bus_schemas.messages.facts import Merge, in_role
from wardtwin.intake.pseudonyms import Pseudonyms
from wardtwin.intake.readers.fhir.resources import (
    FhirPatient,
    Identifier,
    Location,
    Reference,
    Resource,
)
from wardtwin.intake.readers.record_numbers import KNOWN_TYPES, PatientNumber, patient_in

_KIND_BY_SYSTEM = {"mrn": "MR", "us-ssn": "SS", "nhs-number": "NH"}


class KnownPatient(NamedTuple):
    """A patient's pseudonym, and their date of birth if the import has it."""

    pseudonym: str | None
    born: str = ""


class References:
    """Call `note` with every resource of an import, and then ask about any reference."""

    def __init__(self, pseudonyms: Pseudonyms) -> None:
        self._pseudonyms = pseudonyms
        self._addresses: dict[str, tuple[str, str]] = {}  # the type and id behind a URN
        self._locations: dict[str, Location] = {}  # by id, and by "|" and each identifier
        self._patients: dict[str, KnownPatient] = {}

    def note(self, resource: dict[str, Any], address: str) -> None:
        """Remember a resource that others may refer to. `address` is its entry's `fullUrl`."""
        kind = str(resource.get("resourceType"))
        if address.startswith("urn:"):
            self._addresses[address] = kind, str(resource.get("id", ""))
        with suppress(ValidationError):
            if kind == "Location":
                location = Location.model_validate(resource)
                keys = (location.id, *(f"|{each.value}" for each in location.identifier))
                self._locations |= {key: location for key in keys if key.strip("|")}
            elif kind == "Patient" and (patient := FhirPatient.model_validate(resource)).id:
                self._patients[patient.id] = self._known(patient)

    def target(self, reference: Reference) -> tuple[str, str]:
        """The type and the id of what a reference points to, each empty if it is not known."""
        if known := self._addresses.get(reference.reference):
            return known
        path, is_search, _ = reference.reference.partition("/_history/")[0].partition("?")
        kind = (path if is_search else path.rpartition("/")[0]) or reference.type
        return kind.rpartition("/")[2], reference.id

    def resource(self, kind: str, id_: str) -> str | None:
        """The pseudonym of a resource's id on its server."""
        return (
            in_role("fhir resource", self._pseudonyms.of("visit", f"{kind}/{id_}")) if id_ else None
        )

    def location(self, reference: Reference, within: Resource) -> Location | None:
        if contained := _contained(reference, within):
            return Location.model_validate(contained)
        by_id = self._locations.get(self.target(reference)[1])
        return by_id or self._locations.get(f"|{identifier_in(reference).value}")

    def patient(self, reference: Reference, within: Resource) -> KnownPatient:
        """The record number if there is one. A server's id is kept apart from record numbers."""
        if contained := _contained(reference, within):
            return self._known(FhirPatient.model_validate(contained | {"id": ""}))
        kind, id_ = self.target(reference)
        if kind not in ("", "Patient") or id_.startswith("#"):
            return KnownPatient(None)
        if id_ in self._patients:
            return self._patients[id_]
        return self._known(FhirPatient(id=id_, identifier=(identifier_in(reference),)))

    def merges(self, patient: FhirPatient) -> Iterator[Merge]:
        """That a Patient's id is a record number's, and which other records are the same person."""
        number, others = patient_in(_numbers(patient), self._pseudonyms)
        if number and patient.id:
            yield Merge(self._server_id(patient.id), number, "fhir", None, others)
        if not (own := self._known(patient).pseudonym):
            return
        for each in patient.identifier:
            if each.use == "old" and each.value.strip() and _number(each).is_record_number:
                yield Merge(self._pseudonyms.of("patient", each.value), own)
        for link in patient.link:
            if (other := self.patient(link.other, patient).pseudonym) not in (None, own):
                yield Merge(str(other), own, "link")

    def _known(self, patient: FhirPatient) -> KnownPatient:
        number, _ = patient_in(_numbers(patient), self._pseudonyms)
        server_id = self._server_id(patient.id) if patient.id else None
        return KnownPatient(number or server_id, patient.birth_date)

    def _server_id(self, id_: str) -> str:
        return in_role("fhir patient", self._pseudonyms.of("patient", id_))


def identifier_in(reference: Reference) -> Identifier:
    """The identifier that a reference gives, or searches for as in `Patient?identifier=sys|1`."""
    if wanted := parse_qs(reference.reference.partition("?")[2]).get("identifier"):
        system, _, value = wanted[0].rpartition("|")
        return Identifier(system=system, value=value)
    return reference.identifier


def _contained(reference: Reference, within: Resource) -> dict[str, Any] | None:
    return next((r for r in within.contained if f"#{r.get('id')}" == reference.reference), None)


def _numbers(patient: FhirPatient) -> list[PatientNumber]:
    """The present identifiers: the usual one first, and a national one last."""
    given = [each for each in patient.identifier if each.value.strip() and each.use != "old"]
    given.sort(key=lambda each: (_number(each).kind == "NH", each.use != "usual"))
    return list(map(_number, given))


def _number(identifier: Identifier) -> PatientNumber:
    system, kind = identifier.system.casefold(), identifier.type.code_among(KNOWN_TYPES)
    implied = (kind for word, kind in _KIND_BY_SYSTEM.items() if word in system)
    return PatientNumber(identifier.value, kind or next(implied, ""))
