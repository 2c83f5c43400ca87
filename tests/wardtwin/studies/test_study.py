import csv
import doctest
import json
import os
import signal
from functools import partial

import pytest

from bus_schemas.site import Site
from replay.unlogged import run_unlogged
from tests.support.rig import ROOT, shared, wardtwin
from tests.support.sites import erlang_b, queue, small
from twin.calendar import DAY
from wardtwin.home import Home
from wardtwin.services.runs import Run, simulate
from wardtwin.studies import compare
from wardtwin.studies.workers import workers

NO_HOLD = {"waitlist.pools.shared.hold": False}
QUICK = {"jobs": 1, "max_replications": 2}


def values(frame, metric):
    return frame[frame.metric == metric].set_index("group")


def test_not_holding_beds_from_the_command_line(tmp_path):
    files = ("--csv", tmp_path / "rows.csv", "--report", tmp_path / "report.html")
    done = wardtwin("compare", ROOT / "examples/no-held-beds.toml", "--json", *files, cwd=tmp_path)
    rows = json.loads(done.stdout)
    assert list(rows[0]) == ["scenario", "metric", "group", "baseline", "value", "low", "high"]
    share = {row["group"]: row for row in rows if row["metric"] == "admitted_share"}
    assert share["cranial"]["baseline"] == pytest.approx(0.35, abs=0.02)
    assert share["cranial"]["value"] > 0.99
    assert [share[name]["value"] for name in ("asapc", "routine")] == pytest.approx(
        [0.5] * 2, abs=0.02
    )
    assert share["glioma"]["low"] == share["glioma"]["high"] == 0
    assert rows == compare(ROOT / "examples/no-held-beds.toml", jobs=1).iloc[:, :7].to_dict(
        "records"
    )
    with (tmp_path / "rows.csv").open(encoding="utf-8-sig") as file:
        assert [float(row["low"]) for row in csv.DictReader(file)] == [row["low"] for row in rows]
    assert "Share who get a bed: cranial gains" in (tmp_path / "report.html").read_text()
    assert not (tmp_path / "wardtwin-data").exists()


def test_a_scenario_compared_with_itself_differs_by_exactly_zero():
    frame = compare({}, site=small(), days=7, **QUICK)
    assert {"admitted_share", "ledger_per_session", "cost_per_night"} <= set(frame.metric)
    assert (frame.value == frame.baseline).all()
    assert (frame[["low", "high"]] == 0).all(axis=None)
    assert set(frame.verdict) == {"no clear difference"}


def test_a_unit_that_a_change_cannot_reach_differs_by_zero_in_runs_of_its_own():
    change = {
        "wards.general_surgery.elective.per_weekday": "+50%",
        "wards.general_medicine.beds": "+1",
    }
    beds = values(compare(change, days=7, **QUICK), "occupied_beds")
    assert beds.low["general_medicine"] == beds.high["general_medicine"] == 0
    assert beds.value["general_surgery"] > beds.baseline["general_surgery"] + 5


def test_the_intervals_cover_erlangs_answer_95_times_in_100():
    site, truth = queue(6, 10, 0.5, deadline_days=0), erlang_b(6, 5) - erlang_b(7, 5)
    covered = 0
    for seed in range(200):
        frame = compare({"waitlist.pools.beds.beds": 7}, site=site, days=60, seed=seed, jobs=1)
        row = values(frame, "admitted_share").loc["all"]
        covered += row.low <= truth <= row.high
    print(f"covered {covered} of 200")
    assert 184 <= covered <= 196


def test_a_narrower_precision_takes_more_replications_and_gets_it():
    study = partial(
        compare, {"waitlist.pools.beds.beds": 7}, site=queue(6, 10, 0.5, 0), days=60, jobs=1
    )
    rough, fine = (values(study(precision=p), "admitted_share").loc["all"] for p in (0.05, 0.003))
    assert fine.replications > rough.replications
    assert (fine.high - fine.low) / 2 <= 0.003 * fine.value < (rough.high - rough.low) / 2


