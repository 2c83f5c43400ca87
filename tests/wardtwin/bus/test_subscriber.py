"""A consumer recovers from whatever a broker does to the log on its way."""

import random
from datetime import date

import pytest

from bus_schemas.messages.envelope import decode
from bus_schemas.messages.requests import SnapshotRequested
from bus_schemas.topics import Topics
from replay import sequencer as sequencing
from tests.support.logs import DAYS, events, recorded
from wardtwin.bus import subscriber as subscribing
from wardtwin.bus.subscriber import Subscriber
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
