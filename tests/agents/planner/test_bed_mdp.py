from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from agents.planner.bed_mdp import Week, play, solve
from bus_schemas.messages.planning import Levers
from bus_schemas.site.wards import Planning
from tests.support.censuses import swinging

CAPS = Levers(early_discharges=3, postponements=3, transfers=2)


def week(mean, level=85, caps=CAPS, scale=1, **costs):
    days = len(mean)
    return Week(
        mean=scale * np.array(mean, float),
        sd=scale * 3 * np.sqrt(np.cumsum(0.64 ** np.arange(days))),
        retention=0.8,
        safe=np.full(days, 92.0 * scale),
        charges=np.tile([[1, 3], [92.0 * scale, 100 * scale], [0, 0]], (days, 1, 1)),
        caps=np.tile([caps.early_discharges, caps.postponements, caps.transfers], (days, 1)),
        ordinary=scale * swinging(91, level, 5),
        planning=Planning(**costs),
    )


def test_backward_induction_equals_a_search_of_every_decision():
    solution = solve(
        week([95, 99, 93], caps=Levers(early_discharges=1, postponements=1, transfers=1))
    )
    states, values = solution.states, solution.afterwards
    assert set(np.diff(states)) == {1}
    for step in reversed(solution.steps):
        costs = [
            step.night_cost(step.drift - sum(levers))
            + np.dot(levers, solution.prices)
            + step.moves(step.drift - sum(levers[1:])) @ values
            for levers in product((0, 1), repeat=3)
        ]
        values = np.min(costs, axis=0)
    assert play(solution, acting=True).cost == pytest.approx(values[0], rel=0.002)
    assert play(solution, acting=False).cost > 1.1 * values[0]


def test_left_alone_the_week_follows_the_forecast():
    ahead = week([85, 88, 91, 95, 90, 84, 86])
    assert play(solve(ahead), acting=False).mean == pytest.approx(ahead.mean, abs=0.1)


def test_a_quiet_week_needs_nothing_and_a_full_one_everything():
    assert solve(week([70] * 7)).choice(0) == Levers()
    assert solve(week([115] * 7)).choice(0) == CAPS


def test_one_bad_night_gets_early_discharges_alone():
    assert solve(week([96, *[75] * 6], 75)).choice(0) == Levers(early_discharges=3)


def test_it_acts_ahead_of_a_surge_with_levers_that_last():
    first = solve(week([84, 112, 112, 105, 95, 90, 85], 80)).choice(0)
    assert (first.early_discharges, first.postponements) == (0, 3)


def test_nobody_is_postponed_into_a_ward_that_is_always_overfull():
    first = solve(week([125] * 7, 125)).choice(0)
    assert (first.postponements, first.transfers) == (0, 2)


def test_a_crowded_past_is_no_reason_to_transfer_from_an_empty_ward():
    solution = solve(week([70] * 7, 97))
    assert not solution.levers[:, solution.states < 75].any()


def test_dear_levers_are_left_alone():
    dear = {"early_discharge_cost": 50, "postpone_cost": 50, "transfer_cost": 50}
    assert solve(week([104] * 7, **dear)).choice(0) == Levers()


def test_steps_suit_the_units_size():
    caps = Levers(early_discharges=60, postponements=50, transfers=4)
    large = solve(week([95] * 7, caps=caps, scale=20))
    assert len(large.states) <= 66
    assert set(large.levers[:, :, 0].ravel()) <= set(range(0, 61, 5))
    assert large.choice(0).early_discharges > 20


def test_a_ward_with_no_beds_is_an_ordinary_setting():
    usual = week([20] * 7, 20)
    closed = replace(usual, safe=np.zeros(7), charges=usual.charges * [[1], [0], [0]])
    assert solve(closed).choice(0).transfers == 2
