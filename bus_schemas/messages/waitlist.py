"""The waitlist, and the delay predictor's answer."""

from collections.abc import Iterable
from typing import Self

from pydantic import model_validator

from bus_schemas.messages.actions import Action, Question
from bus_schemas.messages.envelope import FEED, Part, Payload, Subject
from bus_schemas.site.base import Amount, Name, Share

LEVELS = (0.1, 0.5, 0.9)  # of `Percentiles`


class Joined(Question):
    """A patient joins the list. `referral` names the clinic visit that led to it."""

    TYPE = "waitlist.joined"
    SENDERS = (FEED,)
    ASKS = "delay"

    patient_class: Name
    referral: Subject | None = None


class Left(Payload):
    """A patient leaves the list without a bed."""

    TYPE = "waitlist.left"
    SENDERS = (FEED,)

    patient_class: Name


class Percentiles(Part):
    p10: Amount
    p50: Amount
    p90: Amount

    @model_validator(mode="after")
    def _rise(self) -> Self:
        if not self.p10 <= self.p50 <= self.p90:
            raise ValueError("p10, p50 and p90 must not fall")
        return self

    @staticmethod
    def of(days: Iterable[float]) -> "Percentiles":
        """From three waits in order, to a thousandth of a day."""
        p10, p50, p90 = (round(float(each), 3) for each in days)
        return Percentiles(p10=p10, p50=p50, p90=p90)


class DelayPredicted(Action):
    """The chance of a bed before the deadline, and the wait if there is one.

    On a real list, `method` names what the default predictor used.
    """

    TYPE = "action.delay_predicted"
    SENDERS = ("delay",)

    p_admit: Share
    wait_days: Percentiles
    method: Name | None = None
