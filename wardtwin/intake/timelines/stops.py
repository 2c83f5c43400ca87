"""The turns of a visit, and the events of the stays that they make."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from bus_schemas.messages.facts import Movement, Stay
from bus_schemas.messages.intake import Doubted
from bus_schemas.messages.wards import Admitted, Discharged, Transferred
from wardtwin.intake.store.records import Step
from wardtwin.intake.vocabulary import Vocabulary

# An extract repeats a few of these a million times, and all wait in memory to be logged.
_admitted, _transferred, _discharged = map(lru_cache(4096), (Admitted, Transferred, Discharged))


class Stop(NamedTuple):
    """A turn in a visit. A location, class or specialty that it does not give stays as it was."""

    at: int
    kind: Literal["begins", "moves", "ends", "ends at a guess"]
    location: str = ""
    bed: str = ""
    patient_class: str | None = None
    specialty: str = ""


class Place(NamedTuple):
    """Where a patient is after a stop, and as what."""

    location: str
    bed: str
    patient_class: str | None
    specialty: str


class Course(NamedTuple):
    """How a visit went, by all that was said of it up to `known_at`.

    `messages` are those that stand, and `plans` those about an admission to come.
    """

    stops: list[Stop]
    route: str
    row: Stay | None
    messages: list[Movement]
    plans: list[Movement]
    known_at: int


def places(stops: Sequence[Stop], words: Vocabulary) -> Iterator[tuple[Stop, Place | None]]:
    """Each stop with the place after it, if the visit goes on. An instant's last place counts."""
    present, location, bed, patient_class = False, "", "", None
    specialty = next((stop.specialty for stop in stops if stop.specialty), "")
    for index, stop in enumerate(stops, start=1):
        present = stop.kind == "begins" or (present and stop.kind == "moves")
        if stop.location and not words.keeps_bed(stop.location):
            location, bed = stop.location, stop.bed
        if stop.patient_class or patient_class is None:
            patient_class = stop.patient_class
        specialty = stop.specialty or specialty
        following = stops[index] if index < len(stops) else None
        if not present:
            yield stop, None
        elif not (following and following.at == stop.at and following.kind in ("begins", "moves")):
            yield stop, Place(location, bed, patient_class, specialty)


def steps_of(stops: Sequence[Stop], route: str, words: Vocabulary) -> list[Step]:
    """The admissions, transfers and discharges of a visit with these stops."""
    steps: list[Step] = []
    unit, held_bed, held_specialty = None, "", None
    for stop, place in places(stops, words):
        location, bed, patient_class, word = place or ("", "", None, "")
        wanted = words.bed_of(location, patient_class) if place else None
        specialty = words.specialty(word)
        if wanted and not unit:
            admitted = _admitted(
                unit=wanted,
                route=words.route(route),
                patient_class=words.waitlist_class(patient_class) if patient_class else None,
                bed=bed or None,
                specialty=specialty,
            )
            steps.append((stop.at, admitted))
        elif unit and not wanted:
            steps.append((stop.at, _discharged(unit=unit)))
            if stop.kind == "ends at a guess":
                steps.append((stop.at, Doubted(reason="estimated")))
        elif wanted:
            new = specialty if specialty != held_specialty else None
            if wanted != unit or (bed and bed != held_bed) or new:
                steps.append((stop.at, _transferred(unit=wanted, bed=bed or None, specialty=new)))
        unit, held_bed, held_specialty = wanted, bed, specialty
    return steps
