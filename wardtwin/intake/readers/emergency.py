"""A table of visits to the emergency department."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from bus_schemas.messages.emergency import AgeBand, age_band
from bus_schemas.messages.facts import EmergencyAttendance, in_role
from wardtwin.intake.readers.batch import Batch
from wardtwin.intake.readers.cells import BLANKS, fold
from wardtwin.intake.readers.extract import Keyed, read_tables
from wardtwin.intake.readers.sheets import Layout, dated
from wardtwin.intake.readers.source import Source
from wardtwin.intake.readers.stays import PATIENT, SPECIALTY, VISIT
from wardtwin.intake.readers.table import Table, meanings

OLDEST_YEARS = 130
EMERGENCY = Layout(
    "emergency",
    {
        "id": "attendance_id attendance_number attendance_no attendance ed_visit_id ed_stay_id "
        + VISIT.replace("hadm_id ", ""),  # which only the admitted have
        **dated("arrived", "arrival ed_arrival attendance registration registered in start"),
        **dated("decided", "decision_to_admit decided_to_admit dta decision bed_request"),
        **dated("left", "departure departed ed_departure out discharged discharge end exit"),
        "outcome": "disposition ed_disposition disposal attendance_disposal attendance_outcome "
        "discharge_destination admitted_flag is_admitted",
        "area": "zone stream ed_area location",
        "triage": "triage_category triage_level triage_score acuity esi esi_level ctas",
        "age": "age_years age_at_arrival age_on_arrival patient_age age_band age_group",
        "specialty": SPECIALTY,
        "patient": PATIENT,
    },
    required=("arrived", "left"),
)
OUTCOMES = meanings(
    admitted="admit admission admitted_to_hospital admitted_to_ward inpatient hospitalised "
    "hospitalized ward observation yes y true",
    discharged="discharge home discharged_home not_admitted treated_and_released released "
    "referred died dead deceased expired no n false",
    transferred="transfer transferred_out transfer_out transferred_to_another_hospital",
    left="lwbs left_without_being_seen left_before_being_seen left_before_treatment did_not_wait "
    "dnw eloped absconded ama left_against_medical_advice self_discharge self_discharged",
    unknown="other waiting in_department in_progress",
)


def read_emergency(source: Source) -> Batch[EmergencyAttendance]:
    """The visits. One that has not left yet is open."""
    return read_tables(source, EMERGENCY, _visits)


def _visits(table: Table) -> Iterator[Keyed[EmergencyAttendance]]:
    arrivals, decisions, ends = table.moments("arrived", "decided", "left")
    table.require("arrived", arrivals)
    patients = table.pseudonyms("patient", "patient")
    columns: tuple[Iterable[Any], ...] = (
        table.subjects("visit", arrivals, patients),
        table.spans("arrived", arrivals, "decided", decisions),
        table.spans("arrived", arrivals, "left", ends),
        table.choices("outcome", OUTCOMES),
        *map(table.labels, ("area", "triage")),
        table.parsed("age", _parse_age),
        table.labels("specialty"),
        patients,
    )
    for row, visit, to_decision, (arrived, left), outcome, *traits in table.sound(*columns):
        area, triage, band, specialty, patient = traits
        decided = to_decision[1]
        if not outcome:
            outcome = "admitted" if decided and left else "unknown"
        fact = EmergencyAttendance(
            in_role("emergency", visit),
            *(arrived, decided, left, outcome, area, triage.removesuffix(".0"), band),
            *(specialty, patient, visit),
        )
        yield row, visit, fact


def _parse_age(text: str) -> AgeBand | None:
    """The band of an age in years, or of the first year of a range such as 45-54 or 90+."""
    if (text := fold(text)) in BLANKS or text == "unknown":
        return None
    if re.fullmatch(r"\d+ ?(d|days?|w|wks?|weeks?|m|mo|months?)", text):
        return age_band(0)
    found = re.fullmatch(r"(<|under|>=?|over)? ?(\d{1,3})([.,]\d+)?(\D.*)?", text)
    if not found or int(found[2]) > OLDEST_YEARS:
        raise ValueError("is not an age in years")
    return age_band(int(found[2]) - (found[1] in ("<", "under")))
