"""What an import's facts cover, and what they do not say."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from datetime import date, timedelta
from itertools import islice
from statistics import median
from zoneinfo import ZoneInfo

from pydantic import BaseModel

from bus_schemas.errors import BadInput
from bus_schemas.messages import facts as kinds
from bus_schemas.messages.intake import ImportKind, Lack
from twin.calendar import DAY, ONE_DAY, instant, local_day, local_time
from wardtwin.intake.census.coverage import GAP_ADMISSIONS
from wardtwin.intake.census.drain import bounded, days_to_drain
from wardtwin.intake.census.silences import with_message_at
from wardtwin.intake.clock import STRAY_GAP, without_strays
from wardtwin.intake.store.notes import Span

Period = tuple[int, int | None]  # of a stay
LEAST_CENSUS_TO_TELL = 10  # below it, empty beds at an extract's end may be chance


class Extent(BaseModel):
    """The facts were written down at `known_at`, and have all of the days `since` to `through`.

    They say how the clinic's sessions went up to the instant `clinic_until`.
    """

    known_at: int
    as_of: int | None = None  # the user's word for `known_at`, unless that is still to come
    spans: list[Span] = []
    since: date | None = None
    through: date | None = None
    is_bed_list: bool = False
    clinic_until: int | None = None
    lacks: tuple[Lack, ...] = ()


def extent_of(
    kind: ImportKind,
    facts: Sequence[kinds.Fact],
    zone: ZoneInfo,
    now: int,
    since: date | None = None,
    as_of: int | None = None,
) -> Extent:
    """`since` and `as_of` are the user's word, which replaces what the facts suggest."""
    extent = Extent(known_at=as_of or now, as_of=as_of and min(as_of, now), lacks=_lacks(facts))
    periods = _periods(facts) if kind != "waitlist" else []
    if periods:
        extent.spans = [_extract_span(periods, zone, since, as_of)]
        extent.is_bed_list = extent.spans[0].whole and since is None
        extent.known_at = as_of or _latest(periods)
        if local_day(extent.known_at, zone) == local_day(now, zone):  # tonight is still to come
            extent.spans[0].until = extent.known_at
    for at in sorted(each.at for each in facts if isinstance(each, kinds.Movement)):
        with_message_at(extent.spans, at, zone)
    days = _other_days(facts, zone)
    if kind == "hl7" and extent.spans:
        last = extent.spans[-1]
        last.until = max(last.until, as_of or last.until)
        extent.since, extent.through = extent.spans[0].since, local_day(last.until, zone) - ONE_DAY
    elif extent.spans:
        extent.since, extent.through = extent.spans[0].since, extent.spans[0].through
    elif days:
        extent.since = since or min(days)
        extent.through = local_day(as_of, zone) - ONE_DAY if as_of else max(days)
    if kind == "waitlist" and days and not as_of:
        extent.known_at = instant(max(days) + ONE_DAY, zone) - 1
    if kind in ("emergency", "bookings") and not as_of:
        _date_by_its_rows(extent, facts, zone, now)
    attended = [
        f.starts
        for f in facts
        if type(f) is kinds.Appointment and f.status != "booked" and not f.undated
    ]
    if attended:
        last_day = local_day(max(attended), zone)
        extent.clinic_until = as_of or min(now, instant(last_day + ONE_DAY, zone))
    if extent.since and extent.through and extent.through < extent.since:
        if as_of and as_of <= instant(extent.since, zone):
            raise BadInput(f"--as-of is before the data, which begins on {extent.since}")
        extent.since = extent.through = None
    return extent


def without_complete_days(extent: Extent) -> Extent:
    """The extent of facts that are only a part of their days', as a search's first page is."""
    spans = [
        Span(first=span.first, until=span.until, since=span.since, through=span.since - ONE_DAY)
        for span in extent.spans
    ]
    return extent.model_copy(
        update={"spans": spans, "since": None, "through": None, "is_bed_list": False}
    )


def _date_by_its_rows(
    extent: Extent, facts: Sequence[kinds.Fact], zone: ZoneInfo, now: int
) -> None:
    """Emergency visits and bookings were written down after the last thing that they tell of."""
    times: list[int | None] = []
    is_under_way = False
    for fact in facts:
        if type(fact) is kinds.EmergencyAttendance:
            times.append(fact.left or fact.decided or fact.arrived)
            is_under_way |= fact.left is None
        elif type(fact) is kinds.AdmissionBooking:
            times += (fact.booked, fact.planned if fact.outcome == "admitted" else fact.ended)
    if known := [at for at in times if at is not None]:
        extent.known_at = min(max(known), now) if min(known) <= now else max(known)
    if is_under_way and extent.through == local_day(extent.known_at, zone):
        extent.through -= ONE_DAY


def _periods(facts: Sequence[kinds.Fact]) -> list[Period]:
    periods: list[Period] = []
    placed: dict[str, tuple[int, kinds.Placement]] = {}
    for fact in facts:
        if type(fact) is kinds.Stay and not fact.cancelled:
            periods.append((fact.admitted, fact.discharged))
        elif type(fact) is kinds.Placement:
            began, last = placed.get(fact.visit, (fact.entered, fact))
            placed[fact.visit] = min(began, fact.entered), max(last, fact, key=lambda p: p.entered)
    return periods + [(began, last.left) for began, last in placed.values()]


