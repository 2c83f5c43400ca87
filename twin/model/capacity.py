"""How many beds a unit has on a day, and how many of them it can safely fill."""

from collections.abc import Iterable
from datetime import date

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bus_schemas.site.wards import Planning
from twin.calendar import ONE_DAY
from twin.state import State


def safe_level(beds: int, planning: Planning) -> int:
    """The highest census that is not crowded."""
    return int(safe_levels(beds, planning))


def safe_levels(beds: ArrayLike, planning: Planning) -> NDArray[np.float64]:
    """The `safe_level` of each of some numbers of beds."""
    exact = planning.safe_share * np.asarray(beds, float)
    return np.asarray(np.floor(exact + 1e-9))  # 0.82 * 150 falls just short of 123


def bed_changes(state: State, unit: str) -> dict[date, int]:
    """A unit's beds by the day from which they hold, in order. Empty if they are unknown.

    For one and the same day, a logged change overrules the site file. While the site's `[change]`
    holds, a ward that it closes has none, and one that it opens has them only then.
    """
    site, changes = state.site, {}
    if site.waitlist and site.waitlist.unit == unit and site.waitlist.beds is not None:
        changes[date.min] = site.waitlist.beds
    if ward := site.wards.get(unit):
        if ward.beds is not None:
            changes[date.min] = ward.beds
        changes |= ward.beds_from
    elif unit in site.change.open:
        changes[date.min] = site.change.open[unit].beds
    changes = dict(sorted((changes | state.census.capacity.get(unit, {})).items()))
    closes, opens = unit in site.change.close, unit in site.change.open
    if not (closes or opens):
        return changes
    edges = {site.change.since or date.min}
    edges |= {site.change.through + ONE_DAY} if site.change.through else set()
    found, usual = {}, None
    for day in sorted({*changes, *edges}):
        usual = changes.get(day, usual)
        beds = 0 if (closes if site.change.holds_on(day) else opens) else usual
        if beds is not None:
            found[day] = beds
    return found


def beds_on(state: State, unit: str, day: date) -> int | None:
    begun = [beds for since, beds in bed_changes(state, unit).items() if since <= day]
    return begun[-1] if begun else None


def total_beds_on(state: State, units: Iterable[str], day: date) -> int | None:
    """The beds of those units together, if every one's are known."""
    each = [beds_on(state, unit, day) for unit in units]
    return sum(filter(None, each)) if each and None not in each else None
