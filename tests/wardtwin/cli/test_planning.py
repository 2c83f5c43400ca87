"""`plan`, `forecast`, `capacity` and `reproduce occupancy`, as a user runs them."""

import json
from datetime import timedelta

import pandas as pd
import pytest

from tests.support.censuses import MONDAY, swinging
from tests.support.rig import Service, shared, wardtwin


def document(*arguments):
    return json.loads(wardtwin(*arguments, "--json").stdout)


def imported(tmp_path, census):
    rows = [f"{MONDAY + timedelta(day)},{level:.0f}" for day, level in enumerate(census)]
    file, data = tmp_path / "census.csv", tmp_path / "data"
    file.write_text("\n".join(["date,occupied", *rows]))
    wardtwin("import", "census", file, "--data", data)
    return data


@pytest.fixture(scope="module")
def hdhi(tmp_path_factory):
    data = tmp_path_factory.mktemp("hdhi")
    wardtwin("import", "stays", shared("data/stays/hdhi-stays.csv"), "--data", data)
    return data


def test_the_backtest_of_a_real_hospital(hdhi):
    found = document("forecast", "--backtest", "--data", hdhi)
    assert found["mae"] <= 9.9
    assert 0.72 <= found["coverage_80"] <= 0.88
    assert found["baselines"]["today"] == pytest.approx(10.6, abs=0.2)
    assert found["baselines"]["six_week_mean"] == pytest.approx(13.6, abs=0.2)


def test_a_forecast_starts_before_the_extracts_drain_and_says_that_it_is_old(hdhi):
    found = document("forecast", "--data", hdhi)
    nights = found["total"]["nights"]
    assert (found["after"], nights[0]["date"], len(nights)) == ("2019-03-31", "2019-04-01", 7)
    assert nights[-1]["p50"] > 80 and nights[0]["admissions"] > 15
    assert "days ago" in found["warnings"][0]
    assert "80% range" in (hdhi / "reports" / "forecast.html").read_text()


def test_beds_turn_usual_levels_into_advice_with_costs(tmp_path):
    data = imported(tmp_path, swinging(70))
    assert document("capacity", "--data", data) == [
        {"unit": "hospital", "beds": None, "since": None}
    ]
    assert "it has hospital" in wardtwin("capacity", "hospitl", 90, "--data", data, status=2).stderr
    wardtwin("capacity", "hospital", 80, "--data", data)
    said = wardtwin("plan", "--data", data, "--report", tmp_path / "plan.html").stdout
    assert said.splitlines()[1].startswith("Monday 2024-03-11 00:00. ")
    assert "ransfer 4 patients to another hospital" in said.splitlines()[1]
    report = (tmp_path / "plan.html").read_text()
    assert "with the plan" in report and "An early discharge costs 0.4" in report


def test_a_site_file_lends_its_beds_to_one_plan(tmp_path):
    site, data = tmp_path / "site.toml", tmp_path / "data"
    site.write_text('extends = "reference"\nclinic = false\nwaitlist = false')
    wardtwin("simulate", "--days", 1, "--site", site, "--data", data)
    site.write_text(
        "planning.transfer_cap = 2\n[wards]\ngeneral_surgery.beds = 10\ngeneral_medicine.beds = 150"
    )
    plan = document("plan", "--site", site, "--data", data)
    assert plan["units"]["general_surgery"]["levers"]["transfers"] == 2
    assert plan["forecast"]["total"]["nights"][0]["capacity"] == 160


def test_too_little_history_is_told_plainly(tmp_path):
    refused = wardtwin("plan", "--data", imported(tmp_path, swinging(10)), status=2)
    assert "4 more will do" in refused.stderr and not refused.stdout


def test_a_running_twin_plans_against_a_new_capacity(tmp_path, mosquitto):
    site, data = tmp_path / "site.toml", tmp_path / "data"
    site.write_text(
        'extends = "reference"\nclinic = false\nwaitlist = false\nwards.general_medicine = false'
    )
    options = ("--site", site, "--data", data, "--port", 0, "--broker", mosquitto)
    with Service("up", "--speed", 100_000, *options) as twin:
        twin.says("planner")
        wardtwin("capacity", "general_surgery", 20, "--data", data)
        twin.says(r"planner .*general.surgery.*4")


def test_reproduce_sets_the_paper_beside_ours(tmp_path):
    found = document("reproduce", "occupancy", "--data", tmp_path, "--csv", tmp_path / "rows.csv")
    assert found["rebuilt"] and max(found["weekly_gaps"]) <= 0.0002
    ours, rows = found["ours"], pd.read_csv(tmp_path / "rows.csv")
    high = rows.query("table == 'removals' and row == 'high' and source == 'ours'")
    assert high.value.tolist() == ours["removals"]["high"]
    assert sum(ours["removals"]["very_high"]) > sum(ours["removals"]["high"]) > 0
    before, after = (sum(day[3] for day in ours[key]) for key in ("steady_without", "steady_with"))
    assert after < before / 2
    assert "under the policy" in (tmp_path / "reports" / "occupancy.html").read_text()
