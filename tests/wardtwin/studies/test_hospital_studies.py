"""Studies of the whole hospital, with answers that are known."""

import json
from datetime import date, timedelta

import pandas as pd
import pytest

import wardtwin
from bus_schemas.errors import BadInput
from bus_schemas.messages.configuration import AgentSetup
from bus_schemas.site import Site
from bus_schemas.site.file import changed
from tests.support.hospitals import command
from tests.support.sites import queue
from twin.calendar import instant
from twin.estimates import Estimate
from twin.sim.opening import opening_state
from wardtwin.studies import compare, fitted
from wardtwin.studies.beds_needed import beds_needed
from wardtwin.studies.metrics import METRICS
from wardtwin.studies.trial import Trial
from wardtwin.studies.wards import _from_events, measure

QUICK = {"jobs": 1, "max_replications": 10}
START = date(2027, 1, 4)


def route(per_day, days):
    return {"per_weekday": [per_day] * 7, "stay": {"mean_days": days, "sd_days": days}}


def pair_of_wards(**more):
    """Two specialties that overflow into each other, and would fill 20 and 10 beds."""
    groups = {
        "medicine": {"emergency": route(5, 4), "overflow": ["surgery"]},
        "surgery": {"emergency": route(2, 2), "elective": route(3, 2), "overflow": ["medicine"]},
    }
    wards = {"M": {"beds": 22, "group": "medicine"}, "S": {"beds": 14, "group": "surgery"}}
    return changed(Site(start=START, wards=wards, groups=groups), more)


def changes(frame, metric="occupied_beds"):
    rows = frame[frame.metric == metric]
    return dict(zip(rows.group, rows.value - rows.baseline, strict=True))


@pytest.fixture(scope="module")
def two_wards(tmp_path_factory):
    """Ten patients a day, for one night on AMU and three on W1."""
    came = pd.Series(pd.date_range("2026-06-01 14:00", "2026-10-13 14:00").repeat(10))

    def later(days):
        return (came + timedelta(days)).where(came + timedelta(days) < "2026-10-14")

    stays = pd.DataFrame({"id": came.index, "admitted": came, "discharged": later(4), "ward": "W1"})
    moves = [
        pd.DataFrame({"id": came.index, "ward": ward, "entered": later(a), "left": later(b)})
        for ward, a, b in (("AMU", 0, 1), ("W1", 1, 4))
    ]
    hospital = wardtwin.Hospital(tmp_path_factory.mktemp("two-wards"))
    beds = pd.DataFrame({"ward": ["AMU", "W1"], "beds": [12, 60]})
    transfers = pd.concat(moves, ignore_index=True).dropna(subset="entered")
    hospital.load(stays=stays, transfers=transfers, capacity=beds, as_of="2026-10-13")
    return hospital


def test_a_day_off_each_stay_is_taken_once_and_needs_no_fit_first(two_wards):
    frame = two_wards.compare({"change.stay_days": -1}, **QUICK)
    assert changes(frame)["all units"] == pytest.approx(-10, abs=0.3)
    assert "the 365 days from 2026-10-14 through 2027-10-13" in frame.attrs["notes"][0]
    assert "where there were 40.0" in frame.attrs["notes"][1]


@pytest.mark.parametrize("days", [-0.5, -0.25])
def test_part_of_a_day_off_each_stay_frees_that_part_of_a_days_admissions(two_wards, days):
    frame = two_wards.compare({"change.stay_days": days}, **QUICK)
    assert changes(frame)["all units"] == pytest.approx(10 * days, abs=0.15)


def test_the_check_counts_stays_and_a_wards_entries_include_transfers(two_wards):
    site, check = two_wards.fit()
    real = check.set_index(["part", "measure"]).real
    assert check.part[0] == "all units"
    assert real["all units", "admissions a day"] == 10
    assert real["all units", "mean nights in a bed"] == 4
    assert real["unit W1", "patients in a day, with transfers"] == 10
    assert site.wards["AMU"].emergency.next == {"W1": 1}
    assert site.wards["W1"].emergency is None


