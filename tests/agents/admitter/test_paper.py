import numpy as np
import pytest

from agents.admitter import flat, solver
from agents.admitter.paper import hdqn
from agents.admitter.rules import plain_site, rules_of
from agents.admitter.sessions import Sessions

RULES = rules_of(plain_site(1.57))


def test_the_goals_and_the_network_have_the_papers_sizes():
    level = hdqn.Level(30, len(hdqn.goals(RULES)), np.random.default_rng(0))
    assert [len(biases) for biases in level.network[1::2]] == [64, 32, 32, 2, 168]


def test_a_level_finds_the_fixed_point_of_its_targets():
    level = hdqn.Level(2, 2, np.random.default_rng(0))
    states = np.eye(2, dtype=np.float32)
    # In the first state, wait for 1 in the second or take 0.3 now. The second allows one choice.
    level.remember(
        inputs=states[[0, 0, 1]],
        chosen=np.array([0, 1, 0]),
        reward=np.array([0, 0.3, 1]),
        ends=np.array([False, True, True]),
        then=states[[1, 1, 1]],
        possible=np.array([[True, False]] * 3),
    )
    for step in range(800):
        level.learn(step / 800)
    values = hdqn.forward(level.network, states)
    assert [*values[0], values[1, 0]] == pytest.approx([0.99, 0.3, 1], abs=0.005)


@pytest.mark.parametrize(
    ("learner", "sessions"),
    [(hdqn.hdqn_as_printed, 1600), (flat.dqn, 1600), (flat.q_learning, 100_000)],
)
def test_each_learner_does_far_better_than_chance(learner, sessions):
    (player,) = learner(RULES, 1, "ledger", 1, sessions)
    book, rng = solver.sample_books(RULES, 1), np.random.default_rng(0)
    by_chance = solver.expected_ledger(RULES, book, lambda each: each.any_action(rng), True)
    assert solver.expected_ledger(RULES, book, player, True) > by_chance + 250


def test_the_risk_level_is_part_of_the_papers_state():
    books = np.array([[0.05] * 8, [0.16] * 8, [0.4] * 8])
    sessions = Sessions.opened(RULES, books, np.random.default_rng(0))
    assert hdqn.state_inputs(sessions)[:, 15:18].tolist() == np.eye(3).tolist()
