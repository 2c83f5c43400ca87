"""Whether an emergency visit led to a bed, where its source does not say."""

from collections.abc import Iterable

from bus_schemas.messages.facts import EmergencyAttendance
from twin.state.arrivals import LONGEST_VISIT

BED_WITHIN = 6 * 3600  # of leaving, for a stay to be the visit's outcome


def with_admission(visit: EmergencyAttendance, admissions: Iterable[int]) -> EmergencyAttendance:
    """The visit as admitted, if one of its patient's admissions lies in it or soon after it."""
    until = visit.left + BED_WITHIN if visit.left else visit.arrived + LONGEST_VISIT
    if beds := [at for at in admissions if visit.arrived <= at <= until]:
        return visit._replace(left=min(visit.left or until, *beds), outcome="admitted")
    return visit
