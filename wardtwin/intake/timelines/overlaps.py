"""One patient is in one bed, even where two of their stays overlap."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from bus_schemas.messages.facts import Fact, Movement, Placement, Stay
from bus_schemas.messages.intake import Doubted
from bus_schemas.messages.wards import Admitted, Discharged, Transferred
from twin.calendar import DAY
from wardtwin.intake.store.records import Step, StoredFact

OPEN = 2**62
MOST_AT_ONCE = 3  # a record number with more stays at one time is a placeholder for many people


@dataclass
class _Stay:
    visit: str
    steps: list[Step]
    listed_at: int  # when a table or a bed list last had it
    has_messages: bool

    @property
    def began(self) -> int:
        return self.steps[0][0]

    @property
    def ended(self) -> int:
        return next((at for at, data in self.steps[-2:] if type(data) is Discharged), OPEN)


def overlapping_patients(facts: Sequence[Fact]) -> set[str]:
    """The patients who have rows of different visits at one time."""
    rows = [each for each in facts if isinstance(each, Stay | Placement) and each.patient]
    rows.sort(key=lambda row: row[1])
    found, latest = set(), dict[str | None, Stay | Placement]()
    for row in rows:
        before = latest.get(row.patient)
        if before and before.visit != row.visit and row[1] < (before[2] or OPEN):
            found.add(str(row.patient))
        if not before or (before[2] or OPEN) < (row[2] or OPEN):
            latest[row.patient] = row
    return found


def in_one_bed(
    timelines: Mapping[str, list[Step]], said: Mapping[str, Sequence[StoredFact]]
) -> tuple[dict[str, list[Step]], list[tuple[str, str]]]:
    """One patient's timelines without overlaps, and the pairs of visits that overlapped.

    The later admission has the patient. A stay that lies within another becomes moves of that one;
    otherwise the earlier stay ends there.
    """
    stays = [
        stay for visit, steps in timelines.items() for stay in _stays(visit, steps, said[visit])
    ]
    stays.sort(key=lambda stay: (stay.began, stay.ended > stay.began, -stay.ended, stay.visit))
    if any(
        sum(s.began <= at < s.ended for s in stays) > MOST_AT_ONCE
        for at in {s.began for s in stays}
    ):
        return dict(timelines), []
    kept: list[_Stay] = []
    pairs = []
    for stay in stays:
        host = kept[-1] if kept else None
        if host and stay.began < host.ended:
            pairs.append((host.visit, stay.visit))
            if _outlasts(host, stay):
                host.steps = _with_moves_of(host.steps, stay)
                continue
            host.steps = _cut(host, stay.began)
        kept.append(stay)
    result: dict[str, list[Step]] = {visit: [] for visit in timelines}
    for stay in kept:
        result[stay.visit] += stay.steps
    return result, pairs


def _stays(visit: str, steps: list[Step], said: Sequence[StoredFact]) -> Iterator[_Stay]:
    listed = [each.known_at for each in said if not isinstance(each.fact, Movement)]
    starts = [index for index, (_, data) in enumerate(steps) if type(data) is Admitted]
    for start, end in zip(starts, [*starts[1:], len(steps)], strict=False):
        yield _Stay(visit, steps[start:end], max(listed, default=0), len(listed) < len(said))


def _outlasts(host: _Stay, guest: _Stay) -> bool:
    """An open stay has lost its discharge, unless it was seen later or the other was a day case."""
    if guest.ended == OPEN or host.ended != OPEN:
        return guest.ended <= host.ended != OPEN
    was_seen = max(host.listed_at, host.steps[-1][0]) >= guest.ended
    is_listed = not (host.has_messages or guest.has_messages)
    return was_seen or is_listed or guest.ended - guest.began < DAY // 2


def _places(steps: list[Step], until: int) -> list[tuple[int, Admitted | Transferred]]:
    return [(at, d) for at, d in steps if isinstance(d, Admitted | Transferred) and at <= until]


def _with_moves_of(steps: list[Step], guest: _Stay) -> list[Step]:
    """The guest's places, and after them the host's own again, unless it ends then too."""
    if guest.began == guest.ended:
        return steps
    _, back = _places(steps, guest.ended)[-1]
    later = [
        (at, data) for at, data in steps if at > guest.ended or type(data) in (Discharged, Doubted)
    ]
    moves = _places(guest.steps, OPEN)
    moves += [] if later and later[0][0] == guest.ended else [(guest.ended, back)]
    earlier = _places(steps, guest.began - 1) or _places(steps[:1], OPEN)
    for at, place in moves:
        if place.unit != earlier[-1][1].unit:
            earlier.append((at, Transferred(unit=place.unit, bed=place.bed)))
    own = {data.unit for _, data in earlier[-1:]}
    return [
        *earlier,
        *(
            (at, Discharged(unit=own.pop()) if index == 0 and type(data) is Discharged else data)
            for index, (at, data) in enumerate(later)
        ),
    ]


def _cut(host: _Stay, at: int) -> list[Step]:
    if not (steps := _places(host.steps, at - 1)):
        return []
    doubt = [(at, Doubted(reason="estimated"))] if host.ended == OPEN else []
    return [*steps, (at, Discharged(unit=steps[-1][1].unit)), *doubt]
