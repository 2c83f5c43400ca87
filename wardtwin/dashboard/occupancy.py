"""Where the hospital stands, for the page and the metrics alike."""

from collections import Counter
from datetime import date

from bus_schemas.messages.planning import Forecast, OccupancyForecast, OccupancyPlanned
from twin.calendar import local_day
from twin.model.capacity import beds_on
from twin.state import State
from twin.state.census import Day


def last_census(state: State) -> tuple[date, Day] | None:
    """The latest day that has a census, complete or not."""
    return next(reversed(state.census.days.items()), None)


def is_complete(state: State) -> bool:
    """False while the data is known to cover the hospital only in part."""
    last = last_census(state)
    return last is None or last[1].complete


def reported_census(state: State) -> tuple[date, Day] | None:
    """The last census, where the hospital reports it and the twin has no stays to count."""
    last = last_census(state)
    return last if last and last[1].basis != "stays" else None


def in_beds(state: State) -> dict[str, int | float]:
    """Every unit's patients, or its percentage if the hospital reports those."""
    if reported := reported_census(state):
        return {name: unit.occupied for name, unit in reported[1].units.items()}
    waitlist = [state.site.waitlist.unit] if state.site.waitlist else []
    today = local_day(state.clock, state.site.zone)
    with_beds = [unit for unit in state.census.capacity if beds_on(state, unit, today)]
    units = [*state.site.wards, *waitlist, *with_beds]
    return {**dict.fromkeys(units, 0), **state.wards.occupied()}


def nights_in(state: State) -> dict[str, int]:
    """How many midnights each patient in a bed has spent in the hospital."""
    zone = state.site.zone
    today, stays = local_day(state.clock, zone), state.wards.stays
    return {each: (today - local_day(stay.admitted, zone)).days for each, stay in stays.items()}


def outliers(state: State) -> Counter[str] | None:
    """By unit, those who lie outside their specialty's wards. Nothing if that cannot be told."""
    layout = state.site.layout
    placed = Counter((stay.unit, stay.specialty) for stay in state.wards.stays.values())
    if not any(specialty in layout.members for _, specialty in placed):
        return None
    found: Counter[str] = Counter()
    for (unit, specialty), patients in placed.items():
        found[unit] += patients * layout.is_outlier(unit, specialty)
    return found


def latest_forecast(state: State) -> Forecast | None:
    """The newer of the nightly forecast and the huddle's, unless all of its nights are past."""
    today, advice = local_day(state.clock, state.site.zone), state.questions.advice
    for action in sorted(advice.values(), key=lambda action: -(action.seq or 0)):
        data = action.data
        if isinstance(data, OccupancyPlanned | OccupancyForecast) and data.forecast:
            return data.forecast if (today - data.forecast.after).days <= 7 else None
    return None
