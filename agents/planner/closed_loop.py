"""A planner in closed loop on the kernel, beside staff alone on the same patients."""

from collections.abc import Callable
from datetime import date, timedelta

import numpy as np

from agents.planner.costs import WardNights, cost_of, hospital_figures, ward_figures
from agents.planner.decision import choose_levers
from agents.planner.loop_forecast import RECENT_DAYS, LoopForecast, plan_moments
from agents.planner.situation import Situation
from bus_schemas.messages.planning import OccupancyPlanned
from bus_schemas.site import Site
from bus_schemas.site.wards import Planning
from twin.estimates import Estimate, mean_of
from twin.forecast.averages import WEEK
from twin.kernel.hospital import HospitalKernel
from twin.model.capacity import safe_levels

RUN_IN_DAYS = 2 * WEEK  # planned but not counted, so that postponed patients are coming back

Choose = Callable[[Situation], OccupancyPlanned]
Figures = dict[str, float]


class ClosedLoop:
    """Plays a hospital from `first_day` for some `days`.

    Args:
        forecast: What the planner has learnt, and the site that it believes in.
        first_day: The first day that is counted.
        days: How many are counted.
        actual: The hospital that is really played, if its rates differ from the forecast's site.
    """

    def __init__(
        self, forecast: LoopForecast, first_day: date, days: int, actual: Site | None = None
    ) -> None:
        self.forecast, self.first_day, self.days = forecast, first_day, days
        before = RECENT_DAYS + RUN_IN_DAYS
        self._kernel = HospitalKernel(
            actual or forecast.site, first_day - timedelta(before), before + days
        )

    def play(self, seed: int, choose: Choose | None, planning: Planning | None = None) -> Figures:
        """One run's figures a week, under a planner with those costs, or else under staff."""
        site, run = self.forecast.site, self._kernel.start(seed)
        site = site.model_copy(update={"planning": planning or site.planning})
        begins = self.first_day - timedelta(RUN_IN_DAYS)
        for moment, at in plan_moments(site, begins, RUN_IN_DAYS + self.days) if choose else ():
            assert choose is not None
            run.advance(at)
            run.follow(choose(self.forecast.situation(run, moment, site)))
        run.advance()
        nights = WardNights.of_run(run.result(), self.days, run.pulled)
        found = hospital_figures(nights, ward_figures(nights, self._kernel.network))
        known = ~np.isnan(nights.beds)
        safe = safe_levels(np.nansum(nights.beds, 1), site.planning)
        found["crowded_nights"] = ((nights.census * known).sum(1) > safe).sum()
        return {name: float(total) * WEEK / self.days for name, total in found.items()}


def savings(
    site: Site, first_day: date, days: int = 28, runs: int = 4, seed: int = 0
) -> dict[str, Estimate]:
    """The twin's estimate of what following every plan would change, a week: planner less staff.

    Args:
        site: A hospital that can be simulated, such as a fitted one.
        first_day: The first day that is counted.
        days: How many days each run counts.
        runs: How many pairs of runs, at least two.
        seed: The first of their seeds.

    Returns:
        `cost`, `outlier_nights`, `boarding_hours`, `cancellations`, `crowded_nights`, the
        patient-nights `above_safe` and `over_capacity`, and the use of each of `Levers`.

    Raises:
        BadInput: No ward's beds are known.
    """
    forecast = LoopForecast(site, first_day)
    loop, changes = ClosedLoop(forecast, first_day, days), []
    for each in range(seed, seed + runs):
        staff, planned = loop.play(each, None), loop.play(each, choose_levers)
        change = {name: planned[name] - staff[name] for name in staff}
        changes.append({"cost": cost_of(change, site.planning), **change})
    return {name: mean_of([change[name] for change in changes]) for name in changes[0]}
