"""The HTML reports, in a browser as narrow as a phone."""

import re
from datetime import date, timedelta

import pytest
from playwright.sync_api import expect

from tests.support.hospitals import command, imported_hospital
from tests.support.pages import SCRIPT, chromium
from wardtwin.reports.document import COLOURS, Report
from wardtwin.reports.output import figure, line

PHONE = {"width": 360, "height": 740}
OFF_THE_EDGE = """[...document.querySelectorAll("td, p, h1, h2, .legend")]
    .filter((each) => each.checkVisibility() && each.getBoundingClientRect().right > innerWidth)
    .map((each) => each.textContent)"""


@pytest.fixture(scope="module")
def phone():
    with chromium() as browser:
        yield browser.new_page(viewport=PHONE)


def test_the_reports_fit_a_phone(phone, tmp_path):
    data, errors = imported_hospital(tmp_path / "data").home.path, []
    phone.on("pageerror", lambda error: errors.append(error))
    for number, words in enumerate(
        (["forecast"], ["plan"], ["scorecard", "--since", "2025-04-20"])
    ):
        path = tmp_path / f"{number}.html"
        command(*words, "--data", data, "--report", path)
        phone.goto(path.as_uri())
        phone.evaluate("document.querySelector('details')?.setAttribute('open', '')")
        plot = phone.locator(".nsewdrag").first
        expect(plot).to_be_attached()
        assert plot.bounding_box()["width"] > 0.7 * PHONE["width"], words
        assert phone.evaluate(OFF_THE_EDGE) == [], words
    assert errors == []


def test_the_forecast_report_opens_with_the_one_crowded_hospital(phone, tmp_path):
    shares = dict.fromkeys("ABCDEFG", 70) | {"Westside": 97}
    rows = [
        f"{date(2024, 1, 1) + timedelta(day)},{unit},{share + day % 2}%"
        for day in range(45)
        for unit, share in shares.items()
    ]
    (tmp_path / "census.csv").write_text("\n".join(["date,unit,percent", *rows]))
    command("import", "census", tmp_path / "census.csv", "--data", tmp_path / "data")
    command("forecast", "--data", tmp_path / "data", "--report", tmp_path / "report.html")
    phone.goto((tmp_path / "report.html").as_uri())
    answer = phone.locator("p").first
    expect(answer).to_contain_text(re.compile(r"Expect 9\d.*Likely to be crowded.*: Westside\."))
    expect(answer).to_be_in_viewport(ratio=1)


def show(phone, report, folder):
    report.write(folder / "report.html")
    phone.goto((folder / "report.html").as_uri())


def test_backticks_become_code_and_names_stay_text(phone, tmp_path):
    report = Report("Words")
    report.text(f"Run `wardtwin capacity` for {SCRIPT}.")
    show(phone, report, tmp_path)
    expect(phone.locator("p")).to_have_text(f"Run wardtwin capacity for {SCRIPT}.")
    expect(phone.locator("code")).to_have_text("wardtwin capacity")


def test_a_chart_of_zeros_is_left_out(phone, tmp_path):
    report = Report("Zeros")
    for levels in ([0, 0], [0, 1]):
        report.chart(figure([line("beds", [1, 2], levels, COLOURS[0])], "beds"))
    show(phone, report, tmp_path)
    expect(phone.locator(".plotly-graph-div")).to_have_count(1)


def test_a_folded_plot_keeps_its_height_under_a_long_legend(phone, tmp_path):
    report = Report("Parts")
    lines = [line(f"the long name of line {n}", [1, 2], [n, 9], COLOURS[0]) for n in range(6)]
    with report.folded("More"):
        report.chart(figure(lines, "</script>"), 320, "Lines")
    show(phone, report, tmp_path)
    expect(phone.locator("figcaption")).to_have_text(["Lines"])
    expect(phone.locator(".legend")).to_have_count(0)
    phone.get_by_text("More").click()
    phone.wait_for_function("document.querySelector('.nsewdrag')?.getBBox().height > 260")
