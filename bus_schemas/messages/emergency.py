"""Visits to the emergency department. An admission that follows has its own `ward.admitted`."""

from typing import Literal, get_args

from bus_schemas.messages.envelope import FEED, Payload
from bus_schemas.site.base import Name

AgeBand = Literal["0-17", "18-44", "45-64", "65-79", "80+"]
EmergencyOutcome = Literal["admitted", "discharged", "transferred", "left", "unknown"]


def age_band(years: float) -> AgeBand:
    """The band that is stored in place of an age."""
    band: AgeBand = get_args(AgeBand)[sum(years >= start for start in (18, 45, 65, 80))]
    return band


class EmergencyArrived(Payload):
    """A patient comes to the emergency department. `area` and `triage` are the hospital's words."""

    TYPE = "emergency.arrived"
    SENDERS = (FEED,)

    area: Name | None = None
    triage: Name | None = None
    age_band: AgeBand | None = None


class EmergencyDecided(Payload):
    """The decision to admit. The patient boards from now until they leave.

    In a simulation, `home` is the ward or group whose bed they wait for.
    """

    TYPE = "emergency.decided"
    SENDERS = (FEED,)

    specialty: Name | None = None
    home: Name | None = None


class EmergencyLeft(Payload):
    """A patient leaves the department. The outcome `left` means without being seen."""

    TYPE = "emergency.left"
    SENDERS = (FEED,)

    outcome: EmergencyOutcome = "unknown"
