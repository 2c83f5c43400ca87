"""A stay's timeline, worked out from all that was said of its visit."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import lru_cache
from operator import attrgetter, itemgetter

from bus_schemas.messages.envelope import Payload
from bus_schemas.messages.facts import Absence, Deleted, Movement, Placement, Sighting, Stay
from wardtwin.intake.store.records import Step, StoredFact
from wardtwin.intake.timelines.cancellations import NEVER, StandingMessages, standing, turn
from wardtwin.intake.timelines.stops import Course, Stop, steps_of
from wardtwin.intake.timelines.ties import moves_in_order
from wardtwin.intake.vocabulary import Vocabulary

_OF_A_PLAN = ("pre_admit", "cancel_pre_admit")
_NO_CLASS = ("", "N", "U")  # "not applicable" and "unknown" in HL7's table 0004


def stay_steps(said: Sequence[StoredFact], words: Vocabulary) -> list[Step]:
    """The visit's events. Repeats change nothing, and the order of arrival only breaks ties."""
    if len(said) == 1 and type(only := said[0].fact) is Stay and not only.cancelled:
        return _plain(only, words) or steps_of(list(_row_stops(only)), only.route, words)
    course = course_of(said, words)
    return steps_of(course.stops, course.route, words)


def course_of(said: Sequence[StoredFact], words: Vocabulary) -> Course:
    """The visit's stops, in and out of beds, after all cancellations and corrections."""
    heard = [each.fact for each in said if isinstance(each.fact, Movement)]
    row, plans = _row(said, NEVER, words), []
    known_at = max((each.known_at for each in said), default=NEVER)
    valid = StandingMessages([], NEVER, NEVER)
    if heard:
        valid = standing(heard, row.discharged if row else None)
        said = [each for each in said if each.known_at > valid.voided_at]
        row = _row(said, valid.reopened_at, words)
    if any(each.kind in _OF_A_PLAN for each in heard):
        admits = [each.at for each in heard if each.kind == "admit"]
        kinds = (*_OF_A_PLAN, "update", "delete", *(() if admits else ["cancel_admit"]))
        plans = sorted((each for each in heard if each.kind in kinds), key=turn)
    if (row and row.cancelled) or (said and type(said[-1].fact) is Deleted):
        return Course([], "", row, [], plans, known_at)
    placements = _placements(said)
    stops = _moves(valid, row, placements, is_planned=bool(plans))
    stops += _updates(valid.messages, row, words)
    stops += _ends(valid, stops, row, placements, said)
    routes = [each.route for each in valid.messages if each.kind in ("admit", "reclass", "update")]
    others = [each.route for each in valid.messages]
    route = next(filter(None, [*reversed(routes), row.route if row else "", *others]), "")
    return Course(_reconciled(_in_order(stops), said), route, row, valid.messages, plans, known_at)


def why_no_stay(said: Sequence[StoredFact], words: Vocabulary) -> str:
    """Why a visit that has no timeline was never in a bed."""
    course, kinds = course_of(said, words), {getattr(each.fact, "kind", "") for each in said}
    if classes := [c for stop in course.stops if not words.is_bed(c := stop.patient_class or "")]:
        return f"class {classes[0]} does not count as in a bed (intake.classes)"
    if any(stop.kind == "begins" for stop in course.stops):
        return "no location counts as a bed (intake.locations)"
    if "delete" in kinds or (said and type(said[-1].fact) is Deleted):
        return "deleted"
    if course.row or kinds & {"cancel_admit", "cancel_pre_admit"}:
        return "cancelled"
    return "not admitted yet"


def _plain(row: Stay, words: Vocabulary) -> list[Step]:
    """The steps of a stay in one place, which is most of an extract, from a cache."""
    if row.moves:
        return []
    events = _plain_events(row.location, row.patient_class, row.route, row.specialty, words)
    if row.discharged is None or not events:
        return [(row.admitted, data) for data in events[:1]]
    return [(row.admitted, events[0]), (row.discharged, events[1])]


@lru_cache(4096)
def _plain_events(
    location: str, patient_class: str, route: str, specialty: str, words: Vocabulary
) -> list[Payload]:
    stops = [Stop(0, "begins", location, "", patient_class, specialty), Stop(1, "ends")]
    return [data for _, data in steps_of(stops, route, words)]


