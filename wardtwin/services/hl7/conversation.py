"""One MLLP connection: its frames in turn, and an answer to each."""

import re
import select
import socket
import ssl
import struct
import time
from threading import Event
from typing import Protocol

from bus_schemas.errors import Refusal
from wardtwin.intake.readers.hl7.message import MAX_MESSAGE_BYTES

START, END = b"\x0b", b"\x1c\r"
STALL_SECONDS = 60  # within a handshake, a frame or an answer; between frames there is no limit
RETRY_SECONDS = 1.0
POLL_SECONDS = 0.2
LULL_SECONDS = 0.01  # a pause that ends a burst
BURST_SECONDS = 0.5
_CHUNK_BYTES = 65_536
_BETWEEN_FRAMES = re.compile(rb"[\r\n\0 ]*")


class Receiver(Protocol):
    def answer(self, frame: bytes) -> bytes | None:
        """The acknowledgement, or `None` if the frame cannot be stored now, through our fault."""

    def asks_for_answer(self, frame: bytes) -> bool:
        """Whether the frame's sender has asked to hear that it was taken."""

    def refuse(self, opening: bytes, refusal: Refusal) -> bytes:
        """The answer to what cannot be taken as a frame."""

    def turned_away(self, address: str, cause: str) -> None:
        """A connection was closed unheard: `not_allowed`, `too_many` or `tls`."""


def reset_on_close(link: socket.socket, wanted: bool) -> None:
    """Whether closing resets the connection.

    Mirth may take an orderly close without an answer for a delivery, but queues after a reset.
    """
    link.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", wanted, 0))


class Conversation:
    """Takes every whole frame that has arrived, even once the sender has gone or we are closing."""

    def __init__(self, link: socket.socket, receiver: Receiver, closing: Event) -> None:
        self._link, self._receiver, self._closing = link, receiver, closing
        self._pending = bytearray()
        self._has_ended = False  # nothing more will be read
        self._cannot_hear = False  # an answer could not be sent
        self._does_not_wait = False  # it asked for no answer, and sent on without one

    def run(self) -> None:
        """Return at the end of the connection. Raises `EOFError` if a frame is left unanswered."""
        pending = self._pending
        while pending or not self._has_ended:
            if not pending:
                self._wait_for_data()
            elif filler := self._filler():
                del pending[:filler]
            elif pending.startswith(START):
                self._take_frame()
            else:
                refusal = Refusal("malformed", "not MLLP: a frame begins with the byte 0x0B")
                self._send(self._receiver.refuse(bytes(pending[:4096]), refusal))
                break
        if not self._closing.is_set():
            reset_on_close(self._link, False)

    def _filler(self) -> int:
        found = _BETWEEN_FRAMES.match(self._pending)
        return found.end() if found else 0

    def _take_frame(self) -> None:
        pending, searched = self._pending, 0
        while (end := pending.find(END, searched)) < 0 and len(pending) <= MAX_MESSAGE_BYTES + 2:
            searched = len(pending) - 1
            self._require_more()
        if 0 <= end <= MAX_MESSAGE_BYTES + 1:
            # A sender that gave up on a frame starts the next without ending it.
            frame = bytes(pending[pending.rfind(START + b"MSH", 1, end) + 1 or 1 : end])
            del pending[: end + len(END)]
            return self._answer(frame)
        refusal = Refusal("too_large", f"the message is over {MAX_MESSAGE_BYTES:,} bytes")
        self._send(self._receiver.refuse(bytes(pending[1:4096]), refusal))
        while (end := pending.find(END)) < 0:
            del pending[:-1]
            self._require_more()
        del pending[: end + len(END)]

    def _answer(self, frame: bytes) -> None:
        """Store a frame, and then answer it.

        Our own fault gets silence, since a sender sets a rejected message aside but resends after
        a timeout. One that asks for no answer gets none once it has shown that it does not wait:
        many engines pass on a source's MSH-15 and wait all the same.
        """
        is_asked = self._receiver.asks_for_answer(frame)
        while (answer := self._receiver.answer(frame)) is None:
            self._read_ahead()
            if (is_asked and self._has_ended) or self._closing.wait(RETRY_SECONDS):
                raise EOFError
        self._read_ahead()
        self._does_not_wait |= not is_asked and len(self._pending) > self._filler()
        if is_asked or not self._does_not_wait:
            self._send(answer)

    def _send(self, answer: bytes) -> None:
        try:
            if not self._cannot_hear:
                self._link.sendall(START + answer + END)
        except OSError:
            self._cannot_hear = True

    def _read_ahead(self) -> None:
        """Take in a burst first, since an answer to a sender that has closed voids what is left."""
        patience, gives_up = 0.0, time.monotonic() + BURST_SECONDS
        while len(self._pending) < MAX_MESSAGE_BYTES and time.monotonic() < gives_up:
            if not self._read(patience):
                return
            patience = LULL_SECONDS

    def _wait_for_data(self) -> bool:
        if not self._closing.is_set():
            return self._read(POLL_SECONDS)
        before = len(self._pending)
        self._read_ahead()
        self._has_ended = True
        return len(self._pending) > before

    def _require_more(self) -> None:
        gives_up = time.monotonic() + STALL_SECONDS
        while not self._wait_for_data():
            if self._has_ended or time.monotonic() > gives_up:
                raise EOFError

    def _read(self, timeout_seconds: float) -> bool:
        """Add what comes within that time to what is pending. False if nothing does."""
        link = self._link
        is_decrypted = isinstance(link, ssl.SSLSocket) and link.pending()
        if self._has_ended or not (
            is_decrypted or select.select([link], [], [], timeout_seconds)[0]
        ):
            return False
        try:
            data = link.recv(_CHUNK_BYTES)
        except OSError:
            data = b""
        self._pending += data
        self._has_ended = not data
        return bool(data)
