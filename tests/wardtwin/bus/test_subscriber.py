"""A consumer recovers from whatever a broker does to the log on its way."""

import json
import random
from contextlib import ExitStack
from datetime import date

import pytest

from bus_schemas.errors import BadInput
from bus_schemas.messages.clinic import Booked
from bus_schemas.messages.envelope import decode
from bus_schemas.messages.redaction import Checkpoint
from bus_schemas.messages.requests import SnapshotRequested
from bus_schemas.messages.saved_state import SavedState
from bus_schemas.topics import Topics
from replay import sequencer as sequencing
from tests.support import rig
from tests.support.logs import DAYS, events, recorded
from twin.calendar import DAY, local_time
from twin.state import Draft
from wardtwin.bus import subscriber as subscribing
from wardtwin.bus.address import login
from wardtwin.bus.link import Link
from wardtwin.bus.subscriber import Subscriber, subscribe
from wardtwin.bus.wire import mqtt_wire
from wardtwin.home import Home
from wardtwin.intake.retention import prune
from wardtwin.services.runs import Run, simulate

TOPICS = Topics("reference")


class Lossy:
    """A link to a sequencer that loses, repeats and reorders."""

    def __init__(self):
        self.sequencer, self.waiting, self.sent = None, [], []
        self._chance = random.Random(1)

    def deliver(self, topic, text):
        self.waiting += [(topic, text.encode())] * self._chance.choice([0, 1, 1, 2])

    def publish(self, topic, text):
        data = decode(text).data
        if not data.TYPE.startswith("request."):
            return self.sent.append(text)
        wanted = isinstance(data, SnapshotRequested)
        reply = self.sequencer.snapshot() if wanted else self.sequencer.page(data.after)
        self.deliver(TOPICS.replies("dashboard"), reply.model_dump_json())

    def receive(self, timeout_seconds):
        self.deliver(TOPICS.head, self.sequencer.head.model_dump_json())
        self._chance.shuffle(self.waiting)
        batch, self.waiting = self.waiting[:200], self.waiting[200:]
        return batch


@pytest.fixture
def follow(monkeypatch):
    """`follow(home, live)` starts that log's sequencer, and gives the events that then come."""
    monkeypatch.setattr(subscribing, "RETRY_SECONDS", 0)
    monkeypatch.setattr(sequencing, "PAGE_EVENTS", 150)
    link = Lossy()
    subscriber = Subscriber(link, TOPICS, "dashboard")

    def follow(home, live=()):
        with home.sequencer() as link.sequencer:
            link.waiting = []
            for event in live:
                link.deliver(TOPICS.events(event.type), event.encode())
            seen = [event for _ in range(80) for event in subscriber.poll(0)]
            assert subscriber.state == link.sequencer.state
        return seen

    follow.subscriber, follow.link = subscriber, link
    return follow


def test_each_event_comes_once_and_in_order_across_a_restart(follow, tmp_path):
    home = recorded(tmp_path)
    seen = follow(home, events(home)[300:])
    simulate(home, Run(days=DAYS + 1))
    assert seen + follow(home) == events(home)


def test_it_begins_again_when_a_backup_is_restored(follow, tmp_path):
    later, backup = recorded(tmp_path / "later"), recorded(tmp_path / "backup")
    simulate(later, Run(days=DAYS + 1))
    follow(later)
    assert follow(backup) == events(backup)


def test_it_follows_a_pruned_log_over_its_gaps_and_still_sends_its_news(follow, tmp_path):
    home = recorded(tmp_path)
    follow(home)
    news, answer = (events(home, kind)[0] for kind in ("ward.admitted", "action.slot_decided"))
    for message in (news, answer):
        follow.subscriber.send(message)
    prune(home, date(2026, 1, 9))
    assert follow(home) == events(home)
    assert follow.subscriber.unconfirmed == 1 and follow.link.sent[-1] == news.encode()


def as_a_later_release(link, monkeypatch, change):
    """Make every event, heartbeat and reply on the link pass through `change`, as a dict."""
    deliver = link.deliver

    def changed(text):
        document = json.loads(text)
        if "events" in document:
            document["events"] = [changed(event) for event in document["events"]]
        return json.dumps(change(document))

    monkeypatch.setattr(link, "deliver", lambda topic, text: deliver(topic, changed(text)))


def test_unknown_fields_and_extensions_are_ignored(follow, tmp_path, monkeypatch):
    def extended(document):
        if "data" in document:
            document["data"]["mood"] = "calm"
        return document | {"traceparent": "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"}

    as_a_later_release(follow.link, monkeypatch, extended)
    home = recorded(tmp_path)
    assert follow(home, events(home)[300:]) == events(home)


def test_it_stops_at_a_type_that_it_cannot_fold(follow, tmp_path, monkeypatch):
    def renamed(document):
        is_it = "data" in document and document["seq"] == 400
        return document | {"type": "ward.teleported"} if is_it else document

    as_a_later_release(follow.link, monkeypatch, renamed)
    home = recorded(tmp_path)
    with pytest.raises(BadInput, match=r"event 400 has the type 'ward.teleported'.*upgrade"):
        follow(home, events(home)[300:])
    assert follow.subscriber.state.seq == 399


def test_what_is_too_large_for_a_packet_comes_in_pieces(tmp_path):
    """Mosquitto 2.1 has this limit by default."""
    home, limit = recorded(tmp_path), "allow_anonymous true\nmax_packet_size 2000000"
    with home.sequencer() as sequencer:
        state, at = sequencer.state, sequencer.state.clock
        session = local_time(at + DAY, state.site.zone)
        booked = Booked(provider="P1", session=session, slot=0, traits={"area": "é" * 70})
        for number in range(12_000):
            sequencer.record(Draft(booked, at, f"{number:032x}"))
        sequencer.commit()
        assert len(sequencer.snapshot().state.encode()) > 2_000_000
        with rig.mosquitto(tmp_path, limit) as url, ExitStack() as stack:
            wire = stack.enter_context(mqtt_wire(login(url, home, "twin"), "reference"))
            account = login(url, home, "dashboard")
            site = stack.enter_context(subscribe(account, "reference", "dashboard"))

            def has_followed():
                wire.beat(sequencer.head)
                for letter in wire.receive(0.01):
                    asked = decode(letter.content).data
                    wanted = isinstance(asked, SnapshotRequested)
                    reply = sequencer.snapshot() if wanted else sequencer.page(asked.after)
                    wire.reply(letter.sender, reply)
                list(site.poll(0.01))
                return site.state and site.state.seq == state.seq

            rig.wait_for(has_followed)
            saved = SavedState.model_validate(state.saved())
            sequencer.record(Draft(Checkpoint(state=saved), at))
            wire.publish(sequencer.commit())
            rig.wait_for(has_followed)
            assert site.state == state and wire.ready()


def test_a_connection_that_the_broker_keeps_dropping_is_not_steady(tmp_path):
    with (
        rig.mosquitto(tmp_path, "allow_anonymous true\nmax_packet_size 1000") as url,
        Link(login(url, Home(tmp_path), "twin"), [TOPICS.head]) as link,
    ):
        assert link.steady
        link.publish(TOPICS.head, "x" * 2000)
        rig.wait_for(lambda: not link.steady)
