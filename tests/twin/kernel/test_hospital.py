"""The compiled wards against the SimPy twin, patient by patient."""

from datetime import timedelta
from itertools import permutations

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from bus_schemas.messages.configuration import Configured
from bus_schemas.messages.planning import Levers, OccupancyPlanned, WardMove
from bus_schemas.site.wards import Planning
from tests.support.random_hospitals import WARDS, fates_in_events, fates_in_result, hospitals
from tests.support.sites import reference
from twin.calendar import DAY, instant, local_day, meetings
from twin.kernel.hospital import HospitalKernel
from twin.sim.hospital import SimulatedHospital
from twin.sim.opening import opening_state, run_by_staff
from twin.state import Draft

DAYS = 10
TIMES = Planning().huddle_time
seeds = st.integers(0, 2**32)


def day_begins(site, day):
    return instant(site.start + timedelta(day), site.zone)


@settings(max_examples=30)
@given(hospitals(), seeds, st.integers(0, 4 * DAY))
def test_each_patient_meets_the_same_fate_from_any_moment(site, seed, seconds):
    state = opening_state(site, seed)
    list(run_by_staff(state, seed, state.clock + seconds))
    now, today = state.clock, local_day(state.clock, site.zone)
    kernel = HospitalKernel(site, today, DAYS - (today - site.start).days, state)
    run = kernel.start(seed, resumes=True)
    run.advance()
    result = run.result()

    events = list(run_by_staff(state, seed, day_begins(site, DAYS)))
    assert fates_in_result(result, now) == fates_in_events(events)
    censuses = [event.data.units for event in events if event.type == "census.taken"]
    assert result.census.tolist() == [[each[unit] for unit in result.units] for each in censuses]


@settings(max_examples=10)
@given(hospitals(), seeds)
def test_they_agree_on_patients_who_are_known_only_as_a_real_hospital_knows_them(site, seed):
    state = opening_state(site, seed)
    for stay in state.wards.stays.values():
        stay.pathway, stay.spell_began, stay.admitted = None, None, stay.admitted - seed % 30 * DAY
    for visit in state.emergency.values():
        visit.home = None
    state.record(Draft(Configured(site=site, origin="simulated", mode="shadow"), state.clock))
    now, result = state.clock, HospitalKernel(site, site.start, DAYS, state).play(seed)
    events = run_by_staff(state, seed, day_begins(site, DAYS))
    assert fates_in_result(result, now) == fates_in_events(events)


@settings(max_examples=10)
@given(hospitals(), seeds)
def test_they_agree_under_the_levers_of_a_plan(site, seed):
    state, events = opening_state(site, seed), []
    opens, run = state.clock, HospitalKernel(site, site.start, DAYS, state).start(seed)

    def record(draft):
        events.append(state.record(draft))
        return events[-1]

    hospital = SimulatedHospital(state, seed, record)
    every = Levers(early_discharges=1, postponements=1, transfers=1, escalation_beds=seed % 3)
    moves = [
        WardMove(unit=unit, to=to, lever=lever, patients=2)
        for lever in ("moves_back", "moves_out")
        for unit, to in permutations(site.wards, 2)
    ]
    for quarter in range(4, 4 * DAYS + 1):
        day = site.start + timedelta(quarter // 4)
        now = [instant(day, site.zone), *meetings(day, site.zone, TIMES)][quarter % 4]
        while hospital.next_at() <= now:
            hospital.step()
        run.advance(now)
        if quarter < 4 * DAYS and (quarter + seed) % 3:
            units = dict.fromkeys(WARDS[quarter % 2 :], every)
            plan = OccupancyPlanned(date=run.today, remove=3 * len(units), units=units, moves=moves)
            state.wards.plan, state.wards.plan_applied = plan, True
            asked = next(e for e in reversed(events) if e.type in ("census.taken", "huddle.called"))
            hospital.carry_out(asked, plan)
            run.follow(plan)
    assert fates_in_result(run.result(), opens) == fates_in_events(events)


def test_the_kernels_own_warm_up_leads_to_the_simulated_hospital():
    site = reference(clinic=False, waitlist=False)
    state, result = opening_state(site, 5), HospitalKernel(site, site.start, DAYS).play(5)
    opens, events = state.clock, run_by_staff(state, 5, day_begins(site, DAYS))
    assert fates_in_result(result, opens) == fates_in_events(events)


@settings(max_examples=10)
@given(hospitals(), seeds)
def test_the_nightly_figures_follow_from_the_stays_and_spells(site, seed):
    result = HospitalKernel(site, site.start, DAYS).play(seed)
    stays, spells = result.stays, result.spells
    for day, (begins, ends) in enumerate(zip(result.midnights, result.midnights[1:], strict=False)):
        lying = spells[(spells.began < ends) & (spells.ended >= ends)]
        for counted, among in ((result.census, lying), (result.outliers, lying[lying.outlier])):
            assert (
                counted[day].tolist()
                == np.bincount(among.unit, minlength=len(result.units)).tolist()
            )
        kept, lost = stays[~stays.cancelled], stays[stays.cancelled]
        waits = np.minimum(kept.admitted, ends) - np.maximum(kept.decided, begins)
        assert result.boarding_hours[day] == waits[waits > 0].sum() / 3600
        assert result.boarders[day] == ((kept.decided < ends) & (kept.admitted >= ends)).sum()
        assert result.cancellations[day] == ((lost.decided >= begins) & (lost.decided < ends)).sum()
