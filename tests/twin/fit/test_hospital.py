"""A connected hospital's structure comes back from its spells, whatever the data leaves out."""

from datetime import date, timedelta

import numpy as np
import pytest

from bus_schemas.site import Site
from bus_schemas.site.file import changed
from tests.support.fits import fitted_site, kernel_data
from twin.fit.assumptions import assumptions
from twin.fit.calibration import swing
from twin.fit.check import check
from twin.fit.period import FitPeriod
from twin.fit.shortage import BOARDING, real_shortage, run_shortage
from twin.fit.site import fit_settings
from twin.kernel.hospital import HospitalKernel

START, DAYS = date(2025, 1, 6), 350


def route(per_day, days, **more):
    return {"per_weekday": [per_day] * 7, "stay": {"mean_days": days, "sd_days": days}, **more}


AMU = [{"unit": "AMU", "stay": {"mean_days": 0.7, "sd_days": 0.4}}]
HOSPITAL = Site(
    start=START,
    wards={
        unit: {"beds": beds, "group": group}
        for unit, beds, group in [
            ("AMU", 12, "AMU"),
            ("C1", 15, "chest"),
            ("C2", 15, "chest"),
            ("E", 20, "elderly"),
            ("S", 14, "surgery"),
        ]
    },
    groups={
        "chest": {"emergency": route(7, 4.5, via=AMU), "overflow": ["elderly", "surgery"]},
        "elderly": {"emergency": route(2, 8, via=AMU), "overflow": ["chest", "surgery"]},
        "surgery": {"elective": route(4, 3)},
    },
)


def census(site, seeds=range(10, 14)):
    """By run, day and ward."""
    kernel = HospitalKernel(site, START, DAYS)
    return np.array([kernel.play(seed).census for seed in seeds])


def swing_ratio(site, data):
    real, weekdays = (
        np.array([each.occupied for each in data.records.days.values()]),
        np.arange(DAYS) % 7,
    )
    return np.mean([swing(run.sum(axis=1), weekdays) for run in census(site)]) / swing(
        real, weekdays
    )


@pytest.fixture(scope="module")
def twin():
    return fitted_site(kernel_data(HOSPITAL, DAYS))


def test_a_specialty_gives_the_groups_their_stops_and_the_order_of_overflow(twin):
    chest = twin.groups["chest"]
    assert (chest.wards, chest.overflow) == (("C1", "C2"), (("elderly",), ("surgery",)))
    assert chest.emergency.stay.mean_days == pytest.approx(4.5, rel=0.06)
    ((unit, share, stay),) = [dict(stop).values() for stop in chest.emergency.via]
    assert (unit, share, stay.mean_days) == (
        "AMU",
        pytest.approx(1, abs=0.02),
        pytest.approx(0.7, rel=0.1),
    )
    assert census(twin).mean(axis=(0, 1)) == pytest.approx(
        census(HOSPITAL).mean(axis=(0, 1)), abs=0.8
    )
    assert (assumptions(twin), twin.push_back) == ([], None)


def test_cancelled_electives_are_demand_and_the_department_is_fitted(twin):
    assert HospitalKernel(HOSPITAL, START, DAYS).play(1).cancellations.mean() > 0.5
    assert np.mean(twin.groups["surgery"].elective.per_weekday) == pytest.approx(4, abs=0.25)
    assert (twin.bookings.min_days, twin.bookings.max_days) == (14, 14)
    assert twin.bookings.withdrawn_share < 0.01
    assert twin.emergency.to_decision.mean_days == pytest.approx(1 / 8, rel=0.03)


def test_without_a_specialty_the_group_is_assumed_and_named():
    twin = fitted_site(kernel_data(HOSPITAL, 120, specialties=False, department=False))
    assert twin.layout.members["general wards"] == ["C1", "C2", "E", "S"]
    assert "C1, C2, E and S are taken to lend each other beds" in assumptions(twin)[0]
    assert sum(twin.wards["AMU"].emergency.next.values()) == pytest.approx(0.87, abs=0.05)
    assert not census(changed(twin, {"change": {"close": ["E"]}}), [1])[
        ..., list(twin.wards).index("E")
    ].any()


