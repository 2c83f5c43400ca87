"""What a day costs a unit, in patient-nights above the safe level."""

from math import floor

from bus_schemas.site.wards import Planning
from twin.state.census import UnitDay


def safe_level(beds: int, planning: Planning) -> int:
    """The highest census that costs nothing."""
    return floor(planning.safe_share * beds + 1e-9)  # 0.29 * 100 falls just short of 29


def day_cost(day: UnitDay, beds: int, planning: Planning) -> float:
    """The levers that were really pulled, and the midnight that followed."""
    return (
        max(0, day.occupied - safe_level(beds, planning))
        + planning.over_capacity_cost * max(0, day.occupied - beds)
        + planning.early_discharge_cost * day.early
        + planning.postpone_cost * day.postponed
        + planning.transfer_cost * day.sent_away
    )
