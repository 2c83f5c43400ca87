"""A listing's timeline."""

from collections.abc import Sequence

from bus_schemas.messages.facts import Absence, Listing, Stay
from bus_schemas.messages.intake import Placed
from bus_schemas.messages.waitlist import Joined, Left
from bus_schemas.messages.wards import Admitted
from wardtwin.intake.store.records import Step, StoredFact
from wardtwin.intake.timelines.stays import stay_steps
from wardtwin.intake.vocabulary import Vocabulary


def listing_steps(said: Sequence[StoredFact], words: Vocabulary) -> list[Step]:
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


def listed_stay_steps(said: Sequence[StoredFact], words: Vocabulary) -> list[Step]:
    """The stay that a waitlist's own row gives. Its class is the list's, and always in a bed."""
    unit, name = words.site.waitlist.unit if words.site.waitlist else "", None
    rows = []
    for each in said:
        if isinstance(each.fact, Stay):
            name = words.listing_class(each.fact.patient_class)
            rows.append(each._replace(fact=each.fact._replace(location=unit, patient_class="")))
        elif not isinstance(each.fact, Listing):
            rows.append(each)
    return [
        (
            at,
            data.model_copy(update={"patient_class": name}) if isinstance(data, Admitted) else data,
        )
        for at, data in (stay_steps(rows, words) if name else ())
    ]
