"""Each unit's beds on the coming nights, and the census that it cannot pass."""

from datetime import timedelta

import numpy as np

from twin.forecast.averages import WEEK, Flags, Floats
from twin.forecast.days import PAST_DAYS
from twin.forecast.levels import Levels, beds_by_day
from twin.model.capacity import bed_changes
from twin.state import State

FULL_NIGHTS = 3  # on which a unit has stopped at its beds, before it is taken to be bound by them


def limits_of(state: State, levels: Levels) -> tuple[Floats, Floats]:
    """The beds, NaN if unknown, and the ceilings, infinite if there is none, by night and unit.

    A unit is bound by its beds, or else by those and its escalation beds, if it has not passed them
    lately and the site file or its census shows that it stops there. Where more units stop than
    pass, that is taken for the hospital's rule, and binds those that were seldom full too. A unit
    that closes is always bound.
    """
    site, last, is_real = state.site, levels.last + timedelta(WEEK), state.origin == "real"
    beds = np.full((WEEK, len(levels.units)), np.nan)
    ceilings = np.full(beds.shape, np.inf)
    stated = site.layout.grouped | ({site.waitlist.unit} if site.waitlist else set())
    untried: dict[int, int] = {}  # the escalation beds of units that have shown neither
    stopping = passing = 0
    for column, unit in enumerate(levels.units):
        if levels.percent[column]:
            beds[:, column] = 100
        elif changes := bed_changes(state, unit):
            census = levels.census[-PAST_DAYS:, column]
            each_day = beds_by_day(changes, last, len(census) + WEEK)
            begun = max(0, (min(changes) - levels.last).days - 1)
            beds[begun:, column] = each_day[-WEEK:][begun:]
            over = census - each_day[:-WEEK]
            extras = 0, site.wards[unit].escalation_beds if unit in site.wards else 0
            kept = [extra for extra in extras if not _has_passed(census, over > extra)]
            stops = [extra for extra in kept if is_real and (over == extra).sum() >= FULL_NIGHTS]
            stopping, passing = stopping + bool(stops), passing + (not kept)
            if bounds := kept if unit in stated else stops:
                ceilings[:, column] = beds[:, column] + bounds[0]
            elif kept:
                untried[column] = kept[-1]
    if stopping > passing:
        ceilings[:, list(untried)] = beds[:, list(untried)] + list(untried.values())
    if is_real:
        ceilings[beds == 0] = 0
    return beds, np.where(np.isnan(ceilings), np.inf, ceilings)


def ceilings_of(levels: Levels, beds: Floats, ceilings: Floats, sums: Floats) -> Floats:
    """By night, the ceiling of each set of units that a column of `sums` marks.

    It is infinite if any unit's is. But where some units stop at their beds, the whole hospital is
    bound by all of its own, unless it has ever held more.
    """
    summed = np.column_stack([ceilings[:, within].sum(1) for within in sums.T > 0])
    most, total = np.where(np.isinf(ceilings), beds, ceilings).sum(1), levels.total
    stops = (np.isfinite(ceilings) & (ceilings > 0)).any()
    if stops and total is not None and np.nanmax(total, initial=0) <= most.min():
        summed[:, sums.all(0)] = most[:, None]
    return summed


def _has_passed(census: Floats, is_over: Flags) -> bool:
    """After a cut in its beds a ward is over them until patients leave, which does not count."""
    rose = np.diff(census, prepend=np.inf) > 0
    return bool((is_over & rose).any() or is_over[-1])
