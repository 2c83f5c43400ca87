"""Working timelines out again from new facts, and what the log must be told as a result."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby, islice
from operator import itemgetter

from agents.policy import Progress, quietly
from bus_schemas.messages import facts as kinds
from bus_schemas.messages.envelope import Payload
from bus_schemas.messages.facts import Personal
from twin.calendar import local_day
from wardtwin.intake.census.nights import Recount
from wardtwin.intake.linked import store_derived, tied_subjects
from wardtwin.intake.new_facts import add, with_implied
from wardtwin.intake.store.notes import Position
from wardtwin.intake.store.records import PAGE_RECORDS, Record, Records, Step, StoredFact
from wardtwin.intake.timelines.overlaps import overlapping_patients
from wardtwin.intake.timelines.own import OwnTimelines
from wardtwin.intake.timelines.related import RelatedVisits
from wardtwin.intake.versions import without_outdated
from wardtwin.intake.vocabulary import Vocabulary

Due = tuple[int, str, Payload]  # an instant, a subject and an event


class Changes:
    """Updates the records, and gathers what follows for the log.

    A timeline that has only grown gives ordinary events, which are `due`. One whose past has
    changed gives a correction. `tally` counts subjects as new, changed or known, and `overlaps`
    the times that a patient was in two beds.
    """

    def __init__(self, records: Records, words: Vocabulary, position: Position) -> None:
        self._records, self._words, self._own = records, words, OwnTimelines(records, words)
        self._cursor, self._playing = position.cursor, position.playing
        self._played = position.played if position.playing else None
        today = None if position.cursor is None else local_day(position.cursor, words.site.zone)
        self.recount = Recount(words.site.zone, today)
        self.due: list[Due] = []
        self.corrections: list[tuple[str, list[Step], list[Step]]] = []
        self.tally: Counter[str] = Counter()
        self.left_out: Counter[str] = Counter()
        self.stored = self.overlaps = 0

    def learn(
        self,
        facts: Sequence[Personal],
        number: int,
        known_at: int,
        bar: Progress = quietly,
    ) -> None:
        """Add facts that came with an import, and were written down at `known_at`."""
        facts, outdated = without_outdated(self._records, facts)
        if outdated:
            self.left_out["a later version was imported before"] += outdated
        facts = with_implied(self._records, facts)
        self._own = OwnTimelines(self._records, self._words, facts)
        if len(facts) <= PAGE_RECORDS or self._records.has_links():
            tied = self._add(facts, number, known_at, None, bar)
        else:
            with self._records.first_links():
                tied = self._add(facts, number, known_at, overlapping_patients(facts), bar)
        self._rework_related({each: set() for each in tied}, bar)

    def rework(self, revise: Callable[[list[StoredFact]], list[StoredFact]] | None = None) -> None:
        """Go through all records under new settings, or through those whose facts are revised."""
        linked: dict[str, set[str]] = {}
        for page in self._records.pages(PAGE_RECORDS):
            if revise:
                page = [record for record in page if revise(record.said) != record.said]
            links = {record.subject: names for record in page if (names := record.links)}
            tied = tied_subjects(self._records, page, links, None)
            linked |= {each: links.get(each, set()) for each in tied}
            if revise:
                for record in page:
                    record.said = revise(record.said)
                kept = {record.subject: record.links for record in page if record.subject in links}
                self._records.link(kept, replace=True)
            self._save(page, tied)
        self._rework_related(linked)

    def resume(self) -> None:
        """Find what an interrupted file has not played yet."""
        known = {due[1] for due in self.due}
        for page in self._records.pages(PAGE_RECORDS):
            for record in page:
                if record.subject not in known:
                    self._queue(record.subject, self._split(record.timeline)[1])

    def pause(self) -> None:
        """Leave what an interrupted file has not played yet for when it goes on."""
        self.due = [due for due in self.due if not self._waits(due[0], due[2])]

    def play_after(self, played: int) -> None:
        """Let each correction end at `played`, with what follows that left to be played in turn."""
        self._played, corrections, self.corrections = played, self.corrections, []
        for subject, told, timeline in corrections:
            now, later = self._split(timeline)
            self.corrections.append((subject, told, now))
            self._queue(subject, later)

    def _add(
        self,
        facts: Sequence[Personal],
        number: int,
        known_at: int,
        crowded: set[str] | None,
        bar: Progress,
    ) -> list[str]:
        """Store the facts, and return the subjects that must be worked out with others."""
        subject, linked = itemgetter(0), list[str]()
        groups = ((key, list(said)) for key, said in groupby(sorted(facts, key=subject), subject))
        for _ in bar(range(0, len(facts), PAGE_RECORDS), "Working out timelines"):
            page, changed = dict(islice(groups, PAGE_RECORDS)), []
            for record, new in self._records.to_extend(page):
                if not new:
                    self.left_out["erased or pruned before"] += 1
                elif not record.said and type(new[-1]) is kinds.Absence:
                    continue  # there is no stay for it to end
                elif add(record, new, number, known_at):
                    changed.append(record)
                elif record.has_events or _is_merger(record) or self._own.is_joined(record):
                    self.tally["known"] += 1
                elif not isinstance(record.said[0].fact, kinds.Merge):
                    self.left_out[self._own.why_none(record)] += 1
            self.stored += len(changed)
            links = {record.subject: names for record in changed if (names := record.links)}
            self._records.link(links, replace=False)
            tied = tied_subjects(self._records, changed, links, crowded)
            linked += sorted(tied)
            self._save(changed, tied)
        return linked

    def _save(self, records: list[Record], tied: set[str]) -> None:
        """Rework and store the records. Those that are `tied` keep their timelines for now."""
        rows = []
        for record in records:
            stored = record.timeline
            if record.subject in tied:
                rows.append(record.row(None, stored))
                continue
            person, timeline = self._own.of(record, stored)
            self._tell(record.subject, stored, timeline)
            self._count(record, stored, timeline)
            rows.append(record.row(person, timeline))
        self._records.save(rows)
        self._records.delete(r.subject for r in records if not r.said and r.subject not in tied)

    def _rework_related(self, linked: dict[str, set[str]], bar: Progress = quietly) -> None:
        """Rework these subjects and all that are linked to them, or were by the given names."""
        changed: dict[str, tuple[list[Step], list[Step]]] = {}  # the timeline before, and now
        waiting, subjects = set(linked), list(linked)
        for start in bar(range(0, len(subjects), PAGE_RECORDS), "Joining visits") if linked else ():
            page = waiting.intersection(subjects[start : start + PAGE_RECORDS])
            records, placeholders = self._records.related(
                page.union(*map(linked.__getitem__, page))
            )
            visits = RelatedVisits(records, placeholders, self._words)
            self.overlaps += sum(not waiting.isdisjoint(pair) for pair in visits.overlaps)
            rederived, rows = store_derived(self._records, records, visits), []
            for subject, record in sorted(records.items()):
                if not (record.is_visit or subject in waiting or subject in rederived):
                    continue
                stored, person = record.timeline, None
                if record.is_visit:
                    timeline = visits.timelines.get(subject, [])
                else:
                    person, timeline = self._own.of(record, stored)
                if subject in waiting or (record.is_visit and record.said and timeline != stored):
                    self._count(record, stored, timeline, visits)
                if timeline != stored:
                    changed[subject] = changed.get(subject, (stored, []))[0], timeline
                if timeline != stored or subject in rederived:
                    rows.append(record.row(person, timeline))
            waiting.difference_update(records)
            self._records.save(rows)
            self._records.delete(subject for subject, each in records.items() if not each.said)
        logged = self._take_back(changed)
        for subject, (stored, timeline) in changed.items():
            self._tell(subject, stored, timeline, logged.get(subject))

    def _take_back(
        self, changed: dict[str, tuple[list[Step], list[Step]]]
    ) -> dict[str, list[Step]]:
        """Drop what waits to be logged of these subjects, and return what the log has of them."""
        if not changed:
            return {}
        queued = Counter(subject for _, subject, _ in self.due if subject in changed)
        logged = {subject: changed[subject][0][:-count] for subject, count in queued.items()}
        logged |= {subject: was for subject, was, _ in self.corrections if subject in changed}
        if logged:
            self.due = [each for each in self.due if each[1] not in logged]
            self.corrections = [each for each in self.corrections if each[0] not in logged]
        return logged

    def _tell(
        self, subject: str, stored: list[Step], timeline: list[Step], told: list[Step] | None = None
    ) -> None:
        """Queue the events or the correction that lead from what was `told` to a timeline."""
        if told is None:
            told = self._split(stored)[0] if self._playing else stored
        if timeline[: len(told)] == told:
            self._queue(subject, timeline[len(told) :])
        else:
            now, later = self._split(timeline)
            self.corrections.append((subject, told, now))
            self._queue(subject, later)
        if timeline != stored:
            self.recount.replace(stored, timeline)

    def _count(
        self,
        record: Record,
        stored: list[Step],
        timeline: list[Step],
        visits: RelatedVisits | None = None,
    ) -> None:
        if timeline != stored:
            self.tally["changed" if stored else "new"] += 1
        elif timeline:
            self.tally["known"] += 1
        elif _is_merger(record):
            self.tally["new"] += 1
        elif visits and record.subject in visits.overlapping:  # it lives on as another's moves
            self.tally["new" if self.stored else "known"] += 1
        elif record.said and visits and record.is_visit:
            self.left_out[visits.why_no_stay(record.subject)] += 1
        elif record.said and not isinstance(record.said[0].fact, kinds.Merge):
            self.left_out[self._own.why_none(record)] += 1

    def _split(self, timeline: list[Step]) -> tuple[list[Step], list[Step]]:
        """The steps that are or can be logged now, and those that wait for their turn."""
        for index, (at, data) in enumerate(timeline):
            if self._waits(at, data):
                return timeline[:index], timeline[index:]
        return timeline, []

    def _waits(self, at: int, data: Payload) -> bool:
        """A stay's move waits for the cursor, and any other step only while a file is played."""
        if is_of_stay(data):
            return self._cursor is None or at > self._cursor
        return self._played is not None and at > self._played

    def _queue(self, subject: str, steps: Iterable[Step]) -> None:
        self.due += [(at, subject, data) for at, data in steps]


def is_of_stay(data: Payload) -> bool:
    return data.TYPE.startswith("ward.")


def _is_merger(record: Record) -> bool:
    """Whether it joins two patients' records, and does not only give a FHIR Patient's number."""
    return any(type(fact) is kinds.Merge and fact.kind != "fhir" for _, _, fact in record.said)
