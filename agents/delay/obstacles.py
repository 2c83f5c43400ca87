"""When no prediction can be made, and why."""

from collections.abc import Callable
from math import inf

from agents.models import Model
from bus_schemas.errors import BadInput
from bus_schemas.messages.actions import Action, Declined
from bus_schemas.messages.envelope import Message, data_of
from bus_schemas.messages.waitlist import Joined
from bus_schemas.site import Site
from bus_schemas.site.waitlist import Waitlist
from twin.calendar import DAY
from twin.state import State

MAX_CLASSES = 100
MAX_WAITING = 50_000
MAX_ARRIVALS_PER_DAY = 1_000


def waitlist_of(site: Site) -> Waitlist:
    if site.waitlist is None:
        raise BadInput(
            "the site has no [waitlist] section, so the ward's beds, rule, rates and stays are "
            "unknown: describe them in a site file, and give it with --site"
        )
    return site.waitlist


def require_beds_alone(ward: Waitlist) -> None:
    """Raise `BadInput` for a ward that the learned predictors cannot describe."""
    if daily := [pool for pool in ward.pools if ward.admits_daily(pool)]:
        raise BadInput(
            f"waitlist.pools.{daily[0]}: the learned predictors know no operations, notice, "
            "targets or admissions out of turn; use rollouts, which need no training"
        )


def class_names(state: State) -> list[str]:
    """The site's classes, then any others of the log. `BadInput` if there is no waitlist."""
    ward, seen = state.site.waitlist, sorted({*state.waitlist.queues, *state.waitlist.outcomes})
    if not (ward or seen):
        raise BadInput(
            "the site has no [waitlist] section and the log has no listings: "
            "import a waitlist, or describe one in a site file"
        )
    return list(dict.fromkeys([*(ward.classes if ward else ()), *seen]))


def class_named(state: State, typed: str) -> str:
    """A class's own name, in whatever letter case it was typed."""
    names = class_names(state)
    alike = [name for name in names if name.casefold() == typed.strip().casefold()]
    if typed not in names and len(alike) != 1:
        raise BadInput(f"the waitlist has no class '{typed}': use one of {', '.join(names)}")
    return typed if typed in names else alike[0]


def obstacle(state: State, patient_class: str, learns: bool = False) -> str | None:
    """Why nothing can be predicted for a class, if that is so.

    A predictor that `learns` from a real log needs neither the site's settings nor its beds.
    """
    ward, queues = state.site.waitlist, state.waitlist.queues.values()
    if sum(map(len, queues)) > MAX_WAITING:
        return f"more than {MAX_WAITING:,} patients are waiting, which is the predictor's limit"
    if ward and ward.arrivals_per_day > MAX_ARRIVALS_PER_DAY:
        return f"more than {MAX_ARRIVALS_PER_DAY:,} patients join a day, the predictor's limit"
    if learns and state.origin == "real" and patient_class in class_names(state):
        is_few = len(class_names(state)) <= MAX_CLASSES
        return None if is_few else f"the list has over {MAX_CLASSES} classes, the predictor's limit"
    if ward is None or patient_class not in ward.classes:
        return "the site file has no such class, so its beds, stay and deadline are unknown"
    if state.origin == "real" and ward.beds is not None and not state.wards.beds.get(ward.unit):
        heads = (next(iter(queue.values())) for queue in queues if queue)
        if any(head.joined < state.clock - DAY for head in heads):
            return f"patients wait, but nobody is in a bed of '{ward.unit}': import its stays"
    return None


def fixed_deadline(site: Site, patient_class: str) -> float:
    """A class's deadline in days, or infinity unless it is the same for everybody."""
    settings = site.waitlist.classes.get(patient_class) if site.waitlist else None
    return settings.deadline_days if settings and isinstance(settings.deadline_days, float) else inf


def overdue(state: State, patient_class: str, joined: int) -> str | None:
    """Why a listing has no chance of a bed in time to speak of, if that is so."""
    deadline = fixed_deadline(state.site, patient_class)
    if deadline < inf and joined + int(deadline * DAY) < state.clock:
        return f"already past the class's deadline of {deadline:g} days"
    return None


def declining(
    predict: Callable[[State, Message, str, Model | None], Action], learns: bool = False
) -> Callable[[State, Message, Model | None], Action]:
    """Make a policy of a predictor, which is given the class and asked only if it can answer."""

    def decide(state: State, event: Message, model: Model | None) -> Action:
        name = data_of(event, Joined).patient_class
        reason = obstacle(state, name, learns) or overdue(state, name, event.at)
        return Declined(reason=reason) if reason else predict(state, event, name, model)

    return decide
