"""The week as a Markov decision process on the bed count, solved by backward induction.

The state is a midnight's census, counting those who were sent home early that day: they would
have left the next day anyway, so an early discharge relieves one night and no more. A
postponement or a transfer lowers the state, and so every later night by a fading share. Left
alone, the state follows the forecast, and keeps `retention` of any departure from it.
"""

from dataclasses import dataclass
from functools import cache
from math import ceil, pi, sqrt

import numpy as np
from scipy.special import ndtr

from agents.planner.series import Floats, Ints
from bus_schemas.messages.planning import Levers
from bus_schemas.site.wards import Planning

MAX_STATES = 64
MAX_STEPS = 12  # of one lever
REACH = 3.5  # of the states around the forecast, in standard deviations


@dataclass(frozen=True)
class Week:
    """One unit's coming days. A night costs for each patient past `safe`, and more past `full`.

    `bed_night_cost` is what one more patient costs on an ordinary night. It prices those who come
    back, and those who are still there after the week.
    """

    mean: Floats
    sd: Floats
    retention: float
    safe: Floats
    full: Floats
    caps: list[Levers]
    bed_night_cost: float
    planning: Planning

    def expected(self, day: int, census: Floats) -> Floats:
        """The night's mean without levers, given the state of the night before."""
        departure = census - self.mean[day - 1] if day else np.zeros_like(census)
        night: Floats = self.mean[day] + self.retention * departure
        return night

    def step_sd(self, day: int) -> float:
        """The spread that a day adds, so that the days add up to the forecast's."""
        inherited = (self.retention * self.sd[day - 1]) ** 2 if day else 0.0
        return sqrt(max(self.sd[day] ** 2 - inherited, self.sd[0] ** 2 / 4))

    def night_cost(self, day: int, mean: Floats) -> Floats:
        sd = self.step_sd(day)
        past_safe, past_full = (_excess(mean - limit[day], sd) for limit in (self.safe, self.full))
        return past_safe + self.planning.over_capacity_cost * past_full


@dataclass(frozen=True)
class Solution:
    """`levers[day, state]` holds early discharges, postponements and transfers, in that order.

    The first day's state is known, so all of its rows are alike.
    """

    week: Week
    states: Floats
    levers: Ints

    def choice(self, day: int, state: int = 0) -> Levers:
        early, postponed, transfers = self.levers[day, state].tolist()
        return Levers(early_discharges=early, postponements=postponed, transfers=transfers)


@dataclass(frozen=True)
class Outcome:
    """What to expect of each day under a policy. `cost` is of that day's levers and its night."""

    mean: Floats
    p_crowded: Floats
    cost: Floats


def solve(week: Week) -> Solution:
    states, planning = _states(week), week.planning
    stay_cost = week.bed_night_cost / (1 - week.retention)
    early_cost = planning.early_discharge_cost + planning.readmitted_share * stay_cost
    value = states * week.retention * stay_cost
    levers = np.zeros((len(week.mean), len(states), 3), np.int64)
    for day in reversed(range(len(week.mean))):
        caps = week.caps[day]
        postponed, transfers, lasting_cost = _lasting(caps, planning, stay_cost)
        early = _steps(caps.early_discharges)
        # By state, then by the lasting levers, then by early discharges.
        after = week.expected(day, states if day else states[:1])[:, None] - postponed - transfers
        tonight = np.interp(after[:, :, None] - early, states, week.night_cost(day, states))
        later = np.interp(after, states, _moves(states, states, week.step_sd(day)) @ value)
        costs = (tonight + early_cost * early + (later + lasting_cost)[:, :, None]).reshape(
            len(after), -1
        )
        best = costs.round(9).argmin(1)  # of equals, the one that removes fewest
        lasting, sent_home = np.divmod(best, len(early))
        levers[day] = np.column_stack([early[sent_home], postponed[lasting], transfers[lasting]])
        value = costs.min(1)
    return Solution(week, states, levers)


def play(solution: Solution, *, acting: bool) -> Outcome:
    """Carry the chances of the states through the week, with the policy or with no lever."""
    week, states, planning = solution.week, solution.states, solution.week.planning
    prices = [planning.early_discharge_cost, planning.postpone_cost, planning.transfer_cost]
    chances, days = np.full(len(states), 1 / len(states)), []
    for day, levers in enumerate(solution.levers * acting):
        after = week.expected(day, states) - levers[:, 1:].sum(1)
        night, sd = after - levers[:, 0], week.step_sd(day)
        cost = week.night_cost(day, night) + levers @ prices
        days.append(chances @ np.column_stack([night, p_above(week.safe[day], night, sd), cost]))
        chances = chances @ _moves(after, states, sd)
    return Outcome(*np.transpose(days))


def p_above(level: Floats | float, mean: Floats | float, sd: Floats | float) -> Floats:
    """The chance that a census passes a whole number."""
    chance: Floats = ndtr((mean - level - 0.5) / sd)
    return chance


def _states(week: Week) -> Floats:
    """Every count within reach; in a large unit, every second or third and so on."""
    reach = REACH * week.sd.max() + 1
    lowest = np.floor(week.mean.min() - reach - max(caps.total for caps in week.caps))
    highest = week.mean.max() + reach
    step = ceil((highest - lowest) / MAX_STATES)
    return np.arange(lowest, highest + step, step, dtype=float)


@cache
def _steps(cap: int) -> Ints:
    return np.append(np.arange(0, cap, max(1, ceil(cap / MAX_STEPS))), cap)


def _lasting(caps: Levers, planning: Planning, stay_cost: float) -> tuple[Ints, Ints, Floats]:
    """Mixes of postponements and transfers, the cheaper lever first, and what each mix costs."""
    postpone_cost = planning.postpone_cost + stay_cost
    postponed, transfers = _steps(caps.postponements), _steps(caps.transfers)
    if postpone_cost <= planning.transfer_cost:
        postponed, transfers = _in_turn(postponed, transfers)
    else:
        transfers, postponed = _in_turn(transfers, postponed)
    return postponed, transfers, postpone_cost * postponed + planning.transfer_cost * transfers


def _in_turn(first: Ints, second: Ints) -> tuple[Ints, Ints]:
    held = np.full(len(second) - 1, first[-1])
    return np.concatenate([first, held]), np.concatenate([np.zeros_like(first), second[1:]])


def _moves(means: Floats, states: Floats, sd: float) -> Floats:
    """For each mean, the chance of each state."""
    gaps = ((states - means[:, None]) / max(sd, (states[1] - states[0]) / 2)) ** 2
    weights = np.exp((gaps.min(1, keepdims=True) - gaps) / 2)
    chances: Floats = weights / weights.sum(1, keepdims=True)
    return chances


def _excess(mean: Floats, sd: float) -> Floats:
    """The expected part above zero of a normal variable."""
    z = mean / sd
    excess: Floats = mean * ndtr(z) + sd * np.exp(-(z**2) / 2) / sqrt(2 * pi)
    return excess
