"""Files of FHIR resources in JSON."""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from pydantic import ValidationError
from pydantic_core import from_json

from bus_schemas.errors import BadInput, Refusal
from bus_schemas.messages.facts import (
    Appointment,
    EmergencyAttendance,
    Personal,
    ResourceDeleted,
    Stay,
)
from twin.calendar import DAY
from wardtwin.intake.readers import dates
from wardtwin.intake.readers.batch import Batch
from wardtwin.intake.readers.fhir.bundles import BundleEntry, Paging, entries_in
from wardtwin.intake.readers.fhir.facts import FhirFacts
from wardtwin.intake.readers.fhir.references import References, identifier_in
from wardtwin.intake.readers.fhir.resources import (
    Encounter,
    FhirAppointment,
    FhirPatient,
    Location,
    Reference,
)
from wardtwin.intake.readers.files import lines_of, open_text
from wardtwin.intake.readers.source import Source

MAX_DOCUMENT_CHARACTERS = 100_000_000
MAX_NESTING = 200  # the JSON parser's own limit
ENOUGH_EMERGENCIES, LONGEST_USUAL_EMERGENCY = 5, 2 * DAY


class _Version(NamedTuple):
    updated: int | None
    facts: list[Personal]


def read_fhir(source: Source) -> Batch[Personal]:
    """The facts of the Encounters, Appointments and Patients. The rest is counted by cause.

    The files are read twice, since a reference may come before what it points to.
    """
    batch, references, paging = Batch[Personal](), References(source.pseudonyms), Paging()
    for entry in _entries(source, Batch(), paging):
        references.note(entry.resource, entry.address)
    versions = _Versions(source, references)
    for entry in _entries(source, batch, Paging()):
        batch.read += 1
        kind = str(entry.resource.get("resourceType"))
        try:
            if entry.deletes:
                kind = references.target(Reference(reference=entry.deletes))[0]
                versions.delete(kind, Reference(reference=entry.deletes))
            else:
                versions.add(kind, entry.resource)
        except (Refusal, ValidationError) as error:
            batch.left_out[_cause(kind, error)] += 1
    batch.facts = versions.facts()
    if count := _drop_long_emergencies(batch):
        batch.notes.append(
            f"Most Encounters of class EMER last for days, so these {count:,} are not taken for "
            "visits to the emergency department. If they are stays, set intake.classes.EMER = true."
        )
    if paging.lacks_pages:
        batch.lacks_pages = True
        batch.notes.append(
            "Some pages of this search are missing, so its days are not taken as complete: "
            "follow the Bundle's `next` links, and give all pages in one command."
        )
    return batch


def _drop_long_emergencies(batch: Batch[Personal]) -> int:
    """Take out and count the emergency visits, if the server gives class EMER to whole stays."""
    stays = [each for each in batch.facts if type(each) is Stay and each.patient_class == "EMER"]
    lengths = [each.discharged - each.admitted for each in stays if each.discharged]
    if len(lengths) < ENOUGH_EMERGENCIES or median(lengths) <= LONGEST_USUAL_EMERGENCY:
        return 0
    visits, count = {each.visit for each in stays}, len(batch.facts)
    batch.facts = [
        each
        for each in batch.facts
        if not (type(each) is EmergencyAttendance and each.visit in visits)
    ]
    return count - len(batch.facts)


