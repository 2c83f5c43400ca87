"""The reader of each kind of import."""

from collections.abc import Callable
from typing import Any

from bus_schemas.messages.intake import ImportKind
from wardtwin.intake.batch import Batch
from wardtwin.readers.appointments import read_appointments
from wardtwin.readers.census import read_capacity, read_census
from wardtwin.readers.source import Source
from wardtwin.readers.stays import read_bed_list, read_stays, read_transfers
from wardtwin.readers.waitlist import read_waitlist

READERS: dict[ImportKind, Callable[[Source], Batch[Any]]] = {
    "stays": read_stays,
    "transfers": read_transfers,
    "appointments": read_appointments,
    "waitlist": read_waitlist,
    "census": read_census,
    "capacity": read_capacity,
    "bed list": read_bed_list,
}
