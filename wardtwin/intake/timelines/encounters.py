"""FHIR Encounters that are part of another, as moves within that one's stay."""

import math

from bus_schemas.messages.facts import Placement, Stay
from wardtwin.intake.store.records import StoredFact
from wardtwin.intake.timelines.numbers import Visits
from wardtwin.intake.vocabulary import Vocabulary

MAX_DEPTH = 10


def join_parts(visits: Visits, words: Vocabulary) -> set[str]:
    """Move each part in a bed into the stay above it, and return the visits that were parts.

    An admission that is part of an emergency visit is a stay of its own. So is a baby's that is
    part of the mother's, which shows in another patient and a parent with a location of its own.
    """
    versions = [(visit, each) for visit, said in visits.items() for each in said]
    latest: dict[str, tuple[str, StoredFact, Stay]] = {}
    for visit, said in sorted(versions, key=lambda version: version[1].number):
        if isinstance(row := said.fact, Stay) and row.resource:
            other, _, was = latest.get(row.resource, (visit, said, row))
            if other != visit and (was.patient, was.admitted) == (row.patient, row.admitted):
                visits[other] = []  # the Encounter has been given another number
            latest[row.resource] = visit, said, row
    in_bed = {
        resource: row
        for resource, (_, _, row) in latest.items()
        if not row.cancelled and words.is_bed(row.patient_class)
    }
    parts: dict[str, list[str]] = {}
    for resource, row in in_bed.items():
        top = resource
        for _ in range(MAX_DEPTH):
            above = in_bed.get(in_bed[top].part_of or "")
            if not above or (above.location and above.patient != row.patient):
                break
            top = str(above.resource)
        else:  # a circle
            continue
        if top != resource:
            parts.setdefault(top, []).append(resource)
    joined = set()
    for top, resources in parts.items():
        visit, said, whole = latest[top]
        rows = sorted((in_bed[each] for each in resources), key=lambda row: row.admitted)
        visits[visit] += [said._replace(fact=each) for each in _placements(whole, rows)]
        joined |= {latest[each][0] for each in resources} - {visit}
    return joined


def _placements(whole: Stay, parts: list[Stay]) -> list[Placement]:
    own = list(whole.moves) or [(whole.admitted, whole.location)]
    places: dict[int, Placement] = {}
    for part in parts:
        if part.discharged and part.discharged != whole.discharged:
            around = [
                each.moves
                for each in parts
                if each.moves and each.admitted < part.discharged < (each.discharged or math.inf)
            ]
            back = [name for at, name in (own, *around)[-1] if at <= part.discharged]
            if back and back[-1]:
                places[part.discharged] = Placement(whole.visit, part.discharged, None, back[-1])
        for at, location in part.moves:
            at = max(at, part.admitted) if places or whole.location else whole.admitted
            places[at] = Placement(whole.visit, at, None, location, None, part.specialty)
    return list(places.values())
