"""Gives a plan its grounds: the risks with and without it, and the answer in sentences."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from agents.planner.crowded import LIKELY, crowded_word, likely_crowded, why_left_alone
from agents.planner.situation import Situation
from agents.planner.wording import (
    actions_in_words,
    chance,
    in_words,
    sentence,
    some,
    spoken,
)
from bus_schemas.messages.planning import Grounds, Levers, OccupancyPlanned, PoolBeds
from twin.forecast.averages import Floats
from twin.forecast.counts import CensusDistribution
from twin.forecast.site import SiteForecast
from twin.model.capacity import safe_level
from twin.model.pools import WardPool, Wards
from twin.phrases import listed


def after_relief(mean: Floats, elsewhere: Floats, ceiling: Floats, relief: Floats) -> Floats:
    """A census once some beds are freed. In a ward at its limit they go to those who lacked one."""
    return np.asarray((mean - np.minimum(relief, (relief - elsewhere).clip(0))).clip(0, ceiling))


class Explanation:
    """A plan beside its forecast. `relief` is the beds that the plan frees in each ward."""

    def __init__(self, situation: Situation, ahead: SiteForecast, plan: OccupancyPlanned) -> None:
        self._situation, self._ahead, self._plan = situation, ahead, plan
        self.relief = Counter({unit: levers.total for unit, levers in plan.units.items()})
        for move in plan.moves:
            self.relief.update({move.unit: move.patients, move.to: -move.patients})
        sets = ahead.sets | {(unit,): each for unit, each in ahead.units.items()}
        mean, sd, ceiling, safe, elsewhere = (
            np.array([getattr(each, name)[0] for each in sets.values()])
            for name in ("mean", "sd", "ceiling", "safe", "elsewhere")
        )
        relief = np.array([sum(self.relief[unit] for unit in wards) for wards in sets])
        after = after_relief(mean, elsewhere, ceiling, relief)
        risks = [
            CensusDistribution(each, sd, ceiling).above(safe).round(3) for each in (mean, after)
        ]
        self._mean = dict(zip(sets, zip(mean.tolist(), after.tolist(), strict=True), strict=True))
        self._risk = dict(zip(sets, zip(*(r.tolist() for r in risks), strict=True), strict=True))
        self._pool = {unit: pool for pool in situation.pools for unit in pool.units}
        self._crowded = likely_crowded(ahead.forecast)

    def plan(self) -> OccupancyPlanned:
        """The plan with its grounds, but not yet its forecast."""
        grounds = {unit: self._grounds(unit, levers) for unit, levers in self._plan.units.items()}
        pools = tuple(self._beds_of(p) for p in self._situation.pools if len(p.units) > 1)
        plan = self._plan.model_copy(update={"grounds": grounds, "pools": pools})
        fullest = sorted(self._ahead.units, key=self._fullness, reverse=True)
        attention = [
            unit
            for unit in fullest
            if unit in grounds and (grounds[unit].actions or grounds[unit].elsewhere)
        ]
        crowded = [u for u in fullest if u in self._crowded and u not in attention]
        unhelped = {
            unit: why_left_alone(self._situation, plan, unit)
            for unit in crowded
            if self._crowded[unit] == plan.date
        }
        later = [unit for unit in crowded if unit not in unhelped]
        summary = *self._summary(grounds, len(unhelped)), *self._later(later)
        told = {"summary": summary, "attention": tuple(attention), "unhelped": unhelped}
        return plan.model_copy(update=told)

    def _fullness(self, unit: str) -> tuple[bool, float]:
        ward = self._situation.ward(unit)
        return ward.beds_known, self._mean[unit,][0] / max(ward.full[0], 0.5)

    def _lacking(self, wards: Wards) -> float:
        """How many beds some wards will still lack tonight, or below zero have free."""
        demand = self._situation.demand[wards]
        return float(demand.mean[0] - sum(self.relief[unit] for unit in wards) - demand.full[0])

    def _elsewhere(self, unit: str) -> int:
        if self._pool[unit].groups or not self._situation.ward(unit).beds_known:
            return 0
        return max(0, round(self._lacking((unit,))) - self._plan.units[unit].escalation_beds)

    def _grounds(self, unit: str, levers: Levers) -> Grounds:
        ward, pool = self._situation.ward(unit), self._pool[unit]
        (_, after), (without, acting) = self._mean[unit,], self._risk[unit,]
        expected = self._ahead.forecast.units[unit].nights[0].p50
        limit = f"a usual level of up to {ward.safe[0]:.0f}"
        if ward.beds_known:
            limit = f"a safe level of {ward.safe[0]:.0f} in {ward.full[0]:.0f} beds"
        is_changed = chance(acting) != chance(without)
        count = "It has {:.0f} now" if self._situation.hour else "The last census was {:.0f}"
        reason = (
            f"{count.format(ward.now)}, and about {expected:.0f} are expected tonight, against "
            f"{limit}. The chance of passing it is {chance(without)}"
            + (f", or {chance(acting)} with this plan." if is_changed else ".")
        )
        if self.relief[unit] > 0 and not is_changed and without >= LIKELY:
            reason += " The plan frees too few beds to change that."
        shortfall = max(0, round(after - ward.safe[0])) if ward.beds_known else 0
        if elsewhere := self._elsewhere(unit):
            reason += f" About {elsewhere} will need a bed on another ward."
        elif shortfall and len(pool.units) == 1:
            reason += f" About {shortfall} too many remain."
        if len(pool.units) > 1:
            together = self._situation.demand[pool.units].full[0]
            reason += (
                f" The wards that it shares beds with expect about {self._mean[pool.units][0]:.0f} "
                f"in {together:.0f}, itself included."
            )
        if ward.electives is None:
            reason += (
                " With a census alone, electives are unknown and discharges are a lower bound."
            )
        actions = actions_in_words(
            levers,
            None if ward.electives is None else ward.electives[0],
            [move for move in self._plan.moves if move.unit == unit],
        )
        return Grounds(
            advice=in_words(actions),
            reason=reason,
            risk_without=without,
            risk_with=acting,
            shortfall=shortfall,
            elsewhere=elsewhere,
            actions={lever: sentence(words) for lever, words in actions.items()},
        )

    def _beds_of(self, pool: WardPool) -> PoolBeds:
        demand = self._situation.demand[pool.units]
        means, risks = self._mean[pool.units], self._risk[pool.units]
        return PoolBeds(
            groups=tuple(pool.groups),
            units=pool.units,
            assumed=pool.assumed,
            beds=int(demand.full[0]),
            safe=int(demand.safe[0]),
            mean_without=round(means[0], 1),
            mean_with=round(means[1], 1),
            risk_without=risks[0],
            risk_with=risks[1],
        )

    def _summary(self, grounds: dict[str, Grounds], left_alone: int) -> Iterator[str]:
        situation, units = self._situation, self._plan.units.values()
        if not units:
            yield (
                "No advice: " + (listed(sorted({*situation.unsteered.values()})) or "no ward") + "."
            )
            return
        sums = Levers(
            **{name: sum(getattr(u, name) for u in units) for name in Levers.model_fields}
        )
        elsewhere, actions = (
            sum(each.elsewhere for each in grounds.values()),
            actions_in_words(sums),
        )
        if elsewhere:
            actions = {
                "": f"find a bed on another ward for about {some(elsewhere, 'patient')}"
            } | actions
        if actions:
            yield sentence(in_words(actions))
        elif situation.is_crowded[0]:
            known = all(situation.ward(unit).beds_known for unit in situation.general)
            busy = "full" if known else "busier than usual"
            yield f"Tonight will be {busy}, but no lever is available or worth its cost."
        elif left_alone:
            will_be = f"will probably be {crowded_word(self._ahead.forecast)}"
            yield f"Nothing to do today, though {some(left_alone, 'ward')} {will_be}."
        else:
            yield "Nothing to do today."

        wards = [situation.ward(unit) for unit in situation.general]
        expected = sum(self._mean[unit,][0] for unit in situation.general)
        whole = len(wards) == len(self._ahead.units)
        general = "general ward" if len(wards) == 1 else f"{len(wards)} general wards"
        where = "" if whole else f" on the {general}"
        if not wards:
            return
        if not wards[0].beds_known:
            level = "more than usual" if situation.is_crowded[0] else "within the usual levels"
            yield f"Expect about {some(round(expected), 'patient')}{where} tonight, {level}."
            yield "The beds are not known, so it cannot say how many are free."
            return
        beds, level = sum(w.full[0] for w in wards), "above" if situation.is_crowded[0] else "under"
        safe = safe_level(int(beds), situation.site.planning)
        yield (
            f"If nobody acts, about {expected:.0f} of {beds:.0f} beds{where} will be in use "
            f"tonight, {level} the safe level of {safe}."
        )
        if (now := sum(ward.now for ward in wards)) > safe and not situation.is_crowded[0]:
            yield f"Until today's discharges it will be fuller: {now:.0f} are in use now."
        for pool in situation.pools:
            if 1 < len(pool.units) < len(wards) and self._risk[pool.units][0] >= LIKELY:
                each = self._beds_of(pool)
                yield (
                    f"The beds of {listed([spoken(name) for name in pool.groups])} are likely to "
                    f"be crowded: about {each.mean_without:.0f} of {each.beds}, or "
                    f"{each.mean_with:.0f} with this plan."
                )
        if elsewhere:
            free = sum(max(0, -round(self._lacking((unit,)))) for unit in situation.general)
            yield (
                f"About {some(elsewhere, 'patient')} will need a bed on another ward, and about "
                f"{some(free, 'bed')} will be free. The site file does not say which wards can "
                "lend each other beds."
            )
        if guessed := [spoken(name) for p in situation.pools if p.assumed for name in p.groups]:
            yield f"It assumes that these can lend each other beds: {listed(guessed)}."

    def _later(self, units: list[str]) -> Iterator[str]:
        """Name the wards that need nothing today, but are likely to be crowded on a later night."""
        if not (units and self._plan.units):
            return
        soonest = sorted(units, key=self._crowded.__getitem__)
        names = (f"{spoken(unit)} ({self._crowded[unit]:%A})" for unit in soonest)
        word = crowded_word(self._ahead.forecast)
        yield f"Likely to be {word} later this week: {listed(names)}."
