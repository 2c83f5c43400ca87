"""The hours in which a feed was heard, and the silences that are too long to be chance."""

import re
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from statistics import median_low
from zoneinfo import ZoneInfo

from bus_schemas.site import Site
from replay.log.database import Database
from twin.calendar import ONE_DAY, instant, local_day, local_time
from twin.model.holidays import country_of, is_holiday
from wardtwin.intake.census.coverage import GAP_ADMISSIONS, days
from wardtwin.intake.store import hours
from wardtwin.intake.store.hours import HOUR
from wardtwin.intake.store.notes import Span

SILENT, HEARD, LISTED = "0", "1", "2"  # of an hour; a table has listed what happened in the last
WEEKS = 4  # before a silence, which tell what is usual
JUDGED_HOURS = 7 * 24  # of a longer silence
NEAR_HOURS = 24  # on each side of a silence, which tell how busy the feed was
DOUBT_MOVES = 5  # added to what is usual in those, so that a few messages are no busy feed
BACKLOG_HOURS, BACKLOG_SHARE = 3, 0.75  # so soon after a silence, so much of it is a backlog


def with_message_at(spans: list[Span], at: int, zone: ZoneInfo) -> bool:
    """Count the day of a message as covered, and its hour as heard. True if that is new."""
    day, hour = local_day(at, zone), at // HOUR
    for span in spans:
        if span.since <= day <= span.through + ONE_DAY:
            is_new = _hear(span, hour, zone)
            span.through, span.until = max(span.through, day), max(span.until, at)
            return is_new
    spans.append(Span(first=day, until=at, since=day, through=day, first_hour=hour, hours=HEARD))
    return True


def _hear(span: Span, hour: int, zone: ZoneInfo) -> bool:
    if not span.hours:  # an earlier release kept only the days
        listed = _listed_hours(span, zone)
        span.first_hour, span.hours = listed.start, HEARD * len(listed)
    if hour < span.first_hour:
        span.first_hour, span.hours = hour, SILENT * (span.first_hour - hour) + span.hours
    index = hour - span.first_hour
    if span.hours[index : index + 1] == HEARD:
        return False
    span.hours = span.hours[:index].ljust(index, SILENT) + HEARD + span.hours[index + 1 :]
    return True


def _listed_hours(span: Span, zone: ZoneInfo) -> range:
    """A table goes on into the day on which it was taken, but not into the drain after that."""
    ends = min(span.until, instant(span.through + timedelta(span.days_short + 2), zone))
    return range(instant(span.since, zone) // HOUR, -(-ends // HOUR))


def feed_gaps(db: Database, site: Site, spans: Sequence[Span], now: int) -> list[range]:
    """The hours of each implausible silence in a feed, up to its clock `now` if it is live."""
    return list(_Feed(db, site, spans, now).gaps()) if any(span.hours for span in spans) else []


def days_touched(silence: range, site: Site) -> list[date]:
    first, last = (local_day(at, site.zone) for at in (silence[0] * HOUR, silence.stop * HOUR - 1))
    return list(days(first, last))


class _Feed:
    """Judges each run of hours that no message or table covers, by the moves that were due in it.

    Moves are admissions and discharges. Every estimate errs towards a quiet hospital, since a day
    that is wrongly called incomplete costs it its plan.
    """

    def __init__(self, db: Database, site: Site, spans: Sequence[Span], now: int) -> None:
        self._site, zone = site, site.zone
        listed = [_listed_hours(span, zone) for span in spans if not span.hours]
        heard = [span for span in spans if span.hours]
        feed_began = min(span.first_hour for span in heard)
        self._first = min([feed_began, *(each.start for each in listed)])
        self._end = max(now, *(span.until for span in spans)) // HOUR
        marks = bytearray(SILENT.encode() * (self._end - self._first))
        for span in heard:
            for run in re.finditer(f"{HEARD}+", span.hours):
                start = span.first_hour - self._first + run.start()
                marks[start : start + len(run[0])] = run[0].encode()
        for each in filter(None, listed):
            marks[each.start - self._first : each.stop - self._first] = LISTED.encode() * len(each)
        self._marks = marks[: self._end - self._first].decode()
        self._moves = hours.moves_from(db, feed_began - (WEEKS + 2) * JUDGED_HOURS)

    def gaps(self) -> Iterator[range]:
        for run in re.finditer(f"{SILENT}{{2,}}", self._marks):
            silence = range(self._first + run.start(), self._first + run.end())
            if self._is_gap(silence):
                yield self._without_idle_ends(silence)

    def _without_idle_ends(self, silence: range) -> range:
        """Without its hours on its first day, or on its last, if nobody usually moves in those."""
        first, *later = days_touched(silence, self._site)
        if not later:
            return silence
        start, stop = (instant(d, self._site.zone) // HOUR for d in (first + ONE_DAY, later[-1]))
        start = silence.start if self._usual(range(silence.start, start)) else start
        stop = silence.stop if self._usual(range(stop, silence.stop)) else stop
        return range(start, stop) or silence

    def _is_gap(self, silence: range) -> bool:
        judged = silence[:JUDGED_HOURS]
        if (due := self._usual(judged, steady=True)) < GAP_ADMISSIONS:
            return False
        if self._is_near_holiday(judged):  # which may be as quiet as any day of the week
            due = min(self._usual(judged, steady=True, back=back) for back in range(1, 8))
        return due * self._pace(silence) >= GAP_ADMISSIONS and not self._has_backlog(silence)

    def _usual(self, period: range, *, steady: bool = False, back: int = 7) -> int:
        """The moves at those times of day, `back` days earlier and in the weeks before that.

        The `steady` ones are without the busiest hour, into which a ward round, a batch, or dates
        without times may put a whole day's.
        """
        began, counts = local_time(period.start * HOUR, self._site.zone), []
        for week in range(WEEKS):
            start = int((began - timedelta(back + 7 * week)).timestamp()) // HOUR
            if start >= self._first:
                moves = [self._moves[hour] for hour in range(start, start + len(period))]
                counts.append(sum(moves) - steady * max(moves, default=0))
        return median_low(counts or [0])

    def _pace(self, silence: range) -> float:
        """The share of the usual moves that the feed brought around a silence, at most all."""
        came = usual = 0
        for start in (silence.start - NEAR_HOURS, silence.stop):
            near = self._marks[max(0, start - self._first) : start - self._first + NEAR_HOURS]
            start = max(start, self._first)
            for run in re.finditer(f"[^{LISTED}]+", near):
                if HEARD in run[0]:
                    period = range(start + run.start(), start + run.end())
                    came, usual = came + self._came(period), usual + self._usual(period)
        return min(1.0, came / (usual + DOUBT_MOVES))

    def _has_backlog(self, silence: range) -> bool:
        """Whether its moves came just after it, dated by when they were entered or sent."""
        after = range(silence.stop, silence.stop + BACKLOG_HOURS)
        missed = self._usual(silence[:JUDGED_HOURS])
        return self._came(after) - self._usual(after) >= BACKLOG_SHARE * missed

    def _came(self, period: range) -> int:
        return sum(self._moves[hour] for hour in period)

    def _is_near_holiday(self, period: range) -> bool:
        touched, country = days_touched(period, self._site), country_of(self._site)
        near = days(touched[0] - ONE_DAY, touched[-1] + ONE_DAY)
        return any(is_holiday(country, day) for day in near)
