"""Bad messages, sent over a real broker to a running twin."""

import json
import re
from contextlib import ExitStack
from queue import Queue
from types import SimpleNamespace
from urllib.request import urlopen

import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from replay.log import EventLog
from tests.support import rig
from tests.support.sites import SMALL_TOML

pytestmark = pytest.mark.xdist_group("bad_messages")


@pytest.fixture(scope="module")
def twin(tmp_path_factory):
    """A twin in lockstep that has had one answer from us, and waits for the next."""
    folder = tmp_path_factory.mktemp("twin")
    (folder / "site.toml").write_text(re.sub("(delay|planner) = .*", r'\1 = "off"', SMALL_TOML))
    slots, replies = Queue(), Queue()
    client = Client(CallbackAPIVersion.VERSION2)
    client.on_subscribe = lambda *_: replies.put("subscribed")
    client.on_message = lambda _, __, message: (
        replies if "/replies/" in message.topic else slots
    ).put(json.loads(message.payload))

    def send(content, sender="admitter"):
        content = json.dumps(content) if isinstance(content, dict) else content
        client.publish(f"wardtwin/reference/inbox/{sender}", content, qos=1)
        return replies.get(timeout=rig.PATIENCE_SECONDS)

    with ExitStack() as stack:
        url = stack.enter_context(rig.mosquitto(folder))
        client.connect("127.0.0.1", int(url.rpartition(":")[2]))
        client.loop_start()
        stack.callback(client.loop_stop)
        stack.callback(client.disconnect)
        topics = ("events/clinic.slot_opened", "replies/admitter", "replies/feed")
        client.subscribe([(f"wardtwin/reference/{topic}", 1) for topic in topics])
        replies.get(timeout=rig.PATIENCE_SECONDS)
        options = ("--data", folder, "--site", folder / "site.toml", "--broker", url, "--port", 0)
        service = stack.enter_context(
            rig.Service("serve", "twin", *options, "--speed", "max", "--silence", 600)
        )
        passed = slots.get(timeout=rig.PATIENCE_SECONDS)
        assert send(answer(passed))["kind"] == "confirmed"
        yield SimpleNamespace(
            send=send,
            passed=passed,
            slot=slots.get(timeout=rig.PATIENCE_SECONDS),
            metrics=service.says(r"Metrics: +(\S+)")[1],
            log=folder,
        )


def answer(slot, **changes):
    return {
        "specversion": "1.0",
        "id": f"answer-{slot['seq']}",
        "source": "admitter",
        "type": "action.slot_decided",
        "time": slot["time"],
        "cause": slot["id"],
        "data": {"admit": False, "serve": "nobody"},
    } | changes


def discharge(twin, source):
    stay = {"type": "ward.discharged", "subject": "ab" * 8, "data": {"unit": "general_surgery"}}
    return answer(twin.slot, source=source, **stay)


BAD = {
    "not JSON": (lambda twin: b"\xff{", "malformed", "JSON"),
    "empty": (lambda twin: b"", "malformed", "JSON"),
    "deeply nested": (lambda twin: "[" * 100_000, "malformed", "JSON"),
    "oversized": (lambda twin: " " * 5_000_000, "oversized", "bytes"),
    "unknown type": (lambda twin: answer(twin.slot, type="action.dance"), "unknown_type", "type"),
    "missing field": (lambda twin: answer(twin.slot, data={"admit": False}), "malformed", "serve"),
    "time with no zone": (lambda t: answer(t.slot, time="2026-01-05T08:30"), "malformed", "time"),
    "a name as subject": (lambda t: answer(t.slot, subject="Ann Other"), "malformed", "subject"),
    "another's source": (lambda twin: answer(twin.slot, source="planner"), "forbidden", "inbox"),
    "another's type": (lambda twin: discharge(twin, "admitter"), "forbidden", "ward.discharged"),
    "a repeat": (lambda twin: answer(twin.passed), "repeat", "already"),
    "a slot that has passed": (lambda t: answer(t.passed, id="again"), "no_question", "cause"),
    "nobody to serve": (
        lambda twin: answer(twin.slot, data={"admit": False, "serve": "walk_in"}),
        "impossible",
        "no walk-in is waiting",
    ),
}


def sample(twin, name):
    found = re.search(rf"^{name} (\S+)", urlopen(twin.metrics).read().decode(), re.MULTILINE)
    return float(found[1]) if found else 0


def head(twin):
    with EventLog(twin.log / "log.sqlite") as log:
        return log.head


@pytest.mark.parametrize("case", BAD)
def test_it_is_refused_with_a_reason_and_counted_and_changes_nothing(twin, case):
    make, code, words = BAD[case]
    metric = rf'wardtwin_refusals_total\{{code="{code}",sender="admitter"\}}'
    counted, logged = sample(twin, metric), head(twin)
    reply = twin.send(make(twin))
    assert (reply["kind"], reply["code"]) == ("refused", code)
    assert words in reply["reason"] and "Ann" not in reply["reason"]
    assert sample(twin, metric) == counted + 1
    assert head(twin) == logged


def test_a_simulated_hospital_takes_nothing_from_a_feed(twin):
    assert twin.send(discharge(twin, "feed"), "feed")["code"] == "forbidden"


def test_catch_up_gives_the_events_after_a_seq(twin):
    page = twin.send(answer(twin.slot, type="request.page", data={"after": 2}))
    assert [json.loads(body)["seq"] for body in page["events"]] == list(range(3, head(twin) + 1))
