"""Working timelines out again from new facts, and what the log must be told as a result."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby, islice
from operator import itemgetter

from agents.policy import Progress, quietly
from bus_schemas.errors import Refusal
from bus_schemas.messages import facts as kinds
from bus_schemas.messages.clinic import Booked
from bus_schemas.messages.envelope import Payload
from bus_schemas.messages.facts import Personal
from twin.calendar import local_day
from wardtwin.intake.census.nights import Recount
from wardtwin.intake.store.notes import Position
from wardtwin.intake.store.records import Record, Records, Step, StoredFact
from wardtwin.intake.timelines.appointments import appointment_steps, settled
from wardtwin.intake.timelines.attendance import TRAITS, PastAttendance
from wardtwin.intake.timelines.listings import listed_stay_steps, listing_steps
from wardtwin.intake.timelines.sessions import Timetable
from wardtwin.intake.timelines.stays import stay_steps, why_no_stay
from wardtwin.intake.timelines.vocabulary import Vocabulary

PAGE_RECORDS = 500
MAX_FACTS_OF_A_SUBJECT = 5000
Due = tuple[int, str, Payload]  # an instant, a subject and an event


class Changes:
    """Updates the records, and gathers what follows for the log.

    A timeline that has only grown gives ordinary events, which are `due`. One whose past has
    changed gives a correction. `tally` counts subjects as new, changed or known.
    """

    def __init__(self, records: Records, words: Vocabulary, position: Position) -> None:
        self._records, self._words, self._timetable = records, words, Timetable(words.site)
        self._cursor, self._playing = position.cursor, position.playing
        self._attendance = PastAttendance(records, ())
        today = None if position.cursor is None else local_day(position.cursor, words.site.zone)
        self.recount = Recount(words.site.zone, today)
        self.due: list[Due] = []
        self.corrections: list[tuple[str, list[Step], list[Step]]] = []
        self.tally: Counter[str] = Counter()
        self.left_out: Counter[str] = Counter()
        self.stored = 0

    def learn(
        self,
        facts: Sequence[Personal],
        number: int,
        known_at: int,
        bar: Progress = quietly,
    ) -> None:
        """Add facts that came with an import, and were written down at `known_at`."""
        self._attendance = PastAttendance(self._records, facts)
        subject = itemgetter(0)
        groups = ((key, list(said)) for key, said in groupby(sorted(facts, key=subject), subject))
        for _ in bar(range(0, len(facts), PAGE_RECORDS), "Working out timelines"):
            page, changed = dict(islice(groups, PAGE_RECORDS)), []
            for record in self._records.load(list(page)):
                if record is None:
                    self.left_out["erased or pruned before"] += 1
                elif _add(record, page[record.subject], number, known_at):
                    changed.append(record)
                elif record.has_events or isinstance(record.said[0].fact, kinds.Merge):
                    self.tally["known"] += 1
                else:
                    self.left_out[self._why_nothing(record)] += 1
            self.stored += len(changed)
            self._records.save([self._rework(record) for record in changed])

    def rework(self, without: int | None = None) -> None:
        """Go through all records under new settings, or through those of an import, to undo it."""
        for page in self._records.pages(PAGE_RECORDS):
            if without is not None:
                page = [r for r in page if any(each.number == without for each in r.said)]
                for record in page:
                    record.said = [each for each in record.said if each.number != without]
            self._records.save([self._rework(record) for record in page])
            self._records.delete(record.subject for record in page if not record.said)

    def resume(self) -> None:
        """Find what an interrupted file has not played yet."""
        known = {due[1] for due in self.due}
        for page in self._records.pages(PAGE_RECORDS):
            for record in page:
                if record.subject not in known:
                    self._queue(record.subject, self._split(record.timeline)[1])

    def pause(self) -> None:
        """Leave what an interrupted file has not played yet for when it goes on."""
        cursor = self._cursor or 0
        self.due = [due for due in self.due if due[0] <= cursor or not is_of_stay(due[2])]

    def _rework(self, record: Record) -> tuple[str | None, ...]:
        stored = record.timeline
        person, timeline = self._timeline(record, stored)
        told = self._split(stored)[0] if self._playing else stored
        if timeline[: len(told)] == told:
            self._queue(record.subject, timeline[len(told) :])
        else:
            now, later = self._split(timeline)
            self.corrections.append((record.subject, told, now))
            self._queue(record.subject, later)
        if timeline != stored:
            self.recount.replace(stored, timeline)
            self.tally["changed" if stored else "new"] += 1
        elif timeline:
            self.tally["known"] += 1
        elif record.said and isinstance(record.said[0].fact, kinds.Merge):
            self.tally["new"] += 1
        elif record.said:
            self.left_out[self._why_nothing(record)] += 1
        return record.row(person, timeline)

    def _timeline(self, record: Record, stored: list[Step]) -> tuple[str | None, list[Step]]:
        """The person by whom the record is found, if any, and its steps."""
        said, words = record.said, self._words
        first = said[0].fact if said else None
        if first is None or isinstance(first, kinds.Merge):
            return (first.patient if first else None), []
        if isinstance(first, kinds.Appointment):
            fact = settled(said)[0]
            earlier = self._earlier(fact, stored)
            return fact.patient, appointment_steps(said, earlier, words, self._timetable)
        if isinstance(first, kinds.Listing):
            return None, listing_steps(said, words) + listed_stay_steps(said, words)
        return None, stay_steps(said, words)

    def _earlier(self, fact: kinds.Appointment, stored: list[Step]) -> dict[str, float]:
        """The patient's attendance stays as it was known when the booking was first logged."""
        if stored and isinstance(booked := stored[0][1], Booked):
            return {name: float(n) for name, n in (booked.traits or {}).items() if name in TRAITS}
        if fact.patient is None or fact.walk_in:
            return {}
        day_began = self._timetable.whole_day(min(fact.booked or fact.starts, fact.starts))
        return self._attendance.before(fact.patient, day_began)

    def _why_nothing(self, record: Record) -> str:
        first = record.said[0].fact
        if isinstance(first, kinds.Appointment):
            return "entered in error, or its provider is excluded (intake.providers)"
        if isinstance(first, kinds.Listing):
            return "gone from the list without an outcome"
        return why_no_stay(record.said, self._words)

    def _split(self, timeline: list[Step]) -> tuple[list[Step], list[Step]]:
        """A stay's moves past the cursor wait for their turn among the midnights."""
        for index, (at, data) in enumerate(timeline):
            if is_of_stay(data) and (self._cursor is None or at > self._cursor):
                return timeline[:index], timeline[index:]
        return timeline, []

    def _queue(self, subject: str, steps: Iterable[Step]) -> None:
        self.due += [(at, subject, data) for at, data in steps]


