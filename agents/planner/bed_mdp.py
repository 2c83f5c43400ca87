"""The week as a Markov decision process on the bed count, solved by backward induction.

The state is a midnight's census, counting those who were sent home early that day: they would
have left the next day anyway, so an early discharge relieves one night and no more. A
postponement or a transfer lowers the state, and so every later night by a fading share. Left
alone, the state follows the forecast, and keeps `retention` of any departure from it.

After the week come ordinary days. Solving those first gives the cost of each census that the week
may end on, and the cost of a patient who comes back.
"""

from dataclasses import dataclass
from functools import lru_cache
from math import ceil, sqrt

import numpy as np
from scipy.special import ndtr

from bus_schemas.messages.planning import Levers
from bus_schemas.site.wards import Planning
from twin.forecast.averages import Floats, Ints
from twin.forecast.counts import expected_excess

MAX_STATES = 64
MAX_STEPS = 12  # of one lever
REACH = 3.5  # of the states around the forecast, in standard deviations
ORDINARY_SWEEPS = 7


@dataclass(frozen=True)
class Week:
    """The coming days of a pool of wards. A night is crowded past `safe`.

    `charges[day]` are what its night costs: each column has a price for each patient above a
    level, that level, and a deviation that blurs it. `caps[day]` are the most early discharges,
    postponements and transfers. `ordinary` is a sample of recent nights without levers.
    """

    mean: Floats
    sd: Floats
    retention: float
    safe: Floats
    charges: Floats
    caps: Ints
    ordinary: Floats
    planning: Planning


def charged(charges: Floats, mean: Floats, sd: float) -> Floats:
    """The expected cost of a night, for each of some means of its census."""
    prices, levels, blurs = charges
    return np.asarray(expected_excess(mean[..., None] - levels, np.hypot(sd, blurs)) @ prices)


@dataclass(frozen=True)
class DayStep:
    """One day from each of `states`: `drift` is its night's mean if no lever is pulled."""

    states: Floats
    drift: Floats
    sd: float
    safe: float
    charges: Floats
    caps: Ints

    def night_cost(self, mean: Floats) -> Floats:
        return charged(self.charges, mean, self.sd)

    def moves(self, means: Floats) -> Floats:
        """For each mean, the chance of each state."""
        spacing = self.states[1] - self.states[0]
        gaps = ((self.states - means[:, None]) / max(self.sd, spacing / 2)) ** 2
        weights = np.exp((gaps.min(1, keepdims=True) - gaps) / 2)
        chances: Floats = weights / weights.sum(1, keepdims=True)
        return chances

    def best(self, night: Floats, later: Floats, prices: Floats) -> tuple[Ints, Floats]:
        """Each state's levers and value, given the costs of a night and of what follows it."""
        states, rows = self.states, np.arange(len(self.states))
        early, lasting = _options(*self.caps.tolist())

        def tonight(means: Floats) -> Floats:
            costs: Floats = np.interp(means[:, None] - early, states, night) + prices[0] * early
            return costs

        after = self.drift[:, None] - lasting.sum(1)
        costs = np.interp(after, states, tonight(states).min(1) + later) + lasting @ prices[1:]
        mix = costs.round(9).argmin(1)  # of equals, the one that removes fewest
        sent_home = early[tonight(after[rows, mix]).round(9).argmin(1)]
        return np.column_stack([sent_home, lasting[mix]]), costs[rows, mix]


@dataclass(frozen=True)
class Solution:
    """`levers[day, state]` holds early discharges, postponements and transfers, in that order.

    The first day's state is known, so all of its rows are alike. `prices` are the levers' costs
    with those of the patients who come back. `later` is the cost of all that follows the first day,
    by the mean on which it ends, and `afterwards` that of ending the week on each state.
    """

    week: Week
    steps: list[DayStep]
    levers: Ints
    prices: Floats
    later: Floats
    afterwards: Floats

    @property
    def states(self) -> Floats:
        return self.steps[0].states

    def choice(self, day: int, state: int = 0) -> Levers:
        early, postponed, transfers = self.levers[day, state].tolist()
        return Levers(early_discharges=early, postponements=postponed, transfers=transfers)


@dataclass(frozen=True)
class ExpectedWeek:
    """What to expect of each night. `cost` is of the week, and of what it leaves for later."""

    mean: Floats
    p_crowded: Floats
    cost: float


