"""Stays and the census."""

from bus_schemas.errors import Impossible
from bus_schemas.messages.envelope import Message, subject_of
from bus_schemas.messages.wards import (
    Admitted,
    CapacityChanged,
    CensusRestated,
    CensusTaken,
    Discharged,
    Postponed,
    Transferred,
)
from twin.calendar import DAY, local_day
from twin.model.push_back import seconds_gained
from twin.state import State, folds
from twin.state.wards import OpenStay


def count_flows(
    state: State, data: Admitted | Discharged, at: int, stay: OpenStay, sign: int = 1
) -> None:
    """Count an event on the day that it happened, or with `sign` -1 take it back."""
    day = local_day(at, state.site.zone)
    flows = state.census.flows_on(day, stay.unit)
    if flows is None:
        return
    if isinstance(data, Admitted):
        flows.admissions += sign
        flows.electives += sign * (data.route == "elective")
        return
    flows.discharges += sign
    flows.early += sign * (data.lever == "early_discharge")
    flows.sent_away += sign * (data.lever == "transfer_out")
    is_short = data.lever is None and at - stay.admitted < 2 * DAY
    if is_short and local_day(stay.admitted, state.site.zone) == day:
        flows.day_cases += sign
        flows.elective_day_cases += sign * (stay.route == "elective")


def count_transfer(state: State, left: str, entered: str, at: int, sign: int = 1) -> None:
    """Count a move between two units, or with `sign` -1 take it back."""
    if left == entered:
        return
    day = local_day(at, state.site.zone)
    if flows := state.census.flows_on(day, left):
        flows.transfers_out += sign
    if flows := state.census.flows_on(day, entered):
        flows.transfers_in += sign


def _require_free(state: State, subject: str, data: Admitted | Transferred) -> None:
    """A real hospital's beds can be swapped or shared, and its news comes late."""
    if state.origin == "simulated" and data.bed is not None:
        occupants = state.wards.beds.get(data.unit, {})
        if data.bed in occupants.values() and occupants.get(subject) != data.bed:
            raise Impossible("that bed is taken")


@folds(Admitted)
def _admitted(state: State, event: Message, data: Admitted, at: int) -> None:
    subject = subject_of(event)
    was_postponed = subject in state.wards.postponed
    _require_free(state, subject, data)
    state.wards.admit(subject, data, at)
    state.emergency.pop(subject, None)
    state.bookings.pop(subject, None)
    count_flows(state, data, at, state.wards.stays[subject])
    if was_postponed:
        state.census.flows(data.unit).returned += 1
    patient_class = state.waitlist.class_of(subject)
    if patient_class is None:
        return
    state.waitlist.leave(subject, at, admitted=True)
    ward = state.site.waitlist
    if data.by_turn and ward and patient_class in ward.classes:
        state.waitlist.turns[ward.classes[patient_class].pool] = patient_class


@folds(Transferred)
def _transferred(state: State, event: Message, data: Transferred, at: int) -> None:
    _require_free(state, subject_of(event), data)
    count_transfer(state, state.wards.transfer(subject_of(event), data, at), data.unit, at)


@folds(Discharged)
def _discharged(state: State, event: Message, data: Discharged, at: int) -> None:
    stay = state.wards.discharge(subject_of(event), data, at)
    count_flows(state, data, at, stay)


@folds(Postponed)
def _postponed(state: State, event: Message, data: Postponed, at: int) -> None:
    state.wards.postpone(subject_of(event), data)
    state.census.flows(data.unit).postponed += 1
    if booking := state.bookings.get(subject_of(event)):
        booking.planned = int(data.until.timestamp())


@folds(CensusTaken)
def _census_taken(state: State, event: Message, data: CensusTaken, at: int) -> None:
    state.census.take(data)
    state.wards.end_day(at)
    if (push_back := state.site.push_back) and state.origin == "simulated":
        units = {*state.site.wards, *state.site.change.open}
        stays = [stay for stay in state.wards.stays.values() if stay.unit in units]
        state.wards.excess = len(stays) / push_back.usual_census - 1
        gained = seconds_gained(push_back, state.wards.excess)
        for stay in stays:
            stay.gained += gained


@folds(CensusRestated)
def _census_restated(state: State, event: Message, data: CensusRestated, at: int) -> None:
    state.census.restate(data)


@folds(CapacityChanged)
def _capacity_changed(state: State, event: Message, data: CapacityChanged, at: int) -> None:
    state.census.set_capacity(data)
