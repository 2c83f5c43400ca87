"""Who gets the next bed of a pool, whose beds the occupants are in, and who has waited long."""

from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from bus_schemas.site.waitlist import Pool, Waitlist
from twin.calendar import DAY, instant
from twin.model.lengths import lengths
from twin.model.theatre import UNLIMITED
from twin.state import State


class BedChoice(NamedTuple):
    patient_class: str
    by_turn: bool


def next_class(
    ward: Waitlist,
    pool: Pool,
    classes: Sequence[str],
    heads: Mapping[str, tuple[int, int]],
    empty: int,
    last_turn: str | None,
) -> BedChoice | None:
    """The class whose first patient is admitted now, if any.

    `heads` gives, for each of the pool's classes that has somebody waiting, when its first joined
    and that patient's number. The number breaks ties, so a list with dates only favours no class.
    """
    waiting = [name for name in classes if name in heads]
    if empty <= 0 or not waiting:
        return None
    relaxed = pool.first_come_above_empty is not None and empty > pool.first_come_above_empty
    if relaxed or pool.rule == "first_come":
        return BedChoice(min(waiting, key=heads.__getitem__), by_turn=False)
    if pool.rule == "targets":
        due = {n: (heads[n][0] + target_seconds(ward, n), heads[n][1]) for n in waiting}
        return BedChoice(min(waiting, key=due.__getitem__), by_turn=False)
    if pool.rule == "priority":
        return BedChoice(waiting[0], by_turn=False)
    turn = next_turn(classes, last_turn)
    for skipped in range(1 if pool.hold else len(classes)):
        name = classes[(turn + skipped) % len(classes)]
        if name in heads:
            return BedChoice(name, by_turn=True)
    return None


def target_seconds(ward: Waitlist, patient_class: str) -> int:
    return int((ward.classes[patient_class].target_days or 0) * DAY)


def beds_of(pool: Pool) -> int:
    """A pool's beds, which never run out if only its operations limit it."""
    return UNLIMITED if pool.beds is None else pool.beds


def next_turn(classes: Sequence[str], last_turn: str | None) -> int:
    """The position of the class whose turn it is."""
    return (classes.index(last_turn) + 1) % len(classes) if last_turn in classes else 0


def occupants_by_class(state: State, ward: Waitlist) -> dict[str, list[tuple[str, int]]]:
    """Each class's occupants, with their times of admission.

    A real ward has occupants of no known class. Each counts in the pool with the most empty beds,
    under the class that is furthest below its share of that pool's work.
    """
    occupants: dict[str, list[tuple[str, int]]] = {name: [] for name in ward.classes}
    unknown: list[tuple[str, int]] = []
    for subject in state.wards.beds.get(ward.unit, {}):
        stay = state.wards.stays[subject]
        occupants.get(stay.patient_class or "", unknown).append((subject, stay.admitted))

    def claim(name: str) -> tuple[int, float]:
        each = ward.classes[name]
        taken = sum(len(occupants[other]) for other in ward.classes_in(each.pool))
        work = each.arrivals_per_day * lengths(each.stay).mean_days
        return beds_of(ward.pools[each.pool]) - taken, work / (len(occupants[name]) + 0.5)

    for patient in unknown if ward.classes else ():
        occupants[max(ward.classes, key=claim)].append(patient)
    return occupants


def long_wait_before(day: date, weeks: int, zone: ZoneInfo) -> int:
    """Whoever joined before this instant has waited over so many weeks on a day.

    It counts calendar days, so over 18 weeks is 127 days or more.
    """
    return instant(day - timedelta(weeks=weeks), zone)
