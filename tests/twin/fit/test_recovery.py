"""A simulated site's settings come back from its log."""

import pytest

from bus_schemas.site import Site
from tests.support.fits import fitted_settings, recovered, settings_of, staff_run
from tests.support.logs import events
from tests.support.scored import played
from tests.support.sites import queue, small


def ward(stay, per_day=8, **more):
    return Site(wards={"w": {"emergency": {"per_weekday": [per_day] * 7, "stay": stay}, **more}})


def interval(settings, *key):
    return settings.lines[key].intervals[0]


def test_two_years_give_back_every_rate_and_stay_within_its_interval():
    site = small()
    found = list(recovered(site, fitted_settings(site, 1, 730)))
    kinds = {key[-1] for key, _, _ in found}
    assert kinds >= {"per_weekday", "stay", "discharge_chance", "arrivals_per_day", "deadline_days"}
    assert kinds >= {"no_show_share", "cancel_share", "late_share", "walk_ins_per_slot"}
    # Of about 40 intervals at 95%, five or more miss once in 20 runs, and none by much.
    assert sum(truth not in fitted for _, truth, fitted in found) <= 4
    for key, truth, fitted in found:
        assert abs(fitted.value - truth) <= fitted.high - fitted.low + 1e-9, key
        assert key[-1] != "stay" or fitted.high - fitted.low < 0.3 * truth


def test_open_stays_count_so_that_long_stays_are_not_cut_short():
    stay = fitted_settings(ward({"mean_days": 40, "sd_days": 30}), 1, 90).lines[
        "wards", "w", "emergency", "stay"
    ]
    ended, still_open = (int(word) for word in stay.note.replace(",", "").split() if word.isdigit())
    assert still_open > ended / 2
    assert 40 in stay.intervals[0]
    assert stay.intervals[0].low > 33  # the ended alone last about 26 days


def test_a_skewed_stay_keeps_its_mean_and_gets_its_shape():
    site = ward({"shape": "lognormal", "mean_days": 5, "sd_days": 8}, 20)
    stay = fitted_settings(site, 1, 200).lines["wards", "w", "emergency", "stay"]
    assert stay.value["shape"] == "lognormal"
    assert 5 in stay.intervals[0]


def test_a_day_unit_is_not_given_discharge_hours_that_would_keep_its_patients():
    route = {
        "per_weekday": [15] * 7,
        "hours": [0] * 8 + [1] * 8 + [0] * 8,
        "stay": {"mean_days": 0.15, "sd_days": 0.1},
    }
    settings = fitted_settings(Site(wards={"w": {"elective": route}}), 1, 60)
    fitted = settings.usable()["wards"]["w"]
    assert "discharge_hours" not in fitted
    assert [bool(count) for count in fitted["elective"]["hours"]] == [
        bool(h) for h in route["hours"]
    ]
    assert fitted["elective"]["stay"]["mean_days"] < 0.25


def test_a_plans_removals_are_undone(tmp_path):
    crowded = ward({"mean_days": 2, "sd_days": 1.5}, 30, beds=30)
    crowded = Site(
        wards=crowded.wards,
        agents={"planner": "threshold"},
        planning={"early_discharge_cap_share": 0.9, "readmitted_share": 0.3},
    )
    home = played(tmp_path, crowded, "live", 100)
    log = events(home)
    assert sum(getattr(event.data, "lever", None) is not None for event in log) > 1000
    with home.log() as opened:
        settings = settings_of(log, opened.state())
    rates = settings.lines["wards", "w", "emergency", "per_weekday"].value
    assert sum(rates) / 7 == pytest.approx(30, abs=1.5)
    assert 2 in interval(settings, "wards", "w", "emergency", "stay")


@pytest.mark.parametrize("deadline", [0, 12.5, {"mean_days": 20, "sd_days": 10}])
def test_a_deadline_is_found_though_some_get_a_bed_first(deadline):
    settings = fitted_settings(queue(10, 3, 5, deadline), 1, 300)
    fitted = settings.lines["waitlist", "classes", "all", "deadline_days"]
    assert fitted.basis == "fitted"
    if isinstance(deadline, dict):
        assert 20 in fitted.intervals[0]
    else:
        assert fitted.value == deadline


def test_a_deadline_that_nobody_reached_stays_an_assumption():
    settings = fitted_settings(queue(50, 1, 5, 60), 1, 60)
    deadline = settings.lines["waitlist", "classes", "all", "deadline_days"]
    assert (deadline.basis, deadline.value) == ("assumed", 60)


def test_a_provider_who_clearly_differs_gets_a_demand_of_their_own():
    demand = dict(small().clinic.demand) | {"no_show_share": 0.4}
    providers = {"provider_b": {}, "provider_c": {"demand": demand}}
    site = small(wards=False, waitlist=False, clinic={"providers": providers})
    log, state = staff_run(site, 1, 42)
    alike = small(
        wards=False, waitlist=False, clinic={"providers": {name: {} for name in providers}}
    )
    settings = settings_of(log, state, alike)
    assert 0.4 in interval(settings, "clinic", "providers", "provider_c", "demand", "no_show_share")
    fitted = Site.model_validate(settings.usable()).clinic
    assert list(fitted.providers) == ["provider_a", "provider_b", "provider_c"]
    assert fitted.demand_of("provider_a").no_show_share < 0.1


def test_a_provider_whose_visits_are_clearly_longer_gets_their_own_length():
    def clinic(providers):
        return small(wards=False, waitlist=False, clinic={"providers": providers})

    def demand(mean):
        return {"demand": dict(small().clinic.demand) | {"visit_minutes": {"mean": mean, "sd": 4}}}

    log, state = staff_run(clinic({"provider_a": demand(12), "provider_b": demand(22)}), 1, 28)
    fitted = Site.model_validate(settings_of(log, state, clinic({"provider_b": {}})).usable())
    means = [fitted.clinic.demand_of(f"provider_{name}").visit_minutes.mean for name in "ab"]
    assert means == pytest.approx([12, 22], abs=1)
