import select
import socket
import ssl
import subprocess
from contextlib import ExitStack, contextmanager, suppress
from itertools import product
from threading import Event

import hl7
import pytest
from hl7.client import MLLPClient
from prometheus_client import CollectorRegistry

from bus_schemas.errors import BadInput, Refusal, WardtwinError
from bus_schemas.messages.envelope import decode
from bus_schemas.replies import Confirmed
from bus_schemas.site import Site
from tests.support import rig
from tests.support.hl7_feed import RECORD_PREFIX, SURNAME, VISIT_PREFIX, adt, message, send, verdict
from wardtwin.home import Home
from wardtwin.intake.readers.hl7.message import MAX_MESSAGE_BYTES
from wardtwin.intake.spool import Spool
from wardtwin.services.hl7 import conversation, mllp
from wardtwin.services.hl7.handover import deliverer
from wardtwin.services.hl7.listener import hl7_listener

ADMIT = adt("A01", 1, "202403051430", control_id="first")
FRAME = b"\x0b" + ADMIT.encode() + b"\x1c\r"


class Feed:
    """A listener whose twin is a list."""

    def __init__(self, home):
        self.home, self.facts, self.registry = home, [], CollectorRegistry()

    def listening(self, deliver=None, **options):
        deliver, options = deliver or self.facts.extend, mllp.MllpOptions(0, **options)
        return hl7_listener(self.home, Site, deliver, self.registry, options)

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


def test_what_the_twin_refuses_is_an_error(feed):
    def deliver(_):
        raise Refusal("impossible", "a|b\rc")

    with feed.listening(deliver) as address:
        assert send(address, [ADMIT]) == [("AE", "first", "a b c")]


def test_our_own_fault_gets_no_answer_until_the_message_is_stored(feed, monkeypatch):
    monkeypatch.setattr(conversation, "RETRY_SECONDS", 0.01)
    mended = Event()

    def deliver(facts):
        if not mended.is_set():
            raise WardtwinError("the disk is full")
        feed.facts += facts

    with feed.listening(deliver) as address, connection(address) as link:
        link.sendall(FRAME)
        rig.wait_for(lambda: feed.count("messages", type="ADT_A01", outcome="not_committed") > 2)
        assert not select.select([link], [], [], 0)[0]
        mended.set()
        assert answer(link) == ("AA", "first") and len(feed.facts) == 1


def test_a_message_that_is_left_unanswered_ends_in_a_reset(feed):
    def deliver(_):
        raise WardtwinError("the disk is full")

    with ExitStack() as sender:
        with feed.listening(deliver) as address:
            link = sender.enter_context(connection(address))
            link.sendall(FRAME)
            rig.wait_for(lambda: feed.count("messages", type="ADT_A01", outcome="not_committed"))
        with pytest.raises(ConnectionResetError):
            link.recv(1)


def frames(count, modes):
    admissions = (adt("A01", visit, "202403051430") for visit in range(count))
    return [
        f"\x0b{text}\x1c\r".replace("|2.5\r", f"|2.5|||{modes}\r").encode() for text in admissions
    ]


@pytest.mark.parametrize("modes", ["NE|NE", "NE|", "ER|ER", "AL|NE", "|"])
@pytest.mark.parametrize("count", [50, 2000])
def test_all_is_stored_from_a_sender_that_reads_nothing_and_closes(feed, modes, count):
    with feed.listening() as address:
        sent = b"".join(frames(count, modes))
        with connection(address) as link:
            link.sendall(sent)
        rig.wait_for(lambda: feed.facts)
    assert len({fact.visit for fact in feed.facts}) == count


def test_a_sender_that_asks_for_no_answer_gets_one_only_while_it_waits(feed):
    first, *burst = frames(20, "NE|NE")
    with feed.listening() as address, connection(address) as link:
        link.sendall(first)
        assert answer(link) == ("AA", "1")
        link.sendall(b"".join(burst) + FRAME)
        assert answer(link) == ("AA", "first")
    assert len(feed.facts) == 21


@pytest.mark.parametrize("end", ["\r", "\r\n"])
@pytest.mark.parametrize("in_a_file", [False, True])
def test_a_batch_is_answered_by_a_batch(feed, end, in_a_file):
    bad, other = adt("A03", 1, SURNAME, control_id="second"), adt("A01", 2, "202403051430")
    text = f"BHS|^~\\&|PAS|GENERAL|TWIN||20240305||||B7\r{ADMIT}{bad}{other}BTS|3\r"
    if in_a_file:
        text = f"FHS|^~\\&|PAS|GENERAL|TWIN||20240305||||F9\r{text}FTS|1\r"
    with feed.listening() as address, MLLPClient("127.0.0.1", int(address.split(":")[1])) as client:
        reply = client.send(f"\x0b{text}\x1c".replace("\r", end).encode() + b"\r")
    file = hl7.parse_file(reply.decode().strip("\x0b\x1c\r"))
    (batch,) = file
    assert [str(each.segment("MSA")[1:3]) for each in batch] == ["AA|first", "AE|second", "AA|1"]
    assert [str(batch.header[n]) for n in (3, 5, 12)] == ["TWIN", "PAS", "B7"]
    assert str(batch.trailer) == "BTS|3" and len(feed.facts) == 2
    assert not in_a_file or (str(file.header[12]), str(file.trailer)) == ("F9", "FTS|1")


def test_the_series_of_the_alert_start_at_zero(feed):
    with feed.listening():
        for name, outcome in product(["ADT_A01", "SIU_S12", "other"], ["error", "not_committed"]):
            assert feed.count("messages", type=name, outcome=outcome) == 0
        assert feed.count("connections_refused", cause="not_allowed") == 0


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
    monkeypatch.setattr(conversation, "STALL_SECONDS", 0.2)
    with feed.listening() as address, connection(address) as link, connection(address) as surplus:
        assert answer(surplus) is None
        link.sendall(FRAME[:40])
        assert answer(link) is None
    assert feed.count("connections_refused", cause="too_many") == 1


@pytest.mark.parametrize(("allow", "heard"), [("127.0.0.0/8", True), ("127.0.0.2", False)])
def test_only_allowed_senders_are_heard(feed, allow, heard):
    with feed.listening(allow=(allow,)) as address, connection(address) as link:
        with suppress(ConnectionError):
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


def test_a_change_of_number_in_latin_1_crosses_the_bus_and_training_does_not(feed):
    reports = []

    def ask(report, _seconds):
        reports.append(decode(report.encode()).data)
        return Confirmed(id=report.id, seq=0)

    changed = adt("A06", 2, "202403051430", "Süd").replace("|P|2.5", "|P|2.5||||||8859/1")
    changed += f"MRG|||||{VISIT_PREFIX}1\r"
    with (
        feed.listening(deliverer(feed.home, Spool(feed.home), ask)) as address,
        connection(address) as link,
    ):
        for text in (ADMIT.replace("|P|", "|T|"), changed):
            link.sendall(b"\x0b" + text.encode("latin-1") + b"\x1c\r")
            assert answer(link)[0] == "AA"
    (report,) = reports
    assert report.movements[0].location == "Süd"
    assert report.renumberings[0].visit == report.movements[0].visit
    assert feed.count("messages", type="ADT_A01", outcome="unused") == 1
