"""What holds for every connected hospital, checked from its events alone."""

from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from bus_schemas.site.file import built_in_site, changed
from tests.support.random_hospitals import hospitals
from twin.calendar import DAY, local_day
from twin.model.network import WardNetwork
from twin.sim.opening import opening_state, run_by_staff

seeds = st.integers(0, 2**32)
# For each type of event: where its patient may have been, and where they are afterwards.
MOVES = {
    "emergency.arrived": ({None}, "department"),
    "emergency.decided": ({"department"}, "boarding"),
    "emergency.left": ({"department", "boarding"}, "left"),
    "booking.made": ({None}, "booked"),
    "booking.cancelled": ({None, "booked"}, "gone"),
    "ward.admitted": ({None, "left", "booked"}, "bed"),
    "ward.transferred": ({"bed"}, "bed"),
    "ward.discharged": ({"bed"}, "gone"),
}


@settings(max_examples=20)
@given(hospitals(), seeds)
def test_nobody_is_lost_or_doubled_and_no_ward_takes_more_than_its_beds(site, seed):
    state, network = opening_state(site, seed), WardNetwork(site)
    most = network.room(site.start, 10) + network.escalation_beds
    unit_of = {subject: stay.unit for subject, stay in state.wards.stays.items()}
    place = dict.fromkeys(unit_of, "bed") | dict.fromkeys(state.bookings, "booked")
    place |= {who: "boarding" if v.decided else "department" for who, v in state.emergency.items()}
    before, last = Counter(unit_of.values()), state.clock
    for event in run_by_staff(state, seed, state.clock + 8 * DAY):
        if event.at > last:  # a swap passes the beds within its instant
            now, day = Counter(unit_of.values()), (local_day(last, site.zone) - site.start).days
            assert all(now[u] <= most[day, network.unit_numbers[u]] for u in now - before)
            before, last = now, event.at
        if event.type in MOVES:
            allowed, after = MOVES[event.type]
            assert place.get(event.subject) in allowed
            place[event.subject] = after
        if event.type in ("ward.admitted", "ward.transferred"):
            unit_of[event.subject] = event.data.unit
        elif event.type == "ward.discharged":
            assert unit_of.pop(event.subject) == event.data.unit
        elif event.type == "census.taken":
            assert +Counter(event.data.units) == Counter(unit_of.values())

    def those(*places):
        return {who for who in place if place[who] in places}

    assert those("bed") == set(state.wards.stays)
    assert those("department", "boarding") == set(state.emergency)
    assert those("booked") == set(state.bookings)


@settings(max_examples=10)
@given(hospitals(), seeds)
def test_nobody_is_deadlocked_so_a_hospital_that_admits_no_more_empties(site, seed):
    fixed_beds = {
        name: {"beds": ward.beds or 1, "beds_from": False} for name, ward in site.wards.items()
    }
    stop = {"emergency_demand": 0, "elective_demand": 0, "from": site.start}
    site = changed(changed(site, {"change": False}), {"wards": fixed_beds, "change": stop})
    state = opening_state(site, seed)
    assert state.wards.stays
    for _ in run_by_staff(state, seed, state.clock + 1000 * DAY):
        if not (state.wards.stays or state.emergency):
            return
    raise AssertionError(f"{len(state.wards.stays)} patients are stuck")


@settings(max_examples=15)
@given(hospitals(), seeds, st.data())
def test_a_connected_hospital_resumes_from_its_state_after_any_instant(site, seed, data):
    state = opening_state(site, seed)
    end, resumed = state.clock + 7 * DAY, state.copy()
    whole = list(run_by_staff(state, seed, end))
    instants = st.sampled_from([event.at for event in whole])
    pieces = []
    for stop in [*sorted(data.draw(st.lists(instants, min_size=6, max_size=6))), end]:
        resumed = resumed.copy()
        pieces += run_by_staff(resumed, seed, stop)
    assert [event.encode() for event in pieces] == [event.encode() for event in whole]
    assert resumed.dump() == state.dump()


def test_a_wards_flows_with_its_transfers_lead_from_one_census_to_the_next():
    site = changed(built_in_site("general"), {"clinic": False, "waitlist": False})
    state = opening_state(site, 1)
    before = state.wards.occupied()
    list(run_by_staff(state, 1, state.clock + 5 * DAY))
    for day in state.census.days.values():
        for unit, flows in day.units.items():
            came, went = (
                flows.admissions + flows.transfers_in,
                flows.discharges + flows.transfers_out,
            )
            assert flows.occupied == before.get(unit, 0) + came - went
            before[unit] = flows.occupied
        assert day.units["assessment"].transfers_out > 10
    lying = state.wards.stays.values()
    outliers = {stay.unit for stay in lying if site.layout.is_outlier(stay.unit, stay.specialty)}
    assert "assessment" not in outliers and site.layout.is_outlier("general_surgery", "medicine")
