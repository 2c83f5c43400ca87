"""A made-up past for a simulated hospital, so that it has a forecast from its first minute.

The twin plays its wards for some weeks before the log begins, with a seed of its own. A real
hospital never gets one.
"""

from dataclasses import replace
from datetime import date, timedelta
from functools import lru_cache

import numpy as np

from bus_schemas.messages.configuration import Configured
from bus_schemas.messages.wards import Census
from bus_schemas.site import Site
from twin.calendar import ONE_DAY, instant, local_day
from twin.forecast.averages import WEEK
from twin.forecast.levels import Levels
from twin.history import History, Past
from twin.history.census import Censuses
from twin.history.columns import Columns
from twin.history.episodes import Spell
from twin.sim.opening import run_by_staff
from twin.state import Draft, State

FILLING_DAYS = 3 * WEEK
REHEARSED_DAYS = 4 * WEEK
GAP_DAYS = WEEK + 1  # between the two pasts, so that no forecast runs from one into the other
NEEDED_FOR_DAYS = 5 * WEEK


def rehearsed(state: State, past: Past) -> tuple[Past, Levels]:
    """The past and its levels, with a made-up beginning for as long as the log is young."""
    site, censuses = state.site, past.censuses
    units = [*site.layout.units, *([site.waitlist.unit] if site.waitlist else [])]
    first = censuses.first if censuses.last else local_day(past.time, site.zone)
    own = Levels.of(state, censuses).with_units(units) if censuses.last else None
    if own and len(own.census) >= NEEDED_FOR_DAYS:
        return past, own

    opens, spells = instant(first, site.zone), past.spells
    at_first = spells.unit[(spells.began < opens) & (spells.ended >= opens)]
    rows = [np.array([[np.count_nonzero(at_first == unit) for unit in units]], float)]
    if site.wards:
        department = site.emergency and site.emergency.model_copy(update={"not_admitted": None})
        left_out = dict.fromkeys(["clinic", "waitlist", "bookings"])
        played = site.model_copy(update=left_out | {"emergency": department})
        made_up, days = _played(played.model_dump_json(exclude_none=True), first)
        before = Levels.of(state, Censuses.of(days)).with_units(units).census
        before[:, [unit not in site.layout.units for unit in units]] = np.nan
        rows[:0] = before, np.full((GAP_DAYS - 1, len(units)), np.nan)
        arrays = {"began": np.maximum(spells.began, opens - 1), "first": spells.began >= opens}
        arrays["first"] &= spells.first
        past = replace(past, spells=made_up + Columns(Spell, spells.arrays | arrays))
    census = np.vstack([*rows, *([own.census] if own else [])])
    counted = ~np.isnan(census).all(1)
    counted[sum(map(len, rows)) - 1] = False  # the opening is a count, but its day was not seen
    last = own.last if own else first - ONE_DAY
    return past, Levels(last, units, census, np.zeros(len(units), bool), counted)


def without_rehearsal(levels: Levels, censuses: Censuses) -> Levels:
    """The levels from the log's opening count on, which are all that may be shown as its past."""
    days = 1 + (len(censuses.occupied) if censuses.last else 0)
    return replace(levels, census=levels.census[-days:], counted=levels.counted[-days:])


@lru_cache(maxsize=16)
def _played(settings: str, before: date) -> tuple[Columns[Spell], list[Census]]:
    site, state, history = Site.model_validate_json(settings), State(), History()
    ends = instant(before - timedelta(GAP_DAYS), site.zone)
    begins = instant(before - timedelta(GAP_DAYS + REHEARSED_DAYS + FILLING_DAYS), site.zone)
    state.record(Draft(Configured(site=site, origin="simulated", mode="shadow"), begins))
    for event in run_by_staff(state, 0, ends):
        history.see(event)
    spells = history.spells.at(ends)
    spells.arrays["ended"] = np.minimum(spells.ended, ends)
    return spells, list(history.days.values())[-REHEARSED_DAYS:]
