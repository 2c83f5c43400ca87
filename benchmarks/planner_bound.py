"""The plan that knows the future: a linear programme over every patient's midnights.

It is a bound, not a policy. It knows each stay, picks the very patients for its levers, may take
parts of them, moves outliers for nothing, has no readmissions, and sees no shortage between
midnights. The stays are those of the same patients in the same hospital with beds for everyone,
where push-back makes them shortest.
"""

from datetime import timedelta

import numpy as np
from scipy.optimize import linprog
from scipy.sparse import coo_array

from agents.planner.closed_loop import RUN_IN_DAYS
from agents.planner.loop_forecast import RECENT_DAYS
from agents.planner.situation import stops_of
from bus_schemas.messages.planning import Levers
from bus_schemas.site.file import changed
from twin.kernel.hospital import HospitalKernel
from twin.model import arrivals
from twin.model.capacity import safe_level
from twin.model.network import ELECTIVE
from twin.model.patients import WardArrival
from twin.model.pools import pools_of


class Programme:
    """Minimises the figures' cost, subject to rows that each add up to at most a limit."""

    def __init__(self):
        self.columns, self.limits, self.cells = [], {}, []

    def variable(self, figure, price, entries, most=None):
        self.cells += [(row, len(self.columns), value) for row, value in entries]
        self.columns.append((figure, price, most))

    def solve(self):
        number = {row: index for index, row in enumerate(self.limits)}
        cells = [(number[row], column, value) for row, column, value in self.cells if row in number]
        rows, columns, values = zip(*cells, strict=True)
        figures, prices, most = zip(*self.columns, strict=True)
        matrix = coo_array((values, (rows, columns)), (len(number), len(prices)))
        bounds = [(0, each) for each in most]
        found = linprog(prices, matrix, list(self.limits.values()), bounds=bounds, method="highs")
        assert found.success, found.message
        return {name: found.x[np.array(figures) == name].sum() for name in set(figures)}


def best_figures(site, first_day, days, seed, planning):
    """The figures a week of the cheapest plan, as `ClosedLoop.play` gives a policy's."""
    stops, before = stops_of(site), RECENT_DAYS + RUN_IN_DAYS
    roomy = changed(site, {"wards": {u: {"beds": 10_000} for u in site.wards if u not in stops}})
    kernel = HospitalKernel(roomy, first_day - timedelta(before), before + days + 1)
    run = kernel.start(seed)
    run.advance()
    result, pools = run.result(), pools_of(site, list(site.wards))
    spells, stays, midnights = result.spells, result.stays, result.midnights[before:]
    group_of = {u: name for pool in pools for name, part in pool.groups.items() for u in part}
    pool_of = {name: index for index, pool in enumerate(pools) for name in pool.groups}

    nights = {}  # by stay, each night and the group in whose beds it is spent
    began, ended = (
        np.searchsorted(midnights, at, "right") - 1 for at in (spells.began, spells.ended)
    )
    for stay, unit, first, end in zip(spells.stay, spells.unit, began, ended, strict=True):
        for night in range(max(first, 0), min(end, days)):
            nights.setdefault(stay, []).append((night, group_of[result.units[unit]]))

    def beds(taken, sign):
        """The rows of each night's group, of its pool's beds, and of its pool's safe level."""
        return [
            ((kind, place, night), sign)
            for night, group in taken
            for kind, place in (
                ("group", group),
                ("beds", pool_of[group]),
                ("safe", pool_of[group]),
            )
        ]

    plan = Programme()
    for index, pool in enumerate(pools):
        for night in range(days):
            size = sum(site.wards[unit].beds for unit in pool.units)
            plan.limits["beds", index, night] = size
            plan.limits["safe", index, night] = safe_level(size, planning)
            plan.variable("above_safe", 1, [(("safe", index, night), -1)])
            for name, part in pool.groups.items():
                plan.limits["group", name, night] = sum(site.wards[unit].beds for unit in part)
                own, shared = (("group", name, night), -1), (("beds", index, night), -1)
                spare = sum(site.wards[unit].escalation_beds for unit in part)
                plan.variable("outlier_nights", planning.outlier_cost, [own])
                plan.variable("escalation_beds", planning.escalation_cost, [own, shared], spare)
                whole_day = [(row, value / 24) for row, value in beds([(night, name)], -1)]
                plan.variable("boarding_hours", planning.boarding_cost, whole_day)

    for stay, taken in nights.items():
        row, once = stays[stay], (("once", stay), 1)
        plan.limits["once", stay] = 1
        for each, _ in beds(taken, 1):
            plan.limits[each] -= 1
        is_new, (last, group) = row.admitted >= midnights[0], taken[-1]
        plan.variable("transfers", planning.transfer_cost, [once, *beds(taken, -1)])
        if row.discharged < midnights[last + 2]:
            cap = ("early", group, last)
            plan.limits[cap] = plan.limits.get(cap, 0) + planning.early_discharge_cap_share
            entries = [once, (cap, 1), *beds(taken[-1:], -1)]
            plan.variable("early_discharges", planning.early_discharge_cost, entries)
        if row.elective and is_new:
            home, day = result.homes[row.home], taken[0][0]
            way = kernel.network.way_into(home, ELECTIVE)
            later = arrivals.postponed(
                run.draws, WardArrival(row.decided, f"{row.number:016x}", way)
            )
            shift = round((later.at - row.decided) / 86_400)
            cap = ("postpone", home, day)
            plan.limits[cap] = plan.limits.get(cap, 0) + planning.postpone_cap_share
            again = beds([(night + shift, group) for night, group in taken], 1)
            entries = [once, (cap, 1), *beds(taken, -1), *again]
            plan.variable("postponements", planning.postpone_cost, entries)
            plan.variable("cancellations", planning.cancellation_cost, [once, *beds(taken, -1)])
    nothing = dict.fromkeys([*Levers.model_fields, "over_capacity"], 0.0)
    return nothing | {name: 7 * total / days for name, total in plan.solve().items()}
