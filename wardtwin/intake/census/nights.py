"""The midnight census of a real hospital: taken as days end, and restated as news comes late."""

import json
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from itertools import accumulate
from math import inf
from zoneinfo import ZoneInfo

from bus_schemas.messages.envelope import Payload
from bus_schemas.messages.intake import CensusWithdrawn
from bus_schemas.messages.wards import (
    Admitted,
    Census,
    CensusRestated,
    CensusTaken,
    Discharged,
    Transferred,
    WhyIncomplete,
)
from replay.log.database import Database
from twin.calendar import local_day
from wardtwin.intake.census.coverage import OPEN, Cohorts, Coverage, days
from wardtwin.intake.store import hours
from wardtwin.intake.store.hours import HOUR
from wardtwin.intake.store.notes import Span
from wardtwin.intake.store.records import Step

NEAR_DAYS = 60  # of the data: further away, patients in a bed are no reason to list a day


class Recount:
    """What changed timelines do to the days before `today`, to the cohorts and to the hours.

    The later days are counted from the state, when their midnights come.
    """

    def __init__(self, zone: ZoneInfo, today: date | None) -> None:
        self._zone, self.today = zone, today
        self.moves: Counter[tuple[date, str]] = Counter()
        self.cohorts: Counter[tuple[date, int]] = Counter()
        self._hours: dict[int, int] = {}

    def replace(self, was: Sequence[Step], now: Sequence[Step]) -> None:
        same = 0
        if was:
            while same < min(len(was), len(now)) and was[same] == now[same]:
                same += 1
            self._add(was, same, -1)
        self._add(now, same, 1)

    def _add(self, timeline: Sequence[Step], unchanged: int, sign: int) -> None:
        unit = admitted = None
        for index, (at, data) in enumerate(timeline):
            if type(data) not in (Admitted, Transferred, Discharged):
                continue
            day = local_day(at, self._zone)
            into: str | None = None if type(data) is Discharged else data.unit  # type: ignore[attr-defined]
            if index >= unchanged and self.today and day < self.today:
                if unit:
                    self.moves[day, unit] -= sign
                if into:
                    self.moves[day, into] += sign
            if index >= unchanged and not (unit and into):
                self._hours[at // HOUR] = self._hours.get(at // HOUR, 0) + sign
            unit, admitted = into, admitted or day
            if into is None:
                self.cohorts[admitted, (day - admitted).days] += sign
                admitted = None
        if admitted:
            self.cohorts[admitted, OPEN] += sign

    def save(self, db: Database) -> None:
        hours.add(db, self._hours)
        db.run_each(
            "INSERT INTO intake_cohorts VALUES (?, ?, ?) "
            "ON CONFLICT DO UPDATE SET stays = stays + excluded.stays",
            [(day.isoformat(), nights, n) for (day, nights), n in self.cohorts.items() if n],
        )


def load_cohorts(db: Database) -> Cohorts:
    cohorts: dict[date, dict[int, int]] = {}
    for day, nights, stays in db.rows("SELECT * FROM intake_cohorts WHERE stays > 0"):
        cohorts.setdefault(date.fromisoformat(day), {})[nights] = stays
    return cohorts


class MidnightCensus:
    """The twin counts the stays; where the hospital has reported a census, that comes first.

    Call `restate` once, and then `take` for each day that follows. With a day in place of a
    `judge`, only the counts from then on are restated, and no day is judged anew: that is quick,
    for a late message.
    """

    def __init__(
        self,
        db: Database,
        zone: ZoneInfo,
        spans: Sequence[Span],
        reported: Mapping[date, Census],
        judge: Coverage | date,
    ) -> None:
        self._db, self._reported = db, reported
        self._coverage = judge if isinstance(judge, Coverage) else None
        self._since = judge if isinstance(judge, date) else date.min
        has_stays = db.value("SELECT 1 FROM intake_cohorts WHERE stays > 0")
        reach = [(span.first, max(span.through, local_day(span.until - 1, zone))) for span in spans]
        self._firsts = sorted(first for first, _ in reach if has_stays)
        self._lasts = list(accumulate((last for _, last in sorted(reach)), max))
        self._counted: dict[date, dict[str, int]] = {}
        self._told: dict[date, str] = {}
        rows = db.rows("SELECT * FROM intake_days WHERE day >= ?", self._since.isoformat())
        for day, counted, told in rows:
            self._counted[date.fromisoformat(day)] = json.loads(counted)
            if told:
                self._told[date.fromisoformat(day)] = told
        self._newest = max(self._told, default=date.min)

    def restate(self, recount: Recount) -> Iterator[Payload]:
        """Bring the log up to date on each day before the recount's `today`, and on reports."""
        moves: dict[date, dict[str, int]] = {}
        for (day, unit), change in recount.moves.items():
            moves.setdefault(day, {})[unit] = change
        known = [*self._firsts[:1], *self._counted, *self._reported, *moves]
        first, last = min(known, default=date.max), max(known, default=date.min)
        today, changes = recount.today or date.min, Counter[str]()
        for day in days(max(first, self._since), max(last, today)):
            changes.update(moves.get(day, {}))
            units = None
            if day < today:
                before = self._counted.get(day, {})
                names = [*before, *moves.get(day, ()), *(u for u in changes if changes[u])]
                units = {unit: max(0, before.get(unit, 0) + changes[unit]) for unit in names}
            yield from self._tell(day, units, is_new=day >= today)

    def take(self, day: date, units: dict[str, int]) -> Iterator[Payload]:
        return self._tell(day, units, is_new=True)

    def _tell(self, day: date, units: dict[str, int] | None, *, is_new: bool) -> Iterator[Payload]:
        census = self._reported.get(day)
        before = self._told.get(day)
        if units is not None:
            occupied = sum(units.values())
            if self._coverage:
                why = self._coverage.judge(day, occupied)
                complete = why is None
            else:
                complete, why = _verdict(before) if before else (False, "gap")
            if not census and self._days_from_data(day) <= NEAR_DAYS * bool(occupied):
                census = Census(
                    date=day, occupied=occupied, units=units, complete=complete, why_incomplete=why
                )
        told = _essence(census)
        if told and before and told.startswith(f"{before[:-1]},"):
            told = before  # an earlier release gave no reason, which is not worth a restatement
        if told == before and (units or {}) == self._counted.get(day, {}):
            return
        self._counted[day], self._told[day] = units or {}, told or ""
        row = (day.isoformat(), json.dumps(units or {}), told)
        self._db.run("INSERT OR REPLACE INTO intake_days VALUES (?, ?, ?)", *row)
        if told == before:
            return
        if census is None:
            yield CensusWithdrawn(date=day)
        elif day > self._newest and (is_new or day in self._reported):
            self._newest = day
            yield CensusTaken.model_construct(**vars(census))
        else:
            yield CensusRestated.model_construct(**vars(census))

    def _days_from_data(self, day: date) -> float:
        begun = bisect_right(self._firsts, day)
        since = (day - self._lasts[begun - 1]).days if begun else inf
        return min(since, (self._firsts[begun] - day).days if begun < len(self._firsts) else inf)


def _essence(census: Census | None) -> str | None:
    if census is None:
        return None
    why = [census.why_incomplete] if census.why_incomplete else []
    essence = [census.complete, census.basis, census.missing, census.units, *why]
    return json.dumps(essence, sort_keys=True)


def _verdict(essence: str) -> tuple[bool, WhyIncomplete | None]:
    complete, _, _, _, *why = json.loads(essence)
    return complete, why[0] if why else None


def judged_days(db: Database, since: date, through: date) -> tuple[int, Counter[WhyIncomplete]]:
    """How many of these days are complete, and how many are not, by their reason."""
    query = "SELECT told FROM intake_days WHERE day BETWEEN ? AND ? AND told IS NOT NULL"
    days = [_verdict(told) for (told,) in db.rows(query, since.isoformat(), through.isoformat())]
    return sum(complete for complete, _ in days), Counter(why for _, why in days if why)
