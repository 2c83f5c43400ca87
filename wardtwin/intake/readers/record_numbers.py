"""Which of a patient's identifiers in HL7 or FHIR is the record number."""

from collections.abc import Sequence
from typing import NamedTuple

from bus_schemas.messages.facts import MAX_OTHER_NUMBERS, in_role
from wardtwin.intake.pseudonyms import Pseudonyms

UNIQUE_CHARACTERS = 10  # a number this long, such as a national one, equals no other by chance
_RECORD_TYPES = ("MR", "MRN", "MEDREC")
# Social security, driving licence and passport numbers are not read. The others are no person's.
_UNREAD_TYPES = ("SS", "SSN", "DL", "PPN", "AN", "VN")
KNOWN_TYPES = (*_RECORD_TYPES, *_UNREAD_TYPES, "NH")


class PatientNumber(NamedTuple):
    """An identifier, its type by HL7's table 0203, and who assigned it."""

    value: str
    kind: str = ""
    authority: str = ""

    @property
    def is_record_number(self) -> bool:
        return self.kind.upper() in _RECORD_TYPES or self.authority.upper() in _RECORD_TYPES

    def is_like(self, other: "PatientNumber") -> bool:
        """Whether it may have been a record number, given that `other` is one."""
        kinds = {"MR" if each.is_record_number else each.kind.upper() for each in (self, other)}
        return self.is_record_number or len(kinds - {""}) < 2


def record_number(numbers: Sequence[PatientNumber]) -> PatientNumber | None:
    """The first that is marked as a medical record number, or else the first."""
    marked = (each for each in numbers if each.is_record_number)
    read = (each for each in numbers if each.kind.upper() not in _UNREAD_TYPES)
    return next(marked, None) or next(read, None) or next(iter(numbers), None)


def patient_in(
    numbers: Sequence[PatientNumber], pseudonyms: Pseudonyms
) -> tuple[str | None, tuple[str, ...]]:
    """The pseudonyms of the record number, and of the others by which the patient can be erased."""
    if not (own := record_number(numbers)):
        return None, ()
    read = (each.value for each in numbers if each.kind.upper() not in _UNREAD_TYPES)
    others = [value for value in dict.fromkeys(read) if value != own.value][:MAX_OTHER_NUMBERS]
    return pseudonyms.of("patient", own.value), tuple(as_other(each, pseudonyms) for each in others)


def as_other(value: str, pseudonyms: Pseudonyms) -> str:
    """A short number of another system is kept apart, as it may be somebody's record number."""
    pseudonym = pseudonyms.of("patient", value)
    return pseudonym if len(value) >= UNIQUE_CHARACTERS else in_role("other number", pseudonym)