def test_more_admissions_reach_the_next_ward_and_an_unchanged_log_is_not_fitted_again(
    two_wards, monkeypatch
):
    two_wards.compare({}, days=1, **QUICK)
    monkeypatch.delattr(fitted, "fit_site")
    frame = two_wards.compare({"change.emergency_demand": "+20%", "wards.AMU.beds": 30}, **QUICK)
    assert changes(frame) == pytest.approx({"all units": 8, "AMU": 2, "W1": 6}, rel=0.06)


def test_a_closure_falls_on_the_days_studied():
    site = Site(start=START, wards={"w7": {"beds": 24, "emergency": route(1.5, 10)}})
    closure = {"wards.w7.beds_from": {"2027-01-04": 0, "2027-02-15": 24}}
    frame = compare(closure, site=site, days=42, **QUICK).set_index(["metric", "group"])
    assert frame.value["nights_over_capacity_share", "w7"] == 1


def test_a_dated_change_gives_the_days_and_a_closed_ward_hands_on_its_patients():
    closure = {"change": {"close": ["S"], "from": "2027-03-01", "through": "2027-04-30"}}
    frame = compare(closure, site=pair_of_wards(wards={"M": {"beds": 60}}), **QUICK)
    assert "the 61 days from 2027-03-01 through 2027-04-30" in frame.attrs["notes"][0]
    assert changes(frame)["M"] == pytest.approx(-changes(frame)["S"], rel=0.01)
    assert changes(frame, "outliers")["all units"] == pytest.approx(9.5, abs=1)


def test_a_new_ward_is_reported_and_takes_in_the_outliers():
    frame = compare({"change.open.New": {"beds": 10, "like": "M"}}, site=pair_of_wards(), **QUICK)
    assert changes(frame)["New"] > 3
    for metric in ("outliers", "boarding_hours_per_day", "cancelled_electives_per_week"):
        assert changes(frame, metric)["all units"] < 0


def test_the_kernel_and_simpy_measure_a_full_hospital_alike():
    options = {"site": pair_of_wards(), "days": 40, "jobs": 1, "max_replications": 2}
    busier = {"change.emergency_demand": 1.25}
    kernel, simpy = (compare(busier, engine=name, **options) for name in ("auto", "simpy"))
    pd.testing.assert_frame_equal(kernel, simpy)
    assert changes(kernel, "boarding_hours_per_day")["all units"] > 0


def test_the_cost_counts_outliers_boarding_and_cancellations_at_the_planners_prices():
    prices = {"outlier_cost": 2, "boarding_cost": 3, "cancellation_cost": 7}
    free, priced = (
        {key: total / count for key, (total, count) in measure(trial, 1).items()}
        for planning in (dict.fromkeys(prices, 0), prices)
        for trial in [Trial("wards", pair_of_wards(planning=planning), 200)]
    )
    more = {u: priced["cost_per_night", u] - free["cost_per_night", u] for u in ("M", "all units")}
    outliers, boarding, cancelled = (
        free[metric, "all units"]
        for metric in ("outliers", "boarding_hours_per_day", "cancelled_electives_per_week")
    )
    assert min(outliers, boarding, cancelled) > 0
    assert more["all units"] == pytest.approx(2 * outliers + 3 * boarding + cancelled)
    assert more["M"] == pytest.approx(2 * free["outliers", "M"])


def test_a_planners_moves_are_priced_too():
    planning = {"move_cost": 0.01, "huddle_time": []}
    site, agents = pair_of_wards(planning=planning), {"planner": AgentSetup(policy="bed_count")}
    trial = Trial("wards", site, 7, opening_state(site, 1).dump(), agents)
    events = list(trial.events(trial.start(1), 1, instant(START + timedelta(7), site.zone)))
    moved = sum(event.type == "ward.transferred" for event in events)
    levers = _from_events(trial, 1)[1].levers
    assert 0 < (levers["moves_back"] + levers["moves_out"]).sum() == moved


