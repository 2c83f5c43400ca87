"""One replication of the general wards, in the compiled kernel or, with a planner, in SimPy."""

from collections import Counter, defaultdict
from dataclasses import replace
from datetime import date, timedelta

import numpy as np

from agents.planner.costs import WardNights, cost_of, hospital_figures, lever_tables, ward_figures
from agents.planner.pool_plan import REMOVALS
from bus_schemas.messages.bookings import BookingCancelled
from bus_schemas.messages.emergency import EmergencyDecided
from bus_schemas.messages.planning import OccupancyPlanned
from bus_schemas.messages.wards import Admitted, CensusTaken, Pathway, Transferred
from twin.calendar import instant, local_day
from twin.kernel.hospital import HospitalKernel
from twin.model.capacity import beds_on, safe_levels
from twin.model.levers import note_opened
from twin.model.network import WardNetwork
from twin.state.census import UnitDay
from wardtwin.studies.metrics import ALL_UNITS, Measurements, add
from wardtwin.studies.trial import Trial

RUN_IN_DAYS = 28  # before the first day, so that those whom earlier plans sent away come back

_kernel: dict[tuple[str, int, str | None], HospitalKernel] = {}  # the last that was prepared


def measure(trial: Trial, seed: int) -> Measurements:
    """Count the midnights. A unit whose beds are unknown gets no figure that needs them."""
    in_kernel = trial.engine == "auto" and not trial.agents
    network, nights = _from_kernel(trial, seed) if in_kernel else _from_events(trial, seed)
    planning, days, found = trial.site.planning, trial.days, Measurements()
    names = [ALL_UNITS, *network.units]
    removed = np.sum([nights.levers[lever] for lever in REMOVALS], axis=0)
    census, beds, outliers, removed = (
        np.column_stack([each.sum(axis=1), each])
        for each in (nights.census, nights.beds, nights.outliers, removed)
    )
    by_ward = ward_figures(nights, network)
    costs = [cost_of(hospital_figures(nights, by_ward), planning), *cost_of(by_ward, planning)]
    known = (beds >= 0).sum(0)
    over_safe, over_beds = ((census > each).sum(0) for each in (safe_levels(beds, planning), beds))
    for at, unit in enumerate(names):
        add(found, "occupied_beds", unit, census[:, at].sum(), days)
        add(found, "removed_per_week", unit, 7 * removed[:, at].sum(), days)
        if known[at]:
            add(found, "nights_over_safe_share", unit, over_safe[at], known[at])
            add(found, "nights_over_capacity_share", unit, over_beds[at], known[at])
        if known[at] == days or (known[at] and unit != ALL_UNITS):
            add(found, "cost_per_night", unit, costs[at], known[at])
    if (nights.beds[:, np.isin(network.units, list(trial.site.layout.grouped))] >= 0).any():
        for unit, total in zip(names, outliers.sum(axis=0), strict=True):
            add(found, "outliers", unit, total, days)
        add(found, "boarding_hours_per_day", ALL_UNITS, nights.boarding_hours, days)
        add(found, "cancelled_electives_per_week", ALL_UNITS, 7 * nights.cancellations, days)
    return found


def _from_kernel(trial: Trial, seed: int) -> tuple[WardNetwork, WardNights]:
    key = trial.site.model_dump_json(), trial.days, trial.present
    if (kernel := _kernel.get(key)) is None:
        present = trial.start(seed) if trial.present else None
        kernel = HospitalKernel(trial.site, trial.site.start, trial.days, present)
        _kernel.clear()
        _kernel[key] = kernel
    return kernel.network, WardNights.of_run(kernel.play(seed), trial.days, {})


def _from_events(trial: Trial, seed: int) -> tuple[WardNetwork, WardNights]:
    site, first = trial.site, trial.site.start
    if trial.agents and not trial.present:
        trial = replace(
            trial, site=site.model_copy(update={"start": first - timedelta(RUN_IN_DAYS)})
        )
    state, network = trial.start(seed), WardNetwork(site)
    begins, ends = (instant(first + timedelta(days), site.zone) for days in (0, trial.days))
    begins = max(begins, state.clock)
    waiting = {who: visit.decided for who, visit in state.emergency.items() if visit.decided}
    places = {who: _place(stay.unit, stay.pathway) for who, stay in state.wards.stays.items()}
    pulled: dict[date, Counter[tuple[str, str]]] = defaultdict(Counter)
    census, outliers, seconds, cancellations = [], [], 0, 0
    for event in trial.events(state, seed, ends):
        subject = event.subject or ""
        match event.data:
            case EmergencyDecided():
                waiting[subject] = event.at
            case Admitted(unit=unit, pathway=pathway):
                places[subject] = _place(unit, pathway)
                seconds += max(0, event.at - max(begins, waiting.pop(subject, event.at)))
            case Transferred(unit=unit, pathway=pathway, specialty=specialty):
                (left, stage), places[subject] = places[subject], _place(unit, pathway)
                # Only a plan moves a patient from an open ward with no step on their pathway.
                day = local_day(event.at, site.zone)
                if stage == places[subject][1] and beds_on(state, left, day) != 0:
                    is_back = network.layout.is_outlier(left, specialty)
                    pulled[day][left, "moves_back" if is_back else "moves_out"] += 1
            case BookingCancelled(reason="no_bed"):
                cancellations += begins <= event.at < ends
            case OccupancyPlanned() as plan:
                note_opened(network, plan, pulled[plan.date])
            case CensusTaken(date=day) if day >= first:
                stays, flows = state.wards.stays.values(), state.census.days[day].units
                away = Counter(
                    s.unit for s in stays if network.layout.is_outlier(s.unit, s.specialty)
                )
                outliers.append([away[unit] for unit in network.units])
                census.append([flows.get(unit, UnitDay()).occupied for unit in network.units])
                for unit, own in flows.items():
                    counts = zip(REMOVALS, (own.early, own.postponed, own.sent_away), strict=True)
                    pulled[day].update({(unit, lever): n for lever, n in counts if n})
    seconds += sum(ends - max(begins, decided) for decided in waiting.values())
    return network, WardNights(
        *(np.array(census, float), network.beds(first, trial.days), np.array(outliers, float)),
        levers=lever_tables(pulled, network.units, first, trial.days),
        boarding_hours=seconds / 3600,
        cancellations=cancellations,
    )


def _place(unit: str, pathway: Pathway | None) -> tuple[str, tuple[int, int | None]]:
    """A patient's ward, and their spell and stop."""
    return unit, (pathway.spell, pathway.stop) if pathway else (0, None)
