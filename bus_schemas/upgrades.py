"""The version of what a log stores, and every upgrade from an earlier version.

An upgrade takes JSON and returns JSON. It names no class of today's code, so it stays right when
classes change. Logged events are upgraded as they are read; intake's tables are migrated once.

A new optional field needs no upgrade. A field that is renamed, removed or given another meaning
needs one here, and a higher `FORMAT` if the present one has been released.
"""

from collections.abc import Callable, Collection
from datetime import datetime
from hashlib import sha256
from typing import Any

FORMAT = 2

Json = Any
Upgrade = Callable[[Json], Json]

# Format 1 stored a fact as a class name and a list of values. These are its fields and defaults.
_REQUIRED = object()
_FACTS_OF_1: dict[str, dict[str, object]] = {
    "Stay": {
        "admitted": _REQUIRED,
        "discharged": None,
        "location": "",
        "route": "",
        "patient_class": "",
        "patient": None,
        "dates_only": False,
        "moves": [],
        "cancelled": False,
    },
    "Placement": {"entered": _REQUIRED, "left": _REQUIRED, "location": _REQUIRED, "patient": None},
    "Movement": {
        "kind": _REQUIRED,
        "at": _REQUIRED,
        "recorded": _REQUIRED,
        "location": "",
        "bed": "",
        "route": "",
        "patient_class": "",
        "patient": None,
        "prior_location": "",
        "admitted": None,
        "discharged": None,
    },
    "Sighting": {"location": "", "admitted": None, "patient": None},
    "Absence": {"estimate": _REQUIRED},
    "Merge": {"patient": _REQUIRED},
    "Appointment": {
        "status": _REQUIRED,
        "starts": _REQUIRED,
        "provider": "",
        "walk_in": False,
        "dates_only": False,
        "recorded": None,
        "booked": None,
        "arrived": None,
        "seen": None,
        "cancelled": None,
        "patient": None,
        "traits": [],
    },
    "Listing": {
        "joined": _REQUIRED,
        "patient_class": _REQUIRED,
        "admitted": None,
        "left": None,
        "patient": None,
    },
}


def _facts_from_1(facts: Json) -> Json:
    """A subject's facts, with each value under its name."""
    upgraded = []
    for number, known_at, kind, values in facts:
        fields = zip(_FACTS_OF_1[kind].items(), values, strict=True)
        named = {name: value for (name, default), value in fields if value != default}
        upgraded.append([number, known_at, kind.lower(), named])
    return upgraded


def identities_from_1(facts: Json, fhir_imports: Collection[int]) -> set[str]:
    """Change a subject's upgraded facts in place, and return the patients that link it to others.

    Format 1 took a FHIR server's id for the patient's record number. It now has a role of its own.
    """
    patients = set()
    for number, _, kind, values in facts:
        if number in fhir_imports and (patient := values.get("patient")):
            values["patient"] = sha256(f"fhir patient:{patient}".encode()).hexdigest()[:32]
        if "patient" in values and kind != "appointment":
            patients.add(values["patient"])
    return set() if any(kind == "listing" for _, _, kind, _ in facts) else patients


def _notes_from_1(notes: Json) -> Json:
    """Intake's notes by key. Each import records its format, and the digest of settings goes."""
    notes = {key.lower(): note for key, note in notes.items()}
    sources = notes.get("sources", {})
    sources.pop("settings", None)
    for each in sources.get("imports", ()):
        each["format"] = 1
    return notes


def _checkpoint_from_1(state: Json) -> Json:
    """The state of a checkpoint, with what format 1 did not keep as none."""
    state |= {"emergency": {}, "bookings": {}}
    state["wards"]["excess"] = 0.0
    for stay in state["wards"]["stays"].values():
        stay["gained"] = 0
    census = state["census"]
    for units in (census["today"], *(day["units"] for day in census["days"].values())):
        for flows in units.values():
            flows |= {"transfers_in": 0, "transfers_out": 0}
            for unused in ("at_huddle", "by_nights"):
                flows.pop(unused, None)
    return state


def removal_from_1(redactions: Json) -> tuple[int, bool]:
    """`until` and `erased` for every digest of a removed subject, from the `log.redacted` events.

    Format 1 did not store which removal a digest came from, so the strictest holds for all.
    """
    until, erased = 0, False
    for event in redactions:
        time, before = datetime.fromisoformat(event["time"]), event["data"].get("before")
        limit = datetime.fromisoformat(before).replace(tzinfo=time.tzinfo) if before else time
        until, erased = max(until, int(limit.timestamp()) + (not before)), erased or not before
    return until, erased


# Each table holds the step from a format to the next.
FACTS: dict[int, Upgrade] = {1: _facts_from_1}
NOTES: dict[int, Upgrade] = {1: _notes_from_1}
CHECKPOINT: dict[int, Upgrade] = {1: _checkpoint_from_1}


def upgraded(value: Json, steps: dict[int, Upgrade], version: int) -> Json:
    """JSON that was stored in the format `version`, in today's format.

    `steps` is the table for its kind, such as `FACTS`. The value may be changed in place.
    """
    for each in range(version, FORMAT):
        if each in steps:
            value = steps[each](value)
    return value
