"""The reader of each kind of import."""

from collections.abc import Callable
from typing import Any

from bus_schemas.messages.intake import ImportKind
from wardtwin.intake.readers.appointments import read_appointments
from wardtwin.intake.readers.batch import Batch
from wardtwin.intake.readers.census import read_capacity, read_census
from wardtwin.intake.readers.fhir.files import read_fhir
from wardtwin.intake.readers.hl7.files import read_hl7
from wardtwin.intake.readers.source import Source
from wardtwin.intake.readers.stays import read_bed_list, read_stays, read_transfers
from wardtwin.intake.readers.waitlist import read_waitlist

READERS: dict[ImportKind, Callable[[Source], Batch[Any]]] = {
    "stays": read_stays,
    "transfers": read_transfers,
    "appointments": read_appointments,
    "waitlist": read_waitlist,
    "census": read_census,
    "capacity": read_capacity,
    "hl7": read_hl7,
    "fhir": read_fhir,
    "bed list": read_bed_list,
}
