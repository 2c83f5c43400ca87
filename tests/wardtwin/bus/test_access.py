"""Who may read and publish what, on brokers of our own."""

import asyncio
import json
import socket
from contextlib import ExitStack, suppress
from dataclasses import replace

import pytest
from amqtt.broker import Broker

from bus_schemas.errors import BadInput
from bus_schemas.topics import Topics
from replay.runner import Pace
from tests.support import rig
from tests.support.brokers import BROKERS, guarded_broker
from tests.support.logs import bodies
from tests.support.sites import SMALL_TOML, small
from wardtwin.bus.address import login, password_of
from wardtwin.bus.embedded import embedded_broker
from wardtwin.bus.link import Link
from wardtwin.home import Home
from wardtwin.services.processes import Controls, Network, up
from wardtwin.services.provision import provision
from wardtwin.services.runs import Run

TOPICS = Topics("reference")


def received_until(link, last):
    """What a link gets, up to a message that marks the end."""
    got = []
    rig.wait_for(lambda: got.extend(link.receive(0.1)) or any(last in each for _, each in got))
    return got


def packet(kind, *parts):
    """An MQTT packet. Text gets its length in front, and bytes go as they are."""
    body = b"".join(
        len(part).to_bytes(2) + part.encode() if isinstance(part, str) else part for part in parts
    )
    return bytes([kind, len(body)]) + body


@pytest.mark.parametrize("kind", BROKERS)
def test_without_the_password_a_client_neither_reads_nor_publishes(tmp_path, kind):
    home = Home(tmp_path)
    with guarded_broker(kind, home) as url, ExitStack() as stack:
        twin = login(url, home, "twin")
        watcher = stack.enter_context(Link(twin, [TOPICS.events()]))
        with pytest.raises(BadInput, match="did not admit"), Link(replace(twin, password="x"), []):
            pass
        # A client library gives up when it is refused. These do not wait for the answer.
        strangers = []
        for flags, *account in ((2,), (0x82, "twin"), (0xC2, "twin", ""), (0xC2, "guest", "guest")):
            stranger = stack.enter_context(socket.create_connection((twin.host, twin.port)))
            stranger.settimeout(rig.PATIENCE_SECONDS)
            stranger.sendall(
                packet(0x10, "MQTT", bytes([4, flags, 0, 60]), f"c{len(strangers)}", *account)
                + packet(0x82, b"\0\1", TOPICS.events(), b"\0")
                + packet(0x30, TOPICS.events("forged"), b"forged")
            )
            strangers.append(stranger)
        for stranger in strangers:
            heard = b""
            with suppress(ConnectionResetError):
                while more := stranger.recv(1000):  # until the broker hangs up
                    heard += more
            assert heard in (b"", b"\x20\2\0\4", b"\x20\2\0\5")  # at most a refusal
        watcher.publish(TOPICS.events("true"), b"true")
        assert [content for _, content in received_until(watcher, b"true")] == [b"true"]


def test_on_mosquitto_an_agent_can_only_answer_as_itself(tmp_path):
    home = Home(tmp_path)
    (tmp_path / "site.toml").write_text(SMALL_TOML)
    with guarded_broker("mosquitto", home) as url, ExitStack() as stack:
        everything = [TOPICS.events(), TOPICS.head, TOPICS.inbox(), TOPICS.replies("+")]
        watcher, agent, feed = (
            stack.enter_context(Link(login(url, home, account), everything))
            for account in ("twin", "admitter", "feed")
        )
        for topic in (
            TOPICS.events("ward.discharged"),
            TOPICS.head,
            TOPICS.inbox("feed"),
            TOPICS.inbox("planner"),
            TOPICS.replies("feed"),
        ):
            agent.publish(topic, b"forged")
        agent.publish(TOPICS.inbox("admitter"), b"own")
        assert received_until(watcher, b"own") == [(TOPICS.inbox("admitter"), b"own")]

        watcher.publish(TOPICS.replies("feed"), b"private")
        watcher.publish(TOPICS.head, b"public")
        assert received_until(agent, b"public") == [(TOPICS.head, b"public")]
        assert [content for _, content in received_until(feed, b"public")] == [
            b"private",
            b"public",
        ]

        options = ("--site", tmp_path / "site.toml", "--broker", url, "--port", 0, "--speed", 0.001)
        stack.enter_context(rig.Service("serve", "twin", "--data", tmp_path, *options))
        received_until(agent, b"answered_through")
        logged = bodies(home)
        stay = json.loads(logged[1])["data"]["stays"][0]
        for source in ("admitter", "feed"):
            discharge = {
                "id": f"as-{source}",
                "source": source,
                "type": "ward.discharged",
                "time": "2026-01-05T00:00:00Z",
                "subject": stay["subject"],
                "data": {"unit": stay["data"]["unit"]},
            }
            agent.publish(TOPICS.inbox("admitter"), json.dumps(discharge))
            got = dict(received_until(agent, discharge["id"].encode()))
            assert json.loads(got[TOPICS.replies("admitter")])["code"] == "forbidden"
        assert bodies(home) == logged


@pytest.mark.parametrize("accounts", ["all", "one"])
def test_a_name_in_the_url_is_the_twins_and_an_agent_needs_it_only_without_its_own(
    tmp_path, accounts, caplog
):
    home, site = Home(tmp_path / "data"), small(clinic=False, waitlist=False)
    provision(home, tmp_path)
    passwords = tmp_path / "mosquitto" / "passwords"
    settings = f"password_file {passwords}\nacl_file {rig.ROOT / 'deploy/mosquitto/acl'}"
    if accounts == "one":
        passwords.write_text(passwords.read_text().splitlines()[0])
        settings = f"password_file {passwords}"
    with rig.mosquitto(tmp_path, settings) as url:
        named = url.replace("//", f"//twin:{password_of(home, 'twin')}@")
        up(home, Run(site, days=1), Pace(), Network(named), Controls())
    assert any('"source":"planner"' in body for body in bodies(home))
    assert ("no account for the planner" in caplog.text) == (accounts == "one")


@pytest.mark.parametrize("content", [None, "no certificate"])
def test_a_ca_file_that_cannot_be_used_is_named(tmp_path, monkeypatch, mosquitto, content):
    if content:
        (tmp_path / "ca.pem").write_text(content)
    monkeypatch.setenv("WARDTWIN_BROKER_CA_FILE", str(tmp_path / "ca.pem"))
    account = login(mosquitto.replace("mqtt:", "mqtts:"), Home(tmp_path), "twin")
    with pytest.raises(BadInput, match=r"CA_FILE: cannot read .*ca.pem"), Link(account, []):
        pass


@pytest.mark.parametrize("error", [ConnectionResetError, KeyError])
def test_the_embedded_broker_reports_its_errors_but_no_hang_up(
    tmp_path, monkeypatch, caplog, error
):
    start = Broker.start

    def fail():
        raise error

    async def start_and_fail(broker):
        asyncio.get_running_loop().call_soon(fail)
        await start(broker)

    monkeypatch.setattr(Broker, "start", start_and_fail)
    home = Home(tmp_path)
    with embedded_broker(home) as url, Link(login(url, home, "twin"), [TOPICS.head]):
        pass
    assert caplog.text.count("the embedded broker failed") == (error is KeyError)
