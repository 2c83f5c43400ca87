from datetime import date, timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents.planner import week_plan as weekly
from agents.planner.advice import for_the_log, plan_moment
from agents.planner.wording import actions_in_words, in_words
from bus_schemas.messages.actions import Declined
from bus_schemas.messages.configuration import AgentSetup, Configured
from bus_schemas.messages.planning import Levers, OccupancyPlanned, WardMove
from bus_schemas.messages.wards import CapacityChanged, CensusTaken
from bus_schemas.site import Site
from replay.unlogged import run_unlogged
from tests.support import sites
from tests.support.censuses import MONDAY, asked, reported, swinging
from twin.calendar import DAY
from twin.forecast.site import forecast
from twin.sim.opening import opening_state
from twin.state import Draft


def week_plan(state):
    return weekly.week_plan(state, forecast(state, plan_moment(state)))


def surging(days=120):
    census = swinging(days, week=(9, 6, 0, -6, -15, -3, 9))
    census[-3:] = 135
    return census


def with_beds(**beds):
    return Site(wards={unit: {"beds": count} for unit, count in beds.items()})


def test_each_action_has_its_own_verb():
    def told(electives=None, moves=(), **levers):
        return in_words(actions_in_words(Levers(**levers), electives, moves))

    assert told(12.2, postponements=3, early_discharges=5) == (
        "discharge 5 patients a day early and postpone 3 of about 12 electives"
    )
    assert told(transfers=1) == "transfer 1 patient to another hospital"
    back = WardMove(unit="elm", to="oak_2", lever="moves_back", patients=2)
    assert told(None, [back], moves_back=2) == "move 2 outliers back to oak 2"
    assert told() == "nothing to do"


def test_with_too_little_history_it_says_how_much_it_needs():
    census = swinging(60)
    census[5:55] = np.nan
    declined = asked(*reported({"a": census}))
    assert "has 10, so 4 more" in declined.reason


def test_a_real_hospital_never_borrows_rates_for_a_history():
    assert isinstance(asked(*reported({"general_surgery": swinging(9)}, sites.small())), Declined)


def test_an_incomplete_day_gets_no_advice():
    state, event = reported({"a": swinging(60)})
    partial = CensusTaken(date=MONDAY + timedelta(60), occupied=3, units={"a": 3}, complete=False)
    assert "only in part" in asked(state, state.record(Draft(partial, event.at + DAY))).reason


def test_unknown_capacity_gives_no_cost_no_share_and_no_transfer():
    plan = week_plan(reported({"a": surging()})[0])
    unit, outlook = plan.units["a"], plan.forecast.total
    assert (plan.costs, unit.cost_with, unit.cost_without) == (None, None, None)
    assert {(night.capacity, night.p_over_capacity) for night in outlook.nights} == {(None, None)}
    assert outlook.nights[0].crowded_above == outlook.band_starts[1] - 1
    assert unit.risk_without > 0.9 and unit.shortfall == unit.elsewhere == 0
    assert "too many" not in unit.reason and "not known" in plan.summary[-1]
    assert not any(day.caps.transfers or day.caps.postponements for day in unit.week)
    assert "not known" in plan.forecast.warnings[0]


def test_a_hospital_of_unknown_beds_is_never_called_full():
    no_levers = Site(planning={"early_discharge_cap_share": 0})
    plan = week_plan(reported({"a": surging()}, no_levers)[0])
    assert plan.summary[0].startswith("Tonight will be busier than usual")


def test_a_census_alone_uses_the_site_files_rates_for_caps():
    stay = {"mean_days": 5, "sd_days": 4}
    ward = {
        "beds": 125,
        "emergency": {"per_weekday": [15] * 7, "stay": stay},
        "elective": {"per_weekday": [9, 7, 7, 7, 4, 0, 0], "stay": stay},
    }
    unit = week_plan(reported({"a": surging(119)}, Site(wards={"a": ward}))[0]).units["a"]
    assert [day.caps.postponements for day in unit.week] == [4, 3, 0, 0, 0, 0, 0]
    assert unit.actions["postponements"] == "Postpone 2 of about 9 electives."
    assert unit.risk_with < unit.risk_without and unit.cost_with < unit.cost_without
    assert unit.shortfall > 0


