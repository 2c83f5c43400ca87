"""The sequencer's end of the bus."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue
from uuid import uuid4

from pydantic import ValidationError

from bus_schemas.errors import BadInput
from bus_schemas.messages.envelope import TOLERANT, Message
from bus_schemas.replies import Confirmed, Head, Piece, Refused, Reply
from bus_schemas.topics import Topics
from replay.log import Entry
from replay.ports import RawMessage
from replay.runner import BEAT_SECONDS
from wardtwin.bus.address import Login
from wardtwin.bus.link import Delivery, Link

MAX_SENDER_CHARACTERS = 64
MAX_PAYLOAD_BYTES = 1_990_000  # Mosquitto 2.1 drops a client whose packet passes 2,000,000
PIECE_CHARACTERS = MAX_PAYLOAD_BYTES // 5  # none takes over four bytes


class MqttWire:
    """Publishes events, heartbeats and replies, and receives every inbox."""

    def __init__(self, link: Link, topics: Topics) -> None:
        self._link, self._topics = link, topics
        self._asking: dict[str, SimpleQueue[Reply]] = {}

    def ask(self, message: Message, timeout_seconds: float) -> Reply | None:
        """Send from another thread of the twin's process, which saves two trips to the broker."""
        replies = self._asking[message.id] = SimpleQueue()
        try:
            self._link.put(Delivery(self._topics.inbox(message.source), message.encode().encode()))
            return replies.get(timeout=timeout_seconds)
        except Empty:
            return None
        finally:
            del self._asking[message.id]

    def publish(self, entries: Sequence[Entry]) -> None:
        """An event that is too large is left out: consumers see the gap, and ask for a page."""
        for entry in entries:
            if len(content := entry.body.encode()) <= MAX_PAYLOAD_BYTES:
                self._link.publish(self._topics.events(entry.event.type), content)

    def beat(self, head: Head) -> None:
        self._link.publish(self._topics.head, head.model_dump_json())

    def reply(self, sender: str, reply: Reply) -> None:
        ids = reply.ids if isinstance(reply, Confirmed | Refused) else ()
        askers = [asker for name in ids if (asker := self._asking.get(name))]
        for asker in askers:
            asker.put(reply)
        if not (askers and len(askers) == len(ids)) and len(sender) <= MAX_SENDER_CHARACTERS:
            for packet in _packets(reply.model_dump_json(exclude_none=True)):
                self._link.publish(self._topics.replies(sender), packet)

    def ready(self) -> bool:
        """Whether the broker is there, and keeps the connection."""
        return self._link.steady

    def receive(self, timeout_seconds: float) -> Sequence[RawMessage]:
        return [
            RawMessage(topic.rpartition("/")[2], content)
            for topic, content in self._link.receive(timeout_seconds)
        ]


def _packets(reply: str) -> Iterator[str]:
    """A reply's JSON, whole if it fits a packet, and otherwise in pieces."""
    if len(reply.encode()) <= MAX_PAYLOAD_BYTES:
        yield reply
        return
    name, starts = uuid4().hex, range(0, len(reply), PIECE_CHARACTERS)
    for index, start in enumerate(starts):
        text = reply[start : start + PIECE_CHARACTERS]
        yield Piece(reply=name, index=index, count=len(starts), text=text).model_dump_json()


@contextmanager
def mqtt_wire(login: Login, site: str) -> Iterator[MqttWire]:
    topics = Topics(site)
    with Link(login, [topics.inbox()]) as link:
        yield MqttWire(link, topics)


def require_no_other_twin(login: Login, site: str, log_id: str) -> None:
    """Listen for a heartbeat, since two logs under one name would confuse every consumer."""
    with Link(login, [Topics(site).head]) as link:
        until = time.monotonic() + 1.5 * BEAT_SECONDS
        while (left := until - time.monotonic()) > 0:
            for _, content in link.receive(left):
                with suppress(ValidationError):
                    if Head.model_validate_json(content, **TOLERANT).log != log_id:
                        raise BadInput(
                            f"another twin publishes the site '{site}' on {login.place}: "
                            "give this one another name in its site file"
                        )
