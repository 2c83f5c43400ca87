"""The wards that an Encounter's locations stand for."""

import math
from collections.abc import Callable
from typing import NamedTuple

from twin.calendar import DAY
from wardtwin.intake.readers.fhir.references import References, identifier_in
from wardtwin.intake.readers.fhir.resources import Encounter, Whereabouts
from wardtwin.intake.readers.returns import returns_in

MAX_DEPTH = 8
_AWAY = ("HH", "VR", "FLD")  # classes whose location may be somebody's home
# How well each physical type stands for a unit. Any other type, or none, ranks 1.
_RANKS = {"wa": 0, "bd": 2, "ro": 2, "lvl": 3, "wi": 3, "bu": 4, "si": 4, "jdn": 4}
_WITHIN_A_WARD, _ABOVE_A_WARD = 2, 3
_NO_PLACES = ("ho", "ve", "rd")
_TYPES = {*_RANKS, *_NO_PLACES}


class WardTime(NamedTuple):
    """A time in one place. The lower its `rank`, the more surely the place is a ward."""

    entered: int
    left: float
    rank: int
    name: str
    status: str
    is_dated: bool


def used(encounter: Encounter, began: Callable[[str], float]) -> list[Whereabouts]:
    """The locations where the patient was, with those that are still active last.

    One that is reserved may be a bed that they have left for a while. It is, unless it was reserved
    no sooner than they came to their latest other place. `began` reads a period's start.
    """
    if encounter.class_.code in _AWAY:
        return []
    given = [each for each in encounter.location if each.status != "planned"]
    others = [began(each.period.start) for each in given if each.status != "reserved"]
    given = [
        each
        for each in given
        if each.status != "reserved"
        or not others
        or (each.period.start and began(each.period.start) < max(others))
    ]
    return sorted(given, key=lambda each: each.status == "active")


def ward_of(entry: Whereabouts, encounter: Encounter, references: References) -> tuple[int, str]:
    """The rank and name of the ward that a location is or lies in, or of the nearest to one."""
    chain, place, kind = (
        list[tuple[int, str]](),
        entry.location,
        entry.physical_type.code_among(_TYPES),
    )
    while len(chain) < MAX_DEPTH:
        known = references.location(place, encounter)
        kind = kind or (known.physical_type.code_among(_TYPES) if known else "")
        if kind in _NO_PLACES:
            return _ABOVE_A_WARD, ""
        name = (known and known.name) or place.display or place.id or identifier_in(place).value
        if name:
            chain.append((_RANKS.get(kind, 1), name))
        if not known:
            break
        place, kind = known.part_of, ""
    if len(chain) > 1 and min(chain)[0] == _WITHIN_A_WARD:  # beds directly in a building
        return next((each for each in chain if each[0] != _WITHIN_A_WARD), chain[-1])
    return min(chain, key=lambda each: each[0], default=(_ABOVE_A_WARD, ""))


def moves_in(times: list[WardTime], ended: float) -> list[tuple[int, str]]:
    """When each ward was entered or returned to, in an Encounter that `ended` then, or never.

    A place gives way to a surer one at the same time.
    """
    times = [each for each in times if each.name]
    best = min((each.rank for each in times), default=0)
    kept = [
        each
        for each in times
        if each.rank == best
        or (
            each.rank < _ABOVE_A_WARD
            and not any(
                other.rank < each.rank and other.entered < each.left and each.entered < other.left
                for other in times
            )
        )
    ]
    kept.sort(key=lambda each: (each.entered, -each.left))
    moves = [(each.entered, each.name) for each in kept]
    if len(kept) > 1:
        returns = returns_in(_periods(kept, ended))
        moves += [(at, kept[index].name) for at, index in returns if at < ended]
    return sorted(moves, key=lambda move: move[0])


def _periods(times: list[WardTime], ended: float) -> list[tuple[int, float | None]]:
    """A time with no end may merely lack it, unless its status says that it goes on.

    With no status, the last such time goes on if it has no start either, or if the Encounter
    outlasts all the others by a day.
    """
    unended = [each for each in times if each.left == math.inf]
    latest = max(each.entered if each.left == math.inf else each.left for each in times)

    def goes_on(time: WardTime) -> bool:
        if time.status:
            return time.status in ("active", "reserved")
        return time is unended[-1] and (not time.is_dated or ended - latest >= DAY)

    return [(t.entered, t.left if t.left < math.inf or goes_on(t) else None) for t in times]