def test_a_change_that_rounds_to_nothing_has_no_minus_sign():
    assert METRICS["outliers"].show_change(-0.001) == "+0.00"
    assert f"{Estimate(value=-0.01, low=-0.04, high=1):,.1f}" == "0.0 (0.0 to 1.0)"


def test_a_list_that_grows_without_end_is_reported_with_its_rate():
    site = queue(4, 2, 4, "none")
    for days in (100, 700):
        frame = compare({"waitlist.pools.beds.beds": 5}, site=site, days=days, **QUICK)
        growth = frame.set_index("metric").loc["growth_per_week"]
        assert (growth.baseline, growth.value) == pytest.approx((7, 5.25), abs=0.7)
        assert "grows without end" in frame.attrs["notes"][1]
    settled = compare({"waitlist.pools.beds.beds": 11}, site=queue(9, 2, 4, "none"), **QUICK)
    assert "growth_per_week" not in set(settled.metric)


def test_a_department_grows_without_end_only_while_the_closure_lasts():
    site = pair_of_wards(groups={"surgery": {"elective": False}}, wards={"M": {"beds": 18}})
    frame = compare({"change.close": "S"}, site=site, days=60, **QUICK)
    assert frame.set_index("metric").value["growth_per_week"] == pytest.approx(7 * 7 / 4, rel=0.3)
    assert "emergency department grows without end" in frame.attrs["notes"][1]
    ending = compare(
        {"change.close": "S", "change.through": "2027-03-04"}, site=site, days=60, **QUICK
    )
    assert "growth_per_week" not in set(ending.metric)


def test_beds_needed_counts_those_whom_a_full_hospital_turns_away():
    site = pair_of_wards(demand={"emergency": {"season": [2, 2] + [1] * 10}})
    february, july = (
        beds_needed(None, site, f"2027-{month}-01", f"2027-{month}-28", "80%")
        for month in ("02", "07")
    )
    assert (february.total.mean_census, july.total.mean_census) == pytest.approx((54, 30), rel=0.03)
    assert february.units["M"].beds == pytest.approx(40 / 0.8, abs=1)
    assert july.total.low < july.total.beds < july.total.high
    assert july.total.nights_short_share == pytest.approx(
        0.07, abs=0.025
    )  # of a Poisson with mean 30
    assert (february.total.beds_now, february.total.chance_of_running_out_now) == (36, 1)
    assert february.notes == []
    assert "no season" in beds_needed(None, pair_of_wards(), "2027-01-01", "2027-01-07").notes[0]


def test_the_commands_open_with_the_answer(two_wards, tmp_path):
    data, dates = (
        ("--data", two_wards.home.path),
        ("--from", "2027-01-01", "--through", "2027-01-31"),
    )
    text = command("compare", "--set", "change.stay_days=-1", "--jobs", 1, *data, *dates)
    assert "fewer beds occupied" in text.splitlines()[0]
    assert text.startswith("With stays 1 day shorter: ") and "occupied_beds" not in text
    need = json.loads(command("beds-needed", "--occupancy", "92%", "--json", *data, *dates))
    assert (need["total"]["beds"], need["units"]["W1"]["beds"]) == (44, 33)
    command("beds-needed", "--csv", tmp_path / "beds.csv", *data, *dates)
    assert list(pd.read_csv(tmp_path / "beds.csv").unit) == ["all units", "AMU", "W1"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"since": "2027-02-01", "through": "2027-01-01"}, "after the start"),
        ({"since": "next week"}, "takes a date"),
        ({"occupancy": "120%"}, "10% to 100%"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(BadInput, match=message):
        beds_needed(None, pair_of_wards(), **options)
