"""A made-up past for a simulated ward, so that its planner needs no history.

It is drawn from the ward's stated rates with a seed of its own, and gives way to the log's days
as they come. A real hospital never gets one.
"""

from dataclasses import replace
from datetime import time
from functools import lru_cache

import numpy as np

from agents.planner.history import COLUMNS, RECENT_DAYS, WIDTH, CensusTable, unknown_days
from agents.planner.series import WEEK, Floats, Ints
from bus_schemas.site import Site
from bus_schemas.site.wards import Route, Ward
from twin.calendar import ONE_DAY
from twin.model.lengths import MAX_ROOT_HAZARD, lengths
from twin.state.wards import LONG_STAY_NIGHTS

GAP_DAYS = 2 * WEEK  # between the two pasts, so that no step is read from one into the other
MAX_WARM_UP_WEEKS = 300


def rehearsed(history: CensusTable, site: Site, unit: str) -> CensusTable:
    """The history, filled up to a year. A unit with no rates is taken to have stood still."""
    lacking = RECENT_DAYS - GAP_DAYS - len(history.table)
    if lacking <= 0:
        return history
    if ward := site.wards.get(unit):
        year = _year(ward.model_dump_json(exclude_none=True), site.planning.huddle_time)
        first_weekday = (history.last + ONE_DAY).weekday()
        past = np.roll(year, -first_weekday, axis=0)[:lacking]
    else:
        past = np.tile(history.table[0], (lacking, 1))
    return replace(history, table=np.vstack([past, unknown_days(GAP_DAYS), history.table]))


def tally(admitted: Floats, left: Floats, elective: Ints, days: int, huddle: time) -> Floats:
    """The table of a `CensusTable` from stays. Times are in days since its first day began."""

    def by_day(times: Floats) -> Floats:
        return np.histogram(times, days, (0, days))[0].astype(float)

    def in_beds(times: Floats) -> Ints:
        return np.searchsorted(np.sort(admitted), times) - np.searchsorted(np.sort(left), times)

    came, went = np.floor(admitted), np.floor(left)
    is_elective, day_case = elective == 1, came == went
    figures = {
        "occupied": in_beds(np.arange(1, days + 1, dtype=float)),
        "at_huddle": in_beds(
            np.arange(days, dtype=float) + (huddle.hour + huddle.minute / 60) / 24
        ),
        "admissions": by_day(came + 0.5),
        "electives": by_day(came[is_elective] + 0.5),
        "discharges": by_day(went + 0.5),
        "day_cases": by_day(went[day_case] + 0.5),
        "elective_day_cases": by_day(went[day_case & is_elective] + 0.5),
    }
    table = np.zeros((days, WIDTH))
    for column, values in figures.items():
        table[:, COLUMNS.index(column)] = values
    for earlier in range(LONG_STAY_NIGHTS - 1):
        table[:, len(COLUMNS) + earlier] = by_day(came[went > came + earlier] + earlier + 0.5)
    table[:, -1] = table[:, 0] - table[:, len(COLUMNS) :].sum(1)
    return table


@lru_cache(maxsize=512)
def _year(settings: str, huddle: time) -> Floats:
    """52 weeks of a ward left to its staff, from a Monday."""
    ward, rng = Ward.model_validate_json(settings), np.random.default_rng(0)
    stays = [
        (*_stays(ward, route, rng), elective)
        for elective, route in enumerate([ward.emergency, ward.elective])
        if route
    ]
    admitted = np.concatenate([each[0] for each in stays])
    left = np.concatenate([each[1] for each in stays])
    is_elective = np.concatenate([np.full(len(each[0]), each[2]) for each in stays])
    return tally(admitted, left, is_elective, RECENT_DAYS, huddle)


def _stays(ward: Ward, route: Route, rng: np.random.Generator) -> tuple[Floats, Floats]:
    table = lengths(route.stay)
    warm_up = WEEK * min(int(10 * table.mean_days / WEEK) + 1, MAX_WARM_UP_WEEKS)
    days = np.arange(-warm_up, RECENT_DAYS)
    came = np.repeat(days, rng.poisson(np.array(route.per_weekday)[days % WEEK]))
    admitted = came + _time_of_day(route.hours, len(came), rng)
    knots = np.linspace(0, MAX_ROOT_HAZARD, len(table.days))
    left = admitted + np.interp(np.sqrt(rng.exponential(size=len(came))), knots, table.days)
    if ward.discharge_hours:
        left = np.floor(left) + _time_of_day(ward.discharge_hours, len(came), rng)
    waiting = np.arange(len(came))
    while len(waiting):
        chance = np.array(ward.discharge_chance)[np.floor(left[waiting]).astype(int) % WEEK]
        waiting = waiting[(rng.random(len(waiting)) >= chance) | (left < admitted)[waiting]]
        left[waiting] += 1
    return admitted, left


def _time_of_day(hours: tuple[float, ...], count: int, rng: np.random.Generator) -> Floats:
    return (rng.choice(24, count, p=np.divide(hours, sum(hours))) + rng.random(count)) / 24
