"""The compose file's commands against a real Mosquitto and a real Prometheus."""

import json
import re
import subprocess
from datetime import UTC, datetime

import httpx

from tests.support import hl7_feed, pages
from tests.support.compose import Deployment
from tests.support.rig import ROOT, program, wait_for

DEPLOY = ROOT / "deploy"


def promtool(*arguments, text=None):
    done = subprocess.run(
        [program("promtool"), *arguments], input=text, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


def panel_queries():
    for file in sorted(DEPLOY.glob("grafana/dashboards/*.json")):
        for panel in json.loads(file.read_text())["panels"]:
            assert panel["datasource"]["uid"] == "prometheus"
            for target in panel["targets"]:
                yield target["expr"].replace("$__rate_interval", "1m")


def scraped(deployment):
    return {each["metric"]["service"] for each in deployment.query("up == 1")}


def test_the_simulated_hospital(tmp_path):
    (tmp_path / "site").mkdir()
    site = pages.site_file(tmp_path / "site").parent
    variables = {"WARDTWIN_SITE_DIR": str(site), "WARDTWIN_TWIN_OPTIONS": "--speed 20000"}
    deployment = Deployment(tmp_path, variables)
    deployment.run("twin", "simulate --days 45")  # the scorecard's baselines need six weeks

    with deployment.up():
        promtool("check", "config", tmp_path / "prometheus/etc/prometheus/prometheus.yml")
        wait_for(lambda: scraped(deployment) == set(deployment.running), "every target")
        applied = 'wardtwin_actions_total{outcome="applied"} > 0'
        wait_for(lambda: len(deployment.query(applied)) == 3, "an action of each agent")
        for name in deployment.running:
            promtool("check", "metrics", text=deployment.get(name, "/metrics").text)
            assert httpx.get(f"{deployment.url(name)}/metrics").status_code == 401
        deployment.run("planner", deployment.services["planner"]["healthcheck"]["test"][2:])
        secrets = deployment.volume("planner") / "secrets"
        assert {file.name for file in secrets.iterdir()} == {"planner.password", "web.token"}

        queries = list(panel_queries())
        assert len(queries) > 30
        for query in queries:
            wait_for(lambda query=query: deployment.query(query), query)
        # `or vector(0)` and an alert's unit test would both hide a misspelt name.
        named = re.findall(
            r"wardtwin_\w+", f"{queries} {(DEPLOY / 'prometheus/alerts.yml').read_text()}"
        )
        exported = deployment.prometheus("label/__name__/values")
        assert set(named) - set(exported) == {
            "wardtwin_refusals_total",
            "wardtwin_hl7_messages_total",
        } - set(exported)

        assert deployment.get("dashboard", "/api/view").json()["twin_running"]
        deployment.running["twin"].kill()
        wait_for(lambda: deployment.query('ALERTS{alertname="ServiceDown", service="twin"}'))
        wait_for(lambda: deployment.get("planner", "/readyz").status_code == 503)
        wait_for(lambda: not deployment.get("dashboard", "/api/view").json()["twin_running"])


def test_the_hl7_profile(tmp_path):
    variables = dict(re.findall(r"^(\w+)=(.*)", (DEPLOY / "hl7/env").read_text(), re.MULTILINE))
    deployment = Deployment(tmp_path, variables)
    with deployment.up():
        admission = hl7_feed.adt("A01", 1, f"{datetime.now(UTC):%Y%m%d%H%M%S}")
        answers = hl7_feed.send(f"127.0.0.1:{deployment.ports['hl7', 2575]}", [admission])
        assert answers[0][0] == "AA"
        wait_for(lambda: deployment.query('wardtwin_hl7_messages_total{outcome="accepted"} == 1'))
        wait_for(lambda: deployment.query('wardtwin_beds_occupied{unit="North"} == 1'))
        promtool("check", "metrics", text=deployment.get("hl7", "/metrics").text)
        view = deployment.get("dashboard", "/api/view").json()
        assert (view["origin"], view["feed"]["kind"]) == ("real", "live")
        assert view["beds"]["total"] == {
            "occupied": 1,
            "beds": None,
            "safe_level": None,
            "level": "unknown",
            "percent_full": None,
            "outliers": None,
        }
