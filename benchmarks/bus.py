"""Durable intake beside raw paho, the time from a slot to its settled action, and the fold's rate.

python -m benchmarks.bus
"""

import json
import socket
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event, Semaphore

import numpy as np
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from bus_schemas.messages.envelope import Message
from bus_schemas.messages.facts import Movement
from bus_schemas.messages.intake import Reported
from bus_schemas.site.agents import ROLES
from bus_schemas.topics import Topics
from tests.support import rig
from twin.state import State
from wardtwin.home import Home
from wardtwin.intake.pseudonyms import pseudonyms_of

MESSAGES, IN_FLIGHT, ROUNDS = 8000, 500, 3
DAYS, SECONDS_A_DAY, FOLDS = 12, 4, 10
TOPICS = Topics("reference")


@contextmanager
def listening(url, topic, on_message):
    """Plain paho, tuned as wardtwin tunes it."""
    client, subscribed = Client(CallbackAPIVersion.VERSION2), Event()
    client.max_inflight_messages_set(0)
    client.on_socket_open = lambda _, __, s: s.setsockopt(socket.SOL_TCP, socket.TCP_NODELAY, 1)
    client.on_subscribe = lambda *_: subscribed.set()
    client.on_message = lambda _, __, message: on_message(message.payload)
    client.connect("127.0.0.1", int(url.rpartition(":")[2]))
    client.subscribe(topic, 1)
    client.loop_start()
    subscribed.wait()
    yield client
    client.disconnect()
    client.loop_stop()


def produce(url, topic, texts, confirmed):
    """Publish with a window, which a confirmation or else the broker's own receipt moves on."""
    room = Semaphore(IN_FLIGHT)

    def on_reply(text):
        reply = json.loads(text)
        assert reply["kind"] == "confirmed", reply
        room.release(1 + len(reply.get("also", ())))

    with listening(url, TOPICS.replies("feed"), on_reply) as client:
        if not confirmed:
            client.on_publish = lambda *_: room.release()
        began = time.monotonic()
        for text in texts:
            assert room.acquire(timeout=60)
            client.publish(topic, text, qos=1)
        for _ in range(IN_FLIGHT):
            assert room.acquire(timeout=60)
    return began


def rate(url, inbox, outbox, texts):
    """Messages a second, from a producer's process to a consumer's."""
    arrivals = []
    with (
        ProcessPoolExecutor(1) as producer,
        listening(url, outbox, lambda _: arrivals.append(time.monotonic())),
    ):
        began = producer.submit(produce, url, inbox, texts, inbox != outbox).result()
        rig.wait_for(lambda: len(arrivals) == len(texts), "every message")
    return len(texts) / (arrivals[-1] - began)


def reports(home, kind, batch):
    """What the HL7 listener sends for an A01 or an A03, one patient a message."""
    now, key_id = datetime.now(UTC), pseudonyms_of(home).key_id
    at = int(now.timestamp())
    return [
        Message(
            id=f"{kind}-{number}",
            source="feed",
            type=Reported.TYPE,
            time=now,
            data=Reported(
                key_id=key_id, movements=(Movement(f"{number:032x}", kind, at, at, "west"),)
            ),
        ).encode()
        for number in range(batch * MESSAGES, (batch + 1) * MESSAGES)
    ]


def intake(folder, url):
    home, site = Home(folder / "real"), folder / "real.toml"
    site.write_text('name = "reference"\nwards.west.beds = 100000\nagents.planner = "off"')
    options = ("--data", home.path, "--site", site, "--broker", url, "--port", 0)
    raw, durable = [], []
    with rig.Service("serve", "twin", "--live-feed", *options) as twin:
        twin.says("Ctrl-C")
        for batch in range(ROUNDS):
            texts = reports(home, "admit", batch)
            raw.append(rate(url, "raw", "raw", texts))
            durable.append(rate(url, TOPICS.inbox("feed"), TOPICS.events("ward.admitted"), texts))
    print(f"raw paho, one hop: {np.median(raw):,.0f} messages/s")
    print(
        f"durable intake and republishing: {np.median(durable):,.0f} messages/s, "
        f"{np.median(durable) / np.median(raw):.0%} of raw (target: 25% or more)"
    )


def settling(home, url):
    """From the slot's event being made to a consumer having its verdict, with default agents."""
    seen, options = [], ("--data", home.path, "--broker", url, "--port", 0)
    rig.wardtwin("simulate", "--days", 0, "--data", home.path)
    with ExitStack() as stack:
        stack.enter_context(
            listening(url, TOPICS.events("action.settled"), lambda b: seen.append((time.time(), b)))
        )
        for role in ROLES:
            stack.enter_context(rig.Service("serve", role, *options)).says("Ctrl-C")
        rig.wardtwin("serve", "twin", *options, "--days", DAYS, "--speed", 86_400 / SECONDS_A_DAY)
    with home.log() as log:
        slots = {e.id: log.received(e.seq) for e in log.events(types=["clinic.slot_opened"])}
        asked = {e.id: slots[e.cause] for e in log.events(types=["action.slot_decided"])}
    causes = ((at, json.loads(body)["cause"]) for at, body in seen)
    taken = [1000 * (at - asked[cause]) for at, cause in causes if cause in asked]
    median, worst = np.percentile(taken, [50, 99])
    print(
        f"slot to settled action, {len(taken)} of {len(slots)} slots: median {median:.1f} ms, "
        f"99th percentile {worst:.1f} ms (target: under 20)"
    )


def folding(home):
    with home.log() as log:
        began = time.perf_counter()
        count = sum(1 for _ in range(FOLDS) for _ in log.fold(State()))
        from_disk, events = time.perf_counter() - began, list(log.events())
    began = time.perf_counter()
    for state in [State() for _ in range(FOLDS)]:
        for event in events:
            state.apply(event)
    alone = time.perf_counter() - began
    print(
        f"the fold: {count / alone:,.0f} events/s, and {count / from_disk:,.0f} with reading and "
        "decoding (target: 50,000 or more)"
    )


def main():
    with TemporaryDirectory() as name, rig.mosquitto(name) as url:
        home = Home(Path(name) / "simulated")
        intake(Path(name), url)
        settling(home, url)
        folding(home)


if __name__ == "__main__":
    main()
