"""One browser, and the few hospitals that the page's tests share."""

import pytest

from tests.support import pages, rig
from tests.support.hospitals import command
from wardtwin.home import Home


@pytest.fixture(scope="package")
def browser():
    with pages.chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """A tab in a time zone far from the hospital's. It must load nothing from elsewhere.

    The scorecard and the waitlist are slow, so a test that wants one must `unroute` it.
    """
    page = browser.new_page(
        timezone_id="Pacific/Auckland", locale="en-US", ignore_https_errors=True
    )
    faults, hosts = [], set()
    page.set_default_timeout(1000 * rig.PATIENCE_SECONDS)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
    page.on("request", lambda request: hosts.add(request.url.split("/")[2].split(":")[0]))
    for slow in ("**/api/scorecard*", "**/api/waitlist*"):
        page.route(slow, lambda route: route.fulfill(status=503, json={"detail": "left out"}))
    yield page
    page.close()
    assert (faults, hosts) == ([], {"127.0.0.1"})


@pytest.fixture(scope="package")
def simulated(tmp_path_factory):
    """Six simulated days, across a change of the clocks."""
    data = tmp_path_factory.mktemp("simulated")
    command("simulate", "--days", 6, "--site", pages.site_file(data), "--data", data)
    return Home(data)


@pytest.fixture(scope="package")
def finished(simulated):
    """The address of a dashboard on those days."""
    with pages.served(simulated) as client:
        yield str(client.base_url)
