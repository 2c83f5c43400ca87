"""A planner in closed loop on the kernel, beside staff alone on the same patients."""

from collections import Counter
from collections.abc import Callable, Sequence
from datetime import date, timedelta

import numpy as np

from agents.planner.decision import choose_levers
from agents.planner.loop_forecast import RECENT_DAYS, LoopForecast, plan_moments
from agents.planner.situation import Situation
from bus_schemas.messages.planning import Levers, OccupancyPlanned
from bus_schemas.site import Site
from bus_schemas.site.wards import Planning
from twin.estimates import Estimate, mean_of
from twin.forecast.averages import WEEK, Floats
from twin.kernel.hospital import HospitalKernel
from twin.kernel.hospital_run import HospitalRun
from twin.model.capacity import safe_level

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
        opened = np.zeros((self.days, len(run.occupied)))
        begins = self.first_day - timedelta(RUN_IN_DAYS)
        for moment, at in plan_moments(site, begins, RUN_IN_DAYS + self.days) if choose else ():
            assert choose is not None
            run.advance(at)
            run.follow(choose(self.forecast.situation(run, moment, site)))
            if (day := (run.today - self.first_day).days) >= 0:
                opened[day] = np.maximum(opened[day], run.opened)
        run.advance()
        return self._figures(run, opened)

    def _figures(self, run: HospitalRun, opened: Floats) -> Figures:
        result, counted = run.result(), slice(-self.days, None)
        census, beds = result.census[counted], result.beds[counted]
        pulled = Counter[str]()
        for day, counts in run.pulled.items():
            for (_, lever), count in counts.items() if day >= self.first_day else ():
                pulled[lever] += count
        found: Figures = {lever: pulled[lever] for lever in Levers.model_fields}
        found |= dict.fromkeys(("above_safe", "over_capacity", "crowded_nights"), 0.0)
        spare = np.array(self._kernel.network.escalation_beds)
        over = np.nan_to_num(census - beds).clip(0)
        found["escalation_beds"] = np.maximum(opened, np.minimum(over, spare)).sum()
        found["over_capacity"] = (over - spare).clip(0).sum()
        for pool in self.forecast.pools:
            found["above_safe"] += self._above_safe(result.units, pool.units, census, beds).sum()
        known = [unit for pool in self.forecast.pools for unit in pool.units]
        found["crowded_nights"] = (self._above_safe(result.units, known, census, beds) > 0).sum()
        found["outlier_nights"] = result.outliers[counted].sum()
        found["boarding_hours"] = result.boarding_hours[counted].sum()
        found["cancellations"] = result.cancellations[counted].sum()
        return {name: float(total) * WEEK / self.days for name, total in found.items()}

    def _above_safe(
        self, units: list[str], among: Sequence[str], census: Floats, beds: Floats
    ) -> Floats:
        columns, planning = np.isin(units, among), self.forecast.site.planning
        safe = [safe_level(int(each), planning) for each in np.nansum(beds[:, columns], 1)]
        return np.asarray((census[:, columns].sum(1) - safe).clip(0))


def cost_of(figures: Figures, planning: Planning) -> float:
    """What a run's figures cost, in patient-nights above the safe level."""
    prices = {
        "above_safe": 1,
        "over_capacity": planning.over_capacity_cost,
        "outlier_nights": planning.outlier_cost,
        "boarding_hours": planning.boarding_cost,
        "cancellations": planning.cancellation_cost,
        "escalation_beds": planning.escalation_cost,
        "moves_out": planning.move_cost,
        "moves_back": planning.move_cost,
        "early_discharges": planning.early_discharge_cost,
        "postponements": planning.postpone_cost,
        "transfers": planning.transfer_cost,
    }
    return sum(price * figures[name] for name, price in prices.items())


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
