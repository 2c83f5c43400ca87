"""The classic delay predictors, which look at one class's queue and its recent past.

All but the class average give one wait. To give a chance too, that wait is taken as the mean time
for so many admissions of a Poisson process as the patient's place in the queue.
"""

import numpy as np
from scipy.special import gammaincinv

from agents.delay.obstacles import declining, waitlist_of
from agents.delay.simple_rules import RecentClass, SimpleRule
from agents.models import Model
from agents.policy import Policy
from bus_schemas.messages.actions import Action, Declined
from bus_schemas.messages.envelope import Message
from bus_schemas.messages.waitlist import LEVELS, DelayPredicted, Percentiles
from bus_schemas.site.base import Duration
from twin.model.lengths import lengths
from twin.model.waitlist_rules import occupants_by_class
from twin.state import State

_NO_HISTORY = Declined(reason="nobody of this class has been admitted yet")
_GRID = (np.arange(100) + 0.5) / 100


@declining
def class_average(state: State, event: Message, name: str, model: Model | None) -> Action:
    """What lately happened to the class."""
    recent = RecentClass.in_state(state, name)
    if not len(recent.wait_days):
        return _NO_HISTORY
    return DelayPredicted(
        p_admit=round(recent.admitted_share, 4),
        wait_days=Percentiles.of(np.quantile(recent.wait_days, LEVELS)),
    )


@declining
def last_to_enter(state: State, event: Message, name: str, model: Model | None) -> Action:
    """The wait of the class's last patient to get a bed."""
    return _by_rule("last_to_enter", state, name)


@declining
def head_of_line(state: State, event: Message, name: str, model: Model | None) -> Action:
    """How long the class's first patient has waited so far."""
    return _by_rule("head_of_line", state, name)


@declining
def queue_length(state: State, event: Message, name: str, model: Model | None) -> Action:
    """Those ahead who will stay for a bed, over the rate at which the class is admitted.

    That is a full pool's rate where simulated beds set the pace, and otherwise the recent one.
    """
    ward = waitlist_of(state.site)
    pool, ahead = ward.classes[name].pool, len(state.waitlist.queues[name]) - 1
    names, beds = ward.classes_in(pool), ward.pools[pool].beds
    if beds is None or ward.admits_daily(pool) or state.origin == "real":
        return _by_rule("queue_length", state, name)
    in_beds = occupants_by_class(state, ward)
    if not ahead and sum(len(in_beds[each]) for each in names) < beds:
        return _around(0, state, name)
    shares = {each: RecentClass.in_state(state, each).admitted_share for each in names}
    rates = {each: ward.classes[each].arrivals_per_day * shares[each] for each in names}
    if not (rates[name] and beds):
        return _NO_HISTORY
    busy = sum(rate * lengths(ward.classes[n].stay).mean_days for n, rate in rates.items())
    return _around((ahead * shares[name] + 1) / (rates[name] * beds / busy), state, name)


def _by_rule(rule: SimpleRule, state: State, name: str) -> Action:
    wait = RecentClass.in_state(state, name).wait(rule)
    return _NO_HISTORY if np.isnan(wait) else _around(wait, state, name)


def _around(wait_days: float, state: State, name: str) -> DelayPredicted:
    place = len(state.waitlist.queues[name])
    offers = gammaincinv(place, _GRID) * wait_days / place
    low, high = np.quantile(offers, LEVELS[::2])
    waits, p_admit = np.array([low, wait_days, high]), 1.0
    deadline = waitlist_of(state.site).classes[name].deadline_days
    if isinstance(deadline, Duration):
        p_admit = np.exp(-lengths(deadline).hazard(offers)).mean()
    elif deadline != "none":
        waits, p_admit = waits.clip(max=deadline), (offers <= deadline).mean()
    return DelayPredicted(p_admit=round(p_admit, 4), wait_days=Percentiles.of(waits))


CLASS_AVERAGE = Policy(class_average, release=2)
LAST_TO_ENTER = Policy(last_to_enter, release=2)
HEAD_OF_LINE = Policy(head_of_line)
QUEUE_LENGTH = Policy(queue_length, release=2)
