"""`replay --publish-as`."""

import json
import time
from datetime import date
from threading import Event

import pytest

from bus_schemas.errors import BadInput
from bus_schemas.topics import Topics
from replay.rerun import span
from tests.support import rig
from tests.support.logs import bodies, events, recorded
from wardtwin.bus.address import login
from wardtwin.bus.link import Link
from wardtwin.bus.subscriber import subscribe
from wardtwin.services.republish import republish


def test_a_consumer_folds_the_copy_to_the_same_state(tmp_path, mosquitto):
    home = recorded(tmp_path)
    with home.log() as log:
        expected = log.state()
    expected.site = expected.site.model_copy(update={"name": "copy"})
    options = (
        "--data",
        home.path,
        "--broker",
        mosquitto,
        "--speed",
        "max",
        "--since",
        "2026-01-12",
    )
    with (
        subscribe(login(mosquitto, home, "dashboard"), "copy", "dashboard") as consumer,
        rig.Service("replay", "--publish-as", "copy", *options) as service,
    ):
        seen = []
        rig.wait_for(lambda: seen.extend(consumer.poll(0.1)) or len(seen) == expected.seq)
        assert consumer.state == expected
        assert seen[1:] == events(home)[1:]  # what came before the range, it caught up on
        assert service.wait() == 0


def test_it_keeps_the_pace_and_never_takes_the_sites_own_name(tmp_path, mosquitto, monkeypatch):
    monkeypatch.setattr("wardtwin.services.republish.LINGER_SECONDS", 0)
    home, day = recorded(tmp_path), date(2026, 1, 6)
    twin = login(mosquitto, home, "twin")
    expected = [body for body in bodies(home) if json.loads(body)["time"].startswith(str(day))]
    with home.log() as log, Link(twin, [Topics("+").events()]) as link:
        for name in ("reference", "a/#"):
            with pytest.raises(BadInput, match="--publish-as"):
                republish(log, span(log, day, day), twin, name, None, Event())
        began = time.monotonic()
        assert republish(log, span(log, day, day), twin, "copy", 43_200, Event()) == len(expected)
        assert time.monotonic() - began > 1.5  # most of a day, at two seconds a day
        got = []
        rig.wait_for(lambda: got.extend(link.receive(0.1)) or len(got) == len(expected))
    assert [content.decode() for _, content in got] == expected
    assert all(topic.startswith("wardtwin/copy/events/") for topic, _ in got)
