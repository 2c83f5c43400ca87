"""A stay's timeline, worked out from all that was said of its visit."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from bus_schemas.messages.envelope import Payload
from bus_schemas.messages.facts import Absence, Movement, Placement, Sighting, Stay
from bus_schemas.messages.intake import Doubted
from bus_schemas.messages.wards import Admitted, Discharged, Transferred
from wardtwin.intake.store.records import Step, StoredFact
from wardtwin.intake.timelines.cancellations import NEVER, StandingMessages, standing
from wardtwin.intake.timelines.vocabulary import Vocabulary

# An extract repeats a few of these a million times, and all wait in memory to be logged.
_admitted, _transferred, _discharged = map(lru_cache(4096), (Admitted, Transferred, Discharged))


class Stop(NamedTuple):
    """A turn in a visit. A location or a class that it does not give stays as it was."""

    at: int
    kind: Literal["begins", "moves", "ends", "ends at a guess"]
    location: str = ""
    bed: str = ""
    patient_class: str | None = None


def stay_steps(said: Sequence[StoredFact], words: Vocabulary) -> list[Step]:
    """The result does not depend on the order of the messages, nor on repeats."""
    if len(said) == 1 and type(only := said[0].fact) is Stay and not only.cancelled:
        return _plain(only, words) or _steps(list(_row_stops(only)), only.route, words)
    valid = standing(each.fact for each in said if isinstance(each.fact, Movement))
    said = [each for each in said if each.known_at > valid.voided_at]
    row = _row(said, valid.reopened_at)
    if row and row.cancelled:
        return []
    stops = _moves(valid, row, _placements(said))
    stops += _ends(valid, stops, row, _placements(said))
    routes = [each.route for each in valid.messages if each.kind in ("admit", "reclass", "update")]
    others = [each.route for each in valid.messages]
    route = next(filter(None, [*reversed(routes), row.route if row else "", *others]), "")
    return _steps(_reconciled(_in_order(stops), said), route, words)


def why_no_stay(said: Sequence[StoredFact], words: Vocabulary) -> str:
    """Why a visit that has no timeline was never in a bed."""
    facts = [each.fact for each in said if isinstance(each.fact, Stay | Movement)]
    if any(f.cancelled if isinstance(f, Stay) else f.kind == "cancel_admit" for f in facts):
        return "cancelled"
    if classes := [each.patient_class for each in facts if not words.is_bed(each.patient_class)]:
        return f"class {classes[0]} does not count as in a bed (intake.classes)"
    if facts and all(isinstance(f, Movement) and f.kind in ("update", "pre_admit") for f in facts):
        return "not admitted yet"
    return "no location counts as a bed (intake.locations)"


def _plain(row: Stay, words: Vocabulary) -> list[Step]:
    """The steps of a stay in one place, which is most of an extract, from a cache."""
    if row.moves:
        return []
    events = _plain_events(row.location, row.patient_class, row.route, words)
    if row.discharged is None or not events:
        return [(row.admitted, data) for data in events[:1]]
    return [(row.admitted, events[0]), (row.discharged, events[1])]


@lru_cache(4096)
def _plain_events(
    location: str, patient_class: str, route: str, words: Vocabulary
) -> list[Payload]:
    stops = [Stop(0, "begins", location, "", patient_class), Stop(1, "ends")]
    return [data for _, data in _steps(stops, route, words)]


def _row(said: Sequence[StoredFact], reopened_at: int) -> Stay | None:
    """The last row. An extract made before a discharge does not take that discharge back."""
    row = None
    for _, known_at, fact in said:
        if not isinstance(fact, Stay):
            continue
        if known_at <= reopened_at:
            fact = fact._replace(discharged=None)
        elif fact.discharged is None and row and (row.discharged or NEVER) > known_at:
            fact = fact._replace(discharged=row.discharged)
        row = fact
    return row


def _row_stops(row: Stay) -> Iterator[Stop]:
    yield Stop(row.admitted, "begins", row.location, "", row.patient_class)
    for at, location in sorted(row.moves):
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


def _moves(valid: StandingMessages, row: Stay | None, placements: list[Placement]) -> list[Stop]:
    """The visit's beginning and its moves. Messages count for more than rows."""
    messages = valid.messages
    stops = [
        Stop(m.at, "begins" if m.kind == "admit" else "moves", m.location, m.bed, m.patient_class)
        for m in messages
        if m.kind in ("admit", "transfer", "reclass")
    ]
    if admits := [each for each in messages if each.kind == "admit"]:
        _correct_admission(stops, admits[-1], messages)
    elif row:
        stops += [each for each in _row_stops(row) if each.kind != "ends"]
    elif placements:
        stops.append(Stop(placements[0].entered, "begins"))
    else:
        stops += _implied_admission(valid)
    began = min((each.at for each in stops if each.kind == "begins"), default=NEVER)
    stops += [Stop(each.entered, "moves", each.location) for each in placements]
    stops.sort(key=lambda stop: stop.at)
    return [stop._replace(at=max(stop.at, began)) for stop in stops]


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


