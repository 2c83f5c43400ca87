"""Real processes under faults: `benchmarks.faults` cut short, a full disk, and broken agents."""

import re
import resource
from datetime import date
from threading import Event, Thread
from urllib.request import urlopen

import pytest

from benchmarks.faults import FEED_TOML, feed_scene, lockstep_scene, send_admissions, times_admitted
from replay.log.backup import verify
from tests.support import rig
from tests.support.brokers import BROKERS
from tests.support.plugins import install
from tests.support.sites import SMALL_TOML
from wardtwin.home import Home
from wardtwin.intake.retention import prune


@pytest.mark.parametrize("broker", BROKERS)
def test_lockstep_writes_the_same_log_whatever_is_killed(tmp_path, broker):
    found = lockstep_scene(tmp_path, broker, kills=5, seed=1)
    assert len(found["kills"]) == 5 and found["confirmed"] and found["identical"]
    assert (found["lost"], found["doubled"], found["faults"]) == (0, 0, [])


def test_no_acknowledged_admission_is_lost_or_doubled(tmp_path):
    found = feed_scene(tmp_path, "mosquitto", kills=3, seed=1)
    assert len(found["kills"]) == 3 and found["confirmed"]
    assert (found["lost"], found["doubled"], found["faults"]) == (0, 0, [])


def test_a_full_disk_stops_intake_and_nothing_unstored_is_acknowledged(tmp_path, mosquitto):
    home, port, acknowledged, enough = Home(tmp_path), rig.free_port(), [], Event()
    (tmp_path / "site.toml").write_text(FEED_TOML)
    options = ("--data", tmp_path, "--site", tmp_path / "site.toml", "--broker", mosquitto)
    with rig.Service("up", *options, "--port", 0, "--hl7-port", port) as twin:
        twin.says("Ctrl-C")
        room = (tmp_path / "log.sqlite-wal").stat().st_size + 400_000
        resource.prlimit(twin.process.pid, resource.RLIMIT_FSIZE, (room, room))
        Thread(target=send_admissions, args=(port, acknowledged, enough), daemon=True).start()
        status = twin.wait()
        enough.set()
    assert status == 1 and "full" in twin.output and "Traceback" not in twin.output
    prune(home, date(2000, 1, 1))  # takes in what the stopping listener has spooled
    assert set(times_admitted(home, acknowledged)) == {1}
    assert not verify(home.log_path, home.models).faults


BROKEN = """
from threading import Event
from agents.policy import Policy
from bus_schemas.messages.actions import Declined
from bus_schemas.messages.clinic import SlotDecided

admitter = Policy(lambda *_: 1 / 0)
delay = Policy(lambda *_: SlotDecided(admit=True, serve="booked"))
planner = Policy(lambda *_: Event().wait())
"""


def test_agents_that_throw_babble_and_hang_stop_no_paced_run(tmp_path, mosquitto):
    roles = ("admitter", "delay", "planner")
    (tmp_path / "broken.py").write_text(BROKEN)
    install(tmp_path, {f"wardtwin.{role}": {"broken": f"broken:{role}"} for role in roles})
    site = tmp_path / "site.toml"
    site.write_text(re.sub(r'"(threshold|class_average)"', '"broken"', SMALL_TOML))
    options = ("--data", tmp_path / "data", "--site", site, "--broker", mosquitto, "--port", 0)
    path = {"PYTHONPATH": f"{rig.ROOT}:{tmp_path}"}
    shown = [
        *(rf'fallbacks_total\{{agent="{role}"\}} ([2-9]|\d\d)' for role in roles),
        r'agent_failures_total\{agent="admitter"\} [1-9]',
        r'refusals_total\{code="forbidden",sender="delay"\} [1-9]',
    ]
    with rig.Service("up", *options, "--speed", 86_400, "--deadline", 0.2, env=path) as twin:
        url = twin.says(r"Metrics: +(\S+)")[1]
        for pattern in shown:
            rig.wait_for(lambda p=pattern: re.search(p, urlopen(url).read().decode()), pattern)
        assert twin.interrupt() == 0
    assert "clinic.closed" in rig.export(tmp_path / "data")
