"""An MLLP server: frames over TCP or TLS from allowed addresses, each answered in turn."""

import socket
import ssl
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network
from pathlib import Path
from threading import Event, Thread

from bus_schemas.errors import BadInput
from wardtwin.network.ports import LOOPBACK, listen
from wardtwin.services.hl7.conversation import STALL_SECONDS, Conversation, Receiver, reset_on_close

MAX_CONNECTIONS = 64
CLOSING_SECONDS = 8  # to store what has been received; a supervisor kills after ten


@dataclass(frozen=True)
class MllpOptions:
    """`allow` holds addresses or networks. With `client_ca`, senders need a certificate from it."""

    port: int
    host: str = LOOPBACK
    allow: tuple[str, ...] = ()
    certificate: Path | None = None
    key: Path | None = None
    client_ca: Path | None = None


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
            with suppress(OSError):
                reset_on_close(link, True)
            threads = [thread for thread in threads if thread.is_alive()]
            allowed = not self._networks or any(ip_address(address) in n for n in self._networks)
            if allowed and len(threads) < MAX_CONNECTIONS:
                threads.append(Thread(target=self._serve, args=(link, address), daemon=True))
                threads[-1].start()
            else:
                self._receiver.turned_away(address, "too_many" if allowed else "not_allowed")
                link.close()
        gives_up = time.monotonic() + CLOSING_SECONDS
        for thread in threads:
            thread.join(max(0, gives_up - time.monotonic()))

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
            Conversation(link, self._receiver, self.closing).run()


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