def is_of_stay(data: Payload) -> bool:
    return data.TYPE.startswith("ward.")


def _add(record: Record, facts: list[Personal], number: int, known_at: int) -> bool:
    """Add what the record does not hold yet. False if that is nothing."""
    held = [each.fact for each in record.said]
    if not held and len(facts) == 1:
        new = facts
    elif _is_message(facts[0]):
        known = set(held)
        new = [fact for fact in dict.fromkeys(facts) if fact not in known]
    else:  # rows say something new unless they repeat the last rows of their kind
        types = {kinds.Absence, *map(type, facts)}
        repeats = [each for each in held if type(each) in types][-len(facts) :] == facts
        new = [] if repeats and not isinstance(facts[0], kinds.Sighting) else facts
    record.said += [StoredFact(number, getattr(f, "recorded", None) or known_at, f) for f in new]
    if len(record.said) > 1:
        record.said = _without_old_updates(record.said)
    if len(record.said) > MAX_FACTS_OF_A_SUBJECT:
        raise Refusal(
            "oversized",
            f"one visit or appointment has over {MAX_FACTS_OF_A_SUBJECT:,} rows or messages: "
            "check which field identifies it",
        )
    return bool(new) and [each.fact for each in record.said] != held


def _without_old_updates(said: list[StoredFact]) -> list[StoredFact]:
    """A long stay gets thousands of updates that differ only in their own time."""
    kept: dict[object, StoredFact] = {}
    for index, each in enumerate(said):
        key: object = index
        if isinstance(fact := each.fact, kinds.Movement) and fact.kind == "update":
            key = each.number, fact._replace(at=0, recorded=0)
        if key not in kept or each.known_at > kept[key].known_at:
            kept[key] = each
    return list(kept.values())


def _is_message(fact: Personal) -> bool:
    return isinstance(fact, kinds.Merge) or getattr(fact, "recorded", None) is not None
