"""Which days the data on stays covers in full."""

from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence, Set
from datetime import date, timedelta
from statistics import fmean

from bus_schemas.messages.wards import WhyIncomplete
from twin.calendar import ONE_DAY
from wardtwin.intake.store.notes import Span

OPEN = -1  # in place of the nights of a stay that has not ended
Cohorts = Mapping[date, Mapping[int, int]]  # by day of admission, how many stayed how many nights

RAMP_MIN_DAYS = 14
UNSEEN_SHARE = 0.01  # of the census, by which a complete day may be wrong
FEW = 2  # patients, whom a gap may cost without spoiling the days after it
RAMP_LONG_DAYS, RAMP_LONG_SHARE = 60, 0.03  # by then, so few are likelier missed discharges
LONG_GAP_DAYS = 28
GAP_ADMISSIONS = 12  # so many are expected, and none came: chance does that once in 160,000


class Coverage:
    """Judges each day in turn, by how much of its census may be wrong.

    Data that begins with admissions lacks those who were in a bed already. It has filled once
    hardly anybody from its first week is left, since those from before are then fewer still. That
    is judged from the past alone, and holds after a gap too.

    The census may also have too many: open stays that may have ended in a gap, and those that are
    out of sight. `unseen_from` has the first such night of each of the latter, in order.
    On the `silent` days a feed has missed some hours.
    """

    def __init__(
        self,
        spans: Sequence[Span],
        cohorts: Cohorts,
        quiet_from: date | None,
        unseen_from: Sequence[date],
        silent: Set[date],
    ) -> None:
        self._cohorts, self._quiet_from = cohorts, quiet_from or date.max
        self._unseen_from = unseen_from
        self._open = {day: nights[OPEN] for day, nights in cohorts.items() if OPEN in nights}
        self._open_in_gap = 0
        self._admissions = {day: sum(nights.values()) for day, nights in cohorts.items()}
        self._whole = {span.since for span in spans if span.whole}
        self._covered, self._short = _covered(spans)
        self._first, self._last = (
            min(self._covered, default=date.max),
            max(self._covered, default=date.max),
        )
        self._unlikely = self._gaps()
        self._covered -= self._unlikely | silent
        self._covered = {day for day in self._covered if day < self._quiet_from}
        self._filled = False
        self._ramp_began: date | None = None
        self._missed = 0.0  # admissions, at the usual rate, since the last covered day
        self._last_covered = date.min

    def judge(self, day: date, occupied: int) -> WhyIncomplete | None:
        """Why a day is not complete, or None if it is."""
        if day not in self._covered:
            is_long_gap = (day - self._last_covered).days > LONG_GAP_DAYS
            self._missed += 0 if is_long_gap else self._usual(day)
            if is_long_gap or self._missed > max(FEW, UNSEEN_SHARE * occupied):
                self._filled, self._ramp_began = False, None
            return self._why_not_covered(day)
        if day in self._whole:
            self._open_in_gap = 0
        elif self._ramp_began is None:
            self._open_in_gap = sum(n for d, n in self._open.items() if d <= self._last_covered)
        self._missed, self._last_covered = 0, day
        self._ramp_began = self._ramp_began or day
        self._filled = (
            self._filled or day in self._whole or self._has_filled(self._ramp_began, day, occupied)
        )
        if bisect_right(self._unseen_from, day) > UNSEEN_SHARE * occupied:
            return "unseen"
        if not self._filled:
            return "filling"
        return "unseen" if self._open_in_gap > max(FEW, UNSEEN_SHARE * occupied) else None

    def _why_not_covered(self, day: date) -> WhyIncomplete:
        if day >= self._quiet_from:
            return "quiet"
        if day in self._short:
            return "discharges"
        if day in self._unlikely:
            return "no_admissions"
        return "before" if day < self._first else "after" if day > self._last else "gap"

    def _has_filled(self, began: date, day: date, occupied: int) -> bool:
        if (day - began).days < RAMP_MIN_DAYS:
            return False
        week = list(days(began, began + timedelta(6)))
        left = sum(
            stays
            for admitted in week
            for nights, stays in self._cohorts.get(admitted, {}).items()
            if nights == OPEN or nights > (day - admitted).days
        )
        came = sum(self._admissions.get(admitted, 0) for admitted in week)
        long_ago = (day - began).days >= RAMP_LONG_DAYS
        return left <= UNSEEN_SHARE * occupied or (long_ago and left <= RAMP_LONG_SHARE * came)

    def _usual(self, day: date) -> float:
        """Admissions on that weekday in the last four covered weeks, or else in the last days."""
        for back in (range(7, 29, 7), range(1, 7)):
            earlier = [day - timedelta(each) for each in back]
            if counts := [self._admissions.get(d, 0) for d in earlier if d in self._covered]:
                return fmean(counts)
        return 0.0

    def _gaps(self) -> set[date]:
        """Runs of days on which, implausibly, nobody was admitted."""
        gaps: set[date] = set()
        run: list[date] = []
        expected = 0.0
        for day in sorted(self._covered):
            if self._admissions.get(day):
                gaps.update(run if expected >= GAP_ADMISSIONS else ())
                run, expected = [], 0.0
            else:
                run.append(day)
                if len(run) <= 28 and day - timedelta(7) in self._covered:
                    expected += self._usual(day)
        return gaps.union(run if expected >= GAP_ADMISSIONS else ())


def _covered(spans: Sequence[Span]) -> tuple[set[date], set[date]]:
    """The days that the spans cover, and those that extracts of discharges cover only in part.

    The last days of such an extract are made whole by the data that follows it without a gap.
    """
    covered = {day for span in spans for day in days(span.since, span.through)}
    ends = {span.through + timedelta(span.days_short): span for span in spans if span.days_short}
    short = {day for end, span in ends.items() for day in days(span.since, end)} - covered
    listed, whole_through = covered | short, date.min
    for day in sorted(listed, reverse=True):
        if day + ONE_DAY not in listed:
            whole_through = ends[day].through if day in ends and day in short else day
        if day <= whole_through:
            covered.add(day)
    return covered, short - covered


def days(first: date, last: date) -> Iterable[date]:
    return (first + timedelta(each) for each in range((last - first).days + 1))
