"""Emergency visits and bookings.

An admission ends the visit and the booking of its subject. A real hospital may record either end
after that, so an event of a visit or booking that is over changes nothing.
"""

from bus_schemas.errors import Impossible
from bus_schemas.messages.bookings import BookingCancelled, BookingFulfilled, BookingMade
from bus_schemas.messages.emergency import EmergencyArrived, EmergencyDecided, EmergencyLeft
from bus_schemas.messages.envelope import Message, Payload, subject_of
from bus_schemas.messages.wards import CensusTaken
from twin.state import State, folds
from twin.state.arrivals import LONGEST_VISIT, BookedElective, EmergencyVisit


@folds(EmergencyArrived)
def _arrived(state: State, event: Message, data: EmergencyArrived, at: int) -> None:
    subject = subject_of(event)
    if subject in state.emergency:
        raise Impossible("this patient is in the emergency department already")
    if subject not in state.wards.stays:
        state.emergency[subject] = EmergencyVisit.of(data, at)


@folds(EmergencyDecided)
def _decided(state: State, event: Message, data: EmergencyDecided, at: int) -> None:
    if visit := state.emergency.get(subject_of(event)):
        visit.decided, visit.specialty, visit.home = at, data.specialty, data.home


@folds(EmergencyLeft)
def _left(state: State, event: Message, data: EmergencyLeft, at: int) -> None:
    state.emergency.pop(subject_of(event), None)


@folds(BookingMade)
def _booked(state: State, event: Message, data: BookingMade, at: int) -> None:
    subject = subject_of(event)
    if subject not in state.wards.stays:
        before = state.bookings.get(subject)
        state.bookings[subject] = BookedElective.of(data, before.booked if before else at)


def _booking_ended(state: State, event: Message, data: Payload, at: int) -> None:
    state.bookings.pop(subject_of(event), None)
    state.wards.postponed.pop(subject_of(event), None)


folds(BookingCancelled)(_booking_ended)
folds(BookingFulfilled)(_booking_ended)


@folds(CensusTaken)
def _day_ended(state: State, event: Message, data: CensusTaken, at: int) -> None:
    for subject in [subject for subject, each in state.bookings.items() if each.planned < at]:
        del state.bookings[subject]
    if state.origin == "real":
        for subject in [
            s for s, each in state.emergency.items() if each.arrived < at - LONGEST_VISIT
        ]:
            del state.emergency[subject]
