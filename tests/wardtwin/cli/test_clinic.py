import json
from hashlib import sha256

import pandas as pd
import pytest

from agents.admitter.model_file import admitter_in
from bus_schemas.errors import BadInput
from tests.support.clinics import clinic_site
from tests.support.hospitals import command as run
from tests.support.logs import events
from tests.support.rig import wardtwin
from wardtwin.home import Home
from wardtwin.services.runs import Run, simulate

SHORT = 'extends = "reference"\nwaitlist = false\nwards = false\nclinic.slots = 1\n'


def model_in_use(home):
    with home.log() as log:
        return log.state().agents["admitter"].model


def test_a_trained_admitter_is_used_from_the_first_start_and_can_be_replaced(tmp_path):
    home, site, out = Home(tmp_path / "data"), tmp_path / "site.toml", tmp_path / "model"
    site.write_text(SHORT)
    train = ("train", "admitter", "--data", home.path)
    outputs = ("--json", "--csv", tmp_path / "rows.csv")
    (scores,) = json.loads(run(*train, "--site", site, "--seed", 7, *outputs))["networks"]
    assert pd.read_csv(outputs[-1]).hdqn.item() == pytest.approx(scores["hdqn"])
    assert scores["staff_rule"] < scores["hdqn"] == pytest.approx(scores["optimum"], abs=0.5)
    (stored,) = home.models.folder.glob("*.safetensors")
    simulate(home, Run(clinic_site(slots=1), days=1))
    assert model_in_use(home) == stored.stem

    run(*train, "--seed", 8, "--out", out)
    assert model_in_use(home) == stored.stem
    assert "uses it from now on" in run(*train, "--seed", 8)
    assert model_in_use(home) == sha256(out.read_bytes()).hexdigest()


def test_a_damaged_model_file_is_named(tmp_path):
    home = Home(tmp_path)
    simulate(home, Run(clinic_site(), days=0))
    path = home.models.path(model_in_use(home))
    path.write_bytes(path.read_bytes()[:-100])
    error = wardtwin("simulate", "--days", 1, "--data", tmp_path, status=2).stderr
    assert f"{path} is damaged" in error


def test_a_site_without_a_clinic_has_no_admitter_to_train(tmp_path):
    (tmp_path / "site.toml").write_text('extends = "reference"\nclinic = false')
    with pytest.raises(BadInput, match=r"no \[clinic\]"):
        run("train", "admitter", "--data", tmp_path, "--site", tmp_path / "site.toml")


def test_a_no_show_model_learnt_from_the_log_joins_the_admitter(tmp_path):
    home = Home(tmp_path)
    simulate(home, Run(clinic_site("threshold"), days=56))
    outputs = ("--json", "--csv", tmp_path / "rows.csv")
    found = json.loads(run("train", "no-show", "--data", tmp_path, *outputs))
    tested = pd.read_csv(outputs[-1], index_col=["stage", "model"]).auc["test", found["winner"]]
    assert tested == pytest.approx(found["test"]["auc"])
    assert found["traits"] == ["age", "earlier_missed", "reminded"]
    assert found["test"]["auc"] > 0.6
    with home.log() as log:
        before = log.head
    simulate(home, Run(clinic_site(), days=57))
    assert admitter_in(home.models.load(model_in_use(home))).no_show.recipe.kind == found["winner"]
    risks = {e.data.risk for e in events(home, "action.slot_decided") if e.seq > before}
    assert risks == {None, "low", "medium", "high"}


def test_reproduce_scores_every_policy_and_judges_the_claims(tmp_path):
    report = tmp_path / "report.html"
    outputs = ("--json", "--out", report, "--csv", tmp_path / "rows.csv")
    found = json.loads(run("reproduce", "clinic", "--effort", 0.01, *outputs))
    rows = pd.read_csv(outputs[-1], index_col=["demand", "policy"])
    assert rows.ledger["light", "optimum"].round(2) == 238.52
    learners = ["hdqn", "hdqn_paper", "dqn", "q_learning"]
    for demand, known in (
        ("light", [238.52, 233.57, 227.12]),
        ("heavy", [-43.13, -54.17, -155.46]),
    ):
        ledgers = found[demand]
        assert list(ledgers) == ["optimum", *learners, "best_threshold", "admit_all"]
        assert [ledgers[name] for name in ("optimum", "best_threshold", "admit_all")] == known
        assert max(ledgers.values()) == ledgers["optimum"]
    assert [each["holds"] for each in found["claims"][0]["findings"][:2]] == [False, True]
    assert report.read_text().count("<figure>") >= 4
