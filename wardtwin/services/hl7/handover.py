"""Handing a live feed's facts to the twin over the bus, or to the spool if it is busy or down."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import partial
from threading import Lock
from uuid import uuid4

from pydantic import ValidationError

from bus_schemas.errors import Refusal, WardtwinError
from bus_schemas.messages.envelope import FEED, TOLERANT, Message
from bus_schemas.messages.facts import Appointment, Merge, Movement, Renumbering
from bus_schemas.messages.intake import Reported
from bus_schemas.replies import REPLY, Confirmed, Refused, Reply
from bus_schemas.topics import Topics
from wardtwin.bus.address import login
from wardtwin.bus.link import Link
from wardtwin.home import Home
from wardtwin.intake.pseudonyms import pseudonyms_of
from wardtwin.intake.spool import Spool

RESEND_SECONDS = 1.0
PATIENCE_SECONDS = 2.0  # senders give up after five, as Mirth does by default

Heard = Sequence[Movement | Appointment | Merge | Renumbering]
Deliver = Callable[[Heard], None]
Ask = Callable[[Message, float], Reply | None]  # the twin's reply, if it comes within the seconds


def deliverer(home: Home, spool: Spool, ask: Ask) -> Deliver:
    """A function that returns once the facts are on the disk. Any thread may call it.

    It raises `Refusal` if the facts are at fault, and another `WardtwinError` if we are.
    The same facts may safely be delivered again.
    """
    key_id, turn = pseudonyms_of(home).key_id, Lock()

    def deliver(facts: Heard) -> None:
        message, gives_up = _report(facts, key_id), time.monotonic() + PATIENCE_SECONDS
        with turn:
            while spool.is_empty():  # none may overtake those that wait there
                reply = ask(message, RESEND_SECONDS)
                if isinstance(reply, Refused) and reply.code == "forbidden":
                    raise WardtwinError(reply.reason)
                if isinstance(reply, Refused):
                    raise Refusal(reply.code, reply.reason)
                if reply:
                    return
                if time.monotonic() >= gives_up:
                    break
            spool.add(message)

    return deliver


@contextmanager
def handover(home: Home, spool: Spool, broker: str | None, site: str) -> Iterator[Deliver]:
    """Deliver over the bus, to a twin in another process."""
    topics = Topics(site)
    with Link(login(broker, home, FEED), [topics.replies(FEED)]) as link:
        yield deliverer(home, spool, partial(_ask, link, topics.inbox(FEED)))


def _report(facts: Heard, key_id: str) -> Message:
    try:
        report = Reported(
            key_id=key_id,
            movements=tuple(each for each in facts if isinstance(each, Movement)),
            appointments=tuple(each for each in facts if isinstance(each, Appointment)),
            merges=tuple(each for each in facts if isinstance(each, Merge)),
            renumberings=tuple(each for each in facts if isinstance(each, Renumbering)),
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
                reply = REPLY.validate_json(content, **TOLERANT)
                if isinstance(reply, Confirmed) and message.id in reply.ids:
                    return reply
                if isinstance(reply, Refused) and reply.id == message.id:
                    return reply
    return None
