"""The timeline of a planned admission."""

from collections.abc import Sequence

from bus_schemas.messages import bookings as events
from bus_schemas.messages.facts import AdmissionBooking, Stay, in_role
from twin.calendar import DAY, ONE_DAY, instant, local_day, local_time
from wardtwin.intake.store.records import Step, StoredFact
from wardtwin.intake.timelines.stops import Course
from wardtwin.intake.vocabulary import Vocabulary

ADMITTED_WITHIN = 3 * DAY  # of the plan, for a stay with a row's number to be its admission
Version = tuple[int, AdmissionBooking]  # when it was known, and what it said


def booking_steps(said: Sequence[StoredFact], words: Vocabulary) -> list[Step]:
    """Each booking under this number: when it was made, each change of plan, and its end."""
    versions = [(at, fact) for _, at, fact in said if isinstance(fact, AdmissionBooking)]
    versions.sort(key=lambda version: (version[0], version[1].booked or 0))
    bookings: list[list[Version]] = []
    for version in versions:
        same = [each for each in bookings if _is_same(each[-1][1], version[1])]
        if same := same or [each for each in bookings[-1:] if each[-1][1].outcome == "booked"]:
            same[-1].append(version)
        else:
            bookings.append([version])
    steps: list[Step] = []
    for booking in bookings:
        for at, data in _steps(booking, words):
            steps.append((max(at, steps[-1][0]) if steps else at, data))
    return steps


def _is_same(one: AdmissionBooking, other: AdmissionBooking) -> bool:
    is_rebooked = one.derived == other.derived and one.outcome != "booked"
    return one.booked == other.booked or (
        abs(one.planned - other.planned) < DAY and not is_rebooked
    )


def _steps(versions: list[Version], words: Vocabulary) -> list[Step]:
    if versions[-1][1].outcome == "entered_in_error":
        return []
    zone, end = words.site.zone, _end(versions, words)
    made = min(min(fact.booked or fact.planned, known_at) for known_at, fact in versions)
    steps: list[Step] = []
    before = None
    for known_at, fact in versions:
        plan = {
            "planned": local_time(fact.planned, zone),
            "unit": words.unit(fact.location) if fact.location else None,
            "specialty": words.specialty(fact.specialty),
        }
        if plan != before:
            at, kind = (known_at, events.BookingChanged) if steps else (made, events.BookingMade)
            steps.append((min(at, end[0]) if end else at, kind.model_validate(plan)))
        before = plan
    return [*steps, end] if end else steps


def _end(versions: list[Version], words: Vocabulary) -> Step | None:
    """An admission is final. With no time of cancellation, a booking stands until its day ends."""
    ended = [version for version in versions if version[1].outcome != "booked"]
    if not ended:
        return None
    last = ([each for each in ended if each[1].outcome == "admitted"] or ended)[-1][1]
    alike = [(known_at, fact) for known_at, fact in ended if fact.outcome == last.outcome]
    at = next((fact.ended for _, fact in reversed(alike) if fact.ended), None)
    if last.outcome == "admitted":
        return at or min(last.planned, alike[0][0]), events.BookingFulfilled()
    known_at, latest = versions[-1]
    if latest.outcome == "booked" and not latest.derived and known_at > (at or alike[0][0]):
        return None
    zone = words.site.zone
    day_ends = instant(local_day(last.planned, zone) + ONE_DAY, zone) - 1
    cancelled = events.BookingCancelled(reason="no_bed" if last.outcome == "no_bed" else "unknown")
    return at or min(day_ends, alike[0][0]), cancelled


def bookings_of(
    visit: str,
    course: Course,
    admissions: Sequence[int],
    rows: Sequence[StoredFact],
    words: Vocabulary,
) -> list[Version]:
    """What a visit tells of its booking: the plans in its messages, and how the last one ended.

    `admissions` are when the visit got a bed, and `rows` what tables and FHIR said of the booking.
    """
    versions = _plans(visit, course, words)
    if versions and versions[-1][1].outcome == "booked":
        known_at, last = versions[-1]
        came = [stop.at for stop in course.stops if stop.kind == "begins"]
        if beds := [at for at in admissions or came if at >= (last.booked or 0) - DAY]:
            ended = max(beds[0], last.booked or 0)
            versions.append((max(known_at, ended), last._replace(outcome="admitted", ended=ended)))
        return versions
    for _, known_at, row in rows[-1:]:
        assert isinstance(row, AdmissionBooking)
        near = [at for at in admissions if abs(at - row.planned) <= ADMITTED_WITHIN]
        row = row._replace(patient=None, derived=True)
        if near and row.outcome in ("booked", "admitted"):
            versions.append((known_at, row._replace(outcome="admitted", ended=near[0])))
        elif row.resource and row.outcome == "booked" and _is_cancelled(course.row, row.resource):
            versions.append((max(known_at, course.known_at), row._replace(outcome="cancelled")))
    return versions


def _is_cancelled(row: Stay | None, resource: str) -> bool:
    return row is not None and row.cancelled and row.resource == resource


def _plans(visit: str, course: Course, words: Vocabulary) -> list[Version]:
    """A pending admission of somebody who is here already is a decision to admit, not a booking."""
    began = min((stop.at for stop in course.stops if stop.kind == "begins"), default=None)
    versions: list[Version] = []
    plan: AdmissionBooking | None = None
    for each in course.plans:
        if began is not None and each.recorded >= began:
            break
        if each.kind == "delete":
            versions, plan = [], None
        elif each.kind in ("cancel_pre_admit", "cancel_admit"):
            if plan:
                ended = plan._replace(outcome="cancelled", ended=each.recorded)
                versions.append((each.recorded, ended))
            plan = None
        elif plan or (
            each.kind == "pre_admit" and words.is_for_a_bed(each.patient_class, each.route)
        ):
            planned = each.planned or each.admitted
            plan = plan or AdmissionBooking(
                in_role("booking", visit), each.at, each.recorded, visit=visit, derived=True
            )
            plan = plan._replace(
                planned=planned or plan.planned,
                location=each.location or plan.location,
                specialty=each.specialty or plan.specialty,
            )
            if not versions or plan != versions[-1][1]:
                versions.append((each.recorded, plan))
    return versions
