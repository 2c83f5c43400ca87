"""A table of planned admissions."""

from collections.abc import Iterator

from bus_schemas.messages.facts import AdmissionBooking, in_role
from wardtwin.intake.readers.batch import Batch
from wardtwin.intake.readers.extract import Keyed, read_tables
from wardtwin.intake.readers.sheets import Layout, dated
from wardtwin.intake.readers.source import Source
from wardtwin.intake.readers.stays import PATIENT, SPECIALTY, UNIT, VISIT
from wardtwin.intake.readers.table import Table, meanings

BOOKINGS = Layout(
    "bookings",
    {
        "id": f"{VISIT} booking_id booking_number booking_no tci_id",
        **dated("booked", "booking created offered offer"),
        **dated(
            "planned",
            "planned_admission tci expected_admission expected scheduled_admission scheduled "
            "intended_admission admission surgery operation",
        ),
        "unit": f"planned_ward intended_ward {UNIT}",
        "specialty": SPECIALTY,
        "outcome": "status booking_status tci_outcome admission_offer_outcome",
        **dated("cancelled", "canceled cancellation cancel"),
        "patient": PATIENT,
    },
    required=("planned",),
)
OUTCOMES = meanings(
    booked="open planned pending scheduled confirmed active waiting",
    admitted="attended arrived completed complete treated done fulfilled",
    cancelled="canceled cancel withdrawn removed postponed rescheduled deferred dna no_show "
    "did_not_attend patient_cancelled hospital_cancelled cancelled_by_patient "
    "cancelled_by_hospital died deceased",
    no_bed="no_beds cancelled_no_bed cancelled_no_beds bed_unavailable no_bed_available",
    entered_in_error="error deleted",
)


def read_bookings(source: Source) -> Batch[AdmissionBooking]:
    """The bookings. A number may have several rows, if they were booked at different times."""
    return read_tables(source, BOOKINGS, _bookings)


def _bookings(table: Table) -> Iterator[Keyed[AdmissionBooking]]:
    plans, made, cancellations = table.moments("planned", "booked", "cancelled")
    table.require("planned", plans)
    if "booked" not in table:
        table.notes.append("It does not say when each was booked, so they count from this extract.")
    units, specialties = table.labels("unit"), table.labels("specialty")
    patients = table.pseudonyms("patient", "patient")
    columns = (
        table.subjects("visit", plans, made, patients, specialties),
        plans,
        made,
        table.choices("outcome", OUTCOMES),
        cancellations,
        table.spans("booked", made, "cancelled", cancellations),
        units,
        specialties,
        patients,
    )
    for row, visit, planned, booked, outcome, cancelled, _, *whose in table.sound(*columns):
        unit, specialty, patient = whose
        if not outcome:
            outcome = "cancelled" if cancelled else "booked"
        ended = cancelled.at if cancelled and outcome in ("cancelled", "no_bed") else None
        times = planned.at, booked.at if booked else None
        subject = in_role("booking", visit)
        fact = AdmissionBooking(subject, *times, outcome, ended, unit, specialty, patient, visit)
        yield row, (visit, booked), fact
