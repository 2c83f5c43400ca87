"""Handing a live feed's facts to the twin over the bus, and waiting until they are committed."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import partial
from threading import Lock
from uuid import uuid4

from pydantic import ValidationError

from bus_schemas.errors import Refusal
from bus_schemas.messages.envelope import FEED, Message
from bus_schemas.messages.facts import Appointment, Merge, Movement
from bus_schemas.messages.intake import Reported
from bus_schemas.replies import REPLY, Confirmed, Refused, Reply
from bus_schemas.topics import Topics
from wardtwin.bus.address import login
from wardtwin.bus.link import Link
from wardtwin.home import Home
from wardtwin.intake.pseudonyms import pseudonyms_of

RESEND_SECONDS = 1.0
PATIENCE_SECONDS = 30.0

Heard = Sequence[Movement | Appointment | Merge]
Deliver = Callable[[Heard], None]
Ask = Callable[[Message, float], Reply | None]  # the twin's reply, if it comes within the seconds


def deliverer(home: Home, ask: Ask) -> Deliver:
    """A function that returns once the twin has committed the facts. Any thread may call it.

    It raises `Refusal` if the twin will not have them, and `TimeoutError` if it does not answer.
    The same facts may safely be delivered again.
    """
    key_id, turn = pseudonyms_of(home).key_id, Lock()

    def deliver(facts: Heard) -> None:
        message, gives_up = _report(facts, key_id), time.monotonic() + PATIENCE_SECONDS
        with turn:
            while time.monotonic() < gives_up:
                if isinstance(reply := ask(message, RESEND_SECONDS), Refused):
                    raise Refusal(reply.code, reply.reason)
                if reply:
                    return
        raise TimeoutError("the twin does not answer")

    return deliver


@contextmanager
def handover(home: Home, broker: str | None, site: str) -> Iterator[Deliver]:
    """Deliver over the bus, to a twin in another process."""
    topics = Topics(site)
    with Link(login(broker, home, FEED), [topics.replies(FEED)]) as link:
        yield deliverer(home, partial(_ask, link, topics.inbox(FEED)))


def _report(facts: Heard, key_id: str) -> Message:
    try:
        report = Reported(
            key_id=key_id,
            movements=tuple(each for each in facts if isinstance(each, Movement)),
            appointments=tuple(each for each in facts if isinstance(each, Appointment)),
            merges=tuple(each for each in facts if isinstance(each, Merge)),
        )
    except ValidationError as error:
        raise Refusal("malformed", error.errors()[0]["msg"]) from None
    return Message(
        id=uuid4().hex, source=FEED, type=report.TYPE, time=datetime.now(UTC), data=report
    )


def _ask(link: Link, inbox: str, message: Message, timeout_seconds: float) -> Reply | None:
    link.publish(inbox, message.encode())
    until = time.monotonic() + timeout_seconds
    while (left := until - time.monotonic()) > 0:
        for _, content in link.receive(left):
            with suppress(ValidationError):
                reply = REPLY.validate_json(content)
                if isinstance(reply, Confirmed) and message.id in reply.ids:
                    return reply
                if isinstance(reply, Refused) and reply.id == message.id:
                    return reply
    return None
