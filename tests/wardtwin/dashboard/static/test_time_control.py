"""Moments that cannot be shown, slow ones, the browser's Back, and a server that goes away."""

import pytest
from playwright.sync_api import expect

from tests.support import pages, rig
from wardtwin.network.access import Access

pytestmark = pytest.mark.xdist_group("browser")


def test_a_moment_outside_the_log_says_so_and_leaves_no_figures(page, finished):
    page.goto(finished)
    expect(page.locator("#occupied")).to_be_visible()
    page.fill("#moment", "2025-01-01T08:30")
    page.press("#moment", "Enter")
    expect(page.locator("#warnings")).to_have_text("The data begins later, on 2026-03-26.")
    expect(page.locator("#occupied")).to_be_hidden()
    page.reload()
    page.click("#earlier")
    expect(page.locator("#clock")).to_have_text("Tue 31 Dec 2024, 08:30")

    page.goto(f"{finished}/?at=2030-01-01T08:30")
    expect(page.locator("#warnings")).to_contain_text("The data ended at Wed 1 Apr 2026, 00:00")
    expect(page.locator("#moment")).to_have_value("2026-04-01T00:00")


def test_words_for_a_time_get_a_plain_message(page, finished):
    page.goto(f"{finished}/?at=tuesday")
    expect(page.locator("#warnings")).to_contain_text("That is not a time: write it like ?at=")
    expect(page.locator("#earlier")).to_be_disabled()
    page.click("#now")
    expect(page.locator("#occupied")).to_be_visible()


def test_a_link_with_the_token_keeps_its_moment(page, simulated):
    token = simulated.secret("web.token")
    with pages.served(simulated, access=Access(token=token)) as client:
        page.goto(f"{client.base_url}/?token={token}&at=2026-03-31T10:10")
        expect(page.locator("#clock")).to_have_text("Tue 31 Mar 2026, 10:10")
        assert token not in page.url


def test_a_moment_shows_that_it_is_loading_and_back_returns(page, finished):
    held = []
    page.goto(finished)
    page.route("**/api/view*", lambda route: held.append(route), times=1)
    page.click("#earlier")
    expect(page.locator("#freshness")).to_contain_text("Loading")
    expect(page.locator("#figures")).to_have_attribute("aria-busy", "true")
    rig.wait_for(lambda: page.title() and held)[0].continue_()
    expect(page.locator("#freshness")).to_contain_text("Looking back")

    page.click("#earlier")
    expect(page.locator("#clock")).to_have_text("Mon 30 Mar 2026, 00:00")
    page.go_back()
    expect(page.locator("#clock")).to_have_text("Tue 31 Mar 2026, 00:00")
    page.click("#later")
    expect(page.locator("#now")).to_have_attribute("aria-pressed", "true")


def test_a_past_moment_is_asked_for_again_until_the_server_is_back(page, simulated):
    port = rig.free_port()
    with pages.served(simulated, port=port) as client:
        page.goto(f"{client.base_url}/?at=2026-03-31T10:10")
        expect(page.locator("#occupied")).to_be_visible()
    page.click("#earlier")
    expect(page.locator("#warnings")).to_contain_text("trying again")
    with pages.served(simulated, port=port):
        expect(page.locator("#warnings")).not_to_contain_text("trying again")
        expect(page.locator("#freshness")).to_contain_text("Looking back")
        expect(page.locator("#clock")).to_contain_text("Mon 30 Mar 2026")
