"""The whole product, as a user starts it."""

import json
import re
import socket
from collections import Counter
from contextlib import ExitStack
from urllib.request import urlopen

import pytest

from tests.support.rig import Service, export, messages, wardtwin
from tests.support.sites import SMALL_TOML

LOCKSTEP = ("--speed", "max", "--port", 0)


@pytest.fixture(scope="module")
def fortnight(tmp_path_factory):
    data = tmp_path_factory.mktemp("simulated")
    wardtwin("simulate", "--days", 14, "--seed", 1, "--data", data)
    return export(data)


@pytest.fixture
def small_site(tmp_path):
    path = tmp_path / "site.toml"
    path.write_text(SMALL_TOML)
    return path


@pytest.mark.xdist_group("fortnight")
class TestOneSeedOneLog:
    def test_the_log_holds_applied_actions_of_all_three_agents(self, fortnight):
        events = [json.loads(line) for line in fortnight.splitlines()]
        assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
        types = Counter(event["type"] for event in events)
        assert types["action.slot_decided"] == types["clinic.slot_opened"] == 10 * 4 * 2 * 8
        assert types["action.delay_predicted"] == types["waitlist.joined"] > 40
        assert (types["census.taken"], types["huddle.called"]) == (14, 14 * 3)
        assert types["action.occupancy_planned"] == 14 * 4
        outcomes = {e["data"]["outcome"] for e in events if e["type"] == "action.settled"}
        assert outcomes == {"applied"}
        assert "seed" not in fortnight

    def test_on_the_embedded_broker_with_a_stop_at_day_7(self, fortnight, tmp_path):
        for days in (7, 14):
            wardtwin("up", "--days", days, "--seed", 1, "--data", tmp_path, *LOCKSTEP)
        assert export(tmp_path).splitlines() == fortnight.splitlines()

    def test_on_mosquitto(self, fortnight, tmp_path, mosquitto):
        wardtwin(
            "up", "--days", 14, "--seed", 1, "--data", tmp_path, "--broker", mosquitto, *LOCKSTEP
        )
        assert export(tmp_path).splitlines() == fortnight.splitlines()

    def test_another_seed_gives_another_log(self, fortnight, tmp_path):
        wardtwin("simulate", "--days", 1, "--seed", 2, "--data", tmp_path)
        other = export(tmp_path).splitlines()
        assert other[0] == fortnight.splitlines()[0]
        assert not set(other[1:]) & set(fortnight.splitlines()[1:3])


def test_each_agent_runs_as_its_own_process(tmp_path, small_site, mosquitto):
    common = ("--data", tmp_path / "bus", "--site", small_site, "--broker", mosquitto)
    with (
        Service("serve", "admitter", *common) as admitter,
        Service("serve", "delay", *common),
        Service("serve", "planner", *common),
    ):
        wardtwin("serve", "twin", "--days", 3, *common, *LOCKSTEP)
        assert admitter.interrupt() == 0
    wardtwin("simulate", "--days", 3, "--data", tmp_path / "local", "--site", small_site)
    assert export(tmp_path / "bus").splitlines() == export(tmp_path / "local").splitlines()


def test_lockstep_names_the_agent_that_stays_silent(tmp_path, small_site, mosquitto):
    options = ("--data", tmp_path, "--site", small_site, "--broker", mosquitto, "--silence", 0.2)
    done = wardtwin("serve", "twin", "--days", 1, *options, *LOCKSTEP, status=1)
    assert re.search("the (admitter|delay|planner) agent gave no valid answer", done.stderr)
    assert not any(event["type"] == "question.lapsed" for event in messages(tmp_path))


def test_a_paced_run_tells_what_happens_and_goes_on_after_ctrl_c(tmp_path, small_site):
    options = ("--data", tmp_path / "paced", "--site", small_site)
    with Service("up", *options, "--speed", 50_000, "--deadline", 100, "--port", 0) as twin:
        metrics_url = twin.says(r"Metrics: +(\S+)")[1]
        twin.says(r"census +\d+ in beds")
        metrics = urlopen(metrics_url).read().decode()
        second = wardtwin("up", *options, "--port", 0, status=2)
        assert twin.interrupt() == 0
    assert "Traceback" not in twin.output
    assert "goes on from here" in twin.output
    assert second.stderr.count("\n") == 1
    assert "another wardtwin is running" in second.stderr
    samples = [line for line in metrics.splitlines() if not line.startswith("#")]
    assert all(line.startswith("wardtwin_") for line in samples)
    assert any(line.startswith('wardtwin_actions_total{agent="admitter"') for line in samples)

    days = sum(event["type"] == "census.taken" for event in messages(tmp_path / "paced")) + 2
    wardtwin("up", *options, "--days", days, *LOCKSTEP)
    wardtwin("simulate", "--days", days, "--data", tmp_path / "whole", "--site", small_site)
    assert export(tmp_path / "paced").splitlines() == export(tmp_path / "whole").splitlines()


def test_a_busy_port_gets_one_line(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        error = wardtwin("up", "--data", tmp_path, "--port", port, status=2).stderr
    assert error.count("\n") == 1
    assert f":{port}" in error and "--port" in error


def test_an_unreachable_broker_gets_one_line_without_its_password(tmp_path, small_site):
    with socket.socket() as closed:  # ours, bound and not listening
        closed.bind(("127.0.0.1", 0))
        broker = f"mqtt://twin:hunter2@127.0.0.1:{closed.getsockname()[1]}"
        options = ("--data", tmp_path, "--site", small_site, "--broker", broker, "--port", 0)
        error = wardtwin("up", *options, status=2).stderr
    assert error.count("\n") == 1
    assert "cannot reach the broker" in error and "hunter2" not in error


def test_a_log_keeps_its_seed(tmp_path, small_site):
    wardtwin("simulate", "--days", 0, "--seed", 5, "--data", tmp_path, "--site", small_site)
    error = wardtwin("simulate", "--days", 1, "--seed", 6, "--data", tmp_path, status=2).stderr
    assert "--seed 5" in error


def test_three_sites_share_one_broker_and_keep_apart(tmp_path, mosquitto):
    def options(number, place):
        site = tmp_path / f"{number}.toml"
        site.write_text(f'name = "site{number}"\n{SMALL_TOML}')
        return (
            "--site",
            site,
            "--seed",
            number,
            "--days",
            2,
            "--data",
            tmp_path / f"{place}{number}",
        )

    with ExitStack() as stack:
        twins = [
            stack.enter_context(Service("up", *options(n, "bus"), "--broker", mosquitto, *LOCKSTEP))
            for n in range(3)
        ]
        assert [twin.wait() for twin in twins] == [0, 0, 0]
    for number in range(3):
        wardtwin("simulate", *options(number, "alone"))
        assert export(tmp_path / f"bus{number}") == export(tmp_path / f"alone{number}")


def test_a_second_site_of_the_same_name_is_refused(tmp_path, small_site, mosquitto):
    options = ("--site", small_site, "--broker", mosquitto, "--port", 0)
    with Service("up", "--data", tmp_path / "first", *options) as first:
        first.says("opening")
        error = wardtwin("up", "--data", tmp_path / "second", *options, status=2).stderr
    assert "another twin publishes the site 'reference'" in error
