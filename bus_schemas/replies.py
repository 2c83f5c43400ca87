"""What the sequencer sends besides the log: its heartbeat, and replies to a sender."""

from typing import Annotated, Literal

from pydantic import Field, TypeAdapter

from bus_schemas.messages.envelope import Part


class Head(Part):
    """The sequencer's heartbeat, with the newest committed `seq` of the log named `log`.

    No question up to `answered_through` is still open. `run` is new at each start of the twin,
    when the log ended at `resumed_from`; a consumer that has seen more must begin again.
    """

    log: str
    run: str
    resumed_from: int
    seq: int
    answered_through: int


class Confirmed(Part):
    """The reply that a message is in the log.

    A feed's report is logged as the events that follow from it, so its `seq` is 0. Reports that
    were taken together are confirmed together: `also` has the ids of the earlier ones.
    """

    kind: Literal["confirmed"] = "confirmed"
    id: str
    seq: int
    also: tuple[str, ...] | None = None

    @property
    def ids(self) -> tuple[str, ...]:
        return (*(self.also or ()), self.id)


class Refused(Part):
    """The reply that a message was refused. It changed nothing, and resending will not help.

    With code `repeat` it is in the log already. `id` is missing if the message was unreadable.
    """

    kind: Literal["refused"] = "refused"
    id: str | None = None
    code: str
    reason: str

    @property
    def ids(self) -> tuple[str, ...]:
        return (self.id,) if self.id else ()


class Snapshot(Part):
    """The folded state as JSON, from before the oldest open question; none for a young log."""

    kind: Literal["snapshot"] = "snapshot"
    head: Head
    state: str | None = None


class Page(Part):
    """A page of catch-up: the events that follow `after`, each as the log's JSON text.

    Their `seq` skips only where `log prune` or `log erase` has removed rows.
    """

    kind: Literal["page"] = "page"
    head: Head
    after: int
    events: tuple[str, ...]


class Piece(Part):
    """A part of a reply that is too large for one packet.

    The `text` of pieces 0 to `count` - 1 of one `reply`, joined, is that reply's JSON.
    """

    kind: Literal["piece"] = "piece"
    reply: str
    index: int
    count: int
    text: str


Reply = Confirmed | Refused | Snapshot | Page | Piece
REPLY: TypeAdapter[Reply] = TypeAdapter(Annotated[Reply, Field(discriminator="kind")])
