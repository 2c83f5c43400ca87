"""Planned admissions. A booking ends with its admission, its cancellation, or its day."""

from typing import Literal

from pydantic import AwareDatetime

from bus_schemas.messages.envelope import FEED, Payload
from bus_schemas.site.base import Name


class BookingMade(Payload):
    """An admission is planned, for a ward or a specialty. A date alone stands for its noon."""

    TYPE = "booking.made"
    SENDERS = (FEED,)

    planned: AwareDatetime
    unit: Name | None = None
    specialty: Name | None = None


class BookingChanged(BookingMade):
    """A booking has another time, ward or specialty. All three are given as they now stand."""

    TYPE = "booking.changed"


class BookingFulfilled(Payload):
    """The patient came in. It is needed only where no `ward.admitted` has the same subject."""

    TYPE = "booking.fulfilled"
    SENDERS = (FEED,)


class BookingCancelled(Payload):
    """A planned admission will not happen.

    It names the ward or specialty where no `booking.made` did, as in a simulated hospital that
    does not book ahead.
    """

    TYPE = "booking.cancelled"
    SENDERS = (FEED,)

    reason: Literal["no_bed", "other", "unknown"] = "unknown"
    unit: Name | None = None
    specialty: Name | None = None
