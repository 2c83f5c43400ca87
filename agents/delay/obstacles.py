"""When no prediction can be made, and why."""

from collections.abc import Callable

from agents.models import Model
from bus_schemas.errors import BadInput
from bus_schemas.messages.actions import Action, Declined
from bus_schemas.messages.envelope import Message, data_of
from bus_schemas.messages.waitlist import Joined
from bus_schemas.site import Site
from bus_schemas.site.waitlist import Waitlist
from twin.calendar import DAY
from twin.state import State

MAX_WAITING = 50_000
MAX_ARRIVALS_PER_DAY = 1_000


def waitlist_of(site: Site) -> Waitlist:
    if site.waitlist is None:
        raise BadInput(
            "the site has no [waitlist] section, so the ward's beds, rule, rates and stays are "
            "unknown: describe them in a site file, and give it with --site"
        )
    return site.waitlist


def class_named(site: Site, typed: str) -> str:
    """The site's name for a class, in whatever letter case it was typed."""
    names = list(waitlist_of(site).classes)
    alike = [name for name in names if name.casefold() == typed.strip().casefold()]
    if typed not in names and len(alike) != 1:
        raise BadInput(f"the waitlist has no class '{typed}': use one of {', '.join(names)}")
    return typed if typed in names else alike[0]


def obstacle(state: State, patient_class: str) -> str | None:
    """Why nothing can be predicted for a class, if that is so."""
    ward, queues = state.site.waitlist, state.waitlist.queues.values()
    if ward is None or patient_class not in ward.classes:
        return "the site file has no such class, so its beds, stay and deadline are unknown"
    if sum(map(len, queues)) > MAX_WAITING:
        return f"more than {MAX_WAITING:,} patients are waiting, which is the predictor's limit"
    if ward.arrivals_per_day > MAX_ARRIVALS_PER_DAY:
        return f"more than {MAX_ARRIVALS_PER_DAY:,} patients join a day, the predictor's limit"
    if state.origin == "real" and not state.wards.beds.get(ward.unit):
        heads = (next(iter(queue.values())) for queue in queues if queue)
        if any(head.joined < state.clock - DAY for head in heads):
            return f"patients wait, but nobody is in a bed of '{ward.unit}': import its stays"
    return None


def overdue(state: State, patient_class: str, joined: int) -> str | None:
    """Why a listing has no chance of a bed in time to speak of, if that is so."""
    deadline = waitlist_of(state.site).classes[patient_class].deadline_days
    if isinstance(deadline, float) and joined + int(deadline * DAY) < state.clock:
        return f"already past the class's deadline of {deadline:g} days"
    return None


def declining(
    predict: Callable[[State, Message, str, Model | None], Action],
) -> Callable[[State, Message, Model | None], Action]:
    """Make a policy of a predictor, which is given the class and asked only if it can answer."""

    def decide(state: State, event: Message, model: Model | None) -> Action:
        name = data_of(event, Joined).patient_class
        reason = obstacle(state, name) or overdue(state, name, event.at)
        return Declined(reason=reason) if reason else predict(state, event, name, model)

    return decide
