"""Corrections to real data, and what is known of its quality."""

from bus_schemas.messages.clinic import InSession
from bus_schemas.messages.envelope import IMPORT, Message, subject_of
from bus_schemas.messages.intake import (
    CapacityWithdrawn,
    CensusWithdrawn,
    ClockSetBack,
    Corrected,
    Doubted,
    FeedHeard,
    FeedQuiet,
    Placed,
    Step,
)
from bus_schemas.messages.planning import OccupancyPlanned
from bus_schemas.messages.waitlist import Left
from bus_schemas.messages.wards import Admitted, Discharged, Transferred
from twin.calendar import instant, local_day
from twin.state import State, folds
from twin.state.clinic import ClinicState, session_key
from twin.state.feed import FeedState
from twin.state.fold.wards import count_flows, count_transfer
from twin.state.waitlist import WaitlistState
from twin.state.wards import OpenStay, WardsState


@folds(Corrected)
def _corrected(state: State, event: Message, data: Corrected, at: int) -> None:
    subject = subject_of(event)
    steps = [step for step in data.now if not _is_over(state, step)]
    if _ends_listing(data.was) and _ends_listing(data.now):  # its outcome is counted already
        steps = [step for step in steps if not step.type.startswith("waitlist.")]
    kinds = {step.type.partition(".")[0] for step in (*data.was, *data.now)}
    if "emergency" in kinds:
        state.emergency.pop(subject, None)
    if "booking" in kinds:
        state.bookings.pop(subject, None)
    if not kinds or kinds - {"emergency", "booking"}:
        _take_back_stay(state, subject, data.was)
    if patient_class := state.waitlist.class_of(subject):
        del state.waitlist.queues[patient_class][subject]
    if visit := [step.data for step in data.was if isinstance(step.data, InSession)]:
        state.clinic.take_back(subject, visit, state.site.clinic)
    for step in steps:
        state.apply(event.model_copy(update=vars(step) | {"source": IMPORT}))


def _is_over(state: State, step: Step) -> bool:
    """Whether it belongs to a session that has closed, which the state no longer holds."""
    data = step.data
    return (
        isinstance(data, InSession)
        and session_key(data.provider, data.session) not in state.clinic.sessions
        and data.session.timestamp() < state.clock
    )


def _ends_listing(steps: tuple[Step, ...]) -> bool:
    return any(isinstance(step.data, Placed | Left) for step in steps)


def _take_back_stay(state: State, subject: str, steps: tuple[Step, ...]) -> None:
    stay = None
    for step in steps:
        data, at = step.data, int(step.time.timestamp())
        if isinstance(data, Admitted):
            stay = OpenStay(data.unit, at, data.route)
        if stay and isinstance(data, Transferred):
            count_transfer(state, stay.unit, data.unit, at, -1)
            stay.unit = data.unit
        elif stay and isinstance(data, Admitted | Discharged):
            count_flows(state, data, at, stay, -1)
    if stay := state.wards.stays.pop(subject, None):
        del state.wards.beds[stay.unit][subject]
    _trust(state, subject)


@folds(Doubted)
def _doubted(state: State, event: Message, data: Doubted, at: int) -> None:
    if data.reason == "too_long":
        state.feed.too_long.append(subject_of(event))


@folds(Discharged)
def _discharged(state: State, event: Message, data: Discharged, at: int) -> None:
    _trust(state, event.subject)


def _trust(state: State, subject: str | None) -> None:
    if subject in state.feed.too_long:
        state.feed.too_long.remove(subject)


@folds(Placed)
def _placed(state: State, event: Message, data: Placed, at: int) -> None:
    state.waitlist.leave(subject_of(event), at, admitted=True)


@folds(CensusWithdrawn)
def _census_withdrawn(state: State, event: Message, data: CensusWithdrawn, at: int) -> None:
    state.census.withdraw(data.date)


@folds(ClockSetBack)
def _clock_set_back(state: State, event: Message, data: ClockSetBack, at: int) -> None:
    state.clock = at
    state.began_at, state.configured_at = min(state.began_at, at), min(state.configured_at, at)
    questions, feed = state.questions, state.feed
    questions.advice = {kind: each for kind, each in questions.advice.items() if each.at <= at}
    if OccupancyPlanned.TYPE not in questions.advice:
        state.wards.plan = None
    for question in [each for each in questions.open.values() if each.at > at]:
        questions.lapse(question.id)
    feed.quiet_since = feed.quiet_since and min(feed.quiet_since, at)
    if at == instant(local_day(at, state.site.zone), state.site.zone):
        state.census.today = {}
    state.census.drop_negative_flows()
    if at == 0:
        state.census.today, state.wards, state.feed = {}, WardsState(), FeedState()
        state.clinic, state.waitlist = ClinicState(), WaitlistState()


@folds(CapacityWithdrawn)
def _capacity_withdrawn(state: State, event: Message, data: CapacityWithdrawn, at: int) -> None:
    state.census.capacity.get(data.unit, {}).pop(data.since, None)


@folds(FeedHeard)
def _feed_heard(state: State, event: Message, data: FeedHeard, at: int) -> None:
    state.feed.live, state.feed.quiet_since = True, None
    state.began_at = state.began_at or at  # a log that waited for a feed began at instant 0


@folds(FeedQuiet)
def _feed_quiet(state: State, event: Message, data: FeedQuiet, at: int) -> None:
    state.feed.quiet_since = int(data.since.timestamp())
