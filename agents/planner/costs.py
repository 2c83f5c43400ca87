"""What some days cost the general wards, in patient-nights above the safe level.

Studies, the scorecard's estimate and the planner's benchmark all count with this.
"""

from collections import Counter
from collections.abc import Mapping
from datetime import date, timedelta
from typing import NamedTuple, TypeVar

import numpy as np

from bus_schemas.messages.planning import Levers
from bus_schemas.site.wards import Planning
from twin.forecast.averages import Floats
from twin.kernel.hospital_run import HospitalResult
from twin.model.capacity import safe_levels
from twin.model.network import WardNetwork

Amount = TypeVar("Amount", float, Floats)
Pulls = Mapping[date, Counter[tuple[str, str]]]  # by day, and then by ward and lever


class WardNights(NamedTuple):
    """Some days of the wards.

    By day and ward: the `census`, the `beds` or NaN, the `outliers`, and each of the `levers`.
    `boarding_hours` and `cancellations` are totals, and belong to no one ward.
    """

    census: Floats
    beds: Floats
    outliers: Floats
    levers: dict[str, Floats]
    boarding_hours: float
    cancellations: float

    @staticmethod
    def of_run(run: HospitalResult, days: int, pulled: Pulls) -> "WardNights":
        """The last so many days of a run of the kernel."""
        first = run.first_day + timedelta(len(run.census) - days)
        return WardNights(
            *(run.census[-days:], run.beds[-days:], run.outliers[-days:]),
            levers=lever_tables(pulled, run.units, first, days),
            boarding_hours=float(run.boarding_hours[-days:].sum()),
            cancellations=float(run.cancellations[-days:].sum()),
        )


def lever_tables(pulled: Pulls, units: list[str], first: date, days: int) -> dict[str, Floats]:
    """For each lever, its use by day and ward over the days from `first`."""
    tables = {lever: np.zeros((days, len(units))) for lever in Levers.model_fields}
    for day, counts in pulled.items():
        for (unit, lever), count in counts.items() if 0 <= (day - first).days < days else ():
            tables[lever][(day - first).days, units.index(unit)] = count
    return tables


def ward_figures(nights: WardNights, network: WardNetwork) -> dict[str, Floats]:
    """Each ward's totals of all that has a price, over the days on which its beds are known.

    Wards that lend each other beds are crowded only together. The patients above their common safe
    level are shared out by how far each ward is above its own.
    """
    planning, known = network.site.planning, ~np.isnan(nights.beds)
    census, beds = nights.census * known, np.nan_to_num(nights.beds)
    above = (census - safe_levels(beds, planning)).clip(0)
    for pool in (pool for pool in network.pools if len(pool.units) > 1):
        own = [network.unit_numbers[unit] for unit in pool.units]
        together = (census[:, own].sum(1) - safe_levels(beds[:, own].sum(1), planning)).clip(0)
        above[:, own] *= (together / above[:, own].sum(1).clip(1))[:, None]
    over = (census - beds).clip(0)
    escalated = np.minimum(over, network.escalation_beds)
    by_day = nights.levers | {
        "escalation_beds": np.maximum(nights.levers["escalation_beds"], escalated),
        "above_safe": above,
        "over_capacity": over - escalated,
        "outlier_nights": nights.outliers,
    }
    return {name: (each * known).sum(0) for name, each in by_day.items()}


def hospital_figures(nights: WardNights, by_ward: Mapping[str, Floats]) -> dict[str, float]:
    """The sums of `ward_figures`, with what belongs to no one ward."""
    found = {name: float(each.sum()) for name, each in by_ward.items()}
    return found | {"boarding_hours": nights.boarding_hours, "cancellations": nights.cancellations}


def cost_of(figures: Mapping[str, Amount], planning: Planning) -> Amount:
    """What the figures of the hospital cost, or those of each ward."""
    prices = {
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
    priced = (price * figures[name] for name, price in prices.items() if name in figures)
    return sum(priced, figures["above_safe"])
