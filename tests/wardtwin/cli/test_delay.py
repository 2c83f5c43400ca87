"""`waits`, `train delay` and `reproduce ward`, as a user runs them."""

import json

import pandas as pd
import pytest

from tests.support.hospitals import command
from tests.support.rig import messages, wardtwin

WARD = """
[waitlist]
unit = "ward"
pools.beds.beds = 2
classes.hip = { pool = "beds", arrivals_per_day = 1, deadline_days = 9, stay = { mean_days = 4, sd_days = 2 } }
"""  # noqa: E501


@pytest.fixture
def site(tmp_path):
    (tmp_path / "site.toml").write_text(WARD)
    return tmp_path / "site.toml"


def test_waits_answers_for_the_list_and_for_a_newcomer(site, tmp_path):
    data = ("--data", tmp_path / "data")
    wardtwin("simulate", "--days", 30, "--site", site, *data)
    log = messages(data[1])
    joined = {m["subject"] for m in log if m["type"] == "waitlist.joined"}
    ended = {m["subject"] for m in log if m["type"] in ("waitlist.left", "ward.admitted")}
    assert {m["subject"] for m in log if m["type"] == "action.delay_predicted"} == joined

    listed = json.loads(wardtwin("waits", "--json", *data).stdout)
    assert listed and {row["subject"] for row in listed} == joined - ended
    for row in listed:
        assert row["p_admit"] == 0 or row["waited_days"] + row["wait_days"]["p90"] <= 9.002
    assert listed[0]["subject"] in wardtwin("waits", *data).stdout
    assert command("waits", "--long", *data).startswith("Nobody is expected to wait over 18 weeks")
    assert command("waits", "--over-weeks", 1, *data).startswith("Waiting over 1 week: ")

    said = wardtwin("waits", "--class", "HIP", "--within", 0.5, *data).stdout
    assert "The chance of a bed within 0.5 days is under 1%." in said
    assert "use one of hip" in wardtwin("waits", "--class", "knee", *data, status=2).stderr
    assert "give --class too" in wardtwin("waits", "--within", 3, *data, status=2).stderr


def test_a_ward_starts_from_todays_list_and_beds(site, tmp_path):
    site.write_text(WARD.replace("sd_days = 2", 'shape = "fixed"'))
    (tmp_path / "list.csv").write_text(
        "id,class,joined,admitted,left,discharged\n"
        "L1,Hip,2026-03-01 09:00,2026-03-07 09:00,,\n"
        "L2,hip,2026-03-02 09:00,2026-03-09 09:00,,\n"
        "L3,hip,2026-03-05 09:00,,,\n"
        "L4,hip,2026-03-10 09:00,,,\n"
    )
    data = ("--data", tmp_path / "data")
    as_of = ("--as-of", "2026-03-10 09:00")
    wardtwin("import", "waitlist", tmp_path / "list.csv", "--site", site, *as_of, *data)
    (last,) = json.loads(wardtwin("waits", "--id", "L4", "--json", *data).stdout)
    assert (last["place"], last["p_admit"], last["wait_days"]["p50"]) == (2, 1, 3)
    assert "nobody on the waitlist" in wardtwin("waits", "--id", "L1", *data, status=2).stderr


def test_a_trained_model_is_the_one_that_the_twin_then_uses(site, tmp_path):
    options = ("--data", tmp_path / "data", "--site", site)
    site.write_text(WARD + '[agents]\ndelay = "paper"')
    outputs = ("--json", "--csv", tmp_path / "rows.csv")
    trained = wardtwin("train", "delay", "--policy", "paper", "--seed", 4, *outputs, *options)
    report = json.loads(trained.stdout)
    rows = pd.read_csv(outputs[-1], index_col="predictor")
    assert rows.auc["paper"] == pytest.approx(report["scores"]["paper"]["auc"])
    assert report["scores"]["rollouts"]["auc"] > report["scores"]["paper"]["auc"] > 0.6
    wardtwin("simulate", "--days", 5, *options)
    log = messages(options[1])
    assert log[0]["data"]["agents"]["delay"] == {"policy": "paper", "model": report["model"]}
    assert any(message["type"] == "action.delay_predicted" for message in log)


def test_reproduce_sets_the_papers_tables_beside_ours(tmp_path):
    csv = tmp_path / "rows.csv"
    lines = wardtwin("reproduce", "ward", "--days", 500, "--csv", csv).stdout.splitlines()
    assert 99.99 in pd.read_csv(csv).query("row == 'spinal' and source == 'paper'").value.tolist()
    spinal = next(line.split() for line in lines if "spinal" in line)
    assert spinal[1] == "99.99" and float(spinal[2]) > 99
    classifying, regressing = (
        [float(cell) for cell in line.split()[3:]]
        for line in lines
        if line.split()[:3] == ["all", "boosted", "trees"]
    )
    printed, _, separate, rollouts = classifying[::3]
    assert 0.55 < separate < rollouts < printed == 0.95
    assert regressing[:2] == [0.58, 2.85] and regressing[6] < regressing[4]
