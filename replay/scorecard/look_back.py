"""What the planner and the delay predictor would have said on imported history."""

from collections.abc import Callable, Iterator, Set
from datetime import date, timedelta
from itertools import groupby

from agents.models import Model
from agents.policy import Policy, Progress
from bus_schemas.messages.actions import Action, Declined
from bus_schemas.messages.envelope import IMPORT, Message
from bus_schemas.messages.intake import Placed
from bus_schemas.messages.waitlist import Joined, Left
from bus_schemas.messages.wards import Admitted, Discharged
from replay.respond import challenge
from twin.calendar import ONE_DAY, instant, local_day
from twin.history import History
from twin.history.episodes import NEVER
from twin.state import Draft, State

Agent = tuple[Policy, Model | None]

LENGTH = timedelta(730)
FEW_UNITS = 10  # are quick enough to plan for every day
# Of more units, a day in five: that takes each weekday in turn, and still forecasts every night.
EVERY_DAYS = 5
LISTINGS_A_DAY = 2
_NOT_OF_BEDS = ("appointments", "waitlist", "capacity")
_NO_LOOK_BACK = "this policy has no look_back, so it cannot be asked about imported history"


def past_plans(
    planner: Policy,
    state: State,
    history: History,
    since: date | None,
    asked: Set[date],
    progress: Progress,
) -> Iterator[tuple[date, Action]]:
    """Plans for the imported days that follow a complete census, but for those already `asked`."""
    ends = [i.through for i in history.imports if i.through and i.kind not in _NOT_OF_BEDS]
    censuses = history.censuses
    if not (ends and censuses.last):
        return
    first = since or _first_day(min(ends[0], censuses.last), max(ends))
    days = [
        day + ONE_DAY
        for day, census in sorted(history.days.items())
        if census.complete and first <= day + ONE_DAY and day <= max(ends)
    ]
    every = 1 if len(censuses.units) <= FEW_UNITS else EVERY_DAYS
    answered = {each.plan.date() for each in history.responses.values()}
    days = [d for d in days if d not in asked and (d.toordinal() % every == 0 or d in answered)]
    for day in progress(days, "Asking the planner about past days") if days else ():
        if planner.look_back is None:
            yield day, Declined(reason=_NO_LOOK_BACK)
        else:
            yield day, planner.look_back(state, instant(day, state.site.zone), history)


def past_predictions(
    agent: Agent,
    state: State,
    history: History,
    since: date | None,
    was_asked: Callable[[str], bool],
    progress: Progress,
) -> Iterator[tuple[State, Message, Action]]:
    """Predictions for some of each day's listings, with the state and the question of each.

    The list is played again from the history, so the state holds nothing of what came later.
    """
    zone, listings = state.site.zone, history.listings
    days = {subject: local_day(each.joined, zone) for subject, each in listings.items()}
    ends = [i.through for i in history.imports if i.through and i.kind == "waitlist"]
    last = max(ends, default=max(days.values()))
    first = since or _first_day(ends[0] if ends else last, last)
    # Pseudonyms are random, so the lowest of a day are a fair sample, and the same at every look.
    wanted = sorted((day, subject) for subject, day in days.items() if first <= day <= last)
    chosen = {
        subject
        for _, same_day in groupby(wanted, lambda each: each[0])
        for _, subject in list(same_day)[:LISTINGS_A_DAY]
        if not was_asked(subject)
    }
    if not chosen:
        return
    past = State(site=state.site, origin=state.origin, mode=state.mode, agents=state.agents)
    for draft in progress(_list_events(state, history), "Asking the delay predictor"):
        event = past.record(draft)
        if isinstance(draft.data, Joined) and draft.subject in chosen:
            yield past, event, challenge(*agent, past, event)


def _first_day(first_import_ends: date, last: date) -> date:
    """The day from which history is scored: `LENGTH` before the end of the first import.

    Nightly imports leave it where it is, since an interval that holds under daily looks needs a
    fixed beginning. It moves on only when twice that length has gathered.
    """
    return first_import_ends + LENGTH * (max(0, (last - first_import_ends) // LENGTH) - 1)


def _list_events(state: State, history: History) -> list[Draft]:
    """Who joined and left the list, and came to and left its ward's beds, in order."""
    steps: list[tuple[int, Draft]] = []  # of one instant, those that make room come first
    for subject, each in history.listings.items():
        joined = Joined(patient_class=each.patient_class)
        steps.append((2, Draft(joined, each.joined, subject)))
        if each.ended is not None:
            ending = (Placed if each.admitted else Left)(patient_class=each.patient_class)
            order = 1 if each.ended > each.joined else 3
            steps.append((order, Draft(ending, max(each.ended, each.joined), subject)))
    if ward := state.site.waitlist:
        spells = history.spells[history.spells.unit == ward.unit]
        for number, spell in enumerate(spells[spells.ended > spells.began].rows()):
            subject = f"{number:024x}"
            admitted = Admitted(unit=ward.unit, patient_class=spell.patient_class or None)
            steps.append((1, Draft(admitted, spell.began, subject)))
            if spell.ended != NEVER:
                steps.append((0, Draft(Discharged(unit=ward.unit), spell.ended, subject)))
    steps.sort(key=lambda step: (step[1].at, step[0]))
    return [draft._replace(source=IMPORT) for _, draft in steps]
