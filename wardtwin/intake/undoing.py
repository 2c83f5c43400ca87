"""Taking an import or a wrong date out of the log, and setting the clock back."""

from collections.abc import Iterator

from agents.policy import Progress
from bus_schemas.messages.bookings import BookingChanged, BookingMade
from bus_schemas.messages.clinic import Booked
from bus_schemas.messages.envelope import IMPORT
from bus_schemas.messages.intake import ClockSetBack, Imported
from twin.calendar import ONE_DAY, instant, local_time
from twin.state import Draft
from twin.state.clinic import session_key
from wardtwin.intake.changes import Changes
from wardtwin.intake.clock import as_far_as_known, is_blank, times_of
from wardtwin.intake.event_writer import EventWriter
from wardtwin.intake.result import ImportResult
from wardtwin.intake.store import unseen
from wardtwin.intake.store.notes import Import, Span
from wardtwin.intake.store.records import PAGE_RECORDS, Record, StoredFact
from wardtwin.intake.transaction import Transaction

FEW_RECORDS, FEW_SHARE = 10, 0.01  # if more lie in the future, that is no slip of the pen


class Undoing:
    """Brings the log, its records and its clock back to what the standing imports say.

    What is dated after `horizon` goes too, if it is the work of a few wrong dates: releases
    before the clock's rule took those in.
    """

    def __init__(self, transaction: Transaction, horizon: int) -> None:
        self._transaction, self._state = transaction, transaction.sequencer.state
        self._horizon = horizon
        self._latest: int | None = None  # of the times before the horizon, if others are to go
        self._wrong_dates = 0

    @property
    def _standing(self) -> list[Import]:
        return [each for each in self._transaction.sources.imports if not each.undone]

    def is_left_ahead(self) -> bool:
        """Whether an earlier release's undo left the clock where the undone import had put it."""
        transaction, sources = self._transaction, self._transaction.sources
        if transaction.position.playing or not any(
            each.undone and each.format == 1 for each in sources.imports
        ):
            return False
        if next(transaction.sequencer.log.bodies(types=[ClockSetBack.TYPE]), None):
            return False
        return self._right_clock() < self._state.clock

    def has_wrong_dates(self, *, now_heard: bool = False, without: int | None = None) -> bool:
        """Whether a few dates have moved the clock past the horizon.

        A message that was `now_heard` counts as one more right date. The import `without` does not.
        """
        if self._state.clock <= self._horizon:
            return False
        transaction, today = self._transaction, self._transaction.day(self._horizon)
        days = transaction.figures.days(without)
        sound = [instant(day + ONE_DAY, transaction.site.zone) for day in days if day < today]
        wrong, right, latest = sum(day > today for day in days), len(sound), max(sound, default=0)
        count = transaction.db.value("SELECT count(*) FROM intake_records") + len(days)
        for page in transaction.records.pages(PAGE_RECORDS):
            for record in page:
                facts = (each.fact for each in record.said if each.number != without)
                times = [at for fact in facts for at in times_of(fact).values()]
                past = [at for at in times if at <= self._horizon]
                wrong, right = wrong + (len(past) < len(times)), right + bool(past)
                latest = max([latest, *past])
            if wrong > max(FEW_RECORDS, FEW_SHARE * count):
                return False
        if wrong > right + now_heard:
            return False
        self._latest, self._wrong_dates = latest, wrong
        return True

    def take_back(self, number: int | None, outcome: ImportResult, bar: Progress) -> Changes:
        """Take out an import, if one is named, and the wrong dates, if some were found.

        What the user should know of that is added to `outcome`.
        """
        transaction, position = self._transaction, self._transaction.position
        for each in transaction.sources.imports:
            each.undone |= each.number == number
        if number is not None:
            transaction.figures.remove(number)
            unseen.remove(transaction.db, number)
            transaction.sources.has_listings &= position.heard_at is not None or any(
                each.kind == "waitlist" for each in self._standing
            )
        if self._latest is not None:
            self._cut_notes(self._latest)
        changes = transaction.changes()
        ends = [each.until for each in self._standing if each.until is not None]
        ends += [span.until for span in position.heard]
        position.cursor = max(ends + [position.ticked] * bool(position.heard_at), default=None)
        changes.recount.today = (
            None if position.cursor is None else transaction.day(position.cursor)
        )
        changes.rework(lambda said: list(self._kept(said, number)))
        writer = EventWriter(transaction, changes, None, lambda *_: False, timed=False)
        writer.play(restate=True, bar=bar)
        outcome.restated_days += writer.restated_days
        state, remarks, was = self._state, outcome.remarks, self._state.clock
        if (clock := self._right_clock()) < was:
            self._set_back(clock, writer)
        if self._wrong_dates:
            remarks.append(f"{self._wrong_dates:,} of the records lost a date in the future.")
        if is_blank(state):
            remarks.append("The log is empty again, and the next import may name any --timezone.")
        elif state.clock < was:
            when = local_time(state.clock, state.site.zone)
            remarks.append(f"The log's clock is set back to {when:%Y-%m-%d %H:%M}.")
        return changes

    def _kept(self, said: list[StoredFact], without: int | None) -> Iterator[StoredFact]:
        for number, known_at, fact in said:
            if number == without:
                continue
            if self._latest is None:
                yield StoredFact(number, known_at, fact)
            elif kept := as_far_as_known(fact, self._horizon):
                yield StoredFact(number, self._cut(known_at), kept)

    def _cut(self, at: int) -> int:
        return at if at <= self._horizon or self._latest is None else self._latest

    def _cut_notes(self, latest: int) -> None:
        transaction, position = self._transaction, self._transaction.position
        today, last = transaction.day(self._horizon), transaction.day(latest) - ONE_DAY

        def cut(spans: list[Span]) -> list[Span]:
            for span in spans:
                span.until = self._cut(span.until)
                span.through = span.through if span.through <= today else last
            return [span for span in spans if span.first <= today]

        transaction.figures.remove_after(today)
        for each in self._standing:
            each.spans, each.until = cut(each.spans), each.until and (self._cut(each.until) or None)
        position.heard = cut(position.heard)
        if position.ticked > self._horizon:  # the next message starts the live clock afresh
            position.heard_at, position.offset, position.ticked = None, 0, 0

    def _right_clock(self) -> int:
        """Where the standing imports and the live feed put the clock, or 0 if nothing does.

        An import that found the clock ahead of itself tells only the last day that it covers.
        """
        transaction, zone = self._transaction, self._transaction.site.zone
        numbers = {each.number for each in self._standing}
        limit = self._horizon if self._latest is not None else 2**62
        times = [transaction.position.cursor or 0, transaction.position.ticked, self._latest or 0]
        clock = 0
        for event in transaction.sequencer.log.events(types=[Imported.TYPE, ClockSetBack.TYPE]):
            if isinstance(done := event.data, Imported) and done.number in numbers:
                through = instant(done.through, zone) if done.through else 0
                own = [through, event.at] if event.at > clock else [through]
                times += [at for at in own if at <= limit]
            clock = event.at
        return max(times)

    def _set_back(self, clock: int, writer: EventWriter) -> None:
        """Log the clock, and then again whatever the wrong one had closed, doubted or aged out."""
        transaction, state, forgot_before = (
            self._transaction,
            self._state,
            self._state.recent.kept_since,
        )
        transaction.sequencer.record(Draft(ClockSetBack(), clock, source=IMPORT))
        transaction.db.run("DELETE FROM intake_sessions WHERE CAST(closed AS INTEGER) >= ?", clock)
        if is_blank(state):
            if not self._standing:
                transaction.sources.words = {}
            return
        lost, planned = set(state.feed.too_long), list[str]()
        for subject, at, kind in transaction.records.last_steps():
            if kind in (Booked.TYPE, BookingMade.TYPE, BookingChanged.TYPE):
                planned.append(subject)
            if state.recent.kept_since <= at < forgot_before and not kind.startswith("clinic."):
                lost.add(subject)
        lost |= {each.subject for each in self._load(planned) if self._was_closed_early(each)}
        for record in self._load(sorted(lost)):
            writer.correct(record.subject, record.timeline, record.timeline)
        writer.doubt_long_stays()

    def _load(self, subjects: list[str]) -> Iterator[Record]:
        for start in range(0, len(subjects), PAGE_RECORDS):
            yield from filter(
                None, self._transaction.records.load(subjects[start : start + PAGE_RECORDS])
            )

    def _was_closed_early(self, record: Record) -> bool:
        """Whether a booking that is still to come has dropped out of the state."""
        state, last = self._state, record.timeline[-1][1]
        if isinstance(last, Booked):
            is_closed = session_key(last.provider, last.session) not in state.clinic.sessions
            return is_closed and last.session.timestamp() >= state.clock
        assert isinstance(last, BookingMade)
        is_due = last.planned.date() >= self._transaction.day(state.clock)
        return is_due and record.subject not in state.bookings
