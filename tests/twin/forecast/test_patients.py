"""Each part of the forecast from patients, on a hospital that is built to need it."""

from datetime import date

import numpy as np
import pytest

from bus_schemas.messages.bookings import BookingFulfilled, BookingMade
from bus_schemas.messages.emergency import EmergencyArrived, EmergencyLeft
from bus_schemas.messages.intake import Placed
from bus_schemas.messages.waitlist import Joined
from bus_schemas.messages.wards import Postponed
from bus_schemas.site import Site
from tests.support.invented_hospital import InventedHospital
from twin.forecast.site import forecast
from twin.history.episodes import kept_days

pytestmark = pytest.mark.filterwarnings("error")


def told(hospital, day):
    return forecast(hospital.state(day), hospital.at(day)).forecast


def means(outlook):
    return np.array([night.mean for night in outlook.nights])


def steady(days, site=None, daily=8, ward="a"):
    hospital = InventedHospital(site)
    for admitted in hospital.arrivals(days, daily):
        hospital.stay(admitted, (ward, hospital.draw.gamma(3, 1.2)))
    return hospital


def test_a_ward_that_is_fed_by_transfers_and_never_moves_is_forecast_not_to():
    hospital = InventedHospital()
    for day in np.repeat(range(-5, 40), 10):
        hospital.stay(day + 0.6, ("AMU", 1), ("W1", 3))
    ward = told(hospital, 35).units["W1"]
    assert {(night.p50, night.admissions, night.discharges) for night in ward.nights} == {
        (30, 10, 10)
    }
    assert ward.nights[0].parts.moving_in == pytest.approx(10, abs=1)


def test_a_wave_of_patients_moves_on_and_leaves_when_such_patients_do():
    hospital = InventedHospital()
    for admitted in [*hospital.arrivals(43, 8), *[41.6] * 30]:
        hospital.stay(admitted, ("AMU", 1), ("W1", 2))
    ahead = told(hospital, 42)
    assert means(ahead.units["AMU"])[0] == pytest.approx(8, abs=6)
    assert means(ahead.units["W1"])[:3] == pytest.approx([46, 46, 17], abs=8)


def test_the_wards_their_parts_and_the_hours_add_up():
    site = Site(wards={"a": {"group": "medicine"}, "b": {"group": "medicine"}})
    hospital = steady(36, site)
    for admitted in hospital.arrivals(36, 3):
        hospital.stay(admitted, ("c", 0.7), ("b", hospital.draw.gamma(2, 1)))
    ahead = told(hospital, 35.5)
    a, b, c = (means(ahead.units[unit]) for unit in "abc")
    assert a + b + c == pytest.approx(means(ahead.total), abs=0.21)
    assert a + b == pytest.approx(means(ahead.groups["medicine"]), abs=0.16)
    for outlook in (ahead.total, ahead.units["b"]):
        tonight, hours = outlook.nights[0], outlook.hours
        assert sum(dict(tonight.parts).values()) == pytest.approx(tonight.mean)
        assert [hour.time for hour in hours] == [hospital.time(35.5 + n / 24) for n in range(1, 25)]
        assert (hours[11].mean, hours[11].p90) == (tonight.mean, tonight.p90)
        net = sum(hour.admissions - hour.discharges for hour in hours[:12])
        assert outlook.now + net == pytest.approx(tonight.mean, abs=0.2)
    assert ahead.total.nights[1].admissions == pytest.approx(11, abs=3)  # moves do not count


def test_those_in_the_emergency_department_are_expected_by_their_triage():
    def tonight(triage):
        hospital = InventedHospital()
        for arrived in hospital.arrivals(35, 20):
            is_grave = hospital.draw.random() < 0.4
            left = EmergencyLeft(outcome="admitted" if is_grave else "discharged")
            came = EmergencyArrived(triage="1" if is_grave else "5")
            hospital.add((arrived, came), (arrived + 0.2, left))
            if is_grave:
                hospital.stay(arrived + 0.2, ("a", hospital.draw.gamma(3, 1.2)))
        for _ in range(20):
            hospital.add((35.45, EmergencyArrived(triage=triage)))
        return told(hospital, 35.5).total

    grave, slight = tonight("1"), tonight("5")
    assert grave.nights[0].mean - slight.nights[0].mean == pytest.approx(18, abs=4)
    assert sum(hour.admissions for hour in grave.hours[:6]) > 15


def test_bookings_go_to_the_wards_of_their_specialty_on_their_day():
    hospital = steady(36, daily=4)
    for day in range(-5, 43):
        for _ in range({37: 15, 38: 0}.get(day, hospital.draw.poisson(4))):
            booking = BookingMade(planned=hospital.time(day + 0.5), specialty="Urology")
            hospital.add((day - 10, booking), (day + 0.4, BookingFulfilled()))
            hospital.stay(day + 0.4, ("b", 1), route="elective", specialty="Urology")
    ahead = told(hospital, 35)
    assert means(ahead.units["b"])[2:4] == pytest.approx([15, 0], abs=2)
    assert ahead.units["a"].nights[2].parts.booked == 0 and "bookings" in ahead.uses


