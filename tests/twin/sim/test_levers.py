"""What the simulated ward does with a plan that asks for everything."""

from collections import Counter

import pytest

from bus_schemas.messages.actions import Settled
from bus_schemas.messages.planning import Levers, OccupancyPlanned
from bus_schemas.messages.wards import Admitted, CensusTaken, Discharged, Postponed
from tests.support import sites
from twin.calendar import DAY, ONE_DAY, local_day
from twin.model.network import ELECTIVE, EMERGENCY, WardNetwork
from twin.model.patients import Patient, PatientDraws
from twin.sim.hospital import SimulatedHospital
from twin.sim.opening import opening_state
from twin.state import Draft

UNIT, DAYS, SEED = "general_surgery", 150, 2
SITE = sites.small(clinic=False, waitlist=False)
EVERYTHING = Levers(early_discharges=99, postponements=99, transfers=1)


@pytest.fixture(scope="module")
def played():
    state, events = opening_state(SITE, SEED), []

    def record(draft):
        events.append(state.record(draft))
        return events[-1]

    hospital, until = SimulatedHospital(state, SEED, record), state.clock + DAYS * DAY
    while hospital.next_at() <= until:
        seen = len(events)
        hospital.step()
        for census in [event for event in events[seen:] if isinstance(event.data, CensusTaken)]:
            day = census.data.date + ONE_DAY
            plan = OccupancyPlanned(date=day, remove=EVERYTHING.total, units={UNIT: EVERYTHING})
            record(Draft(plan, census.at))
            record(Draft(Settled(agent="planner", outcome="applied"), census.at))
            hospital.carry_out(census, plan)
    return state, events


def of(events, kind, **wanted):
    return [
        event
        for event in events
        if isinstance(event.data, kind) and wanted.items() <= vars(event.data).items()
    ]


def test_half_of_a_days_electives_are_postponed_and_come_in_one_to_three_weeks(played):
    state, events = played
    draws = PatientDraws(WardNetwork(SITE), SEED)
    for day, census in list(state.census.days.items())[1:]:
        listed = len(list(draws.arrivals(day, ELECTIVE)))
        assert census.units[UNIT].postponed == listed // 2
    came = {event.subject: event.time for event in of(events, Admitted)}
    postponed = of(events, Postponed)
    assert {(each.data.until.date() - each.time.date()).days for each in postponed} == {
        *range(7, 22)
    }
    for each in postponed:
        assert came.get(each.subject, "later") == (
            each.data.until if each.data.until < events[-1].time else "later"
        )


def test_early_discharges_come_from_those_due_tomorrow_and_a_tenth_return(played):
    state, events = played
    draws, came = (
        PatientDraws(WardNetwork(SITE), SEED),
        {e.subject: e for e in of(events, Admitted)},
    )
    early = of(events, Discharged, lever="early_discharge")
    for event in early:
        if stay := came.get(event.subject):
            patient = Patient(
                event.subject, int(stay.data.route == "elective"), stay.at, began=stay.at
            )
            draws.draw_spell(patient)
            due = draws.leaves_at(patient, patient.ready, stay.at)
            assert local_day(due, SITE.zone) == event.time.date() + ONE_DAY
    ordinary = Counter(event.time.date() for event in of(events, Discharged, lever=None))
    for day, count in list(Counter(event.time.date() for event in early).items())[:-2]:
        assert count <= (count + 1 + ordinary[day + ONE_DAY]) / 5

    expected = {
        each.subject
        for day in state.census.days
        for kind in (EMERGENCY, ELECTIVE)
        for each in draws.arrivals(day, kind)
    }
    assert len(came.keys() - expected) / len(early) == pytest.approx(0.1, abs=0.04)


def test_a_transfer_is_gone(played):
    _, events = played
    sent = of(events, Discharged, lever="transfer_out")
    last_seen = {event.subject: event for event in events}
    assert len(sent) == DAYS - 1
    assert all(last_seen[event.subject] is event for event in sent)
