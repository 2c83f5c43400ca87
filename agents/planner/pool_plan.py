"""The plan for one pool of wards: its week as one decision process, and today's levers by ward."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from math import ceil, erfc, floor, sqrt

import numpy as np
from scipy.special import ndtr

from agents.planner.bed_mdp import Solution, Week, charged, solve
from agents.planner.situation import Situation
from twin.forecast.averages import WEEK, Floats, Ints
from twin.model.pools import WardPool, Wards

REMOVALS = ("early_discharges", "postponements", "transfers")
NOON = 12  # by when the day's discharges have begun to outrun its admissions
# The next four were chosen in closed loop on the 600-bed example, with seeds 1000 to 1007.
MORNING_SHARE = 0.15  # of a day's turnover, the emergencies who need a bed before then
ELECTIVE_SHARE = 0.7  # of a day's electives, likewise
SHORT_SHARE = 0.5  # of the cost of a lacking bed; whoever goes without it also crowds nobody
LASTING_SHARE = 0.7  # of the week's departure from ordinary nights, as a season's, that outlasts it
SHORT_HOURS = 12.0  # that an emergency boards, for each bed that is lacking at the day's peak
WARD_SHARE = 2  # a ward of a group gives at most this many times its share of a lever

Pulled = Counter[tuple[str, str]]  # by ward and lever


def p_past(level: float, mean: float, sd: float) -> float:
    """The chance that a census passes a whole number."""
    return erfc((level + 0.5 - mean) / (sd * sqrt(2))) / 2


@dataclass(frozen=True)
class PoolPlan:
    """Plans one of the situation's pools."""

    situation: Situation
    pool: WardPool

    @cached_property
    def week(self) -> Week:
        demand, planning = self.situation.demand[self.pool.units], self.situation.site.planning
        charges = np.concatenate([self._pool_charges, self._outlier_charges()], axis=2)
        caps = sum(self.caps.values(), np.zeros((WEEK, len(REMOVALS)), int))
        ordinary = demand.ordinary + LASTING_SHARE * (demand.mean.mean() - demand.ordinary.mean())
        return Week(
            *(demand.mean, demand.sd, demand.retention, demand.safe),
            *(charges, caps, ordinary, planning),
        )

    @cached_property
    def solution(self) -> Solution:
        return solve(self.week)

    @cached_property
    def caps(self) -> dict[Wards, Ints]:
        """For each group, the most of each of `REMOVALS` on each day, less what is done today."""
        situation, planning, found = self.situation, self.situation.site.planning, {}
        # Where a bed on another ward might do, a hospital with room turns nobody away.
        is_sure = self.pool.is_known
        for part in self.pool.parts:
            units = [unit for unit in part if unit not in situation.unsteered]
            due, electives, transfers = reach = np.zeros((len(REMOVALS), WEEK))
            done = np.zeros(reach.shape)
            for unit, ward in zip(units, map(situation.ward, units), strict=True):
                due += ward.due
                electives += 0 if ward.electives is None else ward.electives
                transfers += planning.transfer_cap * ward.beds_known
                done[:, 0] += [situation.done[unit, lever] for lever in REMOVALS]
            reach[:2] += done[:2]
            shares = np.array([planning.early_discharge_cap_share, planning.postpone_cap_share, 1])
            caps = np.floor(reach * shares[:, None] - done).clip(0)
            caps[1] *= is_sure or situation.is_crowded
            if is_sure:  # on a later day that finds the pool full, the hospital is likely crowded
                caps[2, 0] *= situation.may_transfer[0]
            else:
                caps[2] = np.minimum(caps[2], situation.lacking) * situation.may_transfer
            held = floor(sum(self._held(unit) for unit in units))
            caps[0] = caps[0].clip(0, held)
            caps[2] = np.minimum(caps[2], held - caps[0])
            found[part] = caps.T.astype(int)
        return found

    @cached_property
    def belonging(self) -> dict[Wards, float]:
        """For each group, its outliers of tonight in other groups, less those of others in it."""
        found = dict.fromkeys(self.pool.parts, 0.0)
        for (unit, group), count in self.situation.outliers.items():
            host = next((part for part in found if unit in part), None)
            if host and group in self.pool.groups:
                staying = count * self.situation.ward(unit).retention
                found[host] -= staying
                found[self.pool.groups[group]] += staying
        return found

    def today(self) -> Pulled:
        """The removals and escalation beds for the rest of today."""
        is_steered = any(unit not in self.situation.unsteered for unit in self.pool.units)
        pulled = self._removals() if is_steered and self._may_pay() else Pulled()
        return pulled + self._escalation(pulled)

    def _removals(self) -> Pulled:
        """The best numbers for the pool, given where each would be placed and what follows."""
        solution, demand = self.solution, self.situation.demand[self.pool.units]
        orders = [self.placed(lever) for lever in REMOVALS]
        # Nobody is sent away from a pool that is under its safe level.
        del orders[2][max(0, ceil(demand.mean[0] - demand.safe[0])) :]
        early, postponed, away = np.ix_(*(np.arange(len(order) + 1) for order in orders))
        spared = [np.cumsum([0, *(gain for _, gain in order)]) for order in orders]
        means = demand.mean[0] - np.arange(sum(map(len, orders)) + 1)
        tonight = charged(self._pool_charges[0], means, demand.sd[0])
        later = np.interp(means, solution.states, solution.later)
        morning = self._morning_cost(np.arange(len(orders[1]) + 1))
        costs = tonight[early + postponed + away] + later[postponed + away] + morning[postponed]
        for counts, price, gains in zip(
            (early, postponed, away), solution.prices, spared, strict=True
        ):
            costs = costs + price * counts - gains[counts]
        best = np.unravel_index(costs.round(9).argmin(), costs.shape)
        chosen = zip(REMOVALS, orders, best, strict=True)
        return Pulled((unit, lever) for lever, order, count in chosen for unit, _ in order[:count])

    def _may_pay(self) -> bool:
        """Whether a bed could be worth any lever's own cost. It spares solving a quiet week."""
        week = self.week
        prices, levels, blurs = week.charges.transpose(1, 0, 2)
        chances = ndtr((week.mean[:, None] - levels) / np.hypot(week.sd[:, None], blurs))
        worth, kept, costs = (prices * chances).sum(1), week.retention, week.planning
        lasting = worth @ kept ** np.arange(WEEK) + worth.max() * kept**WEEK / (1 - kept)
        lasting -= np.diff(self._morning_cost(np.arange(2)))[0]
        own = costs.early_discharge_cost, costs.postpone_cost, costs.transfer_cost
        return bool(((np.array([worth[0], lasting, lasting]) > own) & (week.caps[0] > 0)).any())

    def placed(self, lever: str) -> list[tuple[str, float]]:
        """The ward of each use of a lever in turn, and the cost of outliers that it spares.

        Each goes to the group that is likeliest to overflow, and there to the fullest ward.
        """
        situation, index, order = self.situation, REMOVALS.index(lever), []
        price = situation.site.planning.outlier_cost * (len(self.pool.parts) > 1)
        for part, caps in self.caps.items():
            group = situation.demand[part]
            room = {u: self._ward_cap(u, lever) for u in part if u not in situation.unsteered}
            over = {u: situation.ward(u).mean[0] - situation.ward(u).full[0] for u in room}
            for used in range(caps[0, index]):
                if len(part) > 1 and not any(room.values()):
                    break
                unit = max(room, key=lambda each: (room[each] > 0, over[each]))
                room[unit], over[unit] = room[unit] - 1, over[unit] - 1
                wanted = group.mean[0] + self.belonging[part] - used
                order.append((unit, p_past(group.full[0], wanted, group.sd[0])))
        return [(unit, price * chance) for unit, chance in sorted(order, key=lambda each: -each[1])]

    def _ward_cap(self, unit: str, lever: str) -> int:
        ward, planning = self.situation.ward(unit), self.situation.site.planning
        held, electives = (
            floor(self._held(unit)),
            0 if ward.electives is None else ward.electives[0],
        )
        early = min(round(WARD_SHARE * planning.early_discharge_cap_share * ward.due[0]), held)
        if lever == "early_discharges":
            return int(early)
        if lever == "postponements":
            return min(ceil(planning.postpone_cap_share * electives), round(electives))
        return int(
            max(0, min(planning.transfer_cap - self.situation.done[unit, lever], held - early))
        )

    def _held(self, unit: str) -> float:
        return min(self.situation.ward(unit).now, self.situation.last_census[unit])

    def _escalation(self, pulled: Pulled) -> Pulled:
        """Open each bed that is likely enough to be needed today."""
        situation, opened = self.situation, Pulled()
        demand, planning = situation.demand[self.pool.units], situation.site.planning
        # Beds that are in use come first. The rest keep one order, so that later plans agree.
        beds_of = self._escalation_beds
        listed = [(unit, bed) for unit in beds_of for bed in range(beds_of[unit])]
        listed.sort(key=lambda e: situation.ward(e[0]).now <= situation.ward(e[0]).full[0] + e[1])
        spare = [unit for unit, _ in listed]
        if not spare:
            return opened
        put_off = sum(count for (_, lever), count in pulled.items() if lever == "postponements")
        peak = max(self._peak - put_off, demand.mean[0] - pulled.total())
        price = self._short_price if self.pool.groups else planning.over_capacity_cost
        for beds in range(len(spare)):
            if (
                price * p_past(demand.full[0] + beds, peak, demand.sd[0])
                <= planning.escalation_cost
            ):
                break
            opened[spare[beds], "escalation_beds"] += 1
        return opened

    @cached_property
    def _escalation_beds(self) -> dict[str, int]:
        wards, situation = self.situation.site.wards, self.situation
        return {
            unit: wards[unit].escalation_beds
            for unit in self.pool.units
            if unit in wards and situation.ward(unit).beds_known and situation.ward(unit).full[0]
        }

    @cached_property
    def _short_price(self) -> float:
        """Of a bed that is lacking: an emergency who boards, or an elective who is cancelled."""
        planning = self.situation.site.planning
        rise, electives = (each.sum() for each in self._rises)
        share = electives / rise if rise else 0.0
        boarding = planning.boarding_cost * SHORT_HOURS
        return SHORT_SHARE * float(share * planning.cancellation_cost + (1 - share) * boarding)

    @cached_property
    def _rises(self) -> tuple[Floats, Floats]:
        """The rise from each midnight to that morning's peak, and the electives in it."""
        wards = [self.situation.ward(unit) for unit in self.pool.units]
        electives = sum((w.electives for w in wards if w.electives is not None), np.zeros(WEEK))
        electives = ELECTIVE_SHARE * electives
        return electives + MORNING_SHARE * sum(ward.due.mean() for ward in wards), electives

    @cached_property
    def _peak(self) -> float:
        """How many will want a bed at the fullest hour that is left of this morning."""
        situation, (rise, electives) = self.situation, (each[0] for each in self._rises)
        waiting = sum(situation.boarders[group] for group in self.pool.groups)
        to_come = electives + (rise - electives) * max(0.0, 1 - situation.hour / NOON)
        is_timed = bool(self.pool.groups)  # a ward without a limit is priced at midnight alone
        return float(situation.demand[self.pool.units].now + waiting + to_come) * is_timed

    def _morning_cost(self, postponed: Ints) -> Floats:
        demand, charges = (
            self.situation.demand[self.pool.units],
            self._pool_charges[0, :, 1:].copy(),
        )
        charges[1] += self._next_rise[0]
        return charged(charges, self._peak - postponed.astype(float), demand.sd[0] / 2) * bool(
            self.pool.groups
        )

    @cached_property
    def _next_rise(self) -> Floats:
        rise = self._rises[0]
        return np.append(rise[1:], rise[1:].mean()) * bool(self.pool.groups)

    @cached_property
    def _pool_charges(self) -> Floats:
        """A night's crowding, and the beds that it lacks. Groups lack them on the morning after."""
        demand, planning = self.situation.demand[self.pool.units], self.situation.site.planning
        short = self._short_price if self.pool.groups else planning.over_capacity_cost
        spare, full = sum(self._escalation_beds.values()), demand.full - self._next_rise
        first = min(short, planning.escalation_cost)
        charges = np.zeros((WEEK, 3, 3))
        charges[:, 0] = 1, first, short - first
        charges[:, 1] = np.column_stack([demand.safe, full, full + spare])
        return charges

    def _outlier_charges(self) -> Floats:
        """Each group's outliers, if it takes its share of any rise or fall of the pool's census."""
        situation, parts = self.situation, self.pool.parts if len(self.pool.parts) > 1 else []
        whole, charges = situation.demand[self.pool.units], np.zeros((WEEK, 3, len(parts)))
        for column, part in enumerate(parts):
            group = situation.demand[part]
            share = (group.mean.mean() + 1) / (whole.mean.mean() + len(parts))
            wanted = group.mean + self.belonging[part] * group.retention ** np.arange(WEEK)
            charges[:, 0, column] = situation.site.planning.outlier_cost * share
            charges[:, 1, column] = whole.mean + (group.full - wanted) / share
            charges[:, 2, column] = group.sd / share
        return charges
