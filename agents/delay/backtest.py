"""What each method would have told some of a real list's past patients, as they joined."""

from datetime import date, timedelta
from typing import NamedTuple

import numpy as np

from agents.delay.methods import (
    LEARNT,
    METHODS,
    PLAYED,
    Floats,
    ListModels,
    Played,
    percentiles,
    remembered,
    settings_key,
    simple_waits,
)
from agents.delay.simple_rules import SIMPLE_RULES, RecentClass
from bus_schemas.messages.waitlist import LEVELS
from bus_schemas.site import Site
from twin.calendar import DAY, instant, local_day
from twin.fit.list_pace import ARRIVAL_WEEKS, WEEKS
from twin.fit.list_record import Ints, ListRecord
from twin.kernel.compiled import ADMITTED
from twin.model.theatre import daily_instants

EVERY_WEEK_FOR = 39  # weeks back, and then every third
WEEKS_BACK = 156
DAYS_A_WEEK = 2
JOININGS_A_DAY = 4  # of each class
HORIZON_DAYS = 1095
ROLLOUTS, LEAST_ROLLOUTS = 64, 8
LISTINGS_PLAYED = 30_000  # over all rollouts: a long list needs few, as its luck evens out


class Told(NamedTuple):
    """Instants at which somebody joined a class, and by method the percentiles of the wait.

    They are NaN where a method had nothing to go on.
    """

    joined: Ints
    waits: Floats


def backtest(record: ListRecord, site: Site, monday: date) -> dict[str, Told]:
    """Predictions for two days of most weeks before a Monday. Each knew only what came before."""
    first = record.first_admission
    weeks = [monday - timedelta(7 * back) for back in range(WEEKS_BACK, 0, -1)]
    told: dict[str, list[tuple[int, Floats]]] = {name: [] for name in record.classes}
    for week in weeks:
        is_recent = (monday - week).days <= 7 * EVERY_WEEK_FOR
        if first is None or week <= local_day(first, site.zone):
            continue
        if is_recent or week.toordinal() % 3 == 0:
            for name, joined, waits in _week(record, site, week):
                told[name].append((joined, waits))
    return {
        name: Told(
            np.array([joined for joined, _ in each], np.int64),
            np.reshape([waits for _, waits in each], (-1, len(METHODS), len(LEVELS))),
        )
        for name, each in told.items()
    }


def _week(record: ListRecord, site: Site, monday: date) -> list[tuple[str, int, Floats]]:
    record = record.at(instant(monday + timedelta(7), site.zone), 7 * ARRIVAL_WEEKS + 8)

    def predict() -> list[tuple[str, int, Floats]]:
        models, midnights = ListModels(record, site, monday), daily_instants(monday, 8, site.zone)
        parts = {
            name: np.split(each.joined, np.searchsorted(each.joined, midnights))[1:-1]
            for name, each in record.classes.items()
        }
        days = [{n: part[day] for n, part in parts.items() if len(part[day])} for day in range(7)]
        days = [day for day in days if day]
        turn = monday.toordinal() // 7 * DAYS_A_WEEK
        chosen = {
            (turn + each * len(days) // DAYS_A_WEEK) % len(days)
            for each in range(len(days))[:DAYS_A_WEEK]
        }
        return [each for day in sorted(chosen) for each in _day(models, record, days[day])]

    return remembered(("week", record.digest, settings_key(site), monday), predict)


def _day(
    models: ListModels, record: ListRecord, joining: dict[str, Ints]
) -> list[tuple[str, int, Floats]]:
    """Predictions for a day's newcomers, from the list as the first of them found it."""
    now = min(int(each[0]) for each in joining.values())
    record = record.at(now, 7 * WEEKS)
    instants = {name: np.unique(each)[:JOININGS_A_DAY] for name, each in joining.items()}
    told = {n: np.full((len(at), len(METHODS), len(LEVELS)), np.nan) for n, at in instants.items()}
    for method in PLAYED:
        for pool in {models.pool_of(method, name) for name in joining}:
            played = _played(models, method, pool, record, now, joining) if pool else {}
            for name, waits in played.items():
                for row, at in enumerate(instants[name]):
                    own = waits[:, joining[name] == at]
                    if len(own := own[np.isfinite(own)]):
                        told[name][row, METHODS.index(method)] = percentiles(own)
                    else:
                        told[name][row, METHODS.index(method)] = HORIZON_DAYS
    for name, rows in told.items():
        recent = RecentClass.in_record(record.classes[name], now)
        for rule in SIMPLE_RULES:
            if len(possible := simple_waits(rule, recent)):
                rows[:, METHODS.index(rule)] = percentiles(possible)
        for method in LEARNT:
            for waits in rows[:, METHODS.index(method)]:
                waits *= models.tempered(waits[1], recent) / waits[1] if waits[1] > 0 else 1
    return [
        (name, int(at), waits)
        for name in told
        for at, waits in zip(instants[name], told[name], strict=True)
    ]


def _played(
    models: ListModels,
    method: Played,
    pool: str,
    record: ListRecord,
    now: int,
    joining: dict[str, Ints],
) -> dict[str, Floats]:
    """By rollout, the waits of each class's newcomers. They are NaN for one who got no bed."""
    start = models.start(method, pool, record, now, HORIZON_DAYS)
    names = [name for name in start.classes if name in joining]
    for name in names:
        start = start.joined_by(name, joining[name])
    places = {name: start.places(name)[-len(joining[name]) :] for name in names}
    watched = range(places[names[0]].start, places[names[-1]].stop)
    rollouts = min(ROLLOUTS, max(LEAST_ROLLOUTS, LISTINGS_PLAYED // len(start.listings.since)))
    ended, outcomes, _ = start.play(rollouts, now, HORIZON_DAYS, watched)
    waits = {}
    for name, own in places.items():
        columns = slice(own.start - watched.start, own.stop - watched.start)
        days = (ended[:, columns] - 1 - joining[name]).clip(0) / DAY
        waits[name] = np.where(outcomes[:, columns] >= ADMITTED, days, np.nan)
    return waits
