"""The timeline of a visit to the emergency department."""

from collections.abc import Sequence
from functools import lru_cache
from operator import attrgetter

from bus_schemas.messages.emergency import EmergencyArrived, EmergencyDecided, EmergencyLeft
from bus_schemas.messages.facts import EmergencyAttendance, in_role
from twin.state.arrivals import LONGEST_VISIT
from wardtwin.intake.emergency_outcome import with_admission
from wardtwin.intake.store.records import Step, StoredFact
from wardtwin.intake.timelines.stops import Course, places
from wardtwin.intake.vocabulary import Vocabulary

_arrived, _decided, _left = map(
    lru_cache(4096), (EmergencyArrived, EmergencyDecided, EmergencyLeft)
)


def emergency_steps(said: Sequence[StoredFact], words: Vocabulary) -> list[Step]:
    """The last word counts, but none takes back an end that came after it was written."""
    visit, first_known = None, min(each.known_at for each in said)
    for _, known_at, fact in sorted(said, key=attrgetter("known_at")):
        if isinstance(fact, EmergencyAttendance):
            visit = _updated(visit, fact, known_at) if visit else fact
    if visit is None or visit.cancelled or (visit.resource and words.is_bed("EMER")):
        return []
    arrived, decided, left = visit.arrived, visit.decided, visit.left
    if left is None and not visit.derived and first_known - arrived > LONGEST_VISIT:
        return []
    came = _arrived(area=visit.area or None, triage=visit.triage or None, age_band=visit.age_band)
    steps: list[Step] = [(arrived, came)]
    if decided is not None:
        at = max(arrived, min(decided, left or decided))
        steps.append((at, _decided(specialty=words.specialty(visit.specialty))))
    if left is not None:
        steps.append((max(arrived, left), _left(outcome=visit.outcome)))
    return steps


def _updated(
    old: EmergencyAttendance, new: EmergencyAttendance, known_at: int
) -> EmergencyAttendance:
    """Messages say less than a table does, and fill only its gaps."""
    if new.derived:
        ends = new if old.left is None else old
        decided = old.decided or new.decided
        return old._replace(decided=decided, left=ends.left, outcome=ends.outcome)
    if new.left is None and old.left is not None and old.left >= known_at:
        return new._replace(decided=new.decided or old.decided, left=old.left, outcome=old.outcome)
    return new


def emergency_part(
    visit: str, course: Course, admissions: Sequence[int], words: Vocabulary
) -> EmergencyAttendance | None:
    """The time that a visit's messages spent in an emergency class, until a bed or the end.

    `admissions` are when its patient got a bed, under this visit number or another.
    """
    found: EmergencyAttendance | None = None
    for stop, place in places(course.stops, words):
        is_emergency = bool(place and words.is_emergency(place.patient_class or ""))
        if found is None:
            if place and is_emergency:
                found = EmergencyAttendance(
                    in_role("emergency", visit), stop.at, area=place.location
                )
        elif place is None or not (is_emergency or words.is_bed(place.patient_class or "")):
            found = found._replace(left=stop.at, outcome="unknown" if place else "discharged")
            break
        elif not is_emergency:
            found = found._replace(decided=found.decided or stop.at, specialty=place.specialty)
            if words.bed_of(place.location, place.patient_class):
                found = found._replace(left=stop.at, outcome="admitted")
                break
    if found is None:
        return None
    found = with_admission(found, admissions)
    pending = [
        each
        for each in course.messages
        if each.kind == "pre_admit" and found.arrived <= each.at <= (found.left or each.at)
    ]
    if pending and pending[0].at <= (found.decided or pending[0].at):
        found = found._replace(decided=pending[0].at, specialty=pending[0].specialty)
    band = next((each.age_band for each in course.messages if each.age_band), None)
    return found._replace(age_band=band, visit=visit, derived=True)
