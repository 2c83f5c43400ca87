import socket
import ssl
import subprocess
from contextlib import contextmanager, suppress
from threading import Event

import pytest
from prometheus_client import CollectorRegistry

from bus_schemas.errors import BadInput, Refusal
from bus_schemas.site import Site
from tests.support import rig
from tests.support.hl7_feed import RECORD_PREFIX, SURNAME, VISIT_PREFIX, adt, message, send, verdict
from wardtwin.home import Home
from wardtwin.intake.readers.hl7.message import MAX_MESSAGE_BYTES
from wardtwin.services.hl7 import mllp
from wardtwin.services.hl7.listener import hl7_listener

ADMIT = adt("A01", 1, "202403051430", control_id="first")
FRAME = b"\x0b" + ADMIT.encode() + b"\x1c\r"


class Feed:
    """A listener whose twin is a list."""

    def __init__(self, home):
        self.home, self.facts, self.registry = home, [], CollectorRegistry()

    def listening(self, deliver=None, **options):
        deliver, options = deliver or self.facts.extend, mllp.MllpOptions(0, **options)
        return hl7_listener(self.home, Site(), deliver, self.registry, options)

    def count(self, metric, **labels):
        return self.registry.get_sample_value(f"wardtwin_hl7_{metric}_total", labels)


@pytest.fixture
def feed(tmp_path):
    return Feed(Home(tmp_path))


@contextmanager
def connection(address, tls=None):
    host, port = address.split(":")
    link = socket.create_connection((host, int(port)), rig.PATIENCE_SECONDS)
    with tls.wrap_socket(link, server_hostname="localhost") if tls else link as link:
        yield link


def answer(link):
    """The next acknowledgement's MSA, or None if the connection is closed."""
    frame = b""
    with suppress(ConnectionError, ssl.SSLError):
        while not frame.endswith(b"\x1c\r") and (byte := link.recv(1)):
            frame += byte
    return verdict(frame) if frame else None


def test_good_unused_and_bad_messages_get_their_answers(feed, capsys):
    bad = adt("A03", 1, SURNAME, control_id="third")
    unused = message("ORU^R01", "202403051430", control_id="second")
    with feed.listening() as address:
        answers = send(address, [ADMIT, unused, bad, SURNAME, ADMIT + ADMIT])
    assert answers == [
        ("AA", "first"),
        ("AA", "second"),
        ("AE", "third", "EVN-6 is not a time like 202403051430"),
        ("AE", "", "the message does not begin with an MSH segment"),
        ("AE", "first", "the frame holds more than one message"),
    ]
    assert [fact.kind for fact in feed.facts] == ["admit"]
    assert feed.count("messages", type="ADT_A01", outcome="accepted") == 1
    assert feed.count("messages", type="other", outcome="unused") == 1
    assert feed.count("messages", type="ADT_A03", outcome="error") == 1
    shown = repr((feed.facts, capsys.readouterr()))
    assert not any(secret in shown for secret in (SURNAME, RECORD_PREFIX, VISIT_PREFIX))


def test_the_acknowledgement_waits_for_the_commit(feed):
    asked, committed = Event(), Event()

    def deliver(_):
        asked.set()
        committed.wait(rig.PATIENCE_SECONDS)

    with feed.listening(deliver) as address, connection(address) as link:
        link.sendall(FRAME)
        assert asked.wait(rig.PATIENCE_SECONDS)
        link.settimeout(0.2)
        with pytest.raises(TimeoutError):
            link.recv(1)
        link.settimeout(rig.PATIENCE_SECONDS)
        committed.set()
        assert answer(link) == ("AA", "first")


@pytest.mark.parametrize(
    ("error", "code"), [(TimeoutError(), "AR"), (Refusal("impossible", "a|b\rc"), "AE")]
)
def test_what_the_twin_does_not_commit_is_not_accepted(feed, error, code):
    def deliver(_):
        raise error

    with feed.listening(deliver) as address:
        ((found, control_id, _),) = send(address, [ADMIT])
    assert (found, control_id) == (code, "first")


def test_frames_may_be_split_joined_or_abandoned(feed):
    with feed.listening() as address, connection(address) as link:
        link.sendall(FRAME + b"\n" + FRAME[:-1])
        assert answer(link) == ("AA", "first")
        link.sendall(FRAME[-1:] + FRAME[:40] + FRAME)
        assert [answer(link), answer(link)] == [("AA", "first")] * 2
    assert len(feed.facts) == 3


def test_an_oversize_message_is_refused_before_its_end_and_the_feed_goes_on(feed):
    with feed.listening() as address, connection(address) as link:
        link.sendall(FRAME[:-2] + b"OBX|" + b"x" * MAX_MESSAGE_BYTES)
        assert answer(link) == ("AE", "first", "the message is over 10,000,000 bytes")
        link.sendall(b"x" * 200_000 + b"\x1c\r" + FRAME)
        assert answer(link) == ("AA", "first")
    assert len(feed.facts) == 1


def test_a_frame_inside_another_protocol_is_not_taken(feed):
    with feed.listening() as address, connection(address) as link:
        link.sendall(b"POST / HTTP/1.1\r\n\r\n" + FRAME)
        assert (answer(link)[0], answer(link), feed.facts) == ("AE", None, [])


def test_stalled_and_surplus_connections_are_closed(feed, monkeypatch):
    monkeypatch.setattr(mllp, "MAX_CONNECTIONS", 1)
    monkeypatch.setattr(mllp, "STALL_SECONDS", 0.2)
    with feed.listening() as address, connection(address) as link, connection(address) as surplus:
        assert answer(surplus) is None
        link.sendall(FRAME[:40])
        assert answer(link) is None
    assert feed.count("connections_refused", cause="too_many") == 1


@pytest.mark.parametrize(("allow", "heard"), [("127.0.0.0/8", True), ("127.0.0.2", False)])
def test_only_allowed_senders_are_heard(feed, allow, heard):
    with feed.listening(allow=(allow,)) as address, connection(address) as link:
        link.sendall(FRAME)
        assert bool(answer(link)) == bool(feed.facts) == heard


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"host": "0.0.0.0"}, "anyone who can reach"),
        ({"allow": ("pas",)}, "an address or a network"),
        ({"client_ca": "ca.pem"}, "give --hl7-cert"),
        ({"certificate": "missing.pem"}, "PEM files"),
    ],
)
def test_unsafe_or_wrong_options_are_refused(feed, options, cause):
    with pytest.raises(BadInput, match=cause), feed.listening(**options):
        pass


def test_tls_with_a_client_certificate(feed, tmp_path):
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost"
    command = [rig.program("openssl"), *request.split(), "-out", cert, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    anonymous, known = (ssl.create_default_context(cafile=cert) for _ in range(2))
    known.load_cert_chain(cert, key)
    with feed.listening(certificate=cert, key=key, client_ca=cert) as address:
        with connection(address) as plain:
            plain.sendall(FRAME)
            rig.wait_for(lambda: feed.count("connections_refused", cause="tls"))
        for tls, expected in [(anonymous, None), (known, ("AA", "first"))]:
            with connection(address, tls) as link:
                with suppress(OSError):
                    link.sendall(FRAME)
                assert answer(link) == expected
    assert len(feed.facts) == 1
