import numpy as np
import pytest

from agents.admitter import solver
from agents.admitter.appraisal import appraise
from agents.admitter.flat import admitting_below
from agents.admitter.hdqn import MOVES, within_reach
from agents.admitter.hdqn_training import last, learning, untrained
from agents.admitter.model_file import Admitter, shipped
from agents.admitter.rules import plain_site, rules_of
from agents.admitter.sessions import played
from tests.support.clinics import LONG, clinic_site


@pytest.mark.parametrize(
    ("site", "rounds"),
    [(plain_site(1.57), 40), (clinic_site(**LONG), 48)],
    ids=["plain", "16 slots"],
)
def test_a_short_training_beats_every_threshold_without_the_solver(site, rounds, monkeypatch):
    rules = rules_of(site)
    start, books = untrained(rules, 1), solver.sample_books(rules, 4)
    with monkeypatch.context() as patch:
        patch.delattr(solver, "_outcomes")
        trained = last(learning(start, 1, rounds))
    best = max(solver.expected_ledger(rules, books, admitting_below(k)) for k in range(1, 6))
    assert solver.expected_ledger(rules, books, start) < best
    assert solver.expected_ledger(rules, books, trained) > best


def test_a_seed_gives_one_model():
    rules = rules_of(clinic_site())

    def trained(seed):
        network = last(learning(untrained(rules, seed), seed, 2))
        return Admitter({("",): network}).to_model().to_bytes()

    assert trained(1) == trained(1) != trained(2)


def test_the_goal_decides_what_the_lower_level_does():
    network = shipped().network_of("provider_a")
    rng = np.random.default_rng(0)
    *_, (sessions, _, _) = played(network.rules, 300, lambda each: each.any_action(rng), rng)
    for move, reachable in zip(MOVES, within_reach(sessions).T, strict=True):
        trying = sessions.take(np.flatnonzero(reachable))
        after, _ = trying.play(network.act(trying, trying.queues + move))
        assert len(trying) > 5
        assert (after.queues == trying.queues + move).all()


def test_the_shipped_network_is_the_reference_clinics_and_near_its_optimum():
    network = shipped().network_of("provider_a")
    assert network.rules == rules_of(clinic_site())
    scores = appraise(network, staff_admit_below=3)
    assert scores.staff_rule < scores.optimum - 1 < scores.hdqn <= scores.optimum
