"""What a study measures."""

from typing import Literal, NamedTuple

ALL_UNITS = "all units"
Measurements = dict[tuple[str, str], tuple[float, float]]  # (metric, group): (total, count)


def add(found: Measurements, metric: str, group: str, total: float, count: float) -> None:
    before = found.get((metric, group), (0, 0))
    found[metric, group] = (before[0] + total, before[1] + count)


class Metric(NamedTuple):
    """A measure of a study. `better` is the direction that the group would wish for.

    Precision is relative to the metric's size, or to `least_size` if that is larger, so that no
    time goes into pinning down a figure that is next to nothing.
    """

    label: str
    better: Literal["higher", "lower"] | None
    least_size: float
    is_share: bool = False

    def show(self, value: float) -> str:
        return f"{value:.1%}" if self.is_share else f"{value:,.{1 if abs(value) >= 10 else 2}f}"

    def show_change(self, change: float) -> str:
        if self.is_share:
            return f"{100 * change:+z.1f}"
        return f"{change:+z,.{1 if abs(change) >= 10 else 2}f}"


METRICS = {
    # the waitlist ward, by class
    "admitted_share": Metric("Share who get a bed", "higher", 0.2, is_share=True),
    "mean_wait_days": Metric("Mean wait of the admitted, in days", "lower", 5),
    "list_length": Metric("Patients on the list", None, 5),
    # a list or an emergency department that grows without end
    "growth_per_week": Metric("Growth of the queue, a week", "lower", 10),
    # any ward
    "occupied_beds": Metric("Beds occupied", None, 5),
    # general wards, by unit and for all units
    "nights_over_safe_share": Metric("Nights above the safe level", "lower", 0.5, is_share=True),
    "nights_over_capacity_share": Metric("Nights above capacity", "lower", 0.5, is_share=True),
    "outliers": Metric("Outliers, who lie outside their group", "lower", 40),
    "boarding_hours_per_day": Metric("Hours spent waiting for a bed, a day", "lower", 500),
    "cancelled_electives_per_week": Metric("Electives cancelled, a week", "lower", 30),
    "removed_per_week": Metric("Patients removed by a plan, a week", None, 10),
    "cost_per_night": Metric("Cost at the planner's prices, a night", "lower", 10),
    # the clinic, by provider
    "ledger_per_session": Metric("Ledger of a session", "higher", 100),
    "turned_away_share": Metric("Requests turned away", "lower", 0.2, is_share=True),
    "booked_wait_minutes": Metric("Wait of a booked patient, in minutes", "lower", 10),
    "walk_in_wait_minutes": Metric("Wait of a walk-in, in minutes", "lower", 30),
    "overtime_minutes": Metric("Overtime of a session, in minutes", "lower", 30),
    "idle_share": Metric("Slots left idle", "lower", 0.2, is_share=True),
}
