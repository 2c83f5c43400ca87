"""The deployment's files, read by the programs that they are for."""

import re
import subprocess

import pytest
import yaml

from bus_schemas.site.file import read_site, reference_site
from tests.support.compose import services
from tests.support.rig import ROOT, program


def run(name, *arguments):
    done = subprocess.run([program(name), *arguments], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize(
    ("options", "more"), [((), set()), (("--env-file", "deploy/hl7/env"), {"hl7"})]
)
def test_compose_accepts_the_file(options, more):
    listed = run("docker-compose", *options, "config", "--services").split()
    assert set(listed) >= set(services({})) | more


def test_services_are_pinned_confined_checked_and_on_loopback():
    for name, service in services({"COMPOSE_PROFILES": "hl7"}).items():
        assert re.search(r":v?\d+\.\d+\.\d+$", service["image"]), name
        assert service["user"].startswith("65534:"), name
        assert "healthcheck" in service or name == "provision"
        assert all(port.startswith("127.0.0.1:") for port in service.get("ports", [])), name
        assert not [key for key in service.get("environment", {}) if key.endswith("PASSWORD")]
        folders = [volume.split(":")[0] for volume in service["volumes"] if volume[0] == "."]
        assert all((ROOT / folder).is_dir() for folder in folders), name


def test_only_the_broker_and_prometheus_share_a_network_with_the_hl7_port():
    networks = {
        name: set(service.get("networks", ["default"]))
        for name, service in services({"COMPOSE_PROFILES": "hl7"}).items()
    }

    def neighbours(name):
        return {other for other in networks if other != name and networks[other] & networks[name]}

    assert neighbours("hl7") == {"mosquitto", "prometheus"}
    for name in ("twin", "admitter", "delay", "planner", "dashboard"):
        assert neighbours(name) >= {"mosquitto", "prometheus"}


def test_the_twin_can_read_extracts_and_write_backups():
    volumes = services({})["twin"]["volumes"]
    assert {"./deploy/extracts:/extracts:ro", "backups:/backups"} <= set(volumes)


def test_only_the_simulation_has_the_reference_numbers():
    assert read_site(ROOT / "deploy/simulated/site.toml") == reference_site()
    real = read_site(ROOT / "deploy/hl7/site.toml")
    assert not (real.wards or real.clinic or real.waitlist)


def test_every_alert_says_what_to_do_and_is_seen_both_firing_and_quiet():
    folder = ROOT / "deploy/prometheus"
    run("promtool", "test", "rules", folder / "alerts.test.yml")
    groups = yaml.safe_load((folder / "alerts.yml").read_text())["groups"]
    rules = [rule for group in groups for rule in group["rules"]]
    assert all(rule["annotations"]["action"] for rule in rules)
    tests = yaml.safe_load((folder / "alerts.test.yml").read_text())["tests"]
    seen = {(c["alertname"], "exp_alerts" in c) for test in tests for c in test["alert_rule_test"]}
    assert seen == {(rule["alert"], firing) for rule in rules for firing in (True, False)}