def _other_days(facts: Sequence[kinds.Fact], zone: ZoneInfo) -> list[date]:
    """The first and the last day on which something other than a stay has happened."""
    days: list[date] = []
    instants: list[int] = []
    for fact in facts:
        if type(fact) is kinds.Headcount:
            days.append(fact.day)
        elif type(fact) is kinds.Listing:
            instants += (fact.joined, fact.admitted or fact.left or fact.joined)
        elif type(fact) is kinds.EmergencyAttendance:
            instants.append(fact.arrived)
        elif type(fact) is kinds.AdmissionBooking and fact.outcome == "admitted":
            instants.append(fact.planned)
        elif type(fact) is kinds.Appointment and fact.status not in ("booked", "cancelled"):
            instants += () if fact.undated else (fact.starts,)
    days += [local_day(end(instants), zone) for end in (min, max) if instants]
    return days


def _lacks(facts: Sequence[kinds.Fact]) -> tuple[Lack, ...]:
    timed = [not f.dates_only for f in facts if isinstance(f, kinds.Stay | kinds.Appointment)]
    visits = [each for each in facts if type(each) is kinds.Appointment]
    said: dict[Lack, bool] = {
        "times": any(timed) or not timed,
        "providers": not visits or any(each.provider for each in visits),
        "booking_times": not visits or any(each.booked or each.recorded for each in visits),
        "visit_times": not visits or any(each.seen or each.recorded for each in visits),
    }
    return tuple(lack for lack, is_said in said.items() if not is_said)


def _latest(periods: Sequence[Period]) -> int:
    return max(ended or began for began, ended in periods)


def _extract_span(
    periods: Sequence[Period], zone: ZoneInfo, since: date | None, as_of: int | None
) -> Span:
    """An extract in which nobody has left is a list of who is in a bed."""
    starts = sorted(began for began, _ in periods)
    first, last = (local_day(at, zone) for at in without_strays(starts))
    ends, latest = sorted(ended for _, ended in periods if ended is not None), _latest(periods)
    until = max(latest, as_of or latest)
    if not ends and since is None:
        day = local_day(as_of - 1, zone) if as_of else last
        return Span(first=day, until=until, since=day, through=day, whole=True)

    # One that lists everybody who was in a bed in some period has older admissions too.
    first_out = local_day(without_strays(ends)[0], zone) if ends else first
    begins = since or (first_out if first_out > first + timedelta(7) else first)
    through, short = last, 0
    if as_of:
        through = local_day(as_of, zone) - ONE_DAY
    elif len(ends) < len(periods) and local_day(latest, zone) == last:
        through = last - ONE_DAY  # it was made in the course of that day
    if len(ends) == len(periods):
        until = max(until, instant(local_day(latest, zone) + ONE_DAY, zone))
        ends_with = max(last, local_day(latest, zone))
        if days := _days_short(periods, ends, instant(last + ONE_DAY, zone)):
            listed_through = min(through, ends_with) if as_of else ends_with
            through = min(listed_through, ends_with - timedelta(days))
            short = (listed_through - through).days
    if not (as_of or short):
        through = _last_full_day(starts, through, zone)
    return Span(
        first=min(first, begins),
        until=until,
        since=begins,
        through=through,
        whole=bool(since),
        days_short=short,
    )


def _last_full_day(starts: Sequence[int], last: date, zone: ZoneInfo) -> date:
    """The last day that is not cut short, and has more than a few stragglers."""

    def admitted(day: date) -> Sequence[int]:
        midnight, end = instant(day, zone), instant(day + ONE_DAY, zone)
        found = starts[bisect_left(starts, midnight) : bisect_left(starts, end)]
        return [local_time(at, zone).hour for at in found]

    for day in (last - timedelta(back) for back in range(STRAY_GAP // DAY)):
        if hours := admitted(day):
            weeks = (admitted(day - timedelta(7 * back)) for back in range(1, 21))
            earlier = list(islice(filter(None, weeks), 5)) or [[]]
            usual = median(map(len, earlier))
            later = median(sum(hour > hours[-1] for hour in each) for each in earlier)
            is_few = len(hours) < usual / 5 and usual - len(hours) >= GAP_ADMISSIONS
            if not is_few and later < GAP_ADMISSIONS:
                return day
        elif day == last:  # the eve of the extract
            break
    return last


def _days_short(periods: Sequence[Period], ends: Sequence[int], last_midnight: int) -> int:
    """An extract of discharges lacks those still in a bed, which spoils this many last days.

    That is none if the beds have drained, or are too few to tell.
    """
    lengths = bounded(
        Counter(-((began - ended) // DAY) for began, ended in periods if ended is not None)
    )
    nights = sum(length * stays for length, stays in lengths.items())
    usual = nights / ((ends[-1] - without_strays(ends)[0]) // DAY + 1)
    left_later = len(ends) - bisect_left(ends, last_midnight)
    # The beds take about a stay to drain. A shorter lull in admissions is chance.
    drain_days = max(1, nights / len(ends) - 1)
    drains = ends[-1] >= last_midnight + drain_days * DAY and left_later > usual / 4
    return 0 if usual < LEAST_CENSUS_TO_TELL or drains else days_to_drain(lengths)
