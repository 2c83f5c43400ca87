"""Who gets the next bed of a pool."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from bus_schemas.site.waitlist import Pool


class Choice(NamedTuple):
    patient_class: str
    by_turn: bool


def next_class(
    pool: Pool, classes: Sequence[str], heads: Mapping[str, int], empty: int, last_turn: str | None
) -> Choice | None:
    """The class whose first patient is admitted now, if any.

    `heads` gives, for each of the pool's classes that has somebody waiting, when its first joined.
    """
    waiting = [name for name in classes if name in heads]
    if empty <= 0 or not waiting:
        return None
    relaxed = pool.first_come_above_empty is not None and empty > pool.first_come_above_empty
    if relaxed or pool.rule == "first_come":
        return Choice(min(waiting, key=heads.__getitem__), by_turn=False)
    if pool.rule == "priority":
        return Choice(waiting[0], by_turn=False)
    turn = classes.index(last_turn) + 1 if last_turn in classes else 0
    for skipped in range(1 if pool.hold else len(classes)):
        name = classes[(turn + skipped) % len(classes)]
        if name in heads:
            return Choice(name, by_turn=True)
    return None
