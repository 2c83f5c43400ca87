"""One replication of the general wards, in the compiled kernel or, with a planner, in SimPy."""

from collections import Counter
from dataclasses import replace
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np

from agents.planner.costs import day_cost
from bus_schemas.messages.bookings import BookingCancelled
from bus_schemas.messages.emergency import EmergencyDecided
from bus_schemas.messages.wards import Admitted, CensusTaken
from twin.calendar import instant
from twin.kernel.hospital import HospitalKernel
from twin.kernel.ward_tables import Array
from twin.model.capacity import safe_level
from twin.model.network import WardNetwork
from twin.state.census import UnitDay
from wardtwin.studies.metrics import ALL_UNITS, Measurements, add
from wardtwin.studies.trial import Trial

RUN_IN_DAYS = 28  # before the first day, so that those whom earlier plans sent away come back

_kernel: dict[tuple[str, int, str | None], HospitalKernel] = {}  # the last that was prepared


class WardNights(NamedTuple):
    """By day and ward: the census, the beds or NaN, the outliers, and the three levers pulled."""

    units: list[str]
    census: Array
    beds: Array
    outliers: Array
    levers: Array
    boarding_hours: float
    cancellations: int


def measure(trial: Trial, seed: int) -> Measurements:
    """Count the midnights. A unit whose beds are unknown gets no figure that needs them."""
    in_kernel = trial.engine == "auto" and not trial.agents
    nights = _from_kernel(trial, seed) if in_kernel else _from_events(trial, seed)
    planning, days, found = trial.site.planning, trial.days, Measurements()
    whole = nights.census.sum(axis=1), nights.beds.sum(axis=1), nights.levers.sum(axis=1)
    each = zip(nights.census.T, nights.beds.T, nights.levers.swapaxes(0, 1), strict=True)
    for unit, (census, beds, levers) in zip(
        [ALL_UNITS, *nights.units], [whole, *each], strict=True
    ):
        add(found, "occupied_beds", unit, census.sum(), days)
        add(found, "removed_per_week", unit, 7 * levers.sum(), days)
        alike = Counter(map(tuple, np.column_stack([census, beds, levers])[beds >= 0].tolist()))
        for row, count in alike.items():
            occupied, room, early, postponed, away = map(int, row)
            over = occupied > safe_level(room, planning), occupied > room
            add(found, "nights_over_safe_share", unit, count * over[0], count)
            add(found, "nights_over_capacity_share", unit, count * over[1], count)
            if unit != ALL_UNITS:
                day = UnitDay(occupied, early=early, postponed=postponed, sent_away=away)
                add(found, "cost_per_night", unit, count * day_cost(day, room, planning), count)
    if (nights.beds >= 0).all():
        cost = sum(found["cost_per_night", unit][0] for unit in nights.units)
        add(found, "cost_per_night", ALL_UNITS, cost, days)
    if (nights.beds[:, np.isin(nights.units, list(trial.site.layout.grouped))] >= 0).any():
        outliers = nights.outliers.sum(axis=0)
        for unit, total in zip(
            [ALL_UNITS, *nights.units], [outliers.sum(), *outliers], strict=True
        ):
            add(found, "outliers", unit, total, days)
        add(found, "boarding_hours_per_day", ALL_UNITS, nights.boarding_hours, days)
        add(found, "cancelled_electives_per_week", ALL_UNITS, 7 * nights.cancellations, days)
    return found


def _from_kernel(trial: Trial, seed: int) -> WardNights:
    key = trial.site.model_dump_json(), trial.days, trial.present
    if (kernel := _kernel.get(key)) is None:
        present = trial.start(seed) if trial.present else None
        kernel = HospitalKernel(trial.site, trial.site.start, trial.days, present)
        _kernel.clear()
        _kernel[key] = kernel
    run = kernel.play(seed)
    levers = np.zeros((*run.census.shape, 3))
    totals = float(run.boarding_hours.sum()), int(run.cancellations.sum())
    return WardNights(run.units, run.census, run.beds, run.outliers, levers, *totals)


def _from_events(trial: Trial, seed: int) -> WardNights:
    site, first = trial.site, trial.site.start
    if trial.agents and not trial.present:
        trial = replace(
            trial, site=site.model_copy(update={"start": first - timedelta(RUN_IN_DAYS)})
        )
    state, network = trial.start(seed), WardNetwork(site)
    begins, ends = (instant(first + timedelta(days), site.zone) for days in (0, trial.days))
    begins = max(begins, state.clock)
    waiting = {who: visit.decided for who, visit in state.emergency.items() if visit.decided}
    table: dict[date, list[list[float]]] = {}
    seconds = cancellations = 0
    for event in trial.events(state, seed, ends):
        match event.data:
            case EmergencyDecided():
                waiting[event.subject or ""] = event.at
            case Admitted() if event.subject in waiting:
                seconds += max(0, event.at - max(begins, waiting.pop(event.subject)))
            case BookingCancelled(reason="no_bed"):
                cancellations += begins <= event.at < ends
            case CensusTaken(date=day) if day >= first:
                stays = state.wards.stays.values()
                away = Counter(
                    s.unit for s in stays if network.layout.is_outlier(s.unit, s.specialty)
                )
                days = {
                    unit: state.census.days[day].units.get(unit, UnitDay())
                    for unit in network.units
                }
                table[day] = [
                    [own.occupied, away[unit], own.early, own.postponed, own.sent_away]
                    for unit, own in days.items()
                ]
    seconds += sum(ends - max(begins, decided) for decided in waiting.values())
    rows, beds = np.array(list(table.values())), network.beds(first, trial.days)
    census, outliers, levers = rows[..., 0], rows[..., 1], rows[..., 2:]
    return WardNights(network.units, census, beds, outliers, levers, seconds / 3600, cancellations)
