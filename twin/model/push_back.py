"""Push-back: how the last midnight's census changes the day's stays and emergencies."""

from bus_schemas.site.demand import PushBack
from twin.calendar import DAY

MOST_PUSH = 0.5  # neither speed nor demand changes by more than this share


def seconds_gained(push_back: PushBack, excess: float) -> int:
    """How much nearer one midnight brings each discharge, at that share above the usual census."""
    return int(DAY * max(-MOST_PUSH, min(MOST_PUSH, push_back.discharges * excess)))


def emergency_factor(push_back: PushBack | None, excess: float) -> float:
    """The factor on the day's emergency admissions, at that share above the usual census."""
    return 1 - max(-MOST_PUSH, min(MOST_PUSH, push_back.admissions * excess if push_back else 0))
