"""The kinds of import. A new kind needs a line here, in `ImportKind` and in `Reading`."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from bus_schemas.messages.intake import ImportKind
    from wardtwin.intake.readers.batch import Batch
    from wardtwin.intake.readers.source import Source


class Kind(NamedTuple):
    """A kind of import. It reads each `row` and counts each `thing`; `summary` is its help.

    `reader` is a function in this package, which is imported only when it is used.
    """

    reader: str
    summary: str
    thing: str
    row: str = "row"

    @property
    def is_table(self) -> bool:
        return self.row == "row"

    def read(self, source: "Source") -> "Batch[Any]":
        batch: Batch[Any] = resolve_name(f"{__package__}.{self.reader}")(source)
        return batch


# An import of several kinds takes them in this order.
KINDS: "dict[ImportKind, Kind]" = {
    "stays": Kind(
        "stays:read_stays",
        "Load stays, one in each row. If nobody has left, it is a list of who is in a bed.",
        "stay",
    ),
    "transfers": Kind(
        "stays:read_transfers", "Load the locations that each stay passed through.", "stay"
    ),
    "emergency": Kind(
        "emergency:read_emergency", "Load visits to the emergency department.", "visit"
    ),
    "bookings": Kind("bookings:read_bookings", "Load planned admissions.", "booking"),
    "appointments": Kind(
        "appointments:read_appointments",
        "Load a clinic's appointments and walk-ins.",
        "appointment",
    ),
    "waitlist": Kind(
        "waitlist:read_waitlist",
        "Load a waitlist: today's, or past listings with their outcomes.",
        "listing",
    ),
    "census": Kind(
        "census:read_census", "Load daily counts or percentages, wide or long.", "figure"
    ),
    "capacity": Kind(
        "census:read_capacity", "Load each unit's beds, by the date from which they hold.", "figure"
    ),
    "hl7": Kind(
        "hl7.files:read_hl7", "Load files of HL7 v2 ADT and SIU messages.", "episode", "message"
    ),
    "fhir": Kind(
        "fhir.files:read_fhir", "Load FHIR R4 Encounters and Appointments.", "episode", "resource"
    ),
    "bed list": Kind(
        "stays:read_bed_list",
        "Check the twin against the hospital's bed list, and correct it.",
        "stay",
    ),
}
