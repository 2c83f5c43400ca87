"""What a day costs a unit, in patient-nights above the safe level."""

from bus_schemas.site.wards import Planning
from twin.model.capacity import safe_level
from twin.state.census import UnitDay


def day_cost(day: UnitDay, beds: int, planning: Planning) -> float:
    """The cost of a ward's removals and of its midnight's crowding.

    It leaves out what belongs to no one ward, which `closed_loop.cost_of` adds.
    """
    return (
        max(0, day.occupied - safe_level(beds, planning))
        + planning.over_capacity_cost * max(0, day.occupied - beds)
        + planning.early_discharge_cost * day.early
        + planning.postpone_cost * day.postponed
        + planning.transfer_cost * day.sent_away
    )
