"""Moves between the wards of a pool: outliers back to their groups, and room made for others."""

from collections import Counter
from math import floor

from agents.planner.pool_plan import Pulled, p_past
from agents.planner.situation import Situation
from bus_schemas.messages.planning import WardMove
from twin.model.pools import WardPool

OUTLIER_NIGHTS = 2.0  # that an outlier lies elsewhere before a later plan could bring them back
MOVABLE_SHARE = 0.5  # of those due home tomorrow


class MovePlan:
    """Chooses a pool's moves one by one, while each is worth its cost and a bed is free for it.

    A patient who takes a bed in a group that will overflow tonight makes another an outlier. One
    who is due home tomorrow lies elsewhere for a night only, and so can make room at a gain.
    """

    def __init__(self, situation: Situation, pool: WardPool, pulled: Pulled) -> None:
        self._situation, self._pool, self._pulled = situation, pool, pulled
        self._layout, self._moves = situation.site.layout, list[WardMove]()
        self._part = {unit: part for part in pool.parts for unit in part}
        self._tonight = {part: float(situation.demand[part].mean[0]) for part in pool.parts}
        self._left = dict.fromkeys(self._part, situation.site.planning.move_cap)
        self._free: dict[str, float] = {}
        for unit, part in self._part.items():
            ward, left = (
                situation.ward(unit),
                pulled[unit, "early_discharges"] + pulled[unit, "transfers"],
            )
            self._free[unit] = float(ward.full[0] - ward.now + left)
            self._tonight[part] -= left + pulled[unit, "postponements"]

    def moves(self) -> list[WardMove]:
        """In an order in which each finds its bed free."""
        situation = self._situation
        staying = Counter(
            {
                (unit, group): round(count * situation.ward(unit).retention)
                for (unit, group), count in sorted(situation.outliers.items())
                if unit in self._part
            }
        )
        movable = Counter(
            {
                unit: floor(MOVABLE_SHARE * situation.ward(unit).due[0])
                - self._pulled[unit, "early_discharges"]
                for unit in self._part
            }
        )
        while self._bring_back(staying) or self._make_room(movable):
            pass
        return self._moves

    def _bring_back(self, staying: Counter[tuple[str, str]]) -> bool:
        planning, moved = self._situation.site.planning, False
        for unit, group in staying:
            to = self._emptiest(self._layout.members[group])
            while to and staying[unit, group] and self._left[unit] and self._free[to] >= 1:
                fewer = 1 - self._p_overflow(to, 1) + self._p_overflow(unit, 0)
                if planning.outlier_cost * OUTLIER_NIGHTS * fewer <= planning.move_cost:
                    break
                self._move(WardMove(unit=unit, to=to, lever="moves_back", patients=1))
                staying[unit, group], moved = staying[unit, group] - 1, True
        return moved

    def _make_room(self, movable: Counter[str]) -> bool:
        site, planning = self._situation.site, self._situation.site.planning
        spared = planning.outlier_cost * OUTLIER_NIGHTS + planning.move_cost
        price = planning.outlier_cost + planning.move_cost
        for group, part in self._pool.groups.items():
            unit = max(part, key=lambda each: movable[each] * bool(self._left[each]))
            can_give = (
                movable[unit] > 0 and self._left[unit] and unit not in self._situation.unsteered
            )
            if not can_give or group not in site.groups:
                continue
            for step in site.groups[group].overflow:
                others = set(self._layout.wards_of(step)) - set(self._layout.members[group])
                hosts = [self._emptiest([u for u in each if u in others]) for each in self._tonight]
                if to := min(
                    filter(None, hosts), key=lambda u: self._p_overflow(u, 1), default=None
                ):
                    if spared * (self._p_overflow(unit, 0) - self._p_overflow(to, 1)) <= price:
                        break
                    self._move(WardMove(unit=unit, to=to, lever="moves_out", patients=1))
                    movable[unit] -= 1
                    return True
        return False

    def _emptiest(self, units: list[str]) -> str | None:
        free = [unit for unit in units if self._free.get(unit, 0) >= 1]
        return max(free, key=self._free.__getitem__, default=None)

    def _p_overflow(self, unit: str, more: int) -> float:
        """The chance that a ward's group lacks a bed tonight, with so many more patients."""
        part = self._part[unit]
        group = self._situation.demand[part]
        return p_past(group.full[0], self._tonight[part] + more, group.sd[0])

    def _move(self, move: WardMove) -> None:
        for unit, change in ((move.unit, -1), (move.to, 1)):
            self._free[unit] -= change
            self._tonight[self._part[unit]] += change
        self._left[move.unit] -= 1
        last = self._moves[-1] if self._moves else None
        if last and (last.unit, last.to, last.lever) == (move.unit, move.to, move.lever):
            move = move.model_copy(update={"patients": self._moves.pop().patients + 1})
        self._moves.append(move)
