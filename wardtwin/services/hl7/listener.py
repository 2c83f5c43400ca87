"""The live feed: each message is read, stored, and only then acknowledged."""

import re
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from itertools import product

from prometheus_client import CollectorRegistry, Counter

from bus_schemas.errors import Refusal, WardtwinError
from bus_schemas.site import Site
from bus_schemas.site.reading import Hl7Format
from wardtwin.home import Home
from wardtwin.intake.pseudonyms import Pseudonyms, pseudonyms_of
from wardtwin.intake.readers.hl7.facts import USED_TYPES, facts_in, why_unused
from wardtwin.intake.readers.hl7.message import UNREADABLE, Hl7Message, Verdict
from wardtwin.services.hl7.batches import answer_batch, is_batch
from wardtwin.services.hl7.handover import Deliver
from wardtwin.services.hl7.mllp import MllpOptions, mllp_server

MAX_WARNINGS = 200
_HEADER = re.compile(rb"MSH([^\w\s])[^\r\n]*")
_OUTCOMES = ("accepted", "unused", "error", "not_committed")
_CAUSES = {
    "not_allowed": "it is not in --hl7-allow",
    "too_many": "too many are open",
    "tls": "the TLS handshake failed",
}


def hl7_listener(
    home: Home,
    site: Callable[[], Site],
    deliver: Deliver,
    registry: CollectorRegistry,
    options: MllpOptions,
) -> AbstractContextManager[str]:
    """Listen until the block ends, and yield the host and port.

    `site` gives the settings of the moment. `deliver` returns once the facts are on the disk. It
    raises `Refusal` if they are at fault, and another `WardtwinError` if we are.
    """
    return mllp_server(options, _Receiver(site, pseudonyms_of(home), deliver, registry))


class _Receiver:
    def __init__(
        self,
        site: Callable[[], Site],
        pseudonyms: Pseudonyms,
        deliver: Deliver,
        registry: CollectorRegistry,
    ) -> None:
        self._settings, self._pseudonyms, self._deliver = site, pseudonyms, deliver
        self._warned: set[str] = set()
        self._messages = Counter(
            "wardtwin_hl7_messages",
            "HL7 messages, by type and outcome: accepted, unused, error or not_committed.",
            ["type", "outcome"],
            registry=registry,
        )
        self._turned_away = Counter(
            "wardtwin_hl7_connections_refused",
            "MLLP connections closed unheard, by cause.",
            ["cause"],
            registry=registry,
        )
        # Prometheus sees no rise in a series that begins above zero.
        for name, outcome in product([*USED_TYPES, "other"], _OUTCOMES):
            self._messages.labels(name.replace("^", "_"), outcome)
        for cause in _CAUSES:
            self._turned_away.labels(cause)

    @property
    def _site(self) -> Site:
        return self._settings()

    @property
    def _format(self) -> Hl7Format:
        return self._site.reading.hl7

    def asks_for_answer(self, frame: bytes) -> bool:
        """False if MSH-15 and MSH-16 ask for an acknowledgement never, or only after an error."""
        header = _HEADER.search(frame)
        modes = (
            {mode.strip().upper() for mode in header[0].split(header[1])[14:16]}
            if header
            else set()
        )
        return not (modes & {b"NE", b"ER"}) or bool(modes & {b"AL", b"SU"})

    def answer(self, frame: bytes) -> bytes | None:
        return answer_batch(frame, self._answer) if is_batch(frame) else self._answer(frame)

    def _answer(self, frame: bytes) -> bytes | None:
        message = UNREADABLE
        try:
            message = Hl7Message.from_bytes(frame, self._format)
            if facts := facts_in(message, self._site, self._pseudonyms):
                self._deliver(facts)
        except Refusal as refusal:
            return self._acknowledge(message, "AE", refusal)
        except WardtwinError as error:
            self._count(message, "not_committed")
            self._warn(f"cannot store messages, so they get no answer: {error}")
            return None
        return self._acknowledge(message, "AA")

    def refuse(self, opening: bytes, refusal: Refusal) -> bytes:
        try:
            message = Hl7Message.from_bytes(opening, self._format)
        except Refusal:
            message = UNREADABLE
        return self._acknowledge(message, "AE", refusal)

    def turned_away(self, address: str, cause: str) -> None:
        self._turned_away.labels(cause).inc()
        self._warn(f"closed a connection from {address}: {_CAUSES[cause]}")

    def _acknowledge(
        self, message: Hl7Message, verdict: Verdict, refusal: Refusal | None = None
    ) -> bytes:
        self._count(message, "error" if refusal else "accepted")
        if refusal:
            self._warn(f"answered {verdict} to {message.type or 'a message'}: {refusal}")
        return message.acknowledgement(verdict, refusal).encode(message.encoding, "replace")

    def _count(self, message: Hl7Message, outcome: str) -> None:
        name = message.type if message.type in USED_TYPES else "other"
        if outcome == "accepted" and (cause := why_unused(message, self._site)):
            outcome = "unused"
            if name != "other":
                self._warn(f"left out {cause}")
        self._messages.labels(name.replace("^", "_"), outcome).inc()

    def _warn(self, text: str) -> None:
        """Say each thing once: a sender that is wrong stays wrong for thousands of messages."""
        if text not in self._warned and len(self._warned) < MAX_WARNINGS:
            self._warned.add(text)
            print(f"HL7: {text}", file=sys.stderr, flush=True)
