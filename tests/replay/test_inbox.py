"""A feed's reports, taken together where that changes nothing."""

import random
from datetime import UTC, datetime

from bus_schemas.messages.envelope import Message
from bus_schemas.messages.facts import Movement
from bus_schemas.messages.intake import Reported
from bus_schemas.site import Site
from replay.inbox import gathered
from replay.ports import RawMessage
from replay.runner import Pace, Runner
from tests.support.logs import events
from wardtwin.home import Home
from wardtwin.intake.live import Live

MIDNIGHT = datetime(2026, 3, 2, tzinfo=UTC)
NOW = int(MIDNIGHT.timestamp())


def report(name, visit, kind, at, key_id="key"):
    data = Reported(key_id=key_id, movements=(Movement(f"{visit:032x}", kind, at, at, "west"),))
    return Message(id=name, source="feed", type=data.TYPE, time=MIDNIGHT, data=data)


class Batches:
    """A wire that brings some batches of reports, and its clock, which stands still."""

    def __init__(self, batches, log):
        self.batches, self.confirmed, self.refused, self._log = batches, [], [], log

    def time(self):
        return NOW - 200

    monotonic = time

    def receive(self, timeout_seconds):
        return [RawMessage("feed", each.encode().encode()) for each in self.batches.pop(0)]

    def reply(self, sender, reply):
        assert not self._log.db._connection.in_transaction  # only what is stored is confirmed
        if reply.kind == "confirmed":
            self.confirmed += reply.ids
        else:
            self.refused.append(reply.id)

    def publish(self, entries):
        """Nobody listens."""

    beat = publish


def take(home, batches):
    with home.sequencer() as sequencer:
        wire, site = Batches(batches, sequencer.log), Site(agents={"planner": "off"})
        world, pace = Live(sequencer, home.models, site, wire.time), Pace(1, real_time=True)
        Runner(sequencer, world, wire, wire, pace, stopped=lambda: not wire.batches).run()
    return wire


def test_a_backlog_across_midnight_gives_the_state_that_it_would_one_by_one(tmp_path):
    chance = random.Random(1)
    kinds = ["admit"] * 4 + ["discharge", "cancel_admit", "cancel_discharge"]
    reports = [
        report(f"r{n}", chance.randrange(60), chance.choice(kinds), NOW - 150 + 2 * n)
        for n in range(150)
    ]
    assert len(list(gathered(reports))) < len(reports) / 4
    together, apart = Home(tmp_path / "together"), Home(tmp_path / "apart")
    assert take(together, [reports]).confirmed == [each.id for each in reports]
    take(apart, [[each] for each in reports])
    assert events(together, "timeline.corrected") and together.state().census.days
    assert together.state().census == apart.state().census
    assert together.state().wards == apart.state().wards


def test_only_the_report_at_fault_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("wardtwin.intake.new_facts.MAX_FACTS_OF_A_SUBJECT", 1)
    first = [report("first", 2, "admit", NOW - 200)]
    backlog = [report(f"r{visit}", visit, "admit", NOW - 199) for visit in (1, 2, 3)]
    wire = take(Home(tmp_path), [first, backlog])
    assert (wire.confirmed, wire.refused) == (["first", "r1", "r3"], ["r2"])
    assert len(Home(tmp_path).state().wards.stays) == 3
