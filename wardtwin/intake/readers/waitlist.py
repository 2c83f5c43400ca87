"""A table of listings. An open one has no end, and stays in."""

from collections.abc import Iterator

from bus_schemas.errors import BadInput
from bus_schemas.messages.facts import Listing, Stay
from wardtwin.intake.readers.batch import Batch
from wardtwin.intake.readers.extract import Keyed, read_tables
from wardtwin.intake.readers.sheets import Layout, dated
from wardtwin.intake.readers.source import Source
from wardtwin.intake.readers.stays import ADMITTED, DISCHARGED, PATIENT
from wardtwin.intake.readers.table import Table, meanings

WAITLIST = Layout(
    "waitlist",
    {
        "id": "listing_id listing waitlist_id waiting_list_id entry_id referral_id pathway_id id",
        **dated("joined", "listed listing added join decision_to_admit dta referral referred"),
        "class": "patient_class category urgency_category priority urgency specialty",
        **ADMITTED,
        **dated("left", "removed removal ended end closed outcome"),
        "outcome": "status removal_reason reason",
        **DISCHARGED,
        "patient": PATIENT,
    },
    required=("joined",),
)
OUTCOMES = meanings(
    admitted="treated completed",
    left="removed cancelled canceled declined died deceased transferred expired withdrawn",
    waiting="open active listed suspended booked",
)


def read_waitlist(source: Source) -> Batch[Listing | Stay]:
    """The listings and, where the table has discharges too, the stays that they led to."""
    return read_tables(source, WAITLIST, _listings)


def _listings(table: Table) -> Iterator[Keyed[Listing | Stay]]:
    _require_ends(table)
    joins, beds, leaves, discharges = table.moments("joined", "admitted", "left", "discharged")
    table.require("joined", joins)
    outcomes = table.choices("outcome", OUTCOMES) if "admitted" not in table else None
    for row, outcome in enumerate(outcomes or ()):
        if outcome in ("admitted", "left") and not leaves[row]:
            table.reject(row, f"{table.headers['outcome']} ends the wait, but no date says when")
        elif outcome == "admitted":
            beds[row] = leaves[row]
    # Many lists also give a removal date to those whom they admit.
    leaves = [None if bed else left for bed, left in zip(beds, leaves, strict=True)]
    classes, patients = table.labels("class"), table.pseudonyms("patient", "patient")
    for row, listing, to_bed, to_leave, stay, bed, kind, patient in table.sound(
        table.subjects("listing", joins, patients, classes),
        table.spans("joined", joins, "admitted", beds),
        table.spans("joined", joins, "left", leaves),
        table.spans("admitted", beds, "discharged", discharges),
        beds,
        classes,
        patients,
    ):
        joined, admitted = min(to_bed[0], to_leave[0]), to_bed[1]
        yield row, listing, Listing(listing, joined, kind, admitted, to_leave[1], patient)
        if bed and "discharged" in table:
            discharged = stay[1] and max(stay[1], admitted)
            fact = Stay(listing, admitted, discharged, "", "waitlist", kind, patient, not bed.timed)
            yield row, (listing, "stay"), fact


def _require_ends(table: Table) -> None:
    """Without them everyone is still waiting, which must not be a missed header."""
    known = {*table.headers, *table.settings.columns}
    missing = [field for field in ("admitted", "left") if field not in known]
    if "outcome" in table and "left" in table:
        return
    if missing and (unread := table.unread_dates()):
        raise BadInput(
            f"{table.path} has no column for {' or '.join(missing)}, but there are dates in "
            f"{', '.join(unread)}: give --column {missing[0]}=HEADER, "
            f"or --column {missing[0]}= if it has none"
        )
    if missing == ["admitted"] and "left" in table:
        raise BadInput(
            f"{table.path} does not say who of those in {table.headers['left']} got a bed: give "
            "--column admitted=HEADER or --column outcome=HEADER"
        )
