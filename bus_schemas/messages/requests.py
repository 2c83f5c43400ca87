"""What a consumer asks of the sequencer. Requests are answered, never logged."""

from typing import Annotated

from pydantic import Field

from bus_schemas.messages.envelope import Payload


class Request(Payload):
    """Any sender may make one."""


class SnapshotRequested(Request):
    """Asks for a state to start folding from."""

    TYPE = "request.snapshot"


class PageRequested(Request):
    """Asks for the events that follow `after`."""

    TYPE = "request.page"

    after: Annotated[int, Field(ge=0, lt=2**63)]
