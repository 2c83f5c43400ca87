"""Clinics for tests and benchmarks, and SimPy sessions beside their vectorised twins."""

import numpy as np

from agents.admitter.sessions import News
from bus_schemas.messages.clinic import Closed
from bus_schemas.messages.configuration import AgentSetup
from tests.support.sites import reference
from twin.calendar import DAY
from twin.sim.hospital import SimulatedHospital
from twin.sim.opening import opening_state

LONG = {"slots": 16, "slot_minutes": 15, "demand": {"booked_share": 0.75, "walk_ins_per_slot": 0.6}}


def clinic_site(admitter="default", **clinic):
    return reference(waitlist=False, wards=False, clinic=clinic, agents={"admitter": admitter})


def run_simpy(site, seed, days, decide):
    """Run the SimPy clinic under `decide(state, question)`; return each session's ledger."""
    state, ledgers = opening_state(site, seed), {}
    state.agents["admitter"] = AgentSetup(policy="test")

    def record(draft):
        if isinstance(data := draft.data, Closed):
            ledgers[data.provider, int(data.session.timestamp())] = data.ledger
        return state.record(draft)

    hospital, until = SimulatedHospital(state, seed, record), state.clock + days * DAY
    while hospital.next_at() <= until:
        hospital.step()
        for question_id, question in list(state.questions.open.items()):
            hospital.carry_out(question, decide(state, question))
            del state.questions.open[question_id]
    return ledgers


def news_from(sessions, fates, walk_ins):
    """What becomes known before each slot, from the bookings' fates and the walk-ins."""
    slot, rules = sessions.slot + 1, sessions.rules

    def is_fate(whose, fate):
        return fates[:, whose] == fate if 0 <= whose < rules.slots else np.zeros(len(fates), bool)

    return News(
        walk_ins=walk_ins[:, slot] if slot >= 0 else np.zeros(len(fates), int),
        late=is_fate(slot - 1, "late"),
        on_time=is_fate(slot, "on_time"),
        cancels=is_fate(slot + rules.cancel_notice_slots, "cancels"),
        early=is_fate(slot + 1, "early"),
    )


def ledgers_on(sessions, fates, walk_ins, player):
    """Play sessions from before any news to their close, on given draws."""
    total = 0
    while not sessions.is_last:
        sessions = sessions.next_slot(news_from(sessions, fates, walk_ins))
        if sessions.slot >= 0:
            sessions, earned = sessions.play(player(sessions))
            total = total + earned
    return total
