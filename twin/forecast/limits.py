"""Each unit's beds on the coming nights, and the census that it cannot pass."""

from datetime import timedelta

import numpy as np

from twin.forecast.averages import WEEK, Floats
from twin.forecast.days import PAST_DAYS
from twin.forecast.levels import Levels, beds_by_day
from twin.model.capacity import bed_changes
from twin.state import State

FULL_NIGHTS = 3  # on which a unit has stopped at its beds, before it is taken to be bound by them


def limits_of(state: State, levels: Levels) -> tuple[Floats, Floats]:
    """The beds, NaN if unknown, and the ceilings, infinite if there is none, by night and unit.

    A unit is bound by its beds, or else by those and its escalation beds, if it has not passed them
    lately and the site file or its census shows that it stops there. So is one that closes.
    """
    site, last = state.site, levels.last + timedelta(WEEK)
    beds = np.full((WEEK, len(levels.units)), np.nan)
    ceilings = np.full(beds.shape, np.inf)
    stated = site.layout.grouped | ({site.waitlist.unit} if site.waitlist else set())
    for column, unit in enumerate(levels.units):
        if levels.percent[column]:
            beds[:, column] = 100
        elif changes := bed_changes(state, unit):
            census = levels.census[-PAST_DAYS:, column]
            each_day = beds_by_day(changes, last, len(census) + WEEK)
            before, coming = each_day[:-WEEK], each_day[-WEEK:]
            begun = max(0, (min(changes) - levels.last).days - 1)
            beds[begun:, column] = coming[begun:]
            # After a cut in its beds, a ward is over them until patients leave.
            rose = np.diff(census, prepend=np.inf) > 0
            for extra in (0, site.wards[unit].escalation_beds if unit in site.wards else 0):
                stops = state.origin == "real" and (census == before + extra).sum() >= FULL_NIGHTS
                over = census > before + extra
                if (stops or unit in stated) and not (over & rose).any() and not over[-1]:
                    ceilings[begun:, column] = coming[begun:] + extra
                    break
            if state.origin == "real":
                ceilings[beds[:, column] == 0, column] = 0
    return beds, ceilings
