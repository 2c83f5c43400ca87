"""`kill -9` at random across the twin, the agents, the feed and the broker, on both brokers.

    python -m benchmarks.faults [SEED [KILLS]]

The seed fixes who is killed and after how many events, but not how the processes interleave.
"""

import json
import random
import socket
import subprocess
import sys
from collections import Counter
from contextlib import ExitStack, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event, Thread

from bus_schemas.site.agents import ROLES
from bus_schemas.topics import Topics
from replay.log.backup import verify
from tests.support import rig
from tests.support.brokers import BROKERS, broker_command
from tests.support.logs import bodies, events
from tests.support.sites import SMALL_TOML, small
from twin.calendar import DAY
from wardtwin.bus.address import login
from wardtwin.bus.link import Link
from wardtwin.home import Home
from wardtwin.intake.pseudonyms import pseudonyms_of
from wardtwin.intake.spool import Spool
from wardtwin.services.runs import Run, simulate

KILLS = 52  # in each of two scenes, on each of two brokers
FEED_TOML = 'name = "reference"\nwards.west.beds = 500\nagents.planner = "threshold"'


class Deployment:
    """Separate processes that are started again whenever they end, as a supervisor would."""

    def __init__(self, folder, broker, site):
        self.folder, self.home, self._port = folder, Home(folder / "data"), rig.free_port()
        self.url = f"mqtt://127.0.0.1:{self._port}"
        self.commands = {"broker": broker_command(broker, self.home, self._port)}
        self.kills, self._running, self._published = Counter(), {}, set()
        (folder / "site.toml").write_text(site)

    def __enter__(self):
        with ExitStack() as stack:
            stack.callback(lambda: [self.kill(name) for name in list(self._running)])
            self.wait_for(lambda: self._is_up("broker"), "the broker")
            topics, twin = Topics("reference"), login(self.url, self.home, "twin")
            self._witness = stack.enter_context(Link(twin, [topics.events()]))
            self._senders = {
                name: stack.enter_context(
                    Link(login(self.url, self.home, name), [topics.replies(name)])
                )
                for name in ROLES
            }
            self._confirmed, self._exit = set(), stack.pop_all()
        return self

    def __exit__(self, *_):
        self._exit.close()

    def add(self, name, service, *options):
        site = ("--site", self.folder / "site.toml", "--data", self.home.path)
        self.commands[name] = rig.command("serve", service, *site, "--broker", self.url, *options)

    def wait_for(self, condition, what):
        def tended():
            for name, command in self.commands.items():
                # Status 2 is a service that started while the broker was down.
                if name not in self._running or self._running[name].poll() == 2:
                    self._start(name, command)
                assert self._running[name].poll() in (None, 0, 2), self._said(name)
            return condition()

        rig.wait_for(tended, what)

    def kill(self, name):
        if process := self._running.pop(name, None):
            process.kill()
            process.wait()

    def storm(self, kills, chance, most_events):
        """Kill each process in turn, in a shuffled order. One in four is hit during a recovery."""
        victims = []
        for _ in range(kills):
            victims = victims or chance.sample(list(self.commands), len(self.commands))
            victim = victims.pop()
            self.wait_for(lambda victim=victim: self._is_up(victim), victim)
            if chance.random() < 0.75:
                goal = self._head() + chance.randint(1, most_events)
                self.wait_for(lambda goal=goal: self._head() >= goal, "more events")
            self.kills[victim] += self._running[victim].poll() is None
            self.kill(victim)
            self._listen()

    def has_ended(self, name):
        return self._running[name].poll() == 0

    def findings(self):
        """What the log lacks of all that was published or confirmed to an agent, and has twice."""
        self._listen()
        logged = events(self.home)
        places = {(event.source, event.id, event.seq) for event in logged}
        by_id = {event.id: event for event in logged}
        applied = Counter(
            by_id[event.cause].cause
            for event in logged
            if event.type == "action.settled" and event.data.outcome in ("applied", "shadowed")
        )
        return {
            "kills": dict(self.kills),
            "events": len(logged),
            "confirmed": len(self._confirmed),
            "lost": len(self._confirmed - places) + len(self._published - set(bodies(self.home))),
            "doubled": sum(count > 1 for count in applied.values()),
            "faults": verify(self.home.log_path, self.home.models).faults,
        }

    def _start(self, name, command):
        with (self.folder / f"{name}.out").open("w") as out:
            self._running[name] = subprocess.Popen(
                command, stdout=out, stderr=out, env=rig.environment()
            )

    def _said(self, name):
        return (self.folder / f"{name}.out").read_text()

    def _is_up(self, name):
        return rig.is_listening(self._port) if name == "broker" else "Ctrl-C" in self._said(name)

    def _head(self):
        if not self.home.log_path.exists():
            return 0
        with self.home.log() as log:
            return log.head

    def _listen(self):
        while deliveries := self._witness.receive(0):
            self._published.update(content.decode() for _, content in deliveries)
        for name, link in self._senders.items():
            replies = (json.loads(content) for _, content in link.receive(0))
            self._confirmed.update(
                (name, each["id"], each["seq"]) for each in replies if each["kind"] == "confirmed"
            )


