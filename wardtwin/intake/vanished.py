"""Finding the stays that a hospital has deleted: those that a later extract no longer lists."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from bus_schemas.messages.facts import Absence, Deleted, Placement, Sighting, Stay
from twin.calendar import ONE_DAY, instant
from wardtwin.intake.changes import PAGE_RECORDS
from wardtwin.intake.parts import ImportPart
from wardtwin.intake.readers.extract import BY_UNIT
from wardtwin.intake.store.records import Record
from wardtwin.intake.transaction import Transaction

MOST_STAYS, MOST_SHARE = 10, 0.005  # if more than both are missing, the file is not what it seems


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
    listed = _visits(part.facts)
    if all(each.ended is None for each in listed.values()):
        return []  # those whom a bed list lacks have merely left
    missing = dict(_Extract(transaction, part, listed).missing())
    places = {each.location.casefold() for each in part.facts}
    if BY_UNIT in part.where:
        missing = {k: each for k, each in missing.items() if each.location.casefold() in places}
    gone = [visit for visit, each in missing.items() if each.location.casefold() in places]
    if len(missing) > max(MOST_STAYS, MOST_SHARE * (len(listed) + len(missing))):
        gone, cause = [], "that is too many to have been deleted: is it cut off, or another ward's?"
    elif "" in part.passed_over:
        gone, cause = [], "they may be among the bad rows."
    else:
        cause = "it lists nobody else in their units."
    if kept := len(missing) - len(gone):
        remarks.append(
            f"The table of {part.kind} lacks {kept:,} of the earlier stays of its period. "
            f"None of these is withdrawn, since {cause}"
        )
    return [Deleted(visit, part.kind) for visit in gone]


class _Extract:
    """What a table would list, as far as its own rows show."""

    def __init__(
        self, transaction: Transaction, part: ImportPart, listed: Mapping[str, Visit]
    ) -> None:
        self._transaction, self._part, self._listed = transaction, part, listed
        self._row = Stay if part.kind == "stays" else Placement
        began = [each.began for each in listed.values()]
        ended = [each.ended for each in listed.values() if each.ended is not None]
        self._first, self._last = min(began), max(began)
        self._taken_by = part.extent.known_at
        if part.extent.as_of:  # then its last day is not cut short
            self._last = self._end_of_day(self._last) - 1
        else:
            self._taken_by = self._end_of_day(self._taken_by)
        self._first_out = min(ended)
        self._last_out = max(ended) if len(ended) == len(listed) else None
        standing = [each for each in transaction.sources.imports if not each.undone]
        self._tables = {e.number for e in standing if e.kind not in ("hl7", "fhir")}
        same_kind = [each for each in standing if each.kind == part.kind]
        self._alike = {each.number for each in same_kind if _is_within(each.where, part.where)}
        self._known_until = max((span.until for e in same_kind for span in e.spans), default=0)

    def missing(self) -> Iterator[tuple[str, Visit]]:
        """Each stay that the table would have listed, and does not."""
        subjects = self._transaction.records.begun_between(self._first, self._last)
        absent = sorted(subjects - self._listed.keys() - set(self._part.passed_over))
        older, lists_from = [], self._first
        for start in range(0, len(absent), PAGE_RECORDS):
            for record in self._transaction.records.load(absent[start : start + PAGE_RECORDS]):
                if not (record and (visit := self._as_listed(record))):
                    continue
                if visit.ended is not None and visit.ended < self._first_out:
                    lists_from = self._first_out  # so it does not go by the date of admission
                elif not self._would_list(visit):
                    continue
                elif visit.ended is None and visit.began < self._first_out:
                    older.append((record.subject, visit))
                else:
                    yield record.subject, visit
        # One who came before the table's first discharge may have left in a gap since the last
        # extract, and a table of the day's changes leaves out those who merely stay.
        day, span = self._transaction.day, self._part.extent.spans[0]
        begins = span.since if span.whole else day(lists_from)
        stayers = sum(e.ended is None and e.began < self._first_out for e in self._listed.values())
        if begins <= day(self._known_until) and stayers >= len(older):
            yield from older

    def _as_listed(self, record: Record) -> Visit | None:
        """The visit by its last rows, if only tables tell of it and this one is a later version."""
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
        return _visits([each.fact for each in rows])[record.subject]

    def _end_of_day(self, at: int) -> int:
        return instant(self._transaction.day(at) + ONE_DAY, self._transaction.site.zone)

    def _would_list(self, visit: Visit) -> bool:
        if not self._first <= visit.began <= self._last:
            return False
        if visit.ended is None:
            return self._last_out is None
        return visit.ended <= (self._last_out or visit.ended)


def _visits(facts: Sequence[object]) -> dict[str, Visit]:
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
