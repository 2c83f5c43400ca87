"""Finding the stays that a hospital has deleted: those that a later extract no longer lists."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import date
from itertools import groupby, pairwise
from typing import NamedTuple

from bus_schemas.messages.facts import Absence, Deleted, Placement, Sighting, Stay
from twin.calendar import ONE_DAY, instant
from wardtwin.intake.parts import ImportPart
from wardtwin.intake.readers.extract import BY_UNIT
from wardtwin.intake.store import unseen
from wardtwin.intake.store.records import PAGE_RECORDS, Record
from wardtwin.intake.transaction import Transaction

MOST_STAYS, MOST_SHARE = 10, 0.005  # if more than both are missing, the file is not what it seems
MANY_STAYERS = 5  # for each that a table lacks: then it is no table of changes


class Visit(NamedTuple):
    """When the rows of a visit begin and end, and where they leave it."""

    began: int
    ended: int | None
    location: str


def deletions(transaction: Transaction, part: ImportPart, remarks: list[str]) -> list[Deleted]:
    """The stays that this table of stays or of transfers would have listed, and does not.

    Where there are too many to believe, there are none, and a line is added to `remarks`.
    """
    standing = [each for each in transaction.sources.imports if not each.undone]
    if part.kind not in ("stays", "transfers") or not any(e.kind == part.kind for e in standing):
        return []
    listed = visits_in(part.facts)
    if all(each.ended is None for each in listed.values()):
        return []  # those whom a bed list lacks have merely left
    missing = dict(_Extract(transaction, part, listed).missing())
    places = {each.location.casefold() for each in part.facts}
    if BY_UNIT in part.where:
        missing = {k: each for k, each in missing.items() if each.location.casefold() in places}
    in_its_units = [visit for visit, each in missing.items() if each.location.casefold() in places]
    gone = in_its_units
    if _lacks_a_unit(transaction, part, listed):
        gone = [visit for visit in gone if missing[visit].ended is not None]
    if len(missing) > max(MOST_STAYS, MOST_SHARE * (len(listed) + len(missing))):
        cause = "that is too many to have been deleted: is it cut off, or another ward's?"
        if len(in_its_units) < len(missing):
            cause += " Give all wards' files in one import, or name this one's with --where."
        gone = []
    elif "" in part.passed_over:
        gone, cause = [], "they may be among the bad rows."
    elif len(gone) < len(in_its_units):
        cause = "they may be in a unit of which it lists nobody."
    elif _may_be_cut_off(part, [missing[visit] for visit in gone]):
        gone, cause = [], "it is sorted by unit, and may be cut off before their rows."
    else:
        cause = "it lists nobody else in their units."
    if kept := len(missing) - len(gone):
        remarks.append(
            f"The table of {part.kind} lacks {kept:,} of the earlier stays of its period. "
            f"None of these is withdrawn, since {cause}"
        )
    return [Deleted(visit, part.kind) for visit in gone]


def _lacks_a_unit(transaction: Transaction, part: ImportPart, listed: Mapping[str, Visit]) -> bool:
    """Whether it has nobody of a unit with patients of its period. An open stay may be there now.

    A file that names its ward is one of a set, whose others bring back those who only moved.
    """
    stays, first = transaction.sequencer.state.wards.stays, min(e.began for e in listed.values())
    units = set(map(transaction.words.unit, {each.location for each in part.facts}))
    units |= {stays[each].unit for each in (*listed, *part.passed_over) if each in stays}
    lacked = (stay.unit not in units and stay.admitted >= first for stay in stays.values())
    return BY_UNIT not in part.where and any(lacked)


def _may_be_cut_off(part: ImportPart, missing: Sequence[Visit]) -> bool:
    """Whether the rows go by unit and then by admission, and a missing stay would follow the last.

    A cut takes every later admission to the last unit, while deletions fall anywhere.
    """
    if part.kind != "stays" or not missing:
        return False
    runs = [list(rows) for _, rows in groupby(part.facts, lambda row: row.location)]
    if not 1 < len(runs) == len({rows[0].location for rows in runs}):
        return False
    last = runs[-1][-1]
    is_sorted = all(one.admitted <= other.admitted for one, other in pairwise(runs[-1]))
    return is_sorted and any(
        each.location == last.location and each.began >= last.admitted for each in missing
    )


class EarlierTables:
    """What the standing tables of a part's kind have said. They reach to `known_until`."""

    def __init__(self, transaction: Transaction, part: ImportPart) -> None:
        self._transaction, self._part = transaction, part
        self._row = Stay if part.kind == "stays" else Placement
        self._taken_by = part.extent.known_at
        if not part.extent.as_of:
            self._taken_by = _end_of_day(transaction, self._taken_by)
        standing = [each for each in transaction.sources.imports if not each.undone]
        self._tables = {e.number for e in standing if e.kind not in ("hl7", "fhir")}
        same_kind = [each for each in standing if each.kind == part.kind]
        self._alike = {each.number for each in same_kind if _is_within(each.where, part.where)}
        self.known_until = max((span.until for e in same_kind for span in e.spans), default=0)

    def visits(self, subjects: Sequence[str]) -> Iterator[tuple[Record, Visit]]:
        """Each of these of which only tables tell, and the part would be a later version."""
        for start in range(0, len(subjects), PAGE_RECORDS):
            for record in self._transaction.records.load(subjects[start : start + PAGE_RECORDS]):
                if record and (visit := self._as_listed(record)):
                    yield record, visit

    def open_stays(self, listed: Collection[str]) -> dict[str, str]:
        """The unit of each such stay that is open in one of the part's units, and not `listed`."""
        stays, part = self._transaction.sequencer.state.wards.stays, self._part
        units = set(map(self._transaction.words.unit, {each.location for each in part.facts}))
        absent = [
            subject
            for subject in sorted(stays.keys() - {*listed, *part.passed_over})
            if stays[subject].unit in units and stays[subject].admitted < part.extent.known_at
        ]
        return {record.subject: stays[record.subject].unit for record, _ in self.visits(absent)}

    def _as_listed(self, record: Record) -> Visit | None:
        """The visit by its last rows, if it is one of `visits`."""
        said = record.said
        if not all(
            number in self._tables and type(fact) in (Stay, Placement, Sighting, Absence, Deleted)
            for number, _, fact in said
        ):
            return None
        rows = [each for each in said if type(each.fact) is self._row]
        has_stay = any(type(each.fact) is Stay for each in said)
        if not rows or (self._row is Placement and has_stay):  # the stay's own row decides
            return None
        number, known_at, _ = rows[-1]
        if number not in self._alike or known_at > self._taken_by:
            return None
        return visits_in([each.fact for each in rows])[record.subject]


