"""The policies that weigh their actions: the HDQN, and the exact solver."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from agents.admitter import solver
from agents.admitter.clock_sessions import ClockSessions
from agents.admitter.model_file import Admitter, admitter_in, fitted_to
from agents.admitter.no_show import Case, NoShowModel
from agents.admitter.reasons import reason
from agents.admitter.rules import Rules
from agents.admitter.sessions import ACTIONS, RISKS, Sessions
from agents.models import Model
from agents.network import Floats
from agents.policy import Policy, Progress
from bus_schemas.messages.actions import Action, Declined
from bus_schemas.messages.clinic import Alternative, SlotDecided, SlotOpened
from bus_schemas.messages.envelope import Message, data_of
from bus_schemas.site import Site
from twin.sim.clinic_traits import absence_chance
from twin.state import State


def _by_hdqn(state: State, event: Message, model: Model | None) -> Action:
    slot, admitter, clinic = data_of(event, SlotOpened), admitter_in(model), state.site.clinic
    network = admitter.network_of(slot.provider)
    rules = Rules.of(clinic, slot.provider) if clinic else None
    if not (rules and network and _shape(network.rules) == _shape(rules)):
        return Declined(reason="the model was not trained for sessions of this shape")
    rules = rules.with_demand(network.rules.demand)
    return _decide(state, slot, rules, admitter.no_show, network.action_values)


def _shape(rules: Rules) -> tuple[int, int | None]:
    return rules.slots, rules.slot_minutes


def _by_solver(state: State, event: Message, model: Model | None) -> Action:
    slot, clinic = data_of(event, SlotOpened), state.site.clinic
    if clinic is None:
        return Declined(reason="the site file does not describe the clinic")
    rules = Rules.of(clinic, slot.provider).model_copy(update={"slot_minutes": None})
    return _decide(state, slot, rules, admitter_in(model).no_show, solver.action_values)


def _decide(
    state: State,
    slot: SlotOpened,
    rules: Rules,
    no_show: NoShowModel | None,
    action_values: Callable[[Sessions], Floats],
) -> Action:
    session = _observed(state, slot, rules, no_show)
    if isinstance(session, Declined):
        return session
    values = action_values(session)[0]
    best, *others = (
        Alternative(
            admit=ACTIONS[action][0],
            serve=ACTIONS[action][1],
            expected_ledger=round(float(values[action]), 2),
        )
        for action in np.argsort(-values, kind="stable")
        if np.isfinite(values[action])
    )
    risk = RISKS[session.risk[0]] if session.still_booked[0] else None
    other = next(iter(others), None)
    opposite = next((each for each in others if each.admit != best.admit), other)
    currency = state.site.clinic.currency if state.site.clinic else None
    why = reason(slot, int(session.expected[0, slot.slot :].sum()), best, opposite, currency)
    return SlotDecided(**dict(best), next_best=other, risk=risk, reason=why)


def _observed(
    state: State, slot: SlotOpened, rules: Rules, no_show: NoShowModel | None
) -> Sessions | Declined:
    """The twin's session as a row of `Sessions`, if it is one that the model can describe."""
    session = state.clinic.session_of(slot)
    bookings = [each for each in session.expected.values() if each.slot >= slot.slot]
    slots = [each.slot for each in bookings]
    if max([slot.slot, *slots]) >= rules.slots:
        return Declined(reason=f"the session runs past the {rules.slots} slots of clinic.slots")
    if len(set(slots)) < len(slots):
        return Declined(reason="a slot is double-booked, and the admitter knows one patient a slot")
    book = np.full((1, rules.slots), np.nan)
    if no_show and bookings:
        cases = [Case(each, session.starts) for each in bookings]
        book[0, slots] = no_show.scores(cases, state.site.zone)
    else:
        known = state.origin == "simulated"  # what traits do at a real site has to be learnt
        book[0, slots] = [
            absence_chance(rules.demand, b.traits if known else None) for b in bookings
        ]
    early = sum(own > slot.slot for own in session.booked_queue.values())
    early = early if rules.slot_minutes else min(early, 1)
    # What waiting will cost does not depend on when it began, so the paper's x and y stay empty.
    seen = replace(
        Sessions.before_any_news(rules, book),
        slot=slot.slot,
        due=np.array([slot.booked_waiting - early]),
        early=np.array([early]),
        walk_ins=np.array([slot.walk_ins_waiting]),
        requests=np.array([slot.requests]),
    )
    return ClockSessions.seen(seen, _busy_for(state, slot, rules)) if rules.slot_minutes else seen


def _busy_for(state: State, slot: SlotOpened, rules: Rules) -> float:
    """For how many slots the visit under way has lasted, or NaN if there is none.

    Real data may not say when a visit ends, so it is taken to be over after its usual length,
    unless somebody is being kept waiting.
    """
    session, minutes = state.clinic.session_of(slot), rules.slot_minutes or 1
    if not (session.seeing and session.visits):
        return np.nan
    spent = max(0, slot.slot * minutes - (session.visits[-1].began - session.starts) / 60)
    usual = rules.demand.visit_minutes.mean if rules.demand.visit_minutes else minutes
    is_over = state.origin == "real" and spent > usual and not session.due
    return np.nan if is_over else spent / minutes


def _hdqn_for(site: Site, current: Model | None, progress: Progress) -> Model:
    assert site.clinic
    return fitted_to(site.clinic, admitter_in(current), progress).to_model()


def _solver_for(site: Site, current: Model | None, progress: Progress) -> Model:
    """The solver needs no network, but it too reads a no-show model."""
    assert site.clinic
    solver.require_solvable(Rules.of(site.clinic))
    return Admitter(no_show=admitter_in(current).no_show).to_model()


HDQN = Policy(_by_hdqn, _hdqn_for, release=2)
OPTIMAL = Policy(_by_solver, _solver_for, release=2)