def lockstep_scene(folder, broker, kills, seed):
    """A simulated hospital at `--speed max`, whose log must be that of an undisturbed run."""
    twin = ("twin", "twin", "--port", 0, "--speed", "max", "--seed", seed, "--silence", 600)
    with Deployment(folder, broker, SMALL_TOML) as deployment:
        deployment.add(*twin)
        for role in ROLES:
            deployment.add(role, role)
        deployment.storm(kills, random.Random(seed), most_events=300)
        deployment.kill("twin")
        with deployment.home.log() as log:
            state = log.state()
        days = (state.clock - state.began_at) // DAY + 2
        deployment.add(*twin, "--days", days)
        deployment.wait_for(lambda: deployment.has_ended("twin"), "the last day")
        found = deployment.findings()
    calm = Home(folder / "calm")
    simulate(calm, Run(small(), seed=seed, days=days))
    return found | {"identical": bodies(calm) == bodies(deployment.home)}


def feed_scene(folder, broker, kills, seed):
    """A live HL7 feed, each of whose acknowledged admissions must be in the log just once."""
    port, acknowledged, enough = rig.free_port(), [], Event()
    sender = Thread(target=send_admissions, args=(port, acknowledged, enough), daemon=True)
    with Deployment(folder, broker, FEED_TOML) as deployment:
        deployment.add("twin", "twin", "--port", 0, "--live-feed")
        deployment.add("feed", "hl7", "--port", 0, "--hl7-port", port)
        sender.start()
        deployment.storm(kills, random.Random(seed), most_events=30)
        enough.set()
        deployment.wait_for(lambda: not sender.is_alive(), "the last acknowledgement")
        with Spool(deployment.home) as spool:
            deployment.wait_for(lambda: not spool.count(), "the twin to empty the spool")
        found = deployment.findings()
    counts = times_admitted(deployment.home, acknowledged)
    found["confirmed"] += len(counts)
    found["lost"] += counts.count(0)
    found["doubled"] += sum(count > 1 for count in counts)
    return found


def times_admitted(home, visits):
    admitted = Counter(event.subject for event in events(home, "ward.admitted"))
    pseudonyms = pseudonyms_of(home)
    return [admitted[pseudonyms.of("visit", visit)] for visit in visits]


def send_admissions(port, acknowledged, enough):
    """Like an interface engine: one message at a time, sent again until it is accepted."""
    when = f"{datetime.now(UTC) - timedelta(minutes=1):%Y%m%d%H%M%S}+0000"
    while not enough.wait(0.02):
        visit = f"V{len(acknowledged)}"
        message = (
            f"\x0bMSH|^~\\&|PAS|H|TWIN|H|{when}||ADT^A01|{visit}|P|2.5\rEVN|A01|{when}\r"
            f"PID|1||P{visit}\rPV1|1|I|west{'|' * 16}{visit}\r\x1c\r"
        )
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)) as link:
            link.sendall(message.encode())
            if b"MSA|AA|" in link.recv(10_000):
                acknowledged.append(visit)


def main():
    seed, kills, failed = int(sys.argv[1]) if sys.argv[1:] else 1, 0, False
    each = int(sys.argv[2]) if sys.argv[2:] else KILLS
    for broker in BROKERS:
        for scene in (lockstep_scene, feed_scene):
            with TemporaryDirectory() as folder:
                found = scene(Path(folder), broker, each, seed)
            print(f"{broker}, {scene.__name__}: {found}", flush=True)
            kills += sum(found["kills"].values())
            failed |= bool(found["lost"] or found["doubled"] or found["faults"])
            failed |= not found.get("identical", True)
    print(f"{kills} kills; nothing lost, doubled or different: {not failed}")
    sys.exit(failed)


if __name__ == "__main__":
    main()
