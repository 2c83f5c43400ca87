"""Files of FHIR resources in JSON."""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError
from pydantic_core import from_json

from bus_schemas.errors import BadInput, Refusal
from bus_schemas.messages.facts import Appointment, Stay
from wardtwin.intake.readers import dates
from wardtwin.intake.readers.batch import Batch
from wardtwin.intake.readers.fhir.facts import appointment_of, located, places_of, stay_of
from wardtwin.intake.readers.fhir.resources import (
    Encounter,
    FhirAppointment,
    Location,
    Reference,
    Resource,
)
from wardtwin.intake.readers.files import lines_of, open_text
from wardtwin.intake.readers.source import Source

MAX_DOCUMENT_CHARACTERS = 100_000_000
MAX_NESTING = 200  # the JSON parser's own limit


class _Version(NamedTuple):
    rank: tuple[bool, int]
    fact: Stay | Appointment
    places: list[tuple[int, Reference]]


def read_fhir(source: Source) -> Batch[Stay | Appointment]:
    """The stays and appointments. Locations only lend their names; the rest is counted by cause."""
    batch = Batch[Stay | Appointment]()
    locations: dict[str, Location] = {}
    newest: dict[str, _Version] = {}
    documents = (each for path in source.paths for each in _documents(path, source, batch))
    for resource in chain.from_iterable(map(_resources, documents)):
        batch.read += 1
        kind = str(resource.get("resourceType"))
        try:
            if kind == "Location":
                location = Location.model_validate(resource)
                locations[location.id] = location
                raise Refusal("unused", "only names a place")
            version = _version(kind, resource, source)
        except (Refusal, ValidationError) as error:
            batch.left_out[_cause(kind, error)] += 1
            continue
        if earlier := newest.get(version.fact[0]):
            batch.left_out[f"{kind} has the number of another, which counts instead"] += 1
        if not earlier or version.rank >= earlier.rank:
            newest[version.fact[0]] = version
    batch.facts = [
        located(fact, places, locations) if places and isinstance(fact, Stay) else fact
        for _, fact, places in newest.values()
    ]
    return batch


def _version(kind: str, resource: dict[str, Any], source: Source) -> _Version:
    """Among those with one number, an inpatient Encounter counts, and then the latest version."""

    def updated(parsed: Resource) -> int:
        moment = dates.plain_moment(parsed.meta.last_updated, source.site.zone)
        return moment.at if moment else 0

    if kind == "Encounter":
        encounter = Encounter.model_validate(resource)
        stay = stay_of(encounter, source)
        places = places_of(encounter, stay.admitted, source.site.zone)
        return _Version((stay.patient_class == "IMP", updated(encounter)), stay, places)
    if kind == "Appointment":
        booking = FhirAppointment.model_validate(resource)
        return _Version((False, updated(booking)), appointment_of(booking, source), [])
    raise Refusal("unused", "is of no use")


def _cause(kind: str, error: Refusal | ValidationError) -> str:
    if not re.fullmatch(r"[A-Z][A-Za-z]{2,40}", kind) or kind == "None":
        return "not a FHIR resource"
    if isinstance(error, Refusal):
        return f"{kind} {error}"
    return f"{kind}.{error.errors()[0]['loc'][0]} is not as in FHIR R4"


def _resources(document: object) -> Iterator[dict[str, Any]]:
    if isinstance(document, list):
        yield from chain.from_iterable(map(_resources, document))
    elif not isinstance(document, dict):
        yield {}
    elif document.get("resourceType") == "Bundle":
        entries = document.get("entry") or []
        for entry in entries if isinstance(entries, list) else [None]:
            entry = entry if isinstance(entry, dict) else {}
            resource = entry.get("resource")
            # Within a transaction, resources know each other by their entries' addresses.
            if isinstance(resource, dict) and isinstance(address := entry.get("fullUrl"), str):
                resource.setdefault("id", Reference(reference=address).id)
            yield from _resources(resource)
    else:
        yield document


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
