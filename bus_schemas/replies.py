"""What the sequencer sends besides the log: its heartbeat, and replies to a sender."""

from typing import Annotated, Literal

from pydantic import Field, TypeAdapter

from bus_schemas.messages.envelope import Part


class Head(Part):
    """The newest committed `seq` of the log named `log`.

    No question up to `answered_through` is still open.
    """

    log: str
    seq: int
    answered_through: int


class Confirmed(Part):
    """The message is in the log."""

    kind: Literal["confirmed"] = "confirmed"
    id: str
    seq: int


class Refused(Part):
    """The message changed nothing, and sending it again will not help.

    With code `repeat` it is in the log already. `id` is missing if the message was unreadable.
    """

    kind: Literal["refused"] = "refused"
    id: str | None = None
    code: str
    reason: str


class Snapshot(Part):
    """The folded state as JSON, from before the oldest open question; none for a young log."""

    kind: Literal["snapshot"] = "snapshot"
    head: Head
    state: str | None = None


class Page(Part):
    """Consecutive events, each as the JSON text that the log holds."""

    kind: Literal["page"] = "page"
    head: Head
    events: tuple[str, ...]


Reply = Confirmed | Refused | Snapshot | Page
REPLY: TypeAdapter[Reply] = TypeAdapter(Annotated[Reply, Field(discriminator="kind")])
