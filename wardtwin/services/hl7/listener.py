"""The live feed: each message is read, handed to the twin, and only then acknowledged."""

import sys
from contextlib import AbstractContextManager

from prometheus_client import CollectorRegistry, Counter

from bus_schemas.errors import Refusal, WardtwinError
from bus_schemas.site import Site
from wardtwin.home import Home
from wardtwin.intake.pseudonyms import Pseudonyms, pseudonyms_of
from wardtwin.intake.readers.hl7.facts import USED_TYPES, facts_in
from wardtwin.intake.readers.hl7.message import UNREADABLE, Hl7Message, Verdict
from wardtwin.services.hl7.handover import Deliver
from wardtwin.services.hl7.mllp import MllpOptions, mllp_server

MAX_WARNINGS = 200
_OUTCOMES = {"AA": "accepted", "AE": "error", "AR": "not_committed"}
_CAUSES = {
    "not_allowed": "it is not in --hl7-allow",
    "too_many": "too many are open",
    "tls": "the TLS handshake failed",
}


def hl7_listener(
    home: Home, site: Site, deliver: Deliver, registry: CollectorRegistry, options: MllpOptions
) -> AbstractContextManager[str]:
    """Listen until the block ends, and yield the host and port.

    `deliver` returns once the twin has committed the facts. It raises `Refusal` if it never will,
    and `TimeoutError` if it has not yet.
    """
    return mllp_server(options, _Receiver(site, pseudonyms_of(home), deliver, registry))


class _Receiver:
    def __init__(
        self, site: Site, pseudonyms: Pseudonyms, deliver: Deliver, registry: CollectorRegistry
    ) -> None:
        self._site, self._pseudonyms, self._deliver = site, pseudonyms, deliver
        self._encoding = site.reading.hl7.encoding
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

    def answer(self, frame: bytes) -> bytes:
        message = UNREADABLE
        try:
            message = Hl7Message(frame.decode(self._encoding, "replace"))
            if facts := facts_in(message, self._site, self._pseudonyms):
                self._deliver(facts)
        except Refusal as refusal:
            return self._acknowledge(message, "AE", refusal)
        except (OSError, WardtwinError):
            late = Refusal("late", "the twin has not committed the message: send it again")
            return self._acknowledge(message, "AR", late)
        return self._acknowledge(message, "AA")

    def refuse(self, opening: bytes, refusal: Refusal) -> bytes:
        try:
            message = Hl7Message(opening.decode(self._encoding, "replace"))
        except Refusal:
            message = UNREADABLE
        return self._acknowledge(message, "AE", refusal)

    def turned_away(self, address: str, cause: str) -> None:
        self._turned_away.labels(cause).inc()
        self._warn(f"closed a connection from {address}: {_CAUSES[cause]}")

    def _acknowledge(
        self, message: Hl7Message, verdict: Verdict, refusal: Refusal | None = None
    ) -> bytes:
        name = message.type if message.type in USED_TYPES else "other"
        outcome = "unused" if (name, verdict) == ("other", "AA") else _OUTCOMES[verdict]
        self._messages.labels(name.replace("^", "_"), outcome).inc()
        if refusal:
            self._warn(f"answered {verdict} to {message.type or 'a message'}: {refusal}")
        return message.acknowledgement(verdict, refusal).encode(self._encoding, "replace")

    def _warn(self, text: str) -> None:
        """Say each thing once: a sender that is wrong stays wrong for thousands of messages."""
        if text not in self._warned and len(self._warned) < MAX_WARNINGS:
            self._warned.add(text)
            print(f"HL7: {text}", file=sys.stderr, flush=True)
