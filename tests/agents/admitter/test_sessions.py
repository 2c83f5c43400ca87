from collections import defaultdict

import numpy as np
import pytest

from agents.admitter.deciding import HDQN
from agents.admitter.model_file import shipped
from agents.admitter.rules import Rules, plain_site, rules_of
from agents.admitter.sessions import ACTIONS, News, Sessions
from agents.policy import quietly
from bus_schemas.errors import Impossible
from bus_schemas.messages.clinic import SlotDecided
from tests.support.clinics import LONG, clinic_site, ledgers_on, run_simpy
from twin.sim.clinic_draws import ClinicDraws
from twin.sim.clinic_traits import absence_chance
from twin.verdict import check_action

SEED = 3
OWN = {
    "demand": rules_of(clinic_site()).demand.model_dump() | {"walk_ins_per_slot": 0.3},
    "costs": rules_of(clinic_site()).costs.model_dump() | {"booked_fee": 90, "overtime": 20},
}


def same_draws(site, provider, starts):
    """Sessions before any news, and what the SimPy clinic has in store for them."""
    draws, slots = ClinicDraws(site.clinic, provider, SEED), site.clinic.slots
    books, fates = np.full((len(starts), slots), np.nan), np.full((len(starts), slots), "", object)
    for row, start in enumerate(starts):
        for subject, slot, _ in draws.appointments(start):
            books[row, slot] = absence_chance(draws.demand, draws.traits(subject))
            fates[row, slot] = draws.fate(subject)
    walk_ins = [[len(draws.walk_ins(start, slot)) for slot in range(slots)] for start in starts]
    sessions = Sessions.before_any_news(Rules.of(site.clinic, provider), books)
    return sessions, fates, np.array(walk_ins)


@pytest.mark.parametrize(
    "site",
    [
        plain_site(1.57),
        clinic_site(),
        clinic_site(**LONG),
        clinic_site(providers={"provider_b": OWN}),
        clinic_site(
            cancel_notice_slots=1,
            overtime_guard_slots=0,
            demand={"early_share": 0.5, "cancel_share": 0.3},
            costs={"overtime_earns_fee": True},
        ),
    ],
    ids=["plain", "full", "16 slots", "own rates", "short notice"],
)
def test_random_play_gives_the_simpy_clinics_masks_and_ledgers(site):
    rng, taken, allowed = np.random.default_rng(0), defaultdict(list), defaultdict(list)

    def is_allowed(state, question, decision):
        try:
            check_action(state, question, question.model_copy(update={"data": decision}))
        except Impossible:
            return False
        return True

    def at_random(state, question):
        options = [SlotDecided(admit=admit, serve=serve) for admit, serve in ACTIONS]
        key = question.data.provider, question.data.slot
        allowed[key].append([is_allowed(state, question, each) for each in options])
        taken[key].append(rng.choice(np.flatnonzero(allowed[key][-1])))
        return options[taken[key][-1]]

    simpy = run_simpy(site, SEED, 6, at_random)
    for provider in site.clinic.providers:

        def again(sessions, provider=provider):
            assert sessions.possible.tolist() == allowed[provider, sessions.slot]
            return np.array(taken[provider, sessions.slot])

        starts = sorted(start for name, start in simpy if name == provider)
        assert len(starts) == 10
        ledgers = ledgers_on(*same_draws(site, provider, starts), again)
        assert ledgers == pytest.approx([simpy[provider, start] for start in starts])


def test_the_deployed_policy_decides_in_simpy_as_it_does_in_training():
    site = clinic_site()
    model = HDQN.model_for(site, None, quietly)
    simpy = run_simpy(site, SEED, 13, lambda state, question: HDQN.decide(state, question, model))
    for provider in site.clinic.providers:
        starts = sorted(start for name, start in simpy if name == provider)
        ledgers = ledgers_on(*same_draws(site, provider, starts), shipped().network_of(provider))
        assert ledgers == pytest.approx([simpy[provider, start] for start in starts])


def test_the_papers_state_and_reward():
    def news(walk_ins=0, on_time=False):
        no = np.array([False])
        return News(np.array([walk_ins]), no, np.array([on_time]), no, no)

    rules = rules_of(plain_site(1.57))
    sessions = Sessions.before_any_news(rules, np.full((1, 8), 0.1)).next_slot(news())
    for _ in range(2):
        sessions = sessions.next_slot(news(1, True))
        sessions, _ = sessions.play(np.array([ACTIONS.index((True, "nobody"))]))
    sessions = sessions.next_slot(news(0, True))
    assert (sessions.booked_from[0], sessions.walk_ins_from[0]) == (0b111, 0b11)

    after, paid = sessions.play(np.array([ACTIONS.index((False, "booked"))]), "paper")
    assert (after.booked_from[0], after.walk_ins_from[0]) == (0b110, 0b11)
    # It charges a refusal though nobody asked, and the overtime that it expects.
    assert paid[0] == pytest.approx(55 - 2 * 9.7 - 2 * 2.4 - 50 - 70 * (4 - 5 * 0.1))
