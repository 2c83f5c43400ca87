"""Adding facts to a subject's record: which of them are new, and which need not be kept."""

from collections.abc import Iterator, Sequence

from bus_schemas.errors import Refusal
from bus_schemas.messages import facts as kinds
from bus_schemas.messages.facts import Personal
from wardtwin.intake.store.records import Record, Records, StoredFact

MAX_FACTS_OF_A_SUBJECT = 5000
KEPT_WHOLE = 50  # facts of a visit, beyond which its routine updates are thinned out


def add(record: Record, facts: list[Personal], number: int, known_at: int) -> bool:
    """Add what the record does not hold yet. False if that is nothing."""
    if not record.said and len(facts) == 1:
        record.said = [
            StoredFact(number, getattr(facts[0], "recorded", None) or known_at, facts[0])
        ]
        return True
    held = [each.fact for each in record.stated]
    new = _new(facts, held)
    record.said += [StoredFact(number, getattr(f, "recorded", None) or known_at, f) for f in new]
    if len(record.said) > KEPT_WHOLE:
        record.said = _without_routine_updates(record.said)
    if len(record.said) > MAX_FACTS_OF_A_SUBJECT:
        raise Refusal(
            "oversized",
            f"one visit or appointment has over {MAX_FACTS_OF_A_SUBJECT:,} rows or messages: "
            "check which field identifies it",
        )
    return bool(new) and [each.fact for each in record.stated] != held


def _new(facts: list[Personal], held: list[Personal]) -> list[Personal]:
    """Messages that are not held, and the rows of each kind unless they repeat its last rows."""
    stale: set[type] = set()
    for kind in {type(fact) for fact in facts if held and not _is_message(fact)} - {kinds.Sighting}:
        rows = [fact for fact in facts if type(fact) is kind]
        deleted = rows[0][0], "stays" if kind is kinds.Stay else "transfers"
        alike = [each for each in held if type(each) in (kind, kinds.Absence) or each == deleted]
        if alike[-len(rows) :] == rows:
            stale.add(kind)
    new, known = [], set(held)
    undated = {f[:2] for f in held if isinstance(f, kinds.Merge) and f.recorded is None}
    for fact in facts:
        if isinstance(fact, kinds.Merge) and fact.kind == "merge" and fact[:2] in undated:
            continue
        if fact not in known if _is_message(fact) else type(fact) not in stale:
            new.append(fact)
            known.add(fact)
    return new


def _is_message(fact: Personal) -> bool:
    return getattr(fact, "recorded", None) is not None


def _without_routine_updates(said: list[StoredFact]) -> list[StoredFact]:
    """A long stay gets thousands of updates that differ only in their own time.

    The first and the last of each sort stay, and any that changes the class.
    """
    alike: dict[object, list[int]] = {}
    patient_class = None
    for index in sorted(range(len(said)), key=lambda index: said[index].known_at):
        if isinstance(fact := said[index].fact, kinds.Movement):
            if fact.kind == "update" and fact.patient_class == patient_class:
                sort = said[index].number, fact._replace(at=0, recorded=0, sent=0)
                alike.setdefault(sort, []).append(index)
            patient_class = fact.patient_class
    routine = {index for indexes in alike.values() for index in indexes[1:-1]}
    return [each for index, each in enumerate(said) if index not in routine]


def with_implied(records: Records, facts: Sequence[Personal]) -> Sequence[Personal]:
    """The facts, with what deletions withdraw in their place, and a mention of each new number.

    A visit needs a record under its new number even if no message has used that yet.
    """
    if {kinds.ResourceDeleted, kinds.Renumbering}.isdisjoint(map(type, facts)):
        return facts
    deleted = [each for each in facts if isinstance(each, kinds.ResourceDeleted)]
    stated = [each for each in facts if not isinstance(each, kinds.ResourceDeleted)]
    numbers = [f._replace(retired=f.visit) for f in facts if isinstance(f, kinds.Renumbering)]
    return [*_withdrawals(records, deleted), *stated, *numbers]


def _withdrawals(records: Records, deleted: Sequence[kinds.ResourceDeleted]) -> Iterator[Personal]:
    """What each deleted FHIR resource last said of each subject, as entered in error."""
    for subject, resource in records.linked_to(each.resource for each in deleted):
        (record,) = records.load([subject])
        said = [each.fact for each in record.stated] if record else []
        for fact in [each for each in said if getattr(each, "resource", None) == resource][-1:]:
            if isinstance(fact, kinds.Stay | kinds.EmergencyAttendance):
                yield fact._replace(cancelled=True)
            elif isinstance(fact, kinds.AdmissionBooking):
                yield fact._replace(outcome="entered_in_error")
            elif isinstance(fact, kinds.Appointment):
                yield fact._replace(status="entered_in_error", status_word="")
