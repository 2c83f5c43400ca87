"""Stays and the census."""

from bus_schemas.messages.envelope import Message, subject_of
from bus_schemas.messages.wards import Admitted, CensusTaken, Discharged, Postponed, Transferred
from twin.state import State, folds


@folds(Admitted)
def _admitted(state: State, event: Message, data: Admitted, at: int) -> None:
    subject = subject_of(event)
    state.wards.admit(subject, data, at)
    flows = state.census.flows(data.unit)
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
    state.census.flows(stay.unit).discharges += 1


@folds(Postponed)
def _postponed(state: State, event: Message, data: Postponed, at: int) -> None:
    state.wards.postpone(subject_of(event), data)


@folds(CensusTaken)
def _census_taken(state: State, event: Message, data: CensusTaken, at: int) -> None:
    state.census.take(data)
    state.wards.end_day(at)
