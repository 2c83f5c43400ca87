"""The sequencer's end of the bus."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from pydantic import ValidationError

from bus_schemas.errors import BadInput
from bus_schemas.replies import Head, Reply
from bus_schemas.topics import Topics
from replay.log import Entry
from replay.ports import Letter
from replay.runner import BEAT_SECONDS
from wardtwin.bus.address import Login
from wardtwin.bus.link import Link

MAX_SENDER_CHARACTERS = 64


class MqttWire:
    def __init__(self, link: Link, topics: Topics) -> None:
        self._link, self._topics = link, topics

    def publish(self, entries: Sequence[Entry]) -> None:
        for entry in entries:
            self._link.publish(self._topics.events(entry.event.type), entry.body)

    def beat(self, head: Head) -> None:
        self._link.publish(self._topics.head, head.model_dump_json())

    def reply(self, sender: str, reply: Reply) -> None:
        if len(sender) <= MAX_SENDER_CHARACTERS:
            self._link.publish(
                self._topics.replies(sender), reply.model_dump_json(exclude_none=True)
            )

    def receive(self, timeout_seconds: float) -> Sequence[Letter]:
        return [
            Letter(topic.rpartition("/")[2], content)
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
