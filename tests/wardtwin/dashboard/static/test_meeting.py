"""A bed meeting in Chromium: the same figures everywhere, the responses, paper, a phone and TLS."""

import csv
import io
import re
import subprocess
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from tests.support import crowded, pages, rig
from tests.support.hospitals import command
from wardtwin.network.access import Access

pytestmark = pytest.mark.xdist_group("browser")

NGINX = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {{}}
http {{
  access_log off;
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .;
  scgi_temp_path .;
  server {{
    listen 127.0.0.1:{port} ssl;
    ssl_certificate certificate.pem; ssl_certificate_key key.pem;
    location /beds/ {{
      proxy_pass {page}/;
      proxy_set_header X-Forwarded-Proto $scheme;
    }}
  }}
}}
"""


@pytest.fixture(scope="module")
def hospital(tmp_path_factory):
    """The address of the crowded hospital's page at the morning's meeting, and its data."""
    home = crowded.load(tmp_path_factory.mktemp("crowded"), f"{crowded.DAY} 08:30")
    with pages.served(home) as client:
        yield str(client.base_url), home


def records(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))


def downloaded(page, table):
    with page.expect_download() as download:
        page.locator(f'[data-table="{table}"]').dispatch_event("click")
    return download.value.path().read_bytes()


def printed(home, *words):
    """The CSV of a command."""
    command(*words, "--csv", home.path / "printed.csv", "--data", home.path)
    return (home.path / "printed.csv").read_bytes()


def test_the_page_its_tables_and_the_commands_agree_after_each_meeting(page, tmp_path):
    home, tonights = crowded.load(tmp_path, f"{crowded.DAY} 08:30"), set()
    with pages.served(home) as client:
        page.goto(str(client.base_url))
        for meeting in ("08:30", "12:00", "16:00"):
            crowded.load(tmp_path, at := f"{crowded.DAY} {meeting}")
            expect(page.locator("#clock")).to_have_text(f"Tue 4 Mar 2025, {meeting}")
            expect(page.locator("#occupied")).to_have_text(str(len(crowded.in_bed(at))))

            nights = printed(home, "forecast")
            assert downloaded(page, "forecast") == nights
            total = [row for row in records(nights) if row["unit"] == "all units"]
            medians = [f"{float(row['p50']):.0f}" for row in total]
            expect(page.locator("#outlook .figure")).to_have_text(medians)
            expect(page.locator("#tonight")).to_have_text(medians[0])
            tonights.add(total[0]["sd"])

            likely = page.locator("#outlook .flag").last.inner_text().split("Likely")[1]
            assert f"Likely{likely}" in " ".join(command("forecast", "--data", home.path).split())

            plan = {row["unit"]: row for row in records(printed(home, "plan"))}
            actions = records(downloaded(page, "advice"))
            levers = ("early_discharges", "postponements", "transfers")
            advised = {(u, k): plan[u][k] for u in plan for k in levers if plan[u][k] != "0"}
            assert {(row["unit"], row["lever"]): row["advised"] for row in actions} == advised != {}
            assert {row["plan"][11:16] for row in actions} == {meeting}
            words = [re.escape(row["words"].rstrip(".")) for row in actions]
            expect(page.locator(".action strong")).to_have_text(
                [re.compile(rf"^{each}\.?$", re.IGNORECASE) for each in words]
            )
    assert len(tonights) == 3


def test_wards_are_in_order_of_need_with_percentages(page, hospital):
    page.goto(hospital[0])
    counts = crowded.in_bed(f"{crowded.DAY} 08:30").ward.value_counts()
    shares = sorted(
        ((counts[ward] / beds, ward) for ward, beds in crowded.BEDS.items()), reverse=True
    )
    expect(page.locator("#beds-body tbody th")).to_have_text([ward for _, ward in shares])
    expect(page.locator('[data-title="Full"]')).to_have_text([f"{s:.0%}" for s, _ in shares])
    expect(page.locator("#outlook-unit option")).to_have_text(
        ["All units", "Ward 1", "Ward 2", "Ward 10"]
    )


def test_responses_are_recorded_corrected_and_undone(page, hospital):
    url, home = hospital
    page.goto(url)
    action = page.locator(".action", has=page.get_by_role("button", name="Partly")).first

    def recorded():
        found = records(printed(home, "responses"))
        return [(row["outcome"], row["done"], row["reason"]) for row in found]

    action.get_by_role("button", name="Partly").click()
    page.get_by_label("How many were done?").fill("1")
    page.get_by_label("Response token").fill("a guess")
    page.keyboard.press("Enter")
    expect(page.locator("#response-problem")).to_contain_text("Not recorded")
    page.get_by_label("Response token").fill(home.secret("responses.token"))
    page.keyboard.press("Enter")
    expect(action).to_contain_text(re.compile(r"1 of \d+ done"))
    assert recorded() == [("partly", "1", "")]

    action.get_by_role("button", name="Declined").click()
    [reason] = page.get_by_label("Why not?").select_option(index=1)
    page.get_by_role("button", name="Record").click()
    expect(action).to_contain_text(f"Declined: {reason}")
    assert recorded() == [("declined", "0", reason)]

    action.get_by_role("button", name="Undo").click()
    expect(action.locator('[aria-pressed="true"]')).to_have_count(0)
    assert recorded() == []


@pytest.mark.parametrize(("wards", "font"), [(25, "sans-serif"), (57, "monospace")])
def test_it_fits_one_sheet_and_a_phone(page, hospital, wards, font):
    def with_more_wards(route):
        """Every ward gets all the actions of the one that has most."""
        view = route.fetch().json()
        advice, names = view["planner"]["advice"], [f"Medical ward {n}" for n in range(wards)]
        own = [each for each in advice["actions"] if each["unit"] == advice["attention"][0]]
        advice["actions"] = [each | {"unit": name} for name in names for each in own]
        advice["attention"] = names
        view["beds"]["units"] = [view["beds"]["units"][0] | {"unit": name} for name in names]
        route.fulfill(json=view)

    page.route("**/api/view*", with_more_wards)
    page.goto(f"{hospital[0]}/?at=2025-03-04T08:00")
    expect(page.locator(".steps li.act")).to_have_count(wards)
    page.evaluate("(font) => document.documentElement.style.fontFamily = font", font)
    page.set_viewport_size({"width": 360, "height": 740})
    rig.wait_for(lambda: page.evaluate("document.documentElement.scrollWidth") == 360)
    for paper, landscape in (("A4", True), ("Letter", False)):  # the shorter, each way up
        assert len(re.findall(rb"/Type /Page\b", page.pdf(format=paper, landscape=landscape))) == 1


def test_a_phone_can_print(page, hospital):
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(hospital[0])
    expect(page.locator("#occupied")).to_be_visible()
    expect(page.locator("#print")).to_be_in_viewport(ratio=1)


@contextmanager
def behind_nginx(folder, page):
    """Yield the address of a TLS proxy that serves the page under a path of its own."""
    port = rig.free_port()
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=w -keyout key.pem -out certificate.pem"
    subprocess.run(
        [rig.program("openssl"), *request.split()], cwd=folder, check=True, capture_output=True
    )
    (folder / "nginx.conf").write_text(NGINX.format(port=port, page=page))
    arguments = [rig.program("nginx"), "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
    with subprocess.Popen(arguments) as proxy:
        try:
            rig.wait_for(lambda: rig.is_listening(port), "nginx")
            yield f"https://127.0.0.1:{port}/beds/"
        finally:
            proxy.kill()


def test_behind_a_tls_proxy_a_link_survives_signing_in_and_a_write_is_streamed_back(
    page, hospital, tmp_path
):
    home = hospital[1]
    token = home.secret("web.token")
    with (
        pages.served(home, access=Access(token=token)) as client,
        behind_nginx(tmp_path, client.base_url) as url,
    ):
        assert page.request.get(f"{url}api/stream").status == 401
        assert page.goto(f"{url}?at=2025-03-03T08:30").status == 401
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")
        expect(page.locator("#clock")).to_have_text("Mon 3 Mar 2025, 08:30")
        assert page.url == f"{url}?at=2025-03-03T08:30"
        assert [(each["secure"], each["httpOnly"]) for each in page.context.cookies()] == [
            (True, True)
        ]

        page.click("#now")
        expect(page.locator("#freshness")).to_contain_text("From extracts")
        done = page.get_by_role("button", name="Done").first
        done.click()
        page.get_by_label("Response token").fill(home.secret("responses.token"))
        page.keyboard.press("Enter")
        expect(done).to_have_attribute("aria-pressed", "true")  # which only the stream can bring
        assert [row["outcome"] for row in records(printed(home, "responses"))] == ["done"]
        page.get_by_role("button", name="Undo").click()
        expect(done).to_have_attribute("aria-pressed", "false")
