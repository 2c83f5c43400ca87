"""A listing's timeline."""

from collections.abc import Sequence

from bus_schemas.messages.facts import Absence, Listing
from bus_schemas.messages.intake import Placed
from bus_schemas.messages.waitlist import Joined, Left
from wardtwin.intake.store import Said, Step
from wardtwin.intake.vocabulary import Vocabulary


def listing_steps(said: Sequence[Said], words: Vocabulary) -> list[Step]:
    """The last row counts, unless it was written before the end that an earlier import gave.

    A listing that merely vanished from the list has no known outcome, and so no timeline.
    """
    steps: list[Step] = []
    for _, known_at, fact in said:
        ended_at = steps[1][0] if len(steps) > 1 else None
        if isinstance(fact, Absence) and ended_at is None:
            steps = []
        if not isinstance(fact, Listing):
            continue
        name = words.listing_class(fact.patient_class)
        joined = (fact.joined, Joined(patient_class=name))
        if fact.admitted is not None:
            steps = [joined, (max(fact.admitted, fact.joined), Placed(patient_class=name))]
        elif fact.left is not None:
            steps = [joined, (max(fact.left, fact.joined), Left(patient_class=name))]
        elif ended_at is None or ended_at <= known_at:
            steps = [joined]
    return steps