class _Versions:
    """The facts of each resource's latest version, by its type and id and then by its number."""

    def __init__(self, source: Source, references: References) -> None:
        self._source, self._references = source, references
        self._reader = FhirFacts(source, references)
        self._latest: dict[tuple[str, str], dict[str, _Version]] = {}

    def add(self, kind: str, resource: dict[str, Any]) -> None:
        """Raises `Refusal` if it does not count, or only to end what an earlier version began."""
        parsed: Encounter | FhirAppointment | FhirPatient
        facts: Iterator[Personal]
        if kind == "Encounter":
            facts = self._reader.of_encounter(parsed := Encounter.model_validate(resource))
        elif kind == "Appointment":
            facts = self._reader.of_appointment(parsed := FhirAppointment.model_validate(resource))
        elif kind == "Patient":
            facts = self._references.merges(parsed := FhirPatient.model_validate(resource))
        elif kind == "Location":
            Location.model_validate(resource)
            raise Refusal("unused", "only names a place")
        else:
            raise Refusal("unused", "is of no use")
        moment = dates.plain_moment(parsed.meta.last_updated, self._source.site.zone)
        version = _Version(moment.at if moment else None, [])
        numbers = self._latest.setdefault((kind, parsed.id), {})
        key = parsed.number + (
            parsed.class_.code if isinstance(parsed, Encounter) and not parsed.id else ""
        )
        if (other := numbers.get(key)) and (other.updated or 0) > (version.updated or 0):
            raise Refusal("unused", "has a later version, which counts instead")
        try:
            for fact in facts:
                version.facts.append(fact)
        except Refusal:
            if version.facts:
                version.facts[:0] = other.facts if other else []
                numbers[key] = version
            raise
        numbers.pop("", None)
        numbers[key] = version
        if other:
            raise Refusal("unused", "has a later version, which counts instead")
        if kind == "Patient":
            raise Refusal(
                "unused", "only gives a record number" if version.facts else "is of no use"
            )

    def delete(self, kind: str, target: Reference) -> None:
        """Take up an entry that deletes a resource by its id, or an Encounter by its identifier."""
        number, facts = identifier_in(target).value, list[Personal]()
        if kind in ("Encounter", "Appointment") and (
            resource := self._references.resource(kind, target.id)
        ):
            facts.append(ResourceDeleted(resource))
        elif kind == "Encounter" and number:
            facts.append(Stay(self._source.pseudonyms.of("visit", number), 0, cancelled=True))
        elif kind == "Appointment" and number:
            subject = self._source.pseudonyms.of("appointment", number)
            facts.append(Appointment(subject, "entered_in_error", 0, undated=True))
        else:
            raise Refusal("unused", "is deleted, which is of no use")
        self._latest[kind, target.id or target.reference] = {"": _Version(None, facts)}

    def facts(self) -> list[Personal]:
        """The facts in the order of their versions' times, with those that have none last."""
        versions = [each for numbers in self._latest.values() for each in numbers.values()]
        versions.sort(key=lambda each: (each.updated is None, each.updated))
        return self._reader.with_admissions([fact for each in versions for fact in each.facts])


def _cause(kind: str, error: Refusal | ValidationError) -> str:
    if not re.fullmatch(r"[A-Z][A-Za-z]{2,40}", kind) or kind == "None":
        return "not a FHIR resource"
    if isinstance(error, Refusal):
        return f"{kind} {error}"
    return f"{kind}.{error.errors()[0]['loc'][0]} is not as in FHIR R4"


def _entries(source: Source, batch: Batch[Any], paging: Paging) -> Iterator[BundleEntry]:
    for path in source.paths:
        for document in _documents(path, source, batch):
            yield from entries_in(document, paging)


def _documents(path: Path, source: Source, batch: Batch[Any]) -> Iterator[object]:
    """The file's one JSON document, or one from each line if the first line is a whole one."""
    with open_text(path, errors="replace") as text:
        lines = enumerate(lines_of(text, MAX_DOCUMENT_CHARACTERS, path), 1)
        filled = ((number, line) for number, line in lines if not line.isspace())
        if not (first := next(filled, None)):
            raise BadInput(f"{path} is empty")
        if not re.fullmatch(r"\s*\{.*\}\s*", first[1]):
            whole = "\n" * (first[0] - 1) + first[1] + text.read(MAX_DOCUMENT_CHARACTERS)
            if len(whole) > MAX_DOCUMENT_CHARACTERS:
                raise BadInput(
                    f"{path} is over {MAX_DOCUMENT_CHARACTERS:,} characters, the limit of one "
                    "JSON document: export it as NDJSON"
                )
            yield _parse(whole, str(path))
            return
        for number, line in chain([first], filled):
            try:
                yield _parse(line, f"{path}, line {number},")
            except BadInput:
                if not source.skip_bad_rows:
                    raise
                batch.read += 1
                batch.left_out["a line that is not JSON"] += 1


def _parse(text: str, origin: str) -> object:
    try:
        return from_json(text)
    except ValueError as error:
        if "recursion" in str(error):
            raise BadInput(f"{origin} is nested over {MAX_NESTING} deep, the limit") from None
        raise BadInput(f"{origin} is not FHIR in JSON: {error}") from None
