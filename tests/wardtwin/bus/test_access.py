"""Who may read and publish what, on brokers of our own."""

import json
import socket
from contextlib import ExitStack, suppress
from dataclasses import replace

import pytest

from bus_schemas.errors import BadInput
from bus_schemas.topics import Topics
from tests.support import rig
from tests.support.brokers import BROKERS, guarded_broker
from tests.support.logs import bodies
from tests.support.sites import SMALL_TOML
from wardtwin.bus.address import login
from wardtwin.bus.link import Link
from wardtwin.home import Home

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