class _Extract:
    """What a table would list, as far as its own rows show."""

    def __init__(
        self, transaction: Transaction, part: ImportPart, listed: Mapping[str, Visit]
    ) -> None:
        self._transaction, self._part, self._listed = transaction, part, listed
        self._earlier = EarlierTables(transaction, part)
        began = [each.began for each in listed.values()]
        ended = [each.ended for each in listed.values() if each.ended is not None]
        self._first, self._last = min(began), max(began)
        if part.extent.as_of:  # then its last day is not cut short
            self._last = _end_of_day(transaction, self._last) - 1
        self._first_out = min(ended)
        self._last_out = max(ended) if len(ended) == len(listed) else None

    def missing(self) -> Iterator[tuple[str, Visit]]:
        """Each stay that the table would have listed, and does not."""
        subjects = self._transaction.records.begun_between(self._first, self._last)
        absent = sorted(subjects - self._listed.keys() - set(self._part.passed_over))
        older = []
        for record, visit in self._earlier.visits(absent):
            if not self._would_list(visit):
                continue
            if visit.ended is None and visit.began < self._first_out:
                older.append((record.subject, visit))
            else:
                yield record.subject, visit
        yield from self._not_left_unseen(older)

    def _not_left_unseen(self, older: list[tuple[str, Visit]]) -> Iterator[tuple[str, Visit]]:
        """Those of the open stays from before its first discharge that it should still have.

        The others may have left in a gap since they were last seen. And a table of changes leaves
        out those who merely stay: any such that it lists are few, or came later than those.
        """
        day, span = self._transaction.day, self._part.extent.spans[0]
        begins = span.since if span.whole else day(self._first_out)
        in_bed = self._transaction.sequencer.state.wards.stays
        stayers = [
            day(each.began)
            for subject, each in self._listed.items()
            if each.ended is None and each.began < self._first_out and subject in in_bed
        ]
        if not older or begins > day(self._earlier.known_until) or len(stayers) < len(older):
            return
        last_seen = unseen.last_seen(self._transaction.db)
        since = min(stayers) if len(stayers) < MANY_STAYERS * len(older) else date.min
        for subject, visit in older:
            if day(visit.began) >= since and last_seen.get(subject, begins) + ONE_DAY >= begins:
                yield subject, visit

    def _would_list(self, visit: Visit) -> bool:
        if not self._first <= visit.began <= self._last:
            return False
        if visit.ended is None:
            return self._last_out is None
        return self._first_out <= visit.ended <= (self._last_out or visit.ended)


def _end_of_day(transaction: Transaction, at: int) -> int:
    return instant(transaction.day(at) + ONE_DAY, transaction.site.zone)


def visits_in(facts: Sequence[object]) -> dict[str, Visit]:
    """Each visit by its rows. Of two rows for the same time, the later one counts."""
    visits: dict[str, Visit] = {}
    moved: dict[str, int] = {}
    for fact in facts:
        if type(fact) is Stay:
            visits[fact.visit] = Visit(fact.admitted, fact.discharged, fact.location)
        elif type(fact) is Placement:
            visit = visits.get(fact.visit) or Visit(fact.entered, None, "")
            if fact.entered >= moved.get(fact.visit, fact.entered):
                moved[fact.visit], visit = (
                    fact.entered,
                    Visit(visit.began, fact.left, fact.location),
                )
            visits[fact.visit] = visit._replace(began=min(visit.began, fact.entered))
    return visits


def _is_within(earlier: Mapping[str, list[str]], where: Mapping[str, list[str]]) -> bool:
    """Whether every row that passed an earlier `--where` passes this one, apart from its unit."""
    names = where.keys() - {BY_UNIT}
    return all(name in earlier and set(earlier[name]) <= set(where[name]) for name in names)
