"""Tables of who was in a bed: stays, transfers and the hospital's bed list."""

import re
from collections.abc import Iterator
from statistics import median

from bus_schemas.errors import BadInput
from bus_schemas.messages.facts import Placement, Sighting, Stay
from twin.calendar import DAY
from wardtwin.intake.readers.batch import Batch
from wardtwin.intake.readers.dates import ParsedTime
from wardtwin.intake.readers.extract import Keyed, read_tables
from wardtwin.intake.readers.returns import with_returns
from wardtwin.intake.readers.sheets import Layout, dated, header_key
from wardtwin.intake.readers.source import Source
from wardtwin.intake.readers.table import Table

BED_LIST_DAYS = 60  # most of those in a bed came within this time of the latest
_NO_END = re.compile(r"birth|dob|admi|creat|updat|modif|record|extract|export", re.IGNORECASE)
PATIENT = (
    "patient_id subject_id person_id pat_id mrn mrd_no medical_record_number patient_number "
    "patient_no hospital_number nhs_number"
)
UNIT = (
    "ward unit_name ward_name ward_code care_unit nursing_unit current_ward admitting_ward "
    "location department dept"
)
SPECIALTY = (
    "speciality specialty_name specialty_code treatment_specialty treatment_function "
    "treatment_function_code main_specialty main_specialty_code admitting_specialty "
    "hospital_service service"
)
VISIT = (
    "visit_number visit_no visit_id visit hadm_id stay_id admission_id admission_number "
    "admission_no encounter_id encounter_number encounter csn pat_enc_csn_id spell_id "
    "spell_number spell_no hospital_provider_spell_number episode_id account_number stay id"
)
ADMITTED = dated("admitted", "admission admit adm", "doa")
DISCHARGED = dated("discharged", "discharge disch dis separation", "dod")
STAYS = Layout(
    "stays",
    {
        "id": VISIT,
        **dated("admitted", "admission admit adm start", "doa"),
        **dated("discharged", "discharge disch dis separation end", "dod"),
        "unit": UNIT,
        "route": "admission_type admit_type admission_method admission_route type_of_admission "
        "type_of_admission_emergency_opd urgency",
        "class": "patient_class patient_classification encounter_class patient_type",
        "specialty": SPECIALTY,
        "patient": PATIENT,
    },
    required=("admitted",),
)
TRANSFERS = Layout(
    "transfers",
    {
        "id": VISIT,
        **dated("entered", "in transfer_in ward_start start from transfer moved"),
        **dated("left", "out transfer_out ward_end end to exit"),
        "unit": f"to_ward to_unit {UNIT}",
        "specialty": SPECIALTY,
        "patient": PATIENT,
    },
    required=("id", "entered", "unit"),
)
BED_LIST = Layout(
    "bed_list",
    {"id": VISIT, **ADMITTED, **DISCHARGED, "unit": UNIT, "patient": PATIENT},
    required=("id",),
)


def read_stays(source: Source) -> Batch[Stay]:
    return read_tables(source, STAYS, _stays)


def read_transfers(source: Source) -> Batch[Placement]:
    batch = read_tables(source, TRANSFERS, _placements)
    batch.facts = with_returns(batch.facts)
    return batch


def read_bed_list(source: Source) -> Batch[Sighting]:
    return read_tables(source, BED_LIST, _sightings)


def _stays(table: Table) -> Iterator[Keyed[Stay]]:
    _require_no_deaths(table)
    starts, ends = table.moments("admitted", "discharged")
    table.require("admitted", starts)
    if "discharged" not in table:
        _require_bed_list(table, starts)
    units, routes, classes = map(table.labels, ("unit", "route", "class"))
    patients = table.pseudonyms("patient", "patient")
    visits = table.subjects("visit", starts, patients, routes)
    spans = table.spans("admitted", starts, "discharged", ends)
    for row, visit, start, (came, left), unit, route, kind, patient, specialty in table.sound(
        visits, starts, spans, units, routes, classes, patients, table.labels("specialty")
    ):
        untimed = not start.timed
        stay = Stay(visit, came, left, unit, route, kind, patient, untimed, (), False, specialty)
        yield row, visit, stay


def _require_no_deaths(table: Table) -> None:
    """DOD is the date of discharge beside DOA, and often the date of death elsewhere."""
    start, end = (header_key(table.headers.get(field, "")) for field in ("admitted", "discharged"))
    if end == "dod" and start != "doa" and "discharged" not in table.settings.columns:
        raise BadInput(
            f"{table.path}: {table.headers['discharged']} may be the date of death: "
            "name the discharge with --column discharged=HEADER"
        )


def _require_bed_list(table: Table, starts: list[ParsedTime | None]) -> None:
    """Without discharges everyone is still in a bed, which must not be a missed header."""
    times = [start.at for start in starts if start] or [0]
    unread = table.unread_dates()
    if "discharged" not in table.settings.columns and (
        unread or max(times) - median(times) > BED_LIST_DAYS * DAY
    ):
        hint = f" (there are dates in {', '.join(unread)})" if unread else ""
        raise BadInput(
            f"{table.path} has no column for discharged{hint}: give --column discharged=HEADER, "
            "or --column discharged= if everyone in it is still in a bed"
        )
    table.notes.append("It has no discharges, so everyone in it is taken to be in a bed.")


def _placements(table: Table) -> Iterator[Keyed[Placement]]:
    _require_ends_read(table)
    starts, ends = table.moments("entered", "left")
    table.require("entered", starts)
    spans = table.spans("entered", starts, "left", ends)
    visits, patients = table.pseudonyms("id", "visit"), table.pseudonyms("patient", "patient")
    for row, visit, (entered, left), unit, patient, specialty in table.sound(
        visits, spans, table.labels("unit"), patients, table.labels("specialty")
    ):
        if visit and unit:
            placement = Placement(visit, entered, left, unit, patient, specialty)
            yield row, (visit, entered, unit), placement
        else:
            table.left_out["no unit" if visit else "no visit number"] += 1


def _require_ends_read(table: Table) -> None:
    """With no column of ends the last move never ends, which must not be a missed header."""
    if "left" in table or "left" in table.settings.columns:
        return
    if unread := [name for name in table.unread_dates() if not _NO_END.search(name)]:
        raise BadInput(
            f"{table.path} has no column for left, but there are dates in {', '.join(unread)}: "
            f"give --column left={unread[-1]}, or --column left= if it does not say when they left"
        )


def _sightings(table: Table) -> Iterator[Keyed[Sighting]]:
    starts, ends = table.moments("admitted", "discharged")
    visits, patients = table.subjects("visit"), table.pseudonyms("patient", "patient")
    for row, visit, unit, start, end, patient in table.sound(
        visits, table.labels("unit"), starts, ends, patients
    ):
        if end:
            table.left_out["discharged"] += 1
        else:
            yield row, visit, Sighting(visit, unit, start and start.at, patient)
