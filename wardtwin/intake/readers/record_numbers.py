"""Which of a patient's identifiers in HL7 or FHIR is the record number."""

from collections.abc import Sequence
from typing import NamedTuple

from bus_schemas.messages.facts import MAX_OTHER_NUMBERS, MAX_WORD_CHARACTERS, Series, in_role
from wardtwin.intake.pseudonyms import Pseudonyms

UNIQUE_CHARACTERS = 10  # a number this long, such as a national one, equals no other by chance
_RECORD_TYPES = ("MR", "MRN", "MEDREC")
# Social security, driving licence and passport numbers are not read. The others are no person's.
_UNREAD_TYPES = ("SS", "SSN", "DL", "PPN", "AN", "VN")
_NATIONAL_TYPES = ("NH", "NHS", "NI")
KNOWN_TYPES = (*_RECORD_TYPES, *_UNREAD_TYPES, "NH", "PI")


class PatientNumber(NamedTuple):
    """An identifier, its type by HL7's table 0203, and who assigned it."""

    value: str
    kind: str = ""
    authority: str = ""

    @property
    def is_record_number(self) -> bool:
        return self.kind.upper() in _RECORD_TYPES or self.authority.upper() in _RECORD_TYPES

    @property
    def is_national(self) -> bool:
        return (self.kind or self.authority).upper() in _NATIONAL_TYPES

    @property
    def series(self) -> Series:
        kind = "MR" if self.is_record_number else self.kind.upper()[:MAX_WORD_CHARACTERS]
        is_unique = len(self.value) >= UNIQUE_CHARACTERS
        return kind, self.authority.upper()[:MAX_WORD_CHARACTERS], is_unique

    def is_like(self, other: "PatientNumber") -> bool:
        """Whether it may have been a record number, given that `other` is one."""
        kinds = {"MR" if each.is_record_number else each.kind.upper() for each in (self, other)}
        return self.is_record_number or len(kinds - {""}) < 2


def record_number(numbers: Sequence[PatientNumber]) -> PatientNumber | None:
    """The first that is marked as a medical record number, or else the hospital's, or the first.

    The hospital's is the first but for national ones if that has no type, and else one of type PI.
    """
    if marked := next((each for each in numbers if each.is_record_number), None):
        return marked
    read = [each for each in numbers if each.kind.upper() not in _UNREAD_TYPES]
    local = [each for each in read if not each.is_national]
    if local and not local[0].kind:
        return local[0]
    internal = [each for each in local if each.kind.upper() == "PI"]
    return next(iter(internal or read or numbers), None)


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