def test_electives_without_a_booking_list_keep_their_recent_pace():
    hospital = steady(70, daily=4)
    for day in range(-5, 70):
        for _ in range(5 if day < 55 else 15):
            hospital.stay(day + 0.4, ("b", 1), route="elective")
    units = told(hospital, 70).units
    assert units["b"].nights[1].parts.to_come > 11  # their mean is 7
    assert units["a"].nights[1].admissions == pytest.approx(4, abs=1.5)


def test_those_who_only_left_sooner_do_not_lower_tonight():
    hospital = InventedHospital()
    for day in range(-9, 71):
        sooner = 20 if day == 70 else hospital.draw.integers(21)
        for patient in range(20):  # all of whom go home that day, among others who may
            hospital.stay(day - 1.4, ("a", 1.8 if patient < sooner else 2.1))
            hospital.stay(day - 1.4, ("a", 3.1))
    assert told(hospital, 70.5).total.nights[0].parts.adjustment > 3


def test_an_empty_waitlist_brings_nobody():
    def from_the_list(waiting):
        hospital = steady(36, daily=2)
        for day in np.repeat(range(-5, 35), 4):
            listed = (-19, Joined(patient_class="c")), (day + 0.4, Placed(patient_class="c"))
            hospital.add(*listed)
            hospital.stay(day + 0.4, ("b", 1), route="waitlist")
        for _ in range(waiting):
            hospital.add((-19, Joined(patient_class="c")))
        return [night.parts.from_waitlist for night in told(hospital, 35).units["b"].nights[:3]]

    assert from_the_list(50) == pytest.approx([4, 4, 4], abs=0.5)
    assert from_the_list(6) == pytest.approx([4, 2, 0], abs=0.5)


def with_a_ward_of_twelve(ward):
    """Ward b gets more patients than it has beds for, and ward a takes the rest."""
    hospital, ends = steady(36, Site(wards={"b": {"beds": 12, **ward}})), np.full(12, -10.0)
    for admitted in hospital.arrivals(36, 6):
        length, bed = hospital.draw.gamma(3, 1.2), ends.argmin()
        hospital.stay(admitted, ("b" if ends[bed] < admitted else "a", length))
        ends[bed] = admitted + length if ends[bed] < admitted else ends[bed]
    return hospital


def test_a_ward_that_is_usually_full_may_still_have_a_bed():
    hospital = with_a_ward_of_twelve({})
    nights = [night for day in range(28, 36) for night in told(hospital, day).units["b"].nights]
    assert 11.5 < max(night.mean for night in nights) < 11.9
    assert max(night.p_crowded for night in nights) < 0.95


def test_a_ward_that_stops_at_its_beds_sends_the_rest_elsewhere():
    ahead = told(with_a_ward_of_twelve({"beds_from": {date(2024, 2, 8): 4}}), 35)
    nights = ahead.units["b"].nights
    assert [night.capacity for night in nights] == [12] * 3 + [4] * 4
    assert all(night.p90 <= night.capacity and night.p_over_capacity == 0 for night in nights)
    assert nights[-1].elsewhere == pytest.approx(7.5, abs=2)
    assert ahead.units["a"].nights[-1].parts.adjustment > 4


def test_a_holiday_is_taken_for_the_day_of_rest():
    def tuesday(country):  # 2024-02-06 is Waitangi Day, and the first two days are holidays too
        hospital = InventedHospital(Site(country=country))
        for day in range(-5, 36):
            for _ in range(2 if day % 7 == 6 or day in (0, 1) else 12):
                hospital.stay(day + hospital.draw.random(), ("a", 1))
        return told(hospital, 35).total.nights[1].mean

    assert tuesday("NZ") < 5 < 9 < tuesday(None)


def test_a_holidays_eve_is_a_working_day_where_saturday_is_not():
    hospital = InventedHospital(Site(country="NZ"))
    for day in range(2, 36):  # the last is the Monday before Waitangi Day
        for _ in range(2 if day % 7 >= 5 else 12):
            hospital.stay(day + hospital.draw.random(), ("a", 0.3))
    assert told(hospital, 35).total.nights[0].admissions == pytest.approx(12, abs=3)


def test_a_plans_removals_are_not_taken_for_the_hospitals_nature():
    hospital = InventedHospital()
    for day in range(-5, 36):
        for patient in range(10):
            lever = "early_discharge" if patient < 5 else None
            hospital.stay(day + 0.6, ("a", 2 if lever else 3), lever=lever)
    for _ in range(6):
        hospital.add((34.5, Postponed(unit="a", until=hospital.time(38.5))))
    nights = told(hospital, 35).total.nights
    assert told(hospital, 35).total.last_census == 25
    assert nights[2].mean == pytest.approx(30, abs=2) and nights[3].parts.booked == 6


def test_the_state_keeps_only_the_last_weeks():
    hospital = steady(kept_days(4) + 60, daily=1)
    spells = [stay[-1] for stay in hospital.state(kept_days(4) + 60).recent.spells.values()]
    assert hospital.at(53) <= min(spell.ended for spell in spells) < hospital.at(62)
