"""An MLLP server: frames over TCP or TLS from allowed addresses, each answered in turn."""

import select
import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network
from pathlib import Path
from threading import Event, Thread
from typing import Protocol

from bus_schemas.errors import BadInput, Refusal
from wardtwin.intake.readers.hl7.message import MAX_MESSAGE_BYTES
from wardtwin.network.ports import LOOPBACK, listen

START, END = b"\x0b", b"\x1c\r"
MAX_CONNECTIONS = 64
STALL_SECONDS = 60  # within a handshake, a frame or an answer; between frames there is no limit
_CHUNK_BYTES = 65_536
_BETWEEN_FRAMES = b"\r\n\0 "


@dataclass(frozen=True)
class MllpOptions:
    """`allow` holds addresses or networks. With `client_ca`, senders need a certificate from it."""

    port: int
    host: str = LOOPBACK
    allow: tuple[str, ...] = ()
    certificate: Path | None = None
    key: Path | None = None
    client_ca: Path | None = None


class Receiver(Protocol):
    def answer(self, frame: bytes) -> bytes: ...

    def refuse(self, opening: bytes, refusal: Refusal) -> bytes:
        """The answer to what cannot be taken as a frame."""

    def turned_away(self, address: str, cause: str) -> None:
        """A connection was closed unheard: `not_allowed`, `too_many` or `tls`."""


@contextmanager
def mllp_server(options: MllpOptions, receiver: Receiver) -> Iterator[str]:
    """Listen on threads of its own, and yield the host and port."""
    server = _Server(_networks(options), _tls(options), receiver)
    if not (options.host in (LOOPBACK, "localhost") or options.allow or options.client_ca):
        raise BadInput(
            f"anyone who can reach {options.host} could send admissions: name the senders "
            "with --hl7-allow ADDRESS, or ask for certificates with --hl7-client-ca FILE"
        )
    with listen(options.host, options.port, "--hl7-port") as listener:
        host, port = listener.getsockname()
        thread = Thread(target=server.accept, args=(listener,), name="mllp", daemon=True)
        thread.start()
        try:
            yield f"{host}:{port}"
        finally:
            server.closing.set()
            thread.join()


class _Server:
    def __init__(
        self,
        networks: list[IPv4Network | IPv6Network],
        tls: ssl.SSLContext | None,
        receiver: Receiver,
    ) -> None:
        self._networks, self._tls, self._receiver = networks, tls, receiver
        self.closing = Event()

    def accept(self, listener: socket.socket) -> None:
        threads: list[Thread] = []
        listener.settimeout(0.2)
        while not self.closing.is_set():
            try:
                link, (address, _) = listener.accept()
            except OSError:
                continue
            threads = [thread for thread in threads if thread.is_alive()]
            allowed = not self._networks or any(ip_address(address) in n for n in self._networks)
            if allowed and len(threads) < MAX_CONNECTIONS:
                threads.append(Thread(target=self._serve, args=(link, address), daemon=True))
                threads[-1].start()
            else:
                self._receiver.turned_away(address, "too_many" if allowed else "not_allowed")
                link.close()

    def _serve(self, link: socket.socket, address: str) -> None:
        try:
            link.settimeout(STALL_SECONDS)
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            link.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, True)
            if self._tls:
                link = self._tls.wrap_socket(link, server_side=True)
        except OSError:
            self._receiver.turned_away(address, "tls")
            link.close()
            return
        with link, suppress(OSError, EOFError):
            self._converse(link)

    def _converse(self, link: socket.socket) -> None:
        pending = bytearray()
        while not self.closing.is_set():
            del pending[: len(pending) - len(pending.lstrip(_BETWEEN_FRAMES))]
            if not pending:
                if _has_data(link):
                    pending += _receive(link)
            elif pending.startswith(START):
                self._take_frame(link, pending)
            else:
                refusal = Refusal("malformed", "not MLLP: a frame begins with the byte 0x0B")
                link.sendall(START + self._receiver.refuse(bytes(pending), refusal) + END)
                return

    def _take_frame(self, link: socket.socket, pending: bytearray) -> None:
        searched = 0
        while (end := pending.find(END, searched)) < 0 and len(pending) <= MAX_MESSAGE_BYTES + 2:
            searched = len(pending) - 1
            pending += _receive(link)
        if 0 <= end <= MAX_MESSAGE_BYTES + 1:
            # A sender that gave up on a frame starts the next without ending it.
            frame = bytes(pending[pending.rfind(START + b"MSH", 1, end) + 1 or 1 : end])
            link.sendall(START + self._receiver.answer(frame) + END)
        else:
            refusal = Refusal("too_large", f"the message is over {MAX_MESSAGE_BYTES:,} bytes")
            link.sendall(START + self._receiver.refuse(bytes(pending[1:4096]), refusal) + END)
            while (end := pending.find(END)) < 0:
                pending[:] = pending[-1:] + _receive(link)
        del pending[: end + len(END)]


def _has_data(link: socket.socket) -> bool:
    if isinstance(link, ssl.SSLSocket) and link.pending():
        return True
    return bool(select.select([link], [], [], 0.2)[0])


def _receive(link: socket.socket) -> bytes:
    if not (data := link.recv(_CHUNK_BYTES)):
        raise EOFError
    return data


def _networks(options: MllpOptions) -> list[IPv4Network | IPv6Network]:
    try:
        return [ip_network(text.strip(), strict=False) for text in options.allow]
    except ValueError:
        raise BadInput("--hl7-allow takes an address or a network, like 10.1.2.0/24") from None


def _tls(options: MllpOptions) -> ssl.SSLContext | None:
    if not options.certificate:
        if options.key or options.client_ca:
            raise BadInput("--hl7-key and --hl7-client-ca need TLS: give --hl7-cert too")
        return None
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(options.certificate, options.key, password="")
        if options.client_ca:
            context.load_verify_locations(options.client_ca)
            context.verify_mode = ssl.CERT_REQUIRED
    except OSError as error:
        raise BadInput(
            "--hl7-cert, --hl7-key and --hl7-client-ca take PEM files, the key without a "
            f"passphrase: {error.strerror}"
        ) from None
    return context
