"""Which open stays an import loses sight of: it neither lists them nor would tell if they left.

That befalls those who came before a window of admissions, who are on a ward whose file has not
come, or who left between two extracts. Their beds may be empty, and nothing says since when.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Set
from datetime import date
from statistics import fmean
from typing import NamedTuple

from twin.calendar import DAY
from twin.state.wards import OpenStay
from wardtwin.intake.parts import ImportPart
from wardtwin.intake.readers.extract import BY_UNIT
from wardtwin.intake.reconciling import is_cut_off
from wardtwin.intake.store import unseen
from wardtwin.intake.store.notes import Import
from wardtwin.intake.timelines.lengths import PastStays
from wardtwin.intake.transaction import Transaction
from wardtwin.intake.vanished import Visit, visits_in

FEW_TO_EXPECT = 5  # discharges: a day that no file covers may then have had none
MANY_TO_EXPECT = 7  # rows: chance gives none once in a thousand


class Silence(NamedTuple):
    """A table would tell of anybody who left its `units` from the day `since`, however old."""

    since: date
    units: set[str | None]


def update_sight(transaction: Transaction, parts: Sequence[ImportPart], entry: Import) -> int:
    """Store what the import of `entry` changes about who is in sight, and return for how many.

    Call it once its facts are stored, and before its events are logged.
    """
    stays, before = transaction.sequencer.state.wards.stays, unseen.last_seen(transaction.db)
    reaches = transaction.last_day(transaction.spans)
    seen = {subject: before.get(subject, reaches) for subject in stays}
    for part in (each for each in parts if each.kind != "hl7"):
        through = transaction.last_day(part.extent.spans)
        reaches = max(reaches, through)
        if part.kind == "bed list":
            through = transaction.day(part.extent.known_at)
        listed = visits_in(part.facts if stays else _of_open_visits(part))
        found = [*part.present, *(each for each in listed if listed[each].ended is None)]
        if silence := _silence(transaction, part, listed):
            found += set(_followed(transaction, silence, seen)) - {*listed, *part.passed_over}
            if not part.where and all(stay.unit in silence.units for stay in stays.values()):
                entry.all_left = silence.since, through
        for subject in found:
            seen[subject] = max(through, seen.get(subject, through))
    behind = transaction.records.in_bed([each for each, day in seen.items() if day < reaches])
    now = {subject: seen[subject] for subject in behind}
    changed = {each: now.get(each) for each in {*before, *now} if now.get(each) != before.get(each)}
    unseen.add(transaction.db, entry.number, changed)
    return len(changed)


def _silence(
    transaction: Transaction, part: ImportPart, listed: Mapping[str, Visit]
) -> Silence | None:
    """What the part's silence says, if it is a table of discharges or of changes.

    Such a table lacks those who merely stayed on. One by admission, or of all in a bed, has them.
    """
    stays, passed_over = transaction.sequencer.state.wards.stays, set(part.passed_over)
    left = [each.ended for each in listed.values() if each.ended is not None]
    if not (stays and left and part.extent.spans):
        return None
    units = set(map(transaction.words.unit, {each.location for each in listed.values()}))
    first, span = min(each.began for each in listed.values()), part.extent.spans[0]
    before = min(left) if len(left) < len(listed) else max(left)
    older = [
        listed.get(subject)
        for subject, stay in stays.items()
        if stay.unit in units and first <= stay.admitted < before and subject not in passed_over
    ]
    if older.count(None) <= 2 * sum(each.ended is None for each in older if each):
        return None
    if BY_UNIT not in part.where:
        nights = max(1.0, PastStays(transaction.db).mean_nights)
        units |= _quiet_units(stays.values(), units, len(listed), span.until, nights)
    return Silence(min(transaction.day(min(left)), span.since if span.whole else date.max), units)


def _followed(transaction: Transaction, silence: Silence, seen: Mapping[str, date]) -> list[str]:
    """The open stays of its units that were in sight when it began, or a day before if few."""
    nights = max(1.0, PastStays(transaction.db).mean_nights)
    gaps = {
        subject: (silence.since - seen[subject]).days - 1
        for subject, stay in transaction.sequencer.state.wards.stays.items()
        if stay.unit in silence.units
    }
    alike = Counter(gaps.values())
    return [s for s, n in gaps.items() if n <= 1 and n * alike[n] / nights <= FEW_TO_EXPECT]


def _of_open_visits(part: ImportPart) -> Sequence[object]:
    """The rows that matter in a first import, which may have millions."""
    if part.kind != "stays":
        return part.facts
    return [row for row in part.facts if row.discharged is None]


def _quiet_units(
    stays: Iterable[OpenStay], listed: Set[str | None], rows: int, until: int, nights: float
) -> set[str]:
    """The units that a table of changes may lack by chance, since little was to be expected there.

    It has `rows` in the `listed` units, and reaches to `until`. A usual stay lasts for `nights`.
    """
    admitted: dict[str, list[int]] = {}
    for stay in stays:
        admitted.setdefault(stay.unit, []).append(stay.admitted)
    within = sum(len(admitted.pop(unit, ())) for unit in listed if unit)
    beyond = sum(map(len, admitted.values()))
    if is_cut_off(within, beyond) and rows * beyond >= MANY_TO_EXPECT * within:
        return set()  # it is another ward's file

    def admissions_due(times: list[int]) -> float:
        length = max(nights * DAY, max(times) - fmean(times))
        return len(times) * (until - max(times)) / length

    return {unit for unit, times in admitted.items() if admissions_due(times) < MANY_TO_EXPECT}
