"""A table of appointments and walk-ins, with the traits that may bear on attendance."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from bus_schemas.errors import BadInput
from bus_schemas.messages.facts import Appointment, Attendance
from wardtwin.intake.readers.batch import Batch
from wardtwin.intake.readers.cells import BLANKS, fold, parse_number
from wardtwin.intake.readers.dates import ParsedTime
from wardtwin.intake.readers.extract import Keyed, read_tables
from wardtwin.intake.readers.sheets import Layout, dated, header_key
from wardtwin.intake.readers.source import Source
from wardtwin.intake.readers.stays import PATIENT
from wardtwin.intake.readers.table import Table, meanings

APPOINTMENTS = Layout(
    "appointments",
    {
        "id": "appointment_id appt_id appointment_number booking_id attendance_id visit_id id",
        **dated(
            "starts", "appointment appt slot visit clinic start", "date", "scheduled_time time"
        ),
        **dated("booked", "booking created made", "scheduled_day scheduled_on"),
        **dated("arrived", "arrival check_in checked_in"),
        **dated("seen", "called visit_started consultation_start"),
        **dated(
            "finished", "visit_ended visit_end consultation_end check_out checked_out departed"
        ),
        **dated("cancelled", "canceled cancellation cancel"),
        "status": "appointment_status appt_status attendance_status outcome attendance",
        "no_show": "dna missed did_not_attend",
        "attended": "showed_up showed show came",
        "walk_in": "is_walk_in",
        "provider": "provider_id clinician doctor consultant practitioner resource clinic_code",
        "patient": PATIENT,
        "age": "patient_age age_years",
        "distance": "distance_km distance_miles",
        "sex": "gender",
        "area": "neighbourhood neighborhood district",
        "reminded": "sms_received reminder reminder_sent",
        "kind": "appointment_type appt_type visit_type type",
    },
    required=("starts",),
)
STATUSES = meanings(
    booked="scheduled pending confirmed",
    arrived="checked_in waiting",
    seen="attended completed complete fulfilled started kept show showed",
    no_show="dna did_not_attend missed",
    cancelled="canceled cancelled_by_patient cancelled_by_hospital rescheduled",
    turned_away="refused",
    entered_in_error="deleted",
)
_FLAGS = meanings(yes="y true t 1", no="n false f 0")
Trait = tuple[str, float | str]


def read_appointments(source: Source) -> Batch[Appointment]:
    wants_others = bool(source.format_of(APPOINTMENTS.kind).traits)
    return read_tables(source, replace(APPOINTMENTS, keeps_others=wants_others), _appointments)


def _appointments(table: Table) -> Iterator[Keyed[Appointment]]:
    # A column called Cancelled or Seen holds a time in one hospital, and yes or no in the next.
    flags = [
        f for f in ("cancelled", "seen", "arrived", "finished") if f in table and _is_flag(table, f)
    ]
    fields = ("starts", "booked", "arrived", "seen", "cancelled", "finished")
    times = table.moments(*(f"no {f}" if f in flags else f for f in fields), same_day=True)
    statuses = _statuses(table, flags, dict(zip(fields, times, strict=True)))
    providers, patients = table.labels("provider"), table.pseudonyms("patient", "patient")
    walk_ins = [
        flag == "yes" or header_key(kind) == "walkin"
        for flag, kind in zip(table.choices("walk_in", _FLAGS), table.cells("kind"), strict=True)
    ]
    times[0] = [
        (arrived if walk_in else None) or starts
        for walk_in, starts, arrived in zip(walk_ins, times[0], times[2], strict=True)
    ]
    table.require("starts", times[0])
    subjects = table.subjects("appointment", times[0], patients, providers)
    for row, subject, status, provider, walk_in, patient, traits, starts, *others in table.sound(
        subjects, statuses, providers, walk_ins, patients, _traits(table), *times
    ):
        booked, arrived, seen, cancelled, finished = (moment and moment.at for moment in others)
        fact = Appointment(
            subject,
            status,
            starts.at,
            provider,
            walk_in,
            dates_only=not starts.timed,
            booked=booked,
            arrived=arrived,
            seen=seen,
            cancelled=cancelled,
            finished=finished,
            patient=patient,
            traits=traits,
        )
        yield row, subject, fact


def _is_flag(table: Table, field: str) -> bool:
    return {fold(cell) for cell in set(table.cells(field))} <= {"", *_FLAGS}


def _statuses(
    table: Table, flags: list[str], times: dict[str, list[ParsedTime | None]]
) -> list[Attendance]:
    """The stated status or, failing that, the one that a flag or a time implies."""
    columns = [table.choices("status", STATUSES)]

    def add_flag(field: str, if_yes: str, if_no: str | None = None) -> None:
        implied = {"yes": if_yes, "no": if_no}
        columns.append([flag and implied[flag] for flag in table.choices(field, _FLAGS)])

    def add_event(field: str) -> None:
        if field in flags:
            add_flag(field, field)
        else:
            columns.append([field if moment else None for moment in times[field]])

    add_event("cancelled")
    add_flag("no_show", "no_show", "seen")
    add_flag("attended", "seen", "no_show")
    add_event("seen")
    add_event("arrived")
    if not any(map(any, columns)):
        table.notes.append("It does not say who came. --column status=HEADER names that column.")
    return [next(filter(None, row), "booked") for row in zip(*columns, strict=True)]


def _traits(table: Table) -> list[tuple[Trait, ...]]:
    """Known traits, and any other columns that the site asks for. Those may well be clinical."""
    columns: dict[str, list[float | str | None]] = {}
    for field in ("age", "distance", "reminded"):
        if field in table:
            columns[field] = list(table.parsed(field, _amount))
    for field in ("sex", "area", "kind"):
        if field in table:
            columns[field] = [label or None for label in table.labels(field)]
    others = {header_key(table.headers[field]): field for field in table.other_fields}
    for header in table.settings.traits:
        if (field := others.get(header_key(header), "")) not in table:
            raise BadInput(f"{table.path} has no further column '{header}' to keep as a trait")
        values = {fold(cell).removesuffix(".0") for cell in set(table.cells(field))} - BLANKS
        if not values <= {*_FLAGS, *"0123456789"}:
            raise BadInput(
                f"{table.path}: '{header}' cannot be a trait, since it could identify somebody: "
                "it must hold only yes, no or single digits"
            )
        columns.setdefault(fold(header), list(table.parsed(field, _amount)))
    if not columns:
        return [()] * len(table.lines)
    columns = dict(sorted(columns.items()))
    table.notes.append(f"Kept for the no-show model: {', '.join(columns)}.")
    pairs: dict[Trait, Trait] = {}  # a million rows share a few hundred of them
    return [
        tuple(
            pairs.setdefault((name, value), (name, value))
            for name, value in zip(columns, row, strict=True)
            if value is not None
        )
        for row in zip(*columns.values(), strict=True)
    ]


def _amount(text: str) -> float | None:
    """A number, or a flag as 1 or 0. A trait that is neither, like an age of -1, is unknown."""
    if flag := _FLAGS.get(fold(text)):
        return float(flag == "yes")
    with suppress(ValueError):
        return parse_number(text)
    return None