def solve(week: Week) -> Solution:
    states = _states(week)
    steps = [_step(week, states, day) for day in range(len(week.mean))]
    afterwards, prices = _ordinary_days(week, states)
    value, levers = afterwards, []
    for step in reversed(steps):
        later = step.moves(states) @ value
        chosen, value = step.best(step.night_cost(states), later, prices)
        levers.append(chosen)
    return Solution(week, steps, np.array(levers[::-1]), prices, later, afterwards)


def play(solution: Solution, *, acting: bool) -> ExpectedWeek:
    """Carry the chances of the states through the week, with the policy or with no lever."""
    chances, days = np.full(len(solution.states), 1 / len(solution.states)), []
    for step, levers in zip(solution.steps, solution.levers * acting, strict=True):
        after = step.drift - levers[:, 1:].sum(1)
        night = after - levers[:, 0]
        cost = step.night_cost(night) + levers @ solution.prices
        days.append(chances @ np.column_stack([night, p_above(step.safe, night, step.sd), cost]))
        chances = chances @ step.moves(after)
    mean, p_crowded, cost = np.transpose(days)
    return ExpectedWeek(mean, p_crowded, float(cost.sum() + chances @ solution.afterwards))


def p_above(level: Floats | float, mean: Floats | float, sd: Floats | float) -> Floats:
    """The chance that a census passes a whole number."""
    chance: Floats = ndtr((mean - level - 0.5) / sd)
    return chance


def _states(week: Week) -> Floats:
    """Every count within reach; in a large unit, every second or third and so on."""
    levels = np.append(week.mean, week.ordinary.mean())
    reach = REACH * week.sd.max() + 1
    lowest = np.floor(levels.min() - reach - week.caps.sum(1).max())
    highest = levels.max() + reach
    spacing = ceil((highest - lowest) / MAX_STATES)
    return np.arange(lowest, highest + spacing, spacing, dtype=float)


def _step(week: Week, states: Floats, day: int) -> DayStep:
    """A day adds as much spread as makes the days add up to the forecast's."""
    kept = week.retention if day else 0.0
    drift = week.mean[day] + kept * (states - week.mean[day - 1])
    sd = sqrt(max(week.sd[day] ** 2 - (kept * week.sd[day - 1]) ** 2, week.sd[0] ** 2 / 4))
    return DayStep(states, drift, sd, week.safe[day], week.charges[day], week.caps[day])


def _ordinary_days(week: Week, states: Floats) -> tuple[Floats, Floats]:
    """By value iteration: what each state costs from then on, and the levers' full prices."""
    planning, kept, level = week.planning, week.retention, week.ordinary.mean()
    caps = week.caps[1:].mean(0).round().astype(int)
    sd = max(week.ordinary.std() * sqrt(1 - kept**2), week.sd[0])
    # The week's best limits, so that a day of closed beds does not pass for the rule.
    charges = week.charges[week.safe == week.safe.max()].mean(0)
    step = DayStep(states, level + kept * (states - level), sd, week.safe.max(), charges, caps)
    night, moves = step.night_cost(states), step.moves(states)

    def one_more(costs: Floats) -> float:
        """What one more patient adds on an ordinary night."""
        return float(np.interp(week.ordinary, states[1:], np.diff(costs) / np.diff(states)).mean())

    def prices(stay_cost: float) -> Floats:
        comes_back = np.array([planning.readmitted_share, 1, 0])
        own = [planning.early_discharge_cost, planning.postpone_cost, planning.transfer_cost]
        return np.array(own + stay_cost * comes_back)

    stay_cost = one_more(night) / (1 - kept)
    value = kept * stay_cost * states
    for _ in range(ORDINARY_SWEEPS):
        _, value = step.best(night, moves @ value, prices(stay_cost))
        stay_cost = one_more(value) / kept
    return value - value.min(), prices(stay_cost)


@lru_cache(maxsize=4096)
def _options(*caps: int) -> tuple[Ints, Ints]:
    """The numbers of early discharges, and the pairs of postponements and transfers."""
    early, postponed, transfers = (
        np.append(np.arange(0, cap, max(1, ceil(cap / MAX_STEPS))), cap) for cap in caps
    )
    return early, np.array([(each, other) for each in postponed for other in transfers])