@pytest.mark.parametrize("specialties", [True, False])
def test_a_ward_that_only_other_wards_feed_is_a_step_down_and_lends_no_beds(specialties):
    rehab = {"beds": 20, "group": "R", "transferred": {"stay": {"mean_days": 14, "sd_days": 7}}}
    onward = {name: {"emergency": {"next": {"R": 0.09}}} for name in ("chest", "elderly")}
    hospital = changed(HOSPITAL, {"wards": {"R": rehab}, "groups": onward})
    data = kernel_data(hospital, DAYS, specialties=specialties)
    spells = data.records.spells
    spells.specialty[spells.unit == "R"] = "rehabilitation" * specialties
    twin = fitted_site(data)
    assert [units for units in twin.layout.members.values() if "R" in units] in ([], [["R"]])
    assert twin.wards["R"].transferred.stay.mean_days == pytest.approx(14, rel=0.1)
    own = census(twin)[..., list(twin.wards).index("R")].mean()
    assert own == pytest.approx(census(hospital)[..., -1].mean(), rel=0.12)


def test_a_ward_whose_patients_have_no_specialty_is_a_group_of_its_own():
    data = kernel_data(
        changed(HOSPITAL, {"groups": {g: {"overflow": []} for g in ("chest", "elderly")}}), 60
    )
    data.records.spells.specialty[data.records.spells.specialty == "surgery"] = ""
    twin = fitted_site(data)
    assert (twin.groups["S"].wards, twin.groups["chest"].elective) == (("S",), None)


def test_a_full_hospital_whose_beds_are_unknown_swings_as_little_as_it_does():
    full = changed(HOSPITAL, {"change": {"emergency_demand": 1.25}})
    data = kernel_data(full, DAYS, beds=False, department=False)
    twin = fitted_site(data)
    assert {unit: ward.beds for unit, ward in twin.wards.items()} == {
        unit: ward.beds for unit, ward in HOSPITAL.wards.items()
    }
    assert 0.8 < swing_ratio(twin, data) < 1.25


def test_those_still_waiting_are_demand_so_an_overloaded_twin_boards_as_its_hospital_does():
    full, cut = changed(HOSPITAL, {"change": {"emergency_demand": 1.68}}), START + timedelta(83)
    data, run = kernel_data(full, 112), HospitalKernel(full, START, 112).play(1)
    twin = fit_settings(data, START, cut).site()
    assert run.boarders[83] > 50
    assert twin.push_back is None and twin.demand.emergency.level_sd < 0.05
    checked = check(data, lambda _: twin, START, cut, max(data.stay_days), lambda steps, _: steps)
    boarding = checked.of_all(BOARDING)
    assert boarding.real == pytest.approx(run.boarding_hours[84:].mean())
    assert boarding.expected.value == pytest.approx(boarding.real, rel=0.25)


def test_outliers_boarding_and_cancellations_are_counted_alike_in_data_and_in_a_run():
    data, run = kernel_data(HOSPITAL, 60), HospitalKernel(HOSPITAL, START, 60).play(1)
    period = FitPeriod(data.stay_days, HOSPITAL.zone)
    real = real_shortage(data.records, HOSPITAL, period)
    assert real == pytest.approx(run_shortage(run, period)) and min(real.values()) > 0


def test_push_back_is_found_and_damps_the_twin():
    pushed = {"usual_census": 200, "discharges": 2}
    data = kernel_data(
        Site(start=START, wards={"w": {"emergency": route(40, 5)}}, push_back=pushed), DAYS
    )
    twin = fitted_site(data)
    assert 1 < twin.push_back.discharges < 3
    assert 0.8 < swing_ratio(twin, data) < 1.25
    assert swing_ratio(twin.model_copy(update={"push_back": None}), data) > 1.4


def test_the_day_of_rest_is_learned_and_a_holiday_takes_its_place():
    week = route(0, 3) | {"per_weekday": [30, 30, 30, 30, 15, 5, 30]}
    demand = {"holidays_like": "Sat", "holiday_eves_like": "Fri"}
    site = Site(start=START, country="IL", wards={"w": {"emergency": week}}, demand=demand)
    twin = fitted_site(kernel_data(site, DAYS, department=False))
    assert (twin.demand.holidays_like, twin.demand.holiday_eves_like) == ("Sat", "Fri")
    assert twin.wards["w"].emergency.per_weekday == pytest.approx(week["per_weekday"], abs=2)
    heedless = site.model_copy(update={"demand": Site().demand})
    assert fitted_site(kernel_data(heedless, DAYS, department=False)).demand.holidays_like is None
