"""Checking an action against the question that it answers."""

from datetime import date

from bus_schemas.errors import Impossible
from bus_schemas.messages.actions import Declined
from bus_schemas.messages.clinic import SlotDecided, SlotOpened
from bus_schemas.messages.envelope import Message
from bus_schemas.messages.planning import HuddleCalled, OccupancyForecast, OccupancyPlanned
from bus_schemas.messages.waitlist import DelayPredicted, Joined
from bus_schemas.messages.wards import CensusTaken
from twin.calendar import ONE_DAY
from twin.state import State


def check_action(state: State, question: Message, action: Message) -> None:
    """Raise `Impossible` unless the action could be carried out."""
    if action.time != question.time or action.subject != question.subject:
        raise Impossible("an action carries the time and the subject of its question")
    match question.data, action.data:
        case (_, Declined()) | (Joined(), DelayPredicted()) | (HuddleCalled(), OccupancyForecast()):
            pass
        case SlotOpened() as slot, SlotDecided() as decision:
            _check_slot(slot, decision)
        case CensusTaken() as census, OccupancyPlanned() as plan:
            _check_plan(state, census.date + ONE_DAY, plan)
            _check_against_census(state, census, plan)
        case HuddleCalled() as meeting, OccupancyPlanned() as plan:
            _check_plan(state, meeting.date, plan)
        case _:
            raise Impossible(f"{action.type} does not answer {question.type}")


def _check_slot(slot: SlotOpened, decision: SlotDecided) -> None:
    if decision.admit and not slot.requests:
        raise Impossible("nobody has asked to be admitted")
    if decision.admit and not slot.may_admit:
        raise Impossible("the overtime guard allows no more walk-ins")
    if decision.serve == "booked" and not slot.booked_waiting:
        raise Impossible("no booked patient is waiting")
    if decision.serve == "walk_in" and not (slot.walk_ins_waiting or decision.admit):
        raise Impossible("no walk-in is waiting")


def _check_plan(state: State, day: date, plan: OccupancyPlanned) -> None:
    site = state.site
    if plan.date != day:
        raise Impossible("a plan is for the day after its census, or the day of its meeting")
    named = {*plan.units, *(unit for move in plan.moves for unit in (move.unit, move.to))}
    if state.origin == "simulated" and not named <= set(site.layout.units):
        raise Impossible("the plan names a unit that is not a general ward")
    for unit, levers in plan.units.items():
        if levers.transfers > site.planning.transfer_cap:
            raise Impossible("the plan passes planning.transfer_cap")
        if levers.escalation_beds > (site.wards[unit].escalation_beds if unit in site.wards else 0):
            raise Impossible("the plan opens more escalation beds than a unit has")


def _check_against_census(state: State, census: CensusTaken, plan: OccupancyPlanned) -> None:
    for unit, levers in plan.units.items():
        if state.origin != "simulated" and unit not in census.units:
            raise Impossible("the plan names a unit that is not a general ward")
        held = census.units.get(unit, 0)
        if census.basis != "percent" and levers.early_discharges + levers.transfers > held:
            raise Impossible("the plan removes more patients than a unit holds")