def test_capacity_is_dated():
    site = Site(wards={"a": {"beds": 150, "beds_from": {date(2024, 5, 2): 140}}})
    state, event = reported({"a": swinging(120)}, site)
    assert asked(state, event).remove == 0
    state.record(Draft(CapacityChanged(unit="a", beds=80, since=date(2024, 5, 3)), event.at))
    plan = asked(state, event)
    nights = plan.forecast.total.nights
    assert [night.capacity for night in nights] == [150, 150, 140, 80, 80, 80, 80]
    assert nights[2].p_over_capacity < 0.01 < 0.9 < nights[3].p_over_capacity
    assert plan.units["a"].transfers == 0  # the hospital is still under its safe level


def test_percentages_are_forecast_and_need_beds_for_advice():
    series = {"a": swinging(90, 85, 3) + 0.4, "b": swinging(90, 60, 3)}
    plan = asked(*reported(series, basis="percent"))
    assert not plan.units and "wardtwin capacity" in plan.forecast.warnings[0]
    assert plan.forecast.units["a"].nights[0].capacity == 100
    partly = asked(*reported(series, with_beds(a=400), "percent")).forecast
    assert partly.total is None
    assert [each.measure for each in partly.units.values()] == ["beds", "percent"]
    assert partly.units["a"].last_census == pytest.approx(4 * series["a"][-1])
    total = asked(*reported(series, with_beds(a=400, b=100), "percent")).forecast.total
    assert total.nights[-1].p50 == pytest.approx(400, abs=15)


def test_a_unit_that_did_not_report_leaves_no_total():
    late = swinging(90)
    late[-1] = np.nan
    plan = asked(*reported({"a": swinging(90), "b": late}, with_beds(a=120, b=120)))
    assert (list(plan.units), plan.forecast.total) == (["a"], None)
    assert plan.forecast.warnings == ("No forecast for b: there is no census of 2024-03-30.",)


def test_advice_on_a_quiet_feed_says_so():
    state, event = reported({"a": swinging(60)}, with_beds(a=120))
    state.feed.quiet_since = event.at - 3600
    assert "quiet since 2024-02-29 23:00" in asked(state, event).forecast.warnings[0]


def test_the_papers_planner_acts_in_the_upper_bands_only():
    site = with_beds(a=140)
    assert asked(*reported({"a": surging()}, site), "paper").remove >= 4
    assert asked(*reported({"a": np.append(surging(), 100)}, site), "paper").remove == 0


@settings(max_examples=40)
@given(
    level=st.sampled_from([0, 1, 4, 30, 5000]),
    sd=st.sampled_from([0, 1, 20]),
    beds=st.sampled_from([None, 0, 3, 40, 100_000]),
    days=st.integers(14, 130),
    closed=st.sets(st.integers(0, 6), max_size=3),
    policy=st.sampled_from(["bed_count", "paper", "threshold"]),
)
@pytest.mark.filterwarnings("error")
def test_any_census_gets_a_possible_answer(level, sd, beds, days, closed, policy):
    census = swinging(days, level, sd)
    census[np.isin(np.arange(days) % 7, list(closed))] = np.nan
    state, event = reported({"a": census}, with_beds(a=beds))
    action = asked(state, event, policy)
    if policy == "bed_count" and np.count_nonzero(~np.isnan(census)) >= 14:
        assert all(n.p10 <= n.p50 <= n.p90 for n in action.forecast.total.nights)
        assert week_plan(state).units["a"].levers == action.units["a"]


def test_a_simulated_hospital_is_advised_from_its_first_night_and_at_each_huddle():
    site = sites.reference(clinic=False, wards={"general_medicine": {"beds": 160}})
    state, agents = opening_state(site, 1), {"planner": AgentSetup(policy="bed_count")}
    premises = Configured(site=site, origin="simulated", mode="live", agents=agents)
    state.record(Draft(premises, state.clock))
    events = list(run_unlogged(state, 1, state.clock + 2 * DAY + 12 * 3600))
    plans = [event.data for event in events if isinstance(event.data, OccupancyPlanned)]
    times = [f"{plan.forecast.made_at:%H:%M}" for plan in plans]
    assert times[-5:] == ["12:00", "16:00", "00:00", "08:30", "12:00"] and len(plans) == 10
    assert plans[-1].forecast.total != plans[-2].forecast.total
    assert sum(plan.remove for plan in plans) > 0

    at_noon = week_plan(state)
    assert {unit: each.levers for unit, each in at_noon.units.items()} == plans[-1].units
    assert for_the_log(at_noon.forecast) == plans[-1].forecast
