"""The rule that keeps one wrong date from moving a real site's clock.

The clock never passes the wall clock by more than `DRIFT`. A site whose data began in the future,
as de-identified data may, is exempt.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, time
from functools import cache
from typing import Any, TypeVar
from zoneinfo import ZoneInfo

from bus_schemas.messages import facts as kinds
from twin.calendar import DAY, instant, local_day
from twin.state import State

DRIFT = 15 * 60  # by which a sender's clock may be fast
MAX_LEAP = 7 * DAY  # a message from further ahead is a mistake, not a wrong zone or a fast clock
WIDEST_ZONE = 14 * 3600  # by which two times in a message may differ, if one of them is in UTC
PLACEHOLDER_BEFORE = 315_532_800  # 1980: earlier times in a message stand for "unknown"
LONGEST_STAY = 3660 * DAY  # that a message may state
STRAY_GAP = 90 * DAY
NOON = time(12)
_HAPPENED = {
    *("at", "recorded", "sent", "admitted", "discharged", "entered", "left", "estimate"),
    *("arrived", "decided", "seen", "booked", "joined", "ended"),
}
F = TypeVar("F", bound=tuple[Any, ...])


def is_blank(state: State) -> bool:
    """Whether the log has nothing with a date yet, or no longer has."""
    return state.seq == 0 or (state.origin == "real" and state.clock == 0)


def is_shifted(state: State, now: int) -> bool:
    """Whether the site's data began in the future."""
    return not is_blank(state) and (state.began_at or state.clock) > now + DRIFT


@dataclass
class ClockRule:
    """The rule for the files of one import. On a blank site the first dates settle `shifted`.

    A message from before `earliest` is far older than all that the site has.
    """

    now: int
    zone: ZoneInfo
    shifted: bool | None = None
    earliest: int = PLACEHOLDER_BEFORE

    @classmethod
    def of(cls, state: State, zone: ZoneInfo, now: int) -> "ClockRule":
        complete = (day for day, census in state.census.days.items() if census.complete)
        first, earliest = next(complete, None), PLACEHOLDER_BEFORE
        if first and not is_shifted(state, now):
            earliest = max(earliest, instant(first, zone) - 366 * DAY)
        return cls(now, zone, None if is_blank(state) else is_shifted(state, now), earliest)

    @property
    def today(self) -> date:
        return local_day(self.now, self.zone)

    def ahead(self, facts: Sequence[Any]) -> dict[int, str]:
        """By position, each fact that says that something still to come has happened, and what."""
        horizon, today = self.now + DRIFT, self.today
        if self.shifted or not facts:
            return {}
        if type(facts[0]) is kinds.Headcount:
            dated = [at for at, fact in enumerate(facts) if fact.occupied is not None]
            late = {at: "date" for at in dated if facts[at].day > today}
            return self._unless_shifted(late, len(late) == len(dated), len(dated))
        noon = instant(today, self.zone, NOON)  # how a date without a time says today
        found, wholly, count = dict[int, str](), True, 0
        for position, fact in enumerate(facts):
            if (
                not wholly
                and type(fact) is kinds.Stay
                and (fact.discharged or horizon + 1) <= horizon
                and not fact.moves
            ):
                continue  # most of a large extract
            if (times := times_of(fact)) and not (type(fact) is kinds.Stay and fact.cancelled):
                count += 1
                wholly = wholly and min(times.values()) > max(horizon, noon)
                if max(times.values()) > horizon:
                    for name in (name for name, at in times.items() if horizon < at != noon):
                        found.setdefault(position, name)
        return self._unless_shifted(found, wholly, count)

    def _unless_shifted(self, found: dict[int, str], wholly: bool, dated: int) -> dict[int, str]:
        if self.shifted is None and dated:
            self.shifted = wholly
        return {} if self.shifted else found


def times_of(fact: Any) -> dict[str, int]:
    """By field, the instants at which a fact says that something happened. A plan is none."""
    times = {name: fact[at] for name, at in _fields(fact.__class__) if fact[at] is not None}
    is_row = type(fact) is kinds.Appointment and fact.recorded is None
    if is_row and fact.status in ("arrived", "seen", "no_show") and not fact.arrived:
        times["starts"] = fact.starts
    return times


@cache
def _fields(kind: Any) -> list[tuple[str, int]]:
    names = _HAPPENED | {"cancelled"} if kind is kinds.Appointment else _HAPPENED
    if kind is kinds.Movement:  # a message may state an admission or a discharge ahead
        names = names - {"admitted", "discharged"}
    return [(name, at) for at, name in enumerate(kind._fields) if name in names]


def held_back(fact: F, now: int) -> F:
    """The fact of a live message, with each time that is still to come taken as `now`."""
    late = {name: now for name, at in times_of(fact).items() if at > now + DRIFT}
    return fact._replace(**late) if late else fact  # type: ignore[attr-defined]


def as_far_as_known(fact: Any, horizon: int) -> Any | None:
    """What stands of a fact without its times after `horizon`: a stay that began, or nothing."""
    if type(fact) is kinds.Stay and fact.admitted <= horizon:
        ended = fact.discharged if (fact.discharged or 0) <= horizon else None
        return fact._replace(
            discharged=ended, moves=tuple(m for m in fact.moves if m[0] <= horizon)
        )
    return fact if max(times_of(fact).values(), default=0) <= horizon else None


def is_ahead_of_itself(message: kinds.Movement) -> bool:
    """Whether a message dates its event after its recording and sending, by more than a zone."""
    return message.at > max(message.recorded, message.sent or 0) + WIDEST_ZONE


def with_likely_times(
    message: kinds.Movement, now: int, earliest: int, *, trust_recording: bool = True
) -> kinds.Movement | None:
    """A message whose event is dated ahead, or before `earliest`, counts from when it was recorded.

    Ahead is after `now`, or with `trust_recording` after the message itself. None if that is no
    help. An update moves nobody, so its own time may be as old as it likes.
    """
    at = message.at
    is_slip = trust_recording and earliest <= message.recorded and is_ahead_of_itself(message)
    if is_slip or at > max(message.recorded, now) or at < earliest <= message.recorded:
        at = message.recorded
    if at < earliest and message.kind != "update":
        return None
    if message.admitted is not None and message.admitted < max(
        PLACEHOLDER_BEFORE, at - LONGEST_STAY
    ):
        message = message._replace(admitted=None)
    if message.discharged is not None and message.discharged < earliest:
        message = message._replace(discharged=None)
    return message._replace(at=at)


def without_strays(ordered: Sequence[int]) -> tuple[int, int]:
    """The first and last of some sorted instants, less any few that lie far from all the others."""
    first = max(1, len(ordered) // 100) if len(ordered) >= 30 else 0
    last = len(ordered) - 1 - first
    gap = max(STRAY_GAP, 100 * (ordered[last] - ordered[first]) // (last - first or 1))
    while first and ordered[first] - ordered[first - 1] <= gap:
        first -= 1
    while last + 1 < len(ordered) and ordered[last + 1] - ordered[last] <= gap:
        last += 1
    return ordered[first], ordered[last]
