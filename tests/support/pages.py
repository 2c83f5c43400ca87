"""A browser, and a hospital with data for every part of the page."""

from contextlib import contextmanager

import httpx
from playwright.sync_api import expect, sync_playwright
from prometheus_client import CollectorRegistry

from tests.support.rig import PATIENCE_SECONDS, program
from wardtwin.dashboard.page import Dashboard
from wardtwin.network.access import Access
from wardtwin.network.web import web_server

SCRIPT, FORMULA = "<script>window.ran=1</script><img src=x>", "=1+1"
_WARD = """beds = {beds}
group = "{group}"
emergency = {{ per_weekday = [4, 4, 4, 4, 4, 4, 4], stay = {{ mean_days = 5, sd_days = 3 }} }}
elective = {{ per_weekday = [2, 2, 2, 2, 2, 0, 0], stay = {{ mean_days = 3, sd_days = 2 }} }}"""
SITE_TOML = f"""
extends = "reference"
name = "general"
timezone = "Europe/London"
start = 2026-03-26  # the clocks change on the 29th
agents.admitter = "threshold"
clinic.providers = {{ provider_b = false, provider_c = false, provider_d = false }}
emergency.to_decision = {{ mean_days = 0.16, sd_days = 0.09 }}
groups = {{ one.overflow = ["other"], other.overflow = ["one"] }}

[waitlist.classes]
glioma.deadline_days = 3
cranial.deadline_days = 3
spinal.deadline_days = 3
asapc.deadline_days = 5
routine.deadline_days = 5

[wards]
general_medicine = false
general_surgery = false

[wards."{SCRIPT}"]
{_WARD.format(beds=24, group="one")}

[wards."{FORMULA}"]
{_WARD.format(beds=30, group="other")}
"""
_OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]


def site_file(folder):
    path = folder / "site.toml"
    path.write_text(SITE_TOML)
    return path


def address(service):
    return service.says(r"Metrics: (\S+)/metrics")[1]


@contextmanager
def chromium():
    expect.set_options(timeout=1000 * PATIENCE_SECONDS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"), args=_OFFLINE)


@contextmanager
def served(home, host="127.0.0.1", ready=lambda: True, port=0, access=None):
    """An HTTP client of a dashboard in this process."""
    registry = CollectorRegistry()
    page = Dashboard(home, registry, ready)
    with (
        web_server(registry, port, access or Access.on(host, home), ready, page) as url,
        httpx.Client(base_url=url, timeout=PATIENCE_SECONDS) as client,
    ):
        yield client