def _row(said: Sequence[StoredFact], reopened_at: int, words: Vocabulary) -> Stay | None:
    """The last row. An extract made before a discharge does not take that discharge back.

    Of several Encounters with one number, one that stands counts, and then one in a bed.
    """
    rows: dict[str | None, Stay] = {}
    for _, known_at, fact in said:
        if not isinstance(fact, Stay):
            continue
        row = rows.pop(fact.resource, None)
        if fact.resource is None:
            row, rows = row or next(reversed(rows.values()), None), {}
        elif words.is_bed(fact.patient_class):
            row = rows.pop(None, row)
        if known_at <= reopened_at:
            fact = fact._replace(discharged=None)
        elif fact.discharged is None and row and (row.discharged or NEVER) > known_at:
            fact = fact._replace(discharged=row.discharged)
        rows[fact.resource] = fact

    def rank(row: Stay) -> tuple[bool, bool, bool]:
        is_whole = row.part_of is None or row.part_of not in rows
        return not row.cancelled, words.is_bed(row.patient_class), is_whole

    return max(reversed(rows.values()), key=rank, default=None)


def _row_stops(row: Stay) -> Iterator[Stop]:
    yield Stop(row.admitted, "begins", row.location, "", row.patient_class, row.specialty)
    for at, location in sorted(row.moves, key=itemgetter(0)):
        if row.discharged is None or at < row.discharged:
            yield Stop(max(at, row.admitted), "moves", location)
    if row.discharged is not None:
        yield Stop(row.discharged, "ends")


def _placements(said: Sequence[StoredFact]) -> list[Placement]:
    """A later import replaces what an earlier one said from its own first row on."""
    imports: dict[int, list[Placement]] = {}
    for number, _, fact in said:
        if isinstance(fact, Placement):
            imports.setdefault(number, []).append(fact)
    kept: list[Placement] = []
    for rows in imports.values():
        rows.sort(key=lambda row: (row.entered, row.left is None, row.left))
        kept = [each for each in kept if each.entered < rows[0].entered] + rows
    return kept


def _moves(
    valid: StandingMessages, row: Stay | None, placements: list[Placement], *, is_planned: bool
) -> list[Stop]:
    """The visit's beginning and its moves. Messages count for more than rows."""
    messages = valid.messages
    stops = list(map(_stop, moves_in_order(messages))) if messages else []
    if admits := [each for each in messages if each.kind == "admit"]:
        _correct_admission(stops, admits[-1], messages)
    elif row:
        stops += [each for each in _row_stops(row) if each.kind != "ends"]
    elif placements:
        stops.append(Stop(placements[0].entered, "begins"))
    else:
        stops += _implied_admission(messages, in_doubt=is_planned or valid.voided_at != NEVER)
    began = min((each.at for each in stops if each.kind == "begins"), default=NEVER)
    stops += [Stop(p.entered, "moves", p.location, "", None, p.specialty) for p in placements]
    stops.sort(key=attrgetter("at"))
    return [stop if stop.at >= began else stop._replace(at=began) for stop in stops]


def _stop(message: Movement) -> Stop:
    patient_class = "" if message.patient_class in _NO_CLASS else message.patient_class
    if message.kind == "admit":
        stop = Stop(message.at, "begins", patient_class=message.patient_class)
    else:
        stop = Stop(message.at, "moves", patient_class=patient_class)
    return stop._replace(location=message.location, bed=message.bed, specialty=message.specialty)


def _updates(messages: list[Movement], row: Stay | None, words: Vocabulary) -> list[Stop]:
    """An update that changes the class is also a move. One that changes the specialty is not."""
    stops, since = [], NEVER
    patient_class, specialty = (row.patient_class, row.specialty) if row else (None, "")
    for each in messages:
        if each.kind == "pre_admit":
            continue
        since, stop = max(since, each.at), _stop(each)
        if each.kind == "update" and patient_class is not None:
            was, now = patient_class, stop.patient_class or patient_class
            if was != now and not (row and words.is_bed(was) and words.is_bed(now)):
                stops.append(stop._replace(at=since))
            elif each.specialty not in ("", specialty):
                stops.append(Stop(since, "moves", specialty=each.specialty))
        patient_class = stop.patient_class or patient_class or ""
        specialty = each.specialty or specialty
    return stops


