import json
from datetime import date, timedelta
from itertools import product

import numpy as np
import pytest

from agents.planner import band_mdp
from agents.planner.paper import flinders
from agents.planner.paper.policy import share_out
from agents.planner.paper.reproduction import staff_census
from bus_schemas.messages.planning import Levers
from bus_schemas.site.file import reference_site
from bus_schemas.site.wards import Planning
from tests.support import rig
from tests.support.censuses import MONDAY, swinging
from twin.forecast.bands import band_of, band_starts, without_christmas
from twin.forecast.levels import NoForecast


def test_the_appendices_are_copied_faithfully():
    printed = json.loads(rig.shared("reference/flinders-matrices.json").read_text())
    assert flinders.DAILY.tolist() == list(printed["daily_from"].values())
    assert flinders.WEEKLY.tolist() == list(printed["weekly_from"].values())


def test_weekly_matrices_and_steady_states_are_the_papers():
    assert np.abs(band_mdp.weekly_matrices(flinders.DAILY) - flinders.WEEKLY).max() < 0.0002
    steady = band_mdp.steady_states(flinders.DAILY)
    assert steady[0] == pytest.approx([0.176, 0.506, 0.209, 0.109], abs=0.001)
    assert steady[4] == pytest.approx([0.571, 0.373, 0.044, 0.012], abs=0.001)


def test_bands_cut_a_normal_curve_as_the_paper_says():
    census = np.random.default_rng(0).normal(5000, 300, 100_000)
    shares = np.bincount(band_of(census, band_starts(census))) / len(census)
    assert shares == pytest.approx([0.31, 0.46, 0.16, 0.07], abs=0.01)


def test_no_band_starts_above_capacity():
    assert band_starts(np.array([80.0, 100.0] * 9), 99).tolist() == [85, 98, 99]


def test_christmas_week_is_left_out():
    kept = without_christmas(np.ones(10), date(2025, 1, 2))
    assert np.isnan(kept).tolist() == [False, *[True] * 7, False, False]


def test_backward_induction_equals_the_best_of_all_policies():
    rng, actions, days, bands = np.random.default_rng(4), 2, 3, 3
    matrices = rng.dirichlet(np.full(bands, 0.4), (actions, days, bands))
    reward, rows = rng.normal(0, 1, (bands, 1)) + rng.normal(0, 0.2, (bands, actions)), range(bands)

    def worth(policy):
        chances, total = np.eye(bands), np.zeros(bands)
        for day, chosen in enumerate(policy):
            total += chances @ reward[rows, chosen]
            chances = chances @ matrices[chosen, day, rows]
        return total

    every = np.reshape(list(product(range(actions), repeat=days * bands)), (-1, days, bands))
    best = np.max([worth(policy) for policy in every], axis=0)
    policy, value = band_mdp.backward_induction(matrices, reward)
    assert value == pytest.approx(best)
    assert worth(policy) == pytest.approx(best)
    assert (policy != reward.argmax(1)).any(), "the case must need foresight"


def test_rewards_have_the_shape_that_the_paper_describes():
    high, very_high = band_mdp.reward_curves(np.arange(21.0))
    assert -0.1 < high[0] < 0 and -0.1 < very_high[0] < 0
    assert 8 <= high.argmax() <= 10 and high[18] > 0 > high[20]
    assert very_high.argmax() == 14 and very_high.max() > high.max()
    assert (very_high[:8] < high[:8]).all() and (very_high[9:] > high[9:]).all()


def test_an_action_borrows_the_steps_of_the_lower_census():
    steps = band_mdp.Transitions(
        weekday=np.repeat(np.arange(7), 5),
        before=np.tile([10, 20, 24, 24, 31], 7),
        after=np.tile([10, 10, 22, 31, 31], 7),
        starts=np.array([15, 20, 30]),
    )
    none, four, eight, *_ = band_mdp.matrices_under_actions(steps)[:, 0]
    assert none[2] == pytest.approx([1 / 3, 0, 1 / 3, 1 / 3])
    assert none[1].tolist() == none[0].tolist()  # medium was never seen
    assert four[2].tolist() == [1, 0, 0, 0]  # 16 borrows from 20, as does 20 itself
    assert eight[3].tolist() == [0, 0, 0.5, 0.5]  # 23 borrows from 24


def test_the_closed_cycle_has_the_observed_frequencies_as_its_steady_state():
    seen = [(day % 7, level) for day, level in enumerate(swinging(140, sd=2))]
    states = sorted(set(seen))
    counts = np.zeros((len(states), len(states)))
    for before, after in zip(seen, [*seen[1:], seen[0]], strict=True):
        counts[states.index(before), states.index(after)] += 1
    often = counts.sum(1)
    assert often @ (counts / often[:, None]) == pytest.approx(often)

    census = swinging(141, sd=2)
    steps = band_mdp.observe(census, MONDAY + timedelta(140))
    bands = band_of(census, steps.starts)
    pairs = np.zeros((4, 4))
    np.add.at(pairs, (bands[0:-1:7], bands[1::7]), 1)
    filled = pairs.any(1)
    direct = pairs[filled] / pairs[filled].sum(1, keepdims=True)
    assert band_mdp.daily_matrices(steps)[0][filled] == pytest.approx(direct)


def test_the_validation_index_tells_a_steady_hospital_from_one_that_moved():
    census, last = swinging(6000), date(2040, 6, 1)
    assert band_mdp.validation_index(census, last).max() < 0.3
    census[4000:] += 10
    assert band_mdp.validation_index(census, last).min() > 2


def test_a_census_with_no_weekends_cannot_feed_the_papers_model():
    census = swinging(140)
    census[5::7] = np.nan
    with pytest.raises(NoForecast, match="every weekday"):
        band_mdp.observe(census, MONDAY + timedelta(139))


def test_removals_go_to_the_cheapest_lever_and_the_fullest_unit():
    caps = dict.fromkeys("ab", Levers(early_discharges=3, postponements=4, transfers=1))
    assert share_out(8, {"a": 9, "b": 0}, caps, Planning()) == {
        "a": Levers(early_discharges=3, postponements=2),
        "b": Levers(early_discharges=3),
    }
    assert share_out(99, {"a": 9, "b": 0}, caps, Planning()) == caps


def test_left_alone_for_twenty_years_the_reference_wards_follow_flinders():
    site = reference_site()
    census, last = staff_census(site, seed=1, days=7305)
    steps = band_mdp.observe(census, last)
    gaps = band_mdp.band_shares(steps, steps.starts) - band_mdp.steady_states(flinders.DAILY)
    assert np.abs(gaps).max() < 0.08
    assert census.mean() / sum(ward.beds for ward in site.wards.values()) == pytest.approx(
        0.88, abs=0.01
    )
