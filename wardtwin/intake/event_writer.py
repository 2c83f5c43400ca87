"""Logging changes in the order of time, with the midnights and huddles that fall between them."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from operator import itemgetter

from agents.policy import Progress, quietly
from bus_schemas.errors import Impossible
from bus_schemas.messages import intake as events
from bus_schemas.messages.clinic import InSession
from bus_schemas.messages.envelope import FEED, IMPORT, Payload
from bus_schemas.messages.planning import HuddleCalled
from bus_schemas.messages.wards import Census, CensusTaken
from twin.calendar import DAY, ONE_DAY, instant, local_time, meetings
from twin.state import Draft
from wardtwin.intake.bulk import Bulk
from wardtwin.intake.census.nights import MidnightCensus
from wardtwin.intake.changes import Changes, is_of_stay
from wardtwin.intake.clinic_clock import ClinicClock
from wardtwin.intake.clock import DRIFT, is_blank, is_shifted
from wardtwin.intake.store.records import Step
from wardtwin.intake.timelines.lengths import PastStays
from wardtwin.intake.transaction import Transaction

FOREVER = 2**62
BAR_EVENTS = 1000  # in each step of a progress bar
IsNews = Callable[[int, str | None, Payload], bool]  # of an event at an instant, with its subject


class EventWriter:
    """Call `open`, then `step` while `next_at` gives an instant, then `close`.

    The cursor moves on to `until`, or to the last move of a stay if that is later. Only news asks
    an agent. A huddle is called only where the data is `timed`.
    """

    def __init__(
        self,
        transaction: Transaction,
        changes: Changes,
        until: int | None,
        is_news: IsNews,
        *,
        timed: bool,
    ) -> None:
        self._transaction, self._changes, self._is_news, self._timed = (
            transaction,
            changes,
            is_news,
            timed,
        )
        self._state, self._zone = transaction.sequencer.state, transaction.site.zone
        self._clinic = ClinicClock(transaction)
        self._corrected_whole: set[str] = set()
        self._closing_at = -FOREVER
        self._bulk: Bulk | None = None
        self._now = int(transaction.now())
        self.restated_days = 0
        self._due = changes.due
        self._due.sort(key=itemgetter(0))
        moves = [at for at, _, data in self._due if is_of_stay(data)]
        self._due.reverse()  # so that the next is popped from the end
        cursor = transaction.position.cursor
        ends = [each for each in (until, cursor, *moves[-1:]) if each is not None]
        self.until = max(ends, default=None)
        if cursor is None:
            firsts = [instant(span.first, self._zone) for span in transaction.spans]
            cursor = min([*moves[:1], *firsts, *ends], default=0)
        self._begins = cursor
        self._set_bell(cursor)

    @property
    def earliest(self) -> int | None:
        firsts = [self._due[-1][0]] if self._due else []
        return min([*firsts, self._begins]) if self.until is not None else next(iter(firsts), None)

    def open(self, *, restate: bool) -> None:
        """Log what has changed about the past. With `restate`, every day is judged again."""
        recount = self._changes.recount
        recount.save(self._transaction.db)
        if restate or self._bell_is_due():
            self._restate(self._nights)
        elif recount.moves:
            self._restate(self._transaction.nights(since=min(recount.moves)[0]))
        for subject, was, now in self._changes.corrections:
            self.correct(subject, was, now)

    def catch_up(self, played: int) -> None:
        """Log at once what is due by `played`, but for the moves of stays."""
        past = [each for each in self._due if each[0] <= played and not is_of_stay(each[2])]
        self._due[:] = [each for each in self._due if each[0] > played or is_of_stay(each[2])]
        for at, subject, data in reversed(past):
            self._record_step(at, subject, data)

    def next_at(self) -> int | None:
        bell = self._bell if self._bell_is_due() else FOREVER
        at = min(bell, self._due[-1][0] if self._due else FOREVER)
        return None if at == FOREVER else at

    def step(self) -> None:
        """Log all that is due at the next instant."""
        now, position = self.next_at(), self._transaction.position
        assert now is not None
        self._log_through(now)
        if self.until is not None and now <= self.until:
            position.cursor = max(now, position.cursor or now)

    def close(self) -> None:
        self._transaction.position.cursor = self.until
        if "_nights" in vars(self):
            self.doubt_long_stays()

    def play(self, *, restate: bool, bar: Progress = quietly, bulk: bool = False) -> None:
        self._bulk = Bulk(self._transaction.sequencer) if bulk else None
        self.open(restate=restate)
        for at, _, _ in bar(self._due[::-BAR_EVENTS], "Logging events"):
            self._log_through(at)
        self._log_through(FOREVER)
        self.close()

    def record(self, at: int, subject: str | None, data: Payload) -> None:
        source = FEED if self._is_news(at, subject, data) else IMPORT
        self._transaction.sequencer.record(Draft(data, self._held(at), subject, None, source))

    def _held(self, at: int) -> int:
        """Today's noon or midnight, for which a date stands, may still be to come."""
        if at <= self._now + DRIFT or is_blank(self._state) or is_shifted(self._state, self._now):
            return at
        return min(at, max(self._now, self._state.clock))

    def _restate(self, nights: MidnightCensus) -> None:
        """Days are withdrawn from the last one back, so that the state keeps today's flows."""
        withdrawn = []
        for data in nights.restate(self._changes.recount):
            self.restated_days += not isinstance(data, CensusTaken)
            if isinstance(data, Census):
                self.record(instant(data.date + ONE_DAY, self._zone), None, data)
            else:
                withdrawn.append(data)
        for data in reversed(withdrawn):
            self.record(self._state.clock, None, data)

    def _log_through(self, last: int) -> None:
        """A midnight comes before the moves of its instant."""
        due, bulk = self._due, self._bulk
        while True:
            rings = self._bell_is_due() and self._bell <= last
            before = self._bell if rings else last + 1
            while due and due[-1][0] < before:
                at, subject, data = due.pop()
                if bulk and data.TYPE.startswith(("ward.", "emergency.", "booking.")):
                    bulk.record(at if at <= self._now else self._held(at), subject, data)
                else:
                    self._record_step(at, subject, data)
            if not rings:
                return
            self._ring(self._bell)

    @cached_property
    def _nights(self) -> MidnightCensus:
        return self._transaction.nights()

    def _bell_is_due(self) -> bool:
        return self.until is not None and self._bell <= self.until

    def _set_bell(self, after: int) -> None:
        """The next midnight or huddle."""
        day = self._transaction.day(after)
        self._midnight = instant(day + ONE_DAY, self._zone)
        times = self._transaction.site.planning.huddle_time if self._timed else ()
        later = (at for at in meetings(day, self._zone, times) if at > after)
        self._bell = next(later, self._midnight)

    def _ring(self, now: int) -> None:
        day = self._transaction.day(now)
        if now == self._midnight:
            for census in self._nights.take(day - ONE_DAY, self._state.wards.occupied()):
                self.record(now, None, census)
        elif self._state.wards.stays and day - ONE_DAY in self._state.census.days:
            self.record(now, None, HuddleCalled(date=day))
        self._set_bell(now)

    def _record_step(self, at: int, subject: str, data: Payload) -> None:
        if isinstance(data, InSession):
            self._record_in_session(at, subject, data)
        else:
            self.record(at, subject, data)

    def _record_in_session(self, at: int, subject: str, data: InSession) -> None:
        """News of a session that has closed is a correction."""
        if subject in self._corrected_whole:
            return
        if at >= self._closing_at:
            self._clinic.close_sessions(self._clinic.timetable.whole_day(at), IMPORT)
            self._closing_at = self._clinic.timetable.day_ends(at)
        if not self._clinic.has_closed(data.provider, int(data.session.timestamp())):
            with suppress(Impossible):
                return self.record(at, subject, data)
        (record,) = self._transaction.records.load([subject])
        assert record
        timeline = record.timeline
        told = [step.TYPE for _, step in timeline].index(data.TYPE)
        self.correct(subject, timeline[:told], timeline)
        return self._corrected_whole.add(subject)

    def correct(self, subject: str, was: Sequence[Step], now: Sequence[Step]) -> None:
        """Log that the steps in `now` replace those in `was`."""

        def logged(steps: Sequence[Step]) -> tuple[events.Step, ...]:
            return tuple(
                events.Step(type=data.TYPE, time=local_time(self._held(at), self._zone), data=data)
                for at, data in steps
            )

        at = max([self._state.clock, *(at for at, _ in now)])
        self.record(at, subject, events.Corrected(was=logged(was), now=logged(now)))

    def doubt_long_stays(self) -> None:
        """Flag the open stays that have lasted implausibly long."""
        days = (
            self._transaction.site.intake.longest_stay_days
            or PastStays(self._transaction.db).longest_days
        )
        before, doubted = (self.until or 0) - days * DAY, set(self._state.feed.too_long)
        for subject, stay in self._state.wards.stays.items():
            if stay.admitted < before and subject not in doubted:
                self.record(self._state.clock, subject, events.Doubted(reason="too_long"))
