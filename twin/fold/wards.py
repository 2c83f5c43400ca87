"""Stays and the census."""

from bus_schemas.messages.envelope import Message, subject_of
from bus_schemas.messages.planning import HuddleCalled
from bus_schemas.messages.wards import (
    Admitted,
    CapacityChanged,
    CensusRestated,
    CensusTaken,
    Discharged,
    Postponed,
    Transferred,
)
from twin.calendar import instant, local_day
from twin.state import State, folds


@folds(Admitted)
def _admitted(state: State, event: Message, data: Admitted, at: int) -> None:
    subject = subject_of(event)
    was_postponed = subject in state.wards.postponed
    state.wards.admit(subject, data, at)
    flows = state.census.flows(data.unit)
    flows.returned += was_postponed
    flows.admissions += 1
    flows.electives += data.route == "elective"
    patient_class = state.waitlist.class_of(subject)
    if patient_class is None:
        return
    state.waitlist.leave(subject, at, admitted=True)
    ward = state.site.waitlist
    if data.by_turn and ward and patient_class in ward.classes:
        state.waitlist.turns[ward.classes[patient_class].pool] = patient_class


@folds(Transferred)
def _transferred(state: State, event: Message, data: Transferred, at: int) -> None:
    state.wards.transfer(subject_of(event), data)


@folds(Discharged)
def _discharged(state: State, event: Message, data: Discharged, at: int) -> None:
    stay = state.wards.discharge(subject_of(event), data, at)
    flows, zone = state.census.flows(stay.unit), state.site.zone
    flows.discharges += 1
    flows.early += data.lever == "early_discharge"
    flows.sent_away += data.lever == "transfer_out"
    if data.lever is None and local_day(stay.admitted, zone) == local_day(at, zone):
        flows.day_cases += 1
        flows.elective_day_cases += stay.route == "elective"


@folds(Postponed)
def _postponed(state: State, event: Message, data: Postponed, at: int) -> None:
    state.wards.postpone(subject_of(event), data)
    state.census.flows(data.unit).postponed += 1


@folds(HuddleCalled)
def _huddle_called(state: State, event: Message, data: HuddleCalled, at: int) -> None:
    for unit, occupied in state.wards.occupied().items():
        state.census.flows(unit).at_huddle = occupied


@folds(CensusTaken)
def _census_taken(state: State, event: Message, data: CensusTaken, at: int) -> None:
    if data.basis == "stays":
        for unit, nights in state.wards.by_nights(instant(data.date, state.site.zone)).items():
            state.census.flows(unit).by_nights = nights
    state.census.take(data)
    state.wards.end_day(at)


@folds(CensusRestated)
def _census_restated(state: State, event: Message, data: CensusRestated, at: int) -> None:
    state.census.restate(data)


@folds(CapacityChanged)
def _capacity_changed(state: State, event: Message, data: CapacityChanged, at: int) -> None:
    state.census.set_capacity(data)
