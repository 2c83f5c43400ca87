"""Checking an action against the question that it answers."""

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
            _check_plan(state, census, plan)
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


def _check_plan(state: State, census: CensusTaken, plan: OccupancyPlanned) -> None:
    if plan.date != census.date + ONE_DAY:
        raise Impossible("a plan is for the day after its census")
    for unit, levers in plan.units.items():
        if unit not in (state.site.wards if state.origin == "simulated" else census.units):
            raise Impossible("the plan names a unit that is not a general ward")
        held = census.units.get(unit, 0)
        if census.basis != "percent" and levers.early_discharges + levers.transfers > held:
            raise Impossible("the plan removes more patients than a unit holds")
        if levers.transfers > state.site.planning.transfer_cap:
            raise Impossible("the plan passes planning.transfer_cap")
