"""`twin.model.patients` in numba, bit for bit."""

from typing import Any

import numpy as np

from twin.calendar import DAY
from twin.kernel.draws import ends_at, exponential, inlined, inner, length_days, uniform
from twin.kernel.ward_tables import NONE, Array, Tables
from twin.model.network import HOME, NEVER
from twin.model.patients import ATTEMPTS_PER_SPELL, NO_STOP, PLAIN_ATTEMPTS

Record = Any  # one row of an array of `twin.kernel.ward_tables`


@inlined
def time_on(hours: Array, row: int, days: Array, day: int, share: float) -> int:
    weight, hour = share * hours[row, 1, 23], 0
    for earlier in range(23):
        hour += hours[row, 1, earlier] <= weight
    through = hour + 1 - (hours[row, 1, hour] - weight) / hours[row, 0, hour]
    begins: int = days[day].begins
    seconds: int = days[day + 1].begins - begins
    return begins + min(int(through / 24 * seconds), seconds - 1)


@inner
def leaves_at(
    ways: Array,
    chances: Array,
    hours: Array,
    days: Array,
    run: Record,
    patient: Record,
    ready: int,
    after: int,
) -> int:
    """When a patient who is ready goes home, or `NEVER` if that is past the last of `days`."""
    last = len(days) - 1
    day = max(0, min((ready - days[0].begins) // DAY + 1, last))
    while day > 0 and days[day].begins > ready:
        day -= 1
    key, row = patient.number + np.uint64(patient.attempt), ways[patient.way].discharge_hours
    for waited in range(last - day):
        chance = chances[patient.way, days[day + waited].weekday]
        if chance >= 1 or uniform(run.discharge_days, key, waited) < chance:
            leaves = ready + waited * DAY
            if row != NONE:
                share = uniform(run.discharge_hours, key, 0)
                leaves = time_on(hours, row, days, day + waited, share)
            if leaves > after:
                return leaves
    return NEVER


@inlined
def _spell(
    tables: Tables, run: Record, number: np.uint64, way_number: int, counter: int, spent: float
) -> tuple[float, int]:
    way, onward = tables.ways[way_number], HOME
    if way.end_route > way.first_route:
        chance = uniform(run.routes, number, counter)
        for route in range(way.first_route, way.end_route):
            if chance < tables.routes[route].total:
                onward = tables.routes[route].way
                break
    row = way.stay if onward == HOME else way.onward_stay
    return length_days(tables.lengths, row, exponential(run.stays, number, counter), spent), onward


@inlined
def draw_spell(tables: Tables, days: Array, run: Record, patient: Record) -> None:
    number, began = patient.number, patient.began
    stay_days = run.stay_days if run.changed_from <= patient.admitted < run.changed_until else 0.0
    patient.attempt = 0
    while True:
        spent = (run.known_open - began) / DAY if patient.attempt >= PLAIN_ATTEMPTS else 0.0
        counter = patient.spell * ATTEMPTS_PER_SPELL
        length, onward = _spell(tables, run, number, patient.way, counter + patient.attempt, spent)
        added, rest = stay_days, onward
        while rest != HOME and added <= 0 and stay_days != 0:
            counter += ATTEMPTS_PER_SPELL
            later, rest = _spell(tables, run, number, rest, counter, 0.0)
            added += later
        if onward != HOME and added < 0:
            onward = HOME
        elif onward != HOME:
            added = 0.0
        has_hours = tables.ways[patient.way].discharge_hours != NONE
        if added and has_hours and length + np.floor(added) > 0:
            added = np.floor(added + uniform(run.stay_changes, number, 0))
        end = began + max(1, int((length + max(added, 0.0)) * DAY))
        if onward == HOME and began <= run.known_open:
            end = leaves_at(
                tables.ways, tables.chances, tables.hours, days, run, patient, end, began
            )
        if end > run.known_open:
            patient.ready, patient.onward = began + max(1, int((length + added) * DAY)), onward
            return
        patient.attempt += 1


@inlined
def stop_ends(tables: Tables, run: Record, patient: Record) -> int:
    if patient.stop == NO_STOP:
        return NEVER
    row = tables.options[tables.ways[patient.way].first_option + patient.stop].stay
    key, counter = run.stop_stays, 2 * patient.stop
    return ends_at(
        tables.lengths, row, key, patient.number, counter, patient.entered, run.known_open
    )
