"""How long real visits lasted, where the data gives only when each began."""

from collections.abc import Iterable
from typing import NamedTuple

SAME_MOMENT_SECONDS = 60


class SeenPatient(NamedTuple):
    """When a patient came, had an appointment, was called in and, if it is known, left."""

    subject: str
    came: int
    appointment: int | None
    began: int
    ended: int | None = None


class VisitLength(NamedTuple):
    """A visit's seconds, which are only an upper bound unless `is_known`."""

    seconds: int
    is_known: bool


def visit_lengths(seen: Iterable[SeenPatient]) -> dict[str, VisitLength]:
    """The lengths of one session's visits, by subject. The last is left out unless it has an end.

    A visit ended as the next began if that patient was kept waiting. If they were called in on
    arriving, or at their appointment, it may have ended sooner.
    """
    in_order, lengths = sorted(seen, key=lambda each: each.began), {}
    for visit, following in zip(in_order, [*in_order[1:], None], strict=False):
        if visit.ended is not None:
            lengths[visit.subject] = VisitLength(max(1, visit.ended - visit.began), True)
        elif following:
            moments = filter(None, (following.came, following.appointment))
            waited = all(abs(following.began - at) > SAME_MOMENT_SECONDS for at in moments)
            lengths[visit.subject] = VisitLength(max(1, following.began - visit.began), waited)
    return lengths