def _correct_admission(stops: list[Stop], admit: Movement, messages: list[Movement]) -> None:
    """An update may restate the time of the last admission, within the moves around it."""
    stated = [
        each.admitted
        for each in messages
        if _states_admission(each) and each.recorded > admit.recorded
    ]
    at = stated[-1] if stated else None
    if at is None or at == admit.admitted:
        return
    early, late = sorted((admit.at, at))
    if not any(early <= stop.at <= late for stop in stops if stop.at != admit.at):
        for index, stop in enumerate(stops):
            if stop.kind == "begins" and stop.at == admit.at:
                stops[index] = stop._replace(at=at)


def _states_admission(message: Movement) -> bool:
    """A time still to come is only a plan."""
    return message.kind == "update" and NEVER < (message.admitted or NEVER) <= message.at


def _implied_admission(messages: list[Movement], *, in_doubt: bool) -> list[Stop]:
    """A visit that began before the feed did shows in its later messages.

    An update does not show that a visit took place which was only planned, or was cancelled.
    """
    moves = [each for each in messages if each.kind in ("transfer", "reclass", "discharge")]
    updates = [] if in_doubt else list(filter(_states_admission, messages))
    first = min(moves, key=lambda each: each.at) if moves else next(reversed(updates), None)
    if first is None:
        return []
    if not moves and any(each.patient_class != first.patient_class for each in updates):
        first = updates[0]._replace(admitted=first.admitted)
    stop = _stop(first._replace(kind="admit"))
    if first.kind == "reclass" or first.admitted is None or first.admitted >= first.at:
        return [stop]
    if first.kind == "transfer" and first.prior_location:
        stop = stop._replace(location=first.prior_location, bed="")
    return [stop._replace(at=first.admitted)]


def _ends(
    valid: StandingMessages,
    stops: list[Stop],
    row: Stay | None,
    placements: list[Placement],
    said: Sequence[StoredFact],
) -> list[Stop]:
    """One discharge after each admission: the last to have been recorded, unless it was cleared."""
    admissions = sorted(stop.at for stop in stops if stop.kind == "begins")
    ends: dict[int, tuple[int, int]] = {}  # by admission: when it ended, and when that was known

    def state(at: int | None, known_at: int) -> None:
        if at is not None:
            ends[max(1, bisect_left(admissions, at))] = at, known_at

    if row or placements:
        written = max(each.known_at for each in said if isinstance(each.fact, Stay | Placement))
        state(row.discharged if row else placements[-1].left, written)
    for each in valid.messages:
        if each.kind == "discharge":
            state(min(each.at, each.discharged or each.at), each.recorded)
        elif each.clears_discharge:
            current = max(1, bisect_right(admissions, each.at))
            if each.kind == "update" and current in ends and ends[current][1] < each.recorded:
                del ends[current]
        elif each.kind == "update" and each.recorded > valid.reopened_at:
            state(each.discharged if (each.discharged or NEVER) <= each.at else None, each.recorded)
    return [Stop(max(at, admissions[0]), "ends") for at, _ in ends.values()] if admissions else []


def _in_order(stops: list[Stop]) -> list[Stop]:
    """At one instant: a discharge from an earlier admission, an admission, moves, a discharge."""
    admissions = {stop.at for stop in stops if stop.kind == "begins"}
    again = admissions - {min(admissions, default=NEVER)}

    def rank(stop: Stop) -> int:
        return {"begins": 1, "moves": 2}.get(stop.kind, 0 if stop.at in again else 3)

    return sorted(stops, key=lambda stop: (stop.at, rank(stop)))


def _reconciled(stops: list[Stop], said: Sequence[StoredFact]) -> list[Stop]:
    """Make the visit agree with each bed list, at the instant of that list."""
    for _, known_at, fact in said:
        before = [stop for stop in stops if stop.at <= known_at]
        after = stops[len(before) :]
        ends = [stop for stop in stops if stop.kind == "ends"]
        if isinstance(fact, Absence) and before and not after and not ends:
            at = max(min(fact.estimate, known_at), before[-1].at)
            stops = [*before, Stop(at, "ends at a guess")]
        elif isinstance(fact, Sighting):
            while before and before[-1].kind.startswith("ends"):
                before.pop()
            since = known_at if before or fact.admitted is None else min(fact.admitted, known_at)
            stops = [*before, Stop(since, "begins", fact.location, "", ""), *after]
    return stops
