"""What a whole extract of a waitlist says, beyond its rows."""

from bus_schemas.errors import BadInput
from bus_schemas.messages.facts import Absence, Listing, Personal, Stay
from wardtwin.intake.transaction import Transaction


def waitlist_facts(
    transaction: Transaction,
    facts: list[Personal],
    known_at: int,
    has_stays: bool,
    remarks: list[str],
) -> list[Personal]:
    """The facts to learn. Raises `BadInput` for a class that the site does not have."""
    words, ward = transaction.words, transaction.site.waitlist
    listings = [each for each in facts if isinstance(each, Listing)]
    classes = {words.listing_class(name) for name in {each.patient_class for each in listings}}
    if ward and (unknown := sorted(classes - ward.classes.keys())):
        raise BadInput(
            f"the waitlist has no class {', '.join(unknown[:10])}: the site file's are "
            f"{', '.join(ward.classes)}; add it under waitlist.classes, or correct the extract"
        )
    if any(isinstance(each, Stay) for each in facts):
        units = map(words.unit, transaction.sources.words.get("locations", {}))
        if ward and has_stays and ward.unit in units:
            remarks.append(f"Its stays are left out, since {ward.unit}'s come from other data.")
            return [*listings]
        remarks.append(
            "Those admitted also count as stays. If other data has these stays too, undo this and "
            "give --column discharged="
        )
    if any(each.admitted or each.left for each in listings):
        return facts
    listed, queues = (
        {each.listing for each in listings},
        transaction.sequencer.state.waitlist.queues,
    )
    gone = [
        Absence(subject, known_at)
        for name in sorted(classes)
        for subject, listing in queues.get(name, {}).items()
        if subject not in listed and listing.joined < known_at
    ]
    if gone:
        remarks.append(
            f"{len(gone):,} earlier listings are not on this list, and are withdrawn: "
            "their outcome is not known."
        )
    return [*facts, *gone]
