"""The `[reading]` section: how this hospital writes its files and messages."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from bus_schemas.site.base import Name, Section

DateOrder = Literal["dmy", "mdy", "ymd"]


def _text_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except LookupError:
        raise ValueError(f"'{name}' is not an encoding: use a name like utf-8 or cp1252") from None
    return name


Encoding = Annotated[str, AfterValidator(_text_encoding)]


class TableFormat(Section):
    """One kind of extract.

    `columns` gives the header of a field, or "" for none. `words` translates the hospital's own
    words for a status or an outcome. `traits` names further columns of appointments to store.
    In a census or a table of capacity, `totals` are sums of other units and `units` are not;
    `percent` says that a census is in percentages.
    """

    columns: dict[Name, str] = {}
    words: dict[Name, Name] = {}
    traits: Annotated[tuple[Name, ...], Field(max_length=40)] = ()
    where: dict[Name, str | tuple[str, ...]] = {}
    date_order: DateOrder | None = None
    sheet: Name | None = None
    totals: tuple[Name, ...] = ()
    units: tuple[Name, ...] = ()
    percent: bool = False
    encoding: Encoding = "utf-8"


class Hl7Format(Section):
    """How the hospital writes HL7 v2.

    `visit_number` lists the fields that may hold it; the first with a value counts. `encoding`
    holds where MSH-18 names no character set. `processing_ids` are the values of MSH-11 to take.
    """

    visit_number: Annotated[
        tuple[Annotated[str, Field(pattern=r"^[A-Z][A-Z0-9]{2}-[1-9][0-9]?$")], ...],
        Field(min_length=1),
    ] = ("PV1-19", "PID-18")
    encoding: Encoding = "utf-8"
    ignore_msh_18: bool = False
    processing_ids: tuple[Literal["P", "T", "D"], ...] = ("P",)


class Reading(Section):
    stays: TableFormat = TableFormat()
    transfers: TableFormat = TableFormat()
    emergency: TableFormat = TableFormat()
    bookings: TableFormat = TableFormat()
    appointments: TableFormat = TableFormat()
    waitlist: TableFormat = TableFormat()
    census: TableFormat = TableFormat()
    capacity: TableFormat = TableFormat()
    bed_list: TableFormat = TableFormat()
    hl7: Hl7Format = Hl7Format()