@pytest.fixture(scope="module")
def logged(tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("log"))
    return home, simulate(home, Run(small(), days=3))


@pytest.mark.parametrize("from_now", [False, True])
def test_the_kernel_and_simpy_give_the_same_answers(logged, from_now):
    options = {"data": logged[0].path, "from_now": from_now, "days": 30, **QUICK}
    kernel, simpy = (compare(NO_HOLD, engine=engine, **options) for engine in ("auto", "simpy"))
    assert kernel.equals(simpy)
    assert (kernel.value != kernel.baseline).any()


def test_from_now_starts_with_the_logs_own_patients(logged):
    home, state = logged
    change = {
        f"wards.general_surgery.{way}.per_weekday": [0] * 7 for way in ("emergency", "elective")
    }
    frame = compare(change | NO_HOLD, data=home.path, from_now=True, days=1, **QUICK)
    in_beds = state.wards.occupied()["general_surgery"]
    assert 0.6 * in_beds < values(frame, "occupied_beds").value["general_surgery"] < in_beds
    listed = len(state.waitlist.queues["routine"])
    assert values(frame, "list_length").baseline["routine"] == pytest.approx(listed, abs=3)


def test_from_now_on_an_extract_starts_before_its_drain(tmp_path):
    wardtwin("import", "stays", shared("data/stays/hdhi-stays.csv"), "--data", tmp_path)
    route = {"per_weekday": [0] * 7, "stay": {"shape": "fixed", "mean_days": 400}}
    site = Site(wards={"hospital": {"emergency": route}})
    options = {"data": tmp_path, "from_now": True, "days": 1, **QUICK}
    frame = compare({"wards.hospital.beds": 100}, site=site, **options)
    assert values(frame, "occupied_beds").baseline["hospital"] == 76  # on 2019-03-31
    assert "cost_per_night" not in set(frame.metric)  # the baseline has no capacity


def test_turning_an_agent_off_mirrors_turning_it_on():
    on, off = (
        compare({"agents.admitter": name}, site=small(), **QUICK) for name in ("threshold", "off")
    )
    assert list(on.baseline) == list(off.value) and list(on.value) == list(off.baseline)
    assert (on.value != on.baseline).any()


def test_a_run_with_no_log_has_the_events_of_a_logged_one(logged):
    with logged[0].log() as log:
        state = log.state(2)
        events = run_unlogged(state, 1, state.clock + 3 * DAY)
        assert [event.encode() for event in events] == list(log.bodies(after=2))


def test_a_worker_that_dies_loses_nothing(tmp_path):
    def task(number):
        if number == 3 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return number

    with workers(jobs=2) as run_all:
        assert list(run_all([partial(task, number) for number in range(8)])) == list(range(8))
    assert (tmp_path / "died").exists()


def test_dask_with_a_worker_killed_midway_gives_the_numbers_of_one_core():
    from distributed import Client, LocalCluster

    options = {"days": 200, "max_replications": 30}
    cluster = LocalCluster(2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with cluster, Client(cluster) as client:
        victims = list(client.run(os.getpid).values())

        def kill_midway(steps, _):
            for index, step in enumerate(steps):
                if index == 2 and len(victims) == 2:
                    os.kill(victims.pop(), signal.SIGKILL)
                yield step

        spread = compare(
            NO_HOLD, scheduler=cluster.scheduler_address, progress=kill_midway, **options
        )
    assert len(victims) == 1
    assert spread.equals(compare(NO_HOLD, jobs=1, **options))


def test_the_example_in_the_docs():
    flags = doctest.NORMALIZE_WHITESPACE
    result = doctest.testfile(
        str(ROOT / "docs/studies.md"), module_relative=False, optionflags=flags
    )
    assert result.attempted and not result.failed
