import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from agents.admitter.environment import ClinicEnv
from agents.admitter.flat import admitting_below
from agents.admitter.sessions import ACTIONS, played
from tests.support.clinics import LONG, clinic_site


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("options", [{}, {"site": clinic_site(**LONG), "reward": "paper"}])
def test_it_passes_gymnasiums_check(options):
    check_env(gymnasium.make("wardtwin/Clinic-v0", **options).unwrapped)


def test_an_episode_is_a_session_and_impossible_halves_are_left_undone():
    env, greedy = ClinicEnv(), ACTIONS.index((True, "booked"))

    def what_is_possible(sessions):
        return 2 * (sessions.queues[:, 0] > 0) + sessions.may_admit

    for seed in range(10):
        env.reset(seed=seed)
        steps = [env.step(greedy) for _ in range(8)]
        assert [step[2] for step in steps] == [False] * 7 + [True]
        assert all(step[0] in env.observation_space for step in steps)
        same = played(env.rules, 1, what_is_possible, np.random.default_rng(seed))
        assert [step[1] for step in steps] == [each.earned[0] for each in same]
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(0)


def test_the_mask_allows_what_a_rule_does():
    env = ClinicEnv()
    _, info = env.reset(seed=0)
    for _ in range(8):
        action = admitting_below(2)(env.session)[0]
        assert info["action_mask"][action]
        *_, info = env.step(action)
