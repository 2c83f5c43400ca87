"""Censuses and capacities as the hospital reports them. The latest import of a figure counts."""

from collections.abc import Iterable, Iterator
from datetime import date
from statistics import fmean

from bus_schemas.messages.envelope import Payload
from bus_schemas.messages.facts import Capacity, Fact, Headcount
from bus_schemas.messages.intake import CapacityWithdrawn
from bus_schemas.messages.wards import CapacityChanged, Census
from replay.log.database import Database
from wardtwin.intake.vocabulary import Vocabulary

Figure = tuple[str, float | None]  # "beds", "percent" or "capacity", and how many
Beds = dict[str, dict[date, int]]


class Figures:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, number: int, facts: Iterable[Fact]) -> tuple[int, int, int]:
        """Store the figures. Return how many were new, corrected, and known already."""
        known = {True: self._latest(capacity=True), False: self._latest(capacity=False)}
        rows, corrected, same = [], 0, 0
        for fact in facts:
            figure: Figure
            if isinstance(fact, Capacity):
                day, figure = fact.since, ("capacity", fact.beds)
            elif isinstance(fact, Headcount):
                day, figure = fact.day, ("percent" if fact.percent else "beds", fact.occupied)
            else:
                continue
            location = fact.location.casefold()
            before = known[figure[0] == "capacity"].get(day, {}).get(location)
            if before and (before == figure or figure[1] is None):
                same += 1
                continue
            corrected += before is not None
            rows.append((number, figure[0], day.isoformat(), location, figure[1]))
        self._db.run_each("INSERT INTO intake_figures VALUES (?, ?, ?, ?, ?)", rows)
        return len(rows) - corrected, corrected, same

    def remove(self, number: int) -> None:
        self._db.run("DELETE FROM intake_figures WHERE import = ?", number)

    def remove_after(self, day: date) -> None:
        """Remove the censuses of later days."""
        query = "DELETE FROM intake_figures WHERE kind != 'capacity' AND day > ?"
        self._db.run(query, day.isoformat())

    def days(self, without: int | None) -> list[date]:
        """The days that have a census from any import but one."""
        query = (
            "SELECT DISTINCT day FROM intake_figures WHERE kind != 'capacity' AND import IS NOT ?"
        )
        return [date.fromisoformat(day) for (day,) in self._db.rows(query, without)]

    def censuses(self, words: Vocabulary, since: date) -> dict[date, Census]:
        """Grouped locations are added up, or averaged if they are percentages."""
        censuses = {}
        for day, figures in self._latest(capacity=False, since=since).items():
            percent = all(kind == "percent" for kind, each in figures.values() if each is not None)
            grouped: dict[str, list[float | None]] = {}
            for location, (kind, figure) in figures.items():
                if unit := words.unit(location):
                    usable = percent == (kind == "percent")
                    grouped.setdefault(unit, []).append(figure if usable else None)
            units = {
                unit: _combined([each for each in parts if each is not None], percent)
                for unit, parts in sorted(grouped.items())
                if None not in parts
            }
            if units:
                censuses[day] = Census(
                    date=day,
                    occupied=_combined(list(units.values()), percent),
                    units=units,
                    basis="percent" if percent else "beds",
                    missing=tuple(sorted(grouped.keys() - units.keys())) or None,
                )
        return censuses

    def capacity(self, words: Vocabulary) -> Beds:
        """Each unit's beds, on the days when they change."""
        beds: Beds = {}
        now: dict[str, dict[str, int]] = {}
        for day, figures in sorted(self._latest(capacity=True).items()):
            for location, (_, figure) in figures.items():
                if unit := words.unit(location):
                    now.setdefault(unit, {})[location] = int(figure or 0)
            for unit, parts in now.items():
                changes = beds.setdefault(unit, {})
                if sum(parts.values()) != next(reversed(changes.values()), None):
                    changes[day] = sum(parts.values())
        return beds

    def _latest(self, *, capacity: bool, since: date = date.min) -> dict[date, dict[str, Figure]]:
        latest: dict[date, dict[str, Figure]] = {}
        for kind, day, location, figure in self._db.rows(
            "SELECT kind, day, location, figure FROM intake_figures "
            "WHERE (kind = 'capacity') = ? AND day >= ? ORDER BY rowid",
            capacity,
            since.isoformat(),
        ):
            latest.setdefault(date.fromisoformat(day), {})[location] = (kind, figure)
        return latest


def capacity_changes(logged: Beds, wanted: Beds) -> Iterator[Payload]:
    for unit in sorted(logged.keys() | wanted.keys()):
        was, now = logged.get(unit, {}), wanted.get(unit, {})
        for since in sorted(was.keys() | now.keys()):
            if since not in now:
                yield CapacityWithdrawn(unit=unit, since=since)
            elif now[since] != was.get(since):
                yield CapacityChanged(unit=unit, beds=now[since], since=since)


def _combined(figures: list[float], percent: bool) -> int | float:
    if percent:
        return round(fmean(figures), 4)
    return int(sum(figures)) if sum(figures) % 1 == 0 else sum(figures)
