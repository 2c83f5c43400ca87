"""Versions of FHIR resources that are older than those of an earlier import."""

from collections.abc import Sequence

from bus_schemas.messages import facts as kinds
from bus_schemas.messages.facts import Personal
from wardtwin.intake.store.records import PAGE_RECORDS, Records

_VERSIONED = (
    kinds.Stay,
    kinds.EmergencyAttendance,
    kinds.AdmissionBooking,
    kinds.Appointment,
    kinds.ResourceDeleted,
)


def without_outdated(records: Records, facts: Sequence[Personal]) -> tuple[Sequence[Personal], int]:
    """The facts less those of versions older than a stored one, and the number of such versions.

    Two servers may give one id to different resources, so the number or the patient must agree too.
    """
    dated = [f for f in facts if isinstance(f, _VERSIONED) and f.updated and f.resource]
    if not dated:
        return facts, 0
    subjects = sorted({subject for subject, _ in records.linked_to(str(f.resource) for f in dated)})
    latest: dict[tuple[str | None, str], int] = {}
    for start in range(0, len(subjects), PAGE_RECORDS):
        for record in records.load(subjects[start : start + PAGE_RECORDS]):
            for _, _, fact in record.stated if record else ():
                if isinstance(fact, _VERSIONED) and fact.updated:
                    for key in ((fact.resource, name) for name in _names(fact)):
                        latest[key] = max(fact.updated, latest.get(key, 0))
    outdated = {
        (fact.resource, fact.updated)
        for fact in dated
        if any(latest.get((fact.resource, name), 0) > (fact.updated or 0) for name in _names(fact))
    }
    if not outdated:
        return facts, 0
    kept = [
        f for f in facts if not (isinstance(f, _VERSIONED) and (f.resource, f.updated) in outdated)
    ]
    return kept, len(outdated)


def _names(fact: Personal) -> list[str]:
    """The pseudonyms of its visit or appointment, and of its patient."""
    names = getattr(fact, "visit", fact[0]), getattr(fact, "patient", None)
    return [name for name in names if name]
