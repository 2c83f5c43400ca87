"""The sequencer's end of the bus."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue

from pydantic import ValidationError

from bus_schemas.errors import BadInput
from bus_schemas.messages.envelope import Message
from bus_schemas.replies import Confirmed, Head, Refused, Reply
from bus_schemas.topics import Topics
from replay.log import Entry
from replay.ports import RawMessage
from replay.runner import BEAT_SECONDS
from wardtwin.bus.address import Login
from wardtwin.bus.link import Delivery, Link

MAX_SENDER_CHARACTERS = 64


class MqttWire:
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
        for entry in entries:
            self._link.publish(self._topics.events(entry.event.type), entry.body)

    def beat(self, head: Head) -> None:
        self._link.publish(self._topics.head, head.model_dump_json())

    def reply(self, sender: str, reply: Reply) -> None:
        ids = reply.ids if isinstance(reply, Confirmed | Refused) else ()
        askers = [asker for name in ids if (asker := self._asking.get(name))]
        for asker in askers:
            asker.put(reply)
        if not (askers and len(askers) == len(ids)) and len(sender) <= MAX_SENDER_CHARACTERS:
            self._link.publish(
                self._topics.replies(sender), reply.model_dump_json(exclude_none=True)
            )

    def receive(self, timeout_seconds: float) -> Sequence[RawMessage]:
        return [
            RawMessage(topic.rpartition("/")[2], content)
            for topic, content in self._link.receive(timeout_seconds)
        ]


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
                    if Head.model_validate_json(content).log != log_id:
                        raise BadInput(
                            f"another twin publishes the site '{site}' on {login.place}: "
                            "give this one another name in its site file"
                        )