def _implied_admission(valid: StandingMessages) -> list[Stop]:
    """A visit that began before the feed did shows in its later messages.

    An update does not show that a visit took place which was only planned, or was cancelled.
    """
    messages = valid.messages
    moves = [each for each in messages if each.kind in ("transfer", "reclass", "discharge")]
    in_doubt = valid.voided_at != NEVER or any(each.kind == "pre_admit" for each in messages)
    updates = [] if in_doubt else list(filter(_states_admission, messages))
    first = min(moves, key=lambda each: each.at) if moves else next(reversed(updates), None)
    if first is None:
        return []
    if first.kind == "reclass" or first.admitted is None or first.admitted >= first.at:
        return [Stop(first.at, "begins", first.location, first.bed, first.patient_class)]
    if first.kind == "transfer" and first.prior_location:
        return [Stop(first.admitted, "begins", first.prior_location, "", first.patient_class)]
    return [Stop(first.admitted, "begins", first.location, first.bed, first.patient_class)]


def _ends(
    valid: StandingMessages, stops: list[Stop], row: Stay | None, placements: list[Placement]
) -> list[Stop]:
    """One discharge after each admission: the last to have been recorded."""
    admissions = sorted(stop.at for stop in stops if stop.kind == "begins")
    stated = [placements[-1].left] if placements and not row else []
    stated += [row.discharged] if row else []
    for each in valid.messages:
        if each.kind == "discharge":
            stated.append(each.at if each.discharged is None else min(each.at, each.discharged))
        elif each.kind == "update" and each.recorded > valid.reopened_at:
            stated.append(each.discharged if (each.discharged or NEVER) <= each.at else None)
    ends = {max(1, bisect_left(admissions, at)): at for at in stated if at is not None}
    return [Stop(max(at, admissions[0]), "ends") for at in ends.values()] if admissions else []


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
            stops = [*before, Stop(max(fact.estimate, before[-1].at), "ends at a guess")]
        elif isinstance(fact, Sighting):
            while before and before[-1].kind.startswith("ends"):
                before.pop()
            since = known_at if before or fact.admitted is None else min(fact.admitted, known_at)
            stops = [*before, Stop(since, "begins", fact.location, "", ""), *after]
    return stops


def _steps(stops: list[Stop], route: str, words: Vocabulary) -> list[Step]:
    steps: list[Step] = []
    present, location, bed, patient_class = False, "", "", None
    unit, held_bed = None, ""
    for index, stop in enumerate(stops, start=1):
        present = stop.kind == "begins" or (present and stop.kind == "moves")
        if stop.location and not words.keeps_bed(stop.location):
            location, bed = stop.location, stop.bed
        if stop.patient_class or patient_class is None:
            patient_class = stop.patient_class
        following = stops[index] if index < len(stops) else None
        if present and following and following.at == stop.at and following.kind == "moves":
            continue  # only the last place of an instant counts
        wanted = words.bed_of(location, patient_class) if present else None
        if wanted and not unit:
            listed = words.waitlist_class(patient_class) if patient_class else None
            way = words.route(route)
            admitted = _admitted(unit=wanted, route=way, patient_class=listed, bed=bed or None)
            steps.append((stop.at, admitted))
        elif unit and not wanted:
            steps.append((stop.at, _discharged(unit=unit)))
            if stop.kind == "ends at a guess":
                steps.append((stop.at, Doubted(reason="estimated")))
        elif wanted and (wanted != unit or (bed and bed != held_bed)):
            steps.append((stop.at, _transferred(unit=wanted, bed=bed or None)))
        unit, held_bed = wanted, bed
    return steps
