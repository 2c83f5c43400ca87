"""The planner on wards that lend each other beds, and on wards of which that is not known."""

from collections import Counter
from datetime import date

import numpy as np
import pytest

from agents.planner.closed_loop import savings
from agents.planner.decision import choose_levers
from agents.planner.situation import BedDemand, Situation
from bus_schemas.site import Site
from tests.support.censuses import asked, reported, swinging
from twin.model.pools import pools_of
from wardtwin.reports.forecast import answer

GROUPS = {"medicine": {"overflow": ["surgery"]}, "surgery": {}}
WARDS = {
    "elm": {"beds": 50, "group": "medicine", "escalation_beds": 3},
    "oak": {"beds": 50, "group": "surgery"},
}
SITE = Site(wards=WARDS, groups=GROUPS, planning={"move_cap": 9})


def plan_for(tonight, now=None, site=SITE, hour=0, sd=2.0, **known):
    def demand(wards):
        level, beds = sum(tonight[unit] for unit in wards), np.full(7, 50.0 * len(wards))
        return BedDemand(
            now=sum((now or tonight)[unit] for unit in wards),
            mean=np.full(7, float(level)),
            sd=np.full(7, sd),
            retention=0.8,
            safe=0.92 * beds,
            full=beds,
            beds_known=True,
            ordinary=swinging(90, 40 * len(wards), 3),
            electives=np.array([6.0, 0, 0, 0, 0, 0, 0]) * len(wards),
            due=np.full(7, 10.0 * len(wards)),
        )

    sets = [("elm",), ("oak",), ("elm", "oak")]
    pools, demands = pools_of(site, ["elm", "oak"]), {each: demand(each) for each in sets}
    return choose_levers(Situation(site, date(2026, 3, 2), hour, pools, demands, tonight, **known))


def test_wards_are_pooled_by_their_groups_and_overflow():
    site = Site(wards=WARDS | {"ash": {"beds": 9}}, groups=GROUPS)
    pools = pools_of(site, list(site.wards))
    assert [(pool.units, list(pool.groups)) for pool in pools] == [
        (("elm", "oak"), ["medicine", "surgery"]),
        (("ash",), []),
    ]


def test_a_full_ward_borrows_a_free_bed_before_anyone_is_turned_away():
    plan = plan_for({"elm": 55, "oak": 25}, now={"elm": 50, "oak": 25})
    elm = plan.units["elm"]
    assert (elm.postponements, elm.transfers, elm.escalation_beds) == (0, 0, 0)
    assert [(move.lever, move.unit, move.to) for move in plan.moves] == [
        ("moves_out", "elm", "oak")
    ]


def test_outliers_go_back_as_far_as_their_group_has_beds():
    outliers = Counter({("oak", "medicine"): 5})
    assert plan_for({"elm": 35, "oak": 35}, outliers=outliers).units["oak"].moves_back == 4
    few_free = plan_for({"elm": 40, "oak": 35}, {"elm": 48, "oak": 35}, outliers=outliers)
    assert few_free.units["oak"].moves_back == 2


def test_a_hospital_that_is_short_of_beds_uses_every_lever_once_a_day():
    full = {"elm": 56, "oak": 54}
    elm = plan_for(full).units["elm"]
    assert (elm.early_discharges, elm.postponements, elm.transfers) == (2, 3, 4)
    assert elm.escalation_beds == 3
    done = Counter({("elm", "early_discharges"): 2, ("elm", "transfers"): 3})
    elm = plan_for(full, done=done).units["elm"]
    assert (elm.early_discharges, elm.transfers) == (0, 1)


def test_a_transfer_waits_for_the_last_meeting_unless_the_night_is_nearly_sure_to_be_crowded():
    def transfers(hour, each):
        plan = plan_for({"elm": each, "oak": each}, hour=hour, sd=8.0)
        return sum(levers.transfers for levers in plan.units.values())

    assert [transfers(hour, 50) for hour in (0, 8.5, 12)] == [0, 0, 0]
    assert transfers(16, 50) > 0 and transfers(0, 53) > 0


@pytest.mark.parametrize(
    ("group", "why"),
    [
        (None, "too few are due home tomorrow to send any early, and the hospital as a whole has"),
        ("all", "the wards that lend each other beds have room, with about 41 beds free tonight"),
    ],
)
def test_the_plan_names_every_ward_that_the_forecast_calls_crowded(group, why):
    beds = {"a": 20, "b": 80, "c": 20}
    site = Site(wards={unit: {"beds": beds[unit], "group": group} for unit in beds})
    fridays = np.resize([10.0, 10, 10, 10, 20, 10, 10], 63)
    state, event = reported({"a": np.full(63, 19.0), "b": np.full(63, 50.0), "c": fridays}, site)
    plan = asked(state, event)
    assert answer(plan.forecast).endswith("crowded tonight: a; and later this week: c.")
    assert plan.summary[0] == "Nothing to do today, though 1 ward will probably be crowded."
    assert list(plan.unhelped) == ["a"] and plan.unhelped["a"].startswith(why)
    assert plan.summary[-1] == "Likely to be crowded later this week: c (Friday)."


def test_without_groups_it_counts_who_needs_a_bed_elsewhere_and_sends_nobody_away():
    site = Site(wards={"a": {"beds": 20}, "b": {"beds": 100}})
    plan = asked(*reported({"a": np.full(60, 26.0), "b": np.full(60, 60.0)}, site))
    assert plan.remove == 0 and plan.attention == ("a",) and plan.grounds["a"].elsewhere == 6
    assert plan.summary[0] == "Find a bed on another ward for about 6 patients."
    assert "About 6 patients will need a bed on another ward, and about 40 beds" in plan.summary[-1]


@pytest.mark.parametrize(("in_b", "transfers"), [(99, 0), (102, 2)])
def test_without_groups_only_those_for_whom_no_ward_has_a_bed_are_transferred(in_b, transfers):
    site = Site(wards={"a": {"beds": 20}, "b": {"beds": 105}})
    plan = asked(*reported({"a": np.full(60, 25.0), "b": np.full(60, float(in_b))}, site))
    assert plan.remove == sum(each.transfers for each in plan.units.values()) == transfers


def test_the_twin_expects_the_plans_to_spare_outliers():
    def home(rate):
        return {"emergency": {"per_weekday": [rate] * 7, "stay": {"mean_days": 6, "sd_days": 5}}}

    groups = {"medicine": GROUPS["medicine"] | home(8), "surgery": home(5)}
    site = Site(wards=WARDS, groups=groups, planning={"huddle_time": []})
    change = savings(site, date(2026, 3, 2), days=28, runs=3)
    assert change["cost"].value < 0 and change["outlier_nights"].value < 0
    assert change["moves_back"].value > 0


@pytest.mark.parametrize(("given", "count"), [("09:00", 1), (["09:00", "15:30"], 2)])
def test_the_bed_meetings_are_one_time_or_a_list(given, count):
    assert len(Site(planning={"huddle_time": given}).planning.huddle_time) == count
