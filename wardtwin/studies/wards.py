"""One replication of the general wards."""

from datetime import timedelta

from agents.planner.costs import day_cost
from bus_schemas.messages.wards import CensusTaken
from twin.calendar import instant, local_day
from twin.model.capacity import beds_on, safe_level
from wardtwin.studies.metrics import Measurements, add
from wardtwin.studies.trial import Trial

RUN_IN_DAYS = 28  # a steady state has the patients whom earlier plans sent away coming back


def measure(trial: Trial, seed: int) -> Measurements:
    """Count the midnights. A unit with no capacity gets no figure that needs one."""
    state, zone, planning = trial.start(seed), trial.site.zone, trial.site.planning
    first_day = local_day(state.clock, zone) + timedelta(0 if trial.present else RUN_IN_DAYS)
    until = instant(first_day + timedelta(trial.days), zone)
    found: Measurements = {}
    for event in trial.events(state, seed, until):
        if not isinstance(event.data, CensusTaken) or event.data.date < first_day:
            continue
        for unit in trial.site.wards:
            day = state.census.days[event.data.date].units[unit]
            night = {
                "occupied_beds": day.occupied,
                "removed_per_week": 7 * (day.early + day.postponed + day.sent_away),
            }
            if (beds := beds_on(state, unit, event.data.date)) is not None:
                night["nights_over_safe_share"] = day.occupied > safe_level(beds, planning)
                night["nights_over_capacity_share"] = day.occupied > beds
                night["cost_per_night"] = day_cost(day, beds, planning)
            for metric, value in night.items():
                add(found, metric, unit, value, 1)
    return found
