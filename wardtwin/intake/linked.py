"""Which records cannot be worked out alone, and the facts that their visits give to others."""

from collections.abc import Mapping, Set

from bus_schemas.messages import facts as kinds
from wardtwin.intake.store.records import Record, Records
from wardtwin.intake.timelines.related import RelatedVisits

_NEVER_ALONE = (kinds.Movement, kinds.Renumbering, kinds.Merge, kinds.AdmissionBooking)
_LOADED_AT_ONCE = 500


def tied_subjects(
    store: Records, records: list[Record], links: Mapping[str, Set[str]], crowded: Set[str] | None
) -> set[str]:
    """The subjects whose timelines depend on other records, or on which others depend.

    In a first import it is known that only the `crowded` patients have stays that overlap. The
    others' rows stand alone, and need not be read again.
    """
    visits = [record.subject for record in records if crowded is None and record.is_visit]
    tied = {name for _, name in store.linked_to(visits)} if visits else set()
    for record in records:
        names = links.get(record.subject) if record.is_visit else None
        is_shared = names and (crowded is None or len(names) > 1 or not crowded.isdisjoint(names))
        if is_shared or any(
            type(fact) in _NEVER_ALONE or (type(fact) is kinds.Stay and fact.resource)
            for _, _, fact in record.said
        ):
            tied.add(record.subject)
    return tied


def store_derived(store: Records, records: dict[str, Record], visits: RelatedVisits) -> set[str]:
    """Put the visits' derived facts in their records, and return the subjects that changed."""
    wanted = [each for each, facts in visits.derived.items() if facts and each not in records]
    for start in range(0, len(wanted), _LOADED_AT_ONCE):
        loaded = store.load(wanted[start : start + _LOADED_AT_ONCE])
        records |= {record.subject: record for record in loaded if record}
    changed = {}
    for subject, facts in visits.derived.items():
        if (record := records.get(subject)) and record.said != record.stated + facts:
            record.said = record.stated + facts
            changed[subject] = record.links
    if changed:
        store.link(changed, replace=True)
    return set(changed)
