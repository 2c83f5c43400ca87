"""Finding the totals and subtotals among the units of a table, by their names and their sums.

A name alone can mislead (Total Joint Unit), and so can a sum (10, 20 and 30 beds). Where neither
settles it, the table is refused, so that no total is counted and no ward is dropped.
"""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import combinations
from math import log2

import numpy as np
from numpy.typing import NDArray

from bus_schemas.errors import BadInput
from wardtwin.intake.readers.cells import fold
from wardtwin.intake.readers.sheets import header_key
from wardtwin.intake.readers.table import Table

MATCHING_SHARE = 0.9  # of the days: published totals are wrong now and then
NAMED_SLACK = 0.03  # by which a total that is called so may miss its sum
COMPARED_DAYS = 400
MAX_SOLVED_UNITS = 300
MANY_UNITS = 10  # no real one is about as large as so many others together
SUSPECT_BITS, CERTAIN_BITS = 5, 14  # of evidence, beyond what trying every run of rows explains
TELLING_DAYS = 3  # different ones, on which a sum that was searched for must hold
TRACKING_DAYS = 20  # which show whether one unit's figures rise and fall with others'
MAX_COMBINED_UNITS = 40
UNNAMED = " (unnamed)"  # after the name of a group, for its row that names no unit
_PLAIN = re.compile(
    r"(grand|hospital|sub)?totals?|all(units|wards|hospitals)?|overall"
    r"|total(occupied(beds)?|bedsoccupied|(in)?patients|census)"
)
_PART = re.compile(r"\bof wh(ich|om)\b|^\W*(thereof|including|incl|o/w|davon|darunter)\b")
_AVERAGE = re.compile(r"(national|overall)?(average|mean|median)")
_CALLED_TOTAL = re.compile(r"\b(sub ?)?totals?\W*$|^(sub ?|grand )?totals? ?([:(-]|(for|of|all)\b)")
_HINT = re.compile(
    r"\b((sub)?totals?|all|sum|overall|national|nationwide|combined|region|gesamt|summe)\b"
    r"|^(england|scotland|wales|(northern )?ireland|)$"
)
Figures = NDArray[np.float64]


def may_repeat(name: str) -> bool:
    """Whether a table may have a row of this name for each group of its units."""
    return "total" in fold(name) or bool(_PART.search(fold(name)))


def totals_in(
    table: Table,
    names: Sequence[str],
    figures: Figures,
    groups: Sequence[Mapping[str, str]] = (),
    *,
    percent: bool = False,
    repeated: Collection[str] = (),
) -> set[str]:
    """The names that are totals or parts of other units. Raises `BadInput` where that is in doubt.

    A heading counts too: a name that has no figures, and is that of a subtotal or a group.
    `figures` has a row for each day and a column for each name, in the table's order, with NaN
    for a blank. Each of `groups` gives every name's cell in a further column, such as its region.
    The `repeated` names have several rows a day.
    """
    if unknown := [name for name in table.settings.totals if fold(name) not in map(fold, names)]:
        table.notes.append(f"It has no {', '.join(unknown)}, which --total names.")
    kept = set(map(fold, table.settings.units))
    parts = [name for name in names if _PART.search(fold(name)) and fold(name) not in kept]
    if not (rest := [at for at, name in enumerate(names) if name not in parts]):
        return set()
    if parts:
        table.notes.append(f"These are parts of other units: {_listed(parts)}.")
    names, figures = [names[at] for at in rest], figures[:, rest]
    stated = set(map(fold, table.settings.totals))
    free = [at for at, name in enumerate(names) if fold(name) not in kept]
    plain = {at for at in free if _PLAIN.fullmatch(header_key(names[at]))}
    known = {at for at in free if fold(names[at]) in stated or table.is_excluded(names[at])}
    known |= {at for at in free if _AVERAGE.fullmatch(header_key(names[at]))}
    named = {at for at in free if _CALLED_TOTAL.search(fold(names[at]))} - plain - known
    if len(plain | known | named) == len(names):  # the table is one of totals
        named = set()
    if len(plain | known) == len(names):
        return set(parts)
    search = _Search(table, names, figures[-COMPARED_DAYS:], groups, plain | known | named)
    if not percent:
        search.check_plain(plain - known)
        search.check_named(named)
        search.find_unnamed([at for at in free if at not in search.totals])
        wholes = [at for at in plain if names[at] not in repeated and "sub" not in fold(names[at])]
        search.check_excess(wholes, free)
    totals = {names[at] for at in search.totals if not table.is_excluded(names[at])}
    if totals:
        table.notes.append(f"These are totals of other units: {_listed(sorted(totals))}.")
    labels = {header_key(re.sub(r"(sub ?)?totals?", "", fold(names[at]))) for at in search.totals}
    labels |= {header_key(cell) for cells in groups for n, cell in cells.items() if cell != fold(n)}
    blank = [names[at] for at in free if np.isnan(figures[:, at]).all()]
    return totals | set(parts) | {name for name in blank if name and header_key(name) in labels}


class _Search:
    """Works on positions in `names`. It adds what it finds to `totals`."""

    def __init__(
        self,
        table: Table,
        names: Sequence[str],
        figures: Figures,
        groups: Sequence[Mapping[str, str]],
        totals: set[int],
    ) -> None:
        self._table, self._names, self._groups, self.totals = table, names, groups, totals
        self._given, self._figures = ~np.isnan(figures), np.nan_to_num(figures)
        self._sizes = self._figures.sum(axis=0)
        self._of_groups: set[int] = set()  # the totals whose units another column gives

    @property
    def _units(self) -> list[int]:
        return [at for at in range(len(self._names)) if at not in self.totals]

    def check_plain(self, plain: Collection[int]) -> None:
        """A total that lies among its units' figures is their average, so they are percentages."""
        units = self._figures[:, self._units]
        for at in plain:
            total = self._figures[self._given[:, at], at]
            parts = units[self._given[:, at]]
            below = (total <= parts.max(axis=1)) & (total < 0.75 * parts.sum(axis=1))
            if total.any() and below.mean() > 0.5:
                raise BadInput(
                    f"{self._table.path}: {self._names[at]} is not the sum of the other units. "
                    "If the figures are percentages, give --percent; if they are counts, give "
                    f"--total '{self._names[at]}'"
                )

    def check_named(self, named: Collection[int]) -> None:
        """One that is called a total must be a sum, or at least larger than a usual unit."""
        for at in named:
            is_small = 0 < self._sizes[at] < np.median(self._sizes[self._units])
            if is_small and self._members(at, NAMED_SLACK, least=1) is None:
                raise self._doubt([at], "called a total, but not the sum of any other units")

    def find_unnamed(self, candidates: list[int]) -> None:
        """Find the totals that other columns or their sums give away, and refuse those in doubt."""
        for at in sorted(candidates, key=lambda at: self._sizes[at]):
            if any(self._heads(at, members) for members in self._sharing(at)):
                self.totals.add(at)
                self._of_groups.add(at)
        if doubts := [at for at in candidates if self._is_large_and_unnamed(at)]:
            raise self._doubt(doubts, "large for a row that names no unit, but not its group's sum")
        found = -1
        while found < len(self.totals):  # a nation may show only once its regions are gone
            found = len(self.totals)
            doubts, weak = self._by_sums([at for at in candidates if at not in self.totals])
            doubts += self._whole(candidates, doubts)
        explained = sorted(each for at, members in weak.items() for each in (at, *members))
        if len(weak) > 1 and explained == [at for at in self._units if at not in doubts]:
            doubts += weak
        if doubts := doubts or self._hidden_levels(candidates, weak) or self._twins(candidates):
            raise self._doubt(doubts, "equal to the sum of other units, which could be chance")

        if doubts := self._whole_with_blanks(candidates):
            raise self._doubt(doubts, "perhaps the sum of all other units, some of which are blank")

    def check_excess(self, wholes: Collection[int], free: Collection[int]) -> None:
        """If the units add up to more than the table's total, those it leaves out are in doubt.

        They may be parts of other units, or no patients at all.
        """
        top = max(wholes, key=lambda at: self._sizes[at], default=None)
        if top is None or any(self._sizes[at] > self._sizes[top] for at in self.totals):
            return
        units, days = self._units, self._figures[:, top] > 0
        excess = self._figures[days][:, units].sum(axis=1) - self._figures[days, top]
        if 2 * np.count_nonzero(excess > 0) <= len(excess):
            return
        for outside in self._left_out_of(top):
            if self._fit(top, [at for at in units if at not in outside]):
                doubts = [
                    at
                    for at in outside
                    if at in free
                    and self._sizes[at]
                    and not self._table.is_site_unit(self._names[at])
                ]
                if doubts:
                    cause = f"not counted in {self._names[top]}, so perhaps counted twice"
                    raise self._doubt(doubts, cause, "a total, a part or no unit")
                return
        self._table.notes.append(f"Its units add up to more than {self._names[top]} on most days.")

    def _left_out_of(self, top: int) -> Iterator[list[int]]:
        """Units that a total may leave out: all but a run of rows, or some that are the excess."""
        units = self._units
        if members := self._members(top):
            yield [at for at in units if at not in members]
        figures = self._figures[self._figures[:, top] > 0]
        excess = figures[:, units].sum(axis=1) - figures[:, top]
        alike = (figures[:, units] == excess[:, None]).mean(axis=0) >= MATCHING_SHARE
        yield from ([units[at]] for at in np.flatnonzero(alike))
        if len(figures) >= len(units) + 5 and len(units) <= MAX_SOLVED_UNITS:
            shares = np.linalg.lstsq(figures[:, units], excess)[0]
            yield [at for at, share in zip(units, shares, strict=True) if share > 0.5]
        if len(np.unique(figures, axis=0)) >= TELLING_DAYS and len(units) <= MAX_COMBINED_UNITS:
            for count in (2, 3):
                for few in map(list, combinations(units, count)):
                    if (figures[:, few].sum(axis=1) == excess).mean() >= MATCHING_SHARE:
                        yield few

    def _is_large_and_unnamed(self, at: int) -> bool:
        """Whether a group's row that names no unit has half as many as the group's units."""
        if at in self.totals or not self._names[at].endswith(UNNAMED):
            return False
        groups = (members for members in self._sharing(at) if self._is_group(at, members))
        return any(0 < self._sizes[members].sum() <= 2 * self._sizes[at] for members in groups)

    def _whole_with_blanks(self, candidates: list[int]) -> list[int]:
        """The largest unit, if blanks could hide that it is the sum of all others.

        Its name must hint at a total, or its figures rise and fall with their sum.
        """
        top = max(self._units, key=lambda at: self._sizes[at])
        others = [at for at in self._units if at != top]
        if top not in candidates or self._table.is_site_unit(self._names[top]):
            return []
        bare = [at for at in self._units if _HINT.fullmatch(fold(self._names[at]))]
        if bare == [top] and self._covers(top, others, any_size=True):  # England, but no Wales
            return [top]
        if np.count_nonzero(self._sizes[others]) < 2 or not self._covers(top, others):
            return []
        own = self._figures[self._given[:, top]]
        steps, rest = np.diff(own[:, top]), np.diff(own[:, top] - own[:, others].sum(axis=1))
        tracks = len(own) >= TRACKING_DAYS and rest.std() < steps.std() / 2
        return [top] if tracks or _HINT.search(fold(self._names[top])) else []

    def _by_sums(self, candidates: list[int]) -> tuple[list[int], dict[int, list[int]]]:
        """Note the certain totals. Return the suspects, and the likely coincidences with parts."""
        doubts, weak, solved = [], {}, self._solved()
        for at in sorted(candidates, key=lambda at: -self._sizes[at]):
            if not self._sizes[at] or (members := solved.get(at) or self._members(at)) is None:
                continue
            bits, hinted = self._evidence(at, members), _HINT.search(fold(self._names[at]))
            if bits >= (SUSPECT_BITS if hinted else CERTAIN_BITS):
                self.totals.add(at)
            elif self._table.is_site_unit(self._names[at]):
                continue
            elif hinted or bits >= SUSPECT_BITS or len(members) == len(self._units) - 1:
                doubts.append(at)
            else:
                weak[at] = members
        return doubts, weak

    def _whole(self, candidates: list[int], doubts: list[int]) -> list[int]:
        """The largest unit if it is about all others together, unless its name settles that.

        A published total may include figures that have no row.
        """
        top = max(self._units, key=lambda at: self._sizes[at])
        others, hinted = (
            [at for at in self._units if at != top],
            _HINT.search(fold(self._names[top])),
        )
        are_many = np.count_nonzero(self._sizes[others]) >= MANY_UNITS
        if top not in candidates or len(others) < 2 or not self._fit(top, others, NAMED_SLACK):
            return []
        if self._table.is_site_unit(self._names[top]):
            return []
        if hinted and are_many:
            self.totals.add(top)
            return []
        return [top] if (hinted or are_many) and top not in doubts else []

    def _twins(self, candidates: list[int]) -> list[int]:
        """Beside other subtotals, two units with the same figures may be a region and its one."""
        alike: dict[bytes, list[int]] = {}
        for at in self._units if len(self.totals) > 1 else ():
            if len(np.unique(self._figures[:, at])) >= 10:
                alike.setdefault(self._figures[:, at].tobytes(), []).append(at)
        return next((e for e in alike.values() if len(e) > 1 and set(e) <= set(candidates)), [])

    def _hidden_levels(self, candidates: list[int], weak: Collection[int]) -> list[int]:
        """The likeliest subtotals, if the units add up to two or more times a total."""
        units = self._units
        largest = max(units, key=lambda at: self._sizes[at])
        for top in (*(self.totals - self._of_groups), largest):
            others = [at for at in units if at != top]
            times = round(self._sizes[others].sum() / (self._sizes[top] or np.inf))
            tells = top != largest or _HINT.search(fold(self._names[top])) or len(others) > 20
            slack = NAMED_SLACK * (len(others) >= MANY_UNITS)
            is_top = self._sizes[top] >= self._sizes.max()
            if is_top and tells and 2 <= times <= 4 and self._fit(top, others, slack, times):
                free = sorted(set(units) & set(candidates), key=lambda at: -self._sizes[at])
                shares = np.cumsum(self._sizes[free]) / self._sizes[top]
                count = int((shares <= times - 1 + (top in free) + 1e-9).sum())
                return [at for at in weak if at in free] or free[:count]
        return []

    def _members(self, at: int, slack: float = 0, least: int = 2) -> list[int] | None:
        """Units that add up to this one: those of its group, or a run of rows next to it."""
        for members in (*self._sharing(at), *self._runs(at, slack)):
            if np.count_nonzero(self._sizes[members]) >= least and self._fit(at, members, slack):
                return members
        return None

    def _sharing(self, at: int) -> Iterator[list[int]]:
        name, others = self._names[at], [each for each in self._units if each != at]
        for cells in self._groups:
            for group in (fold(name), cells[name]):
                yield [each for each in others if cells[self._names[each]] == group]

    def _runs(self, at: int, slack: float) -> Iterator[list[int]]:
        others = [each for each in self._units if each != at]
        yield others
        before, after = [each for each in others if each < at], [e for e in others if e > at]
        days = self._given[:, at]
        wanted = self._figures[days, at]
        typical = np.flatnonzero(days)[np.argsort(wanted)[[len(wanted) // 2, -1]]]
        for run in filter(None, (before[::-1], after)):
            sums = np.cumsum(self._figures[typical][:, run], axis=1)
            totals = self._figures[typical, at][:, None]
            ends = np.flatnonzero((np.abs(sums - totals) <= slack * totals).any(axis=0))
            yield from (run[: end + 1] for end in ends[:5])

    def _solved(self) -> dict[int, list[int]]:
        """Sums in any order of rows, where there are enough days to solve for them."""
        units = sorted(self._units, key=lambda at: self._sizes[at])
        if len(units) > MAX_SOLVED_UNITS or len(self._figures) < len(units) + 5:
            return {}
        whole = self._figures[~self._has_gap(units)]
        figures = whole if len(whole) >= len(units) + 5 else self._figures
        found, parts = {}, list[int]()
        for at in units:
            if parts and self._sizes[at]:
                shares = np.linalg.lstsq(figures[:, parts], figures[:, at])[0]
                members = [each for each, share in zip(parts, shares, strict=True) if share > 0.5]
                if len(members) > 1 and self._fit(at, members):
                    found[at] = members
                    continue
            parts.append(at)
        return found

    def _matches(self, at: int, members: list[int], slack: float, times: int) -> NDArray[np.bool_]:
        total, parts = times * self._figures[:, at], self._figures[:, members].sum(axis=1)
        return np.asarray((np.abs(parts - total) <= slack * total) & (total > 0))

    def _fit(self, at: int, members: list[int], slack: float = 0, times: int = 1) -> bool:
        """Whether it is their sum. A day on which one of them has a gap tells nothing."""
        matches, days = self._matches(at, members, slack, times), self._figures[:, at] > 0
        if matches.sum() >= max(TELLING_DAYS, days.sum() / 4):
            is_short = self._figures[:, members].sum(axis=1) < times * self._figures[:, at]
            days &= matches | ~(self._has_gap(members) & is_short)
        return bool(matches.sum() >= MATCHING_SHARE * days.sum() > 0)

    def _has_gap(self, units: list[int]) -> NDArray[np.bool_]:
        """For each day, whether one of these is blank that has figures on other days."""
        given = self._given[:, units]
        return np.asarray(~given[:, given.any(axis=0)].all(axis=1))

    def _covers(self, at: int, members: list[int], *, any_size: bool = False) -> bool:
        """Whether it could be their sum, with blanks as large as any of them or of `any_size`."""
        days = self._figures[:, at] > 0
        total, parts = self._figures[days, at], self._figures[days][:, members]
        largest = total if any_size else parts.max(axis=1, initial=0)
        hidden = (~self._given[days][:, members]).sum(axis=1) * largest
        gap, slack = total - parts.sum(axis=1), NAMED_SLACK * total
        return bool(
            hidden.any() and np.mean((-slack <= gap) & (gap <= hidden + slack)) >= MATCHING_SHARE
        )

    def _heads(self, at: int, members: list[int]) -> bool:
        """Whether another column names it as the group of these units, and it is their sum."""
        return self._is_group(at, members) and (
            self._fit(at, members, NAMED_SLACK) or self._covers(at, members)
        )

    def _is_group(self, at: int, members: list[int]) -> bool:
        name = fold(self._names[at].removesuffix(UNNAMED))
        return any(all(cells[self._names[m]] == name for m in members) for cells in self._groups)

    def _evidence(self, at: int, members: list[int]) -> float:
        """How unlikely the sum is by chance, in bits. A count varies by about its square root.

        A day counts only if it differs from the others, and for half, since days are alike.
        """
        parts = np.unique(self._figures[self._matches(at, members, 0, 1)][:, members], axis=0)
        totals = parts[np.count_nonzero(parts, axis=1) > 1].sum(axis=1)
        return float(np.log2(1 + 2.5 * np.sqrt(totals)).sum() / 2 - log2(len(self._names)))

    def _doubt(self, doubts: Sequence[int], cause: str, kind: str = "a total") -> BadInput:
        names = [self._names[at] for at in doubts]
        name = f"'{names[0]}'" if len(names) == 1 else "NAME"  # the first may be a real ward
        return BadInput(
            f"{self._table.path}: {_listed(names)} {'is' if len(names) == 1 else 'are'} {cause}. "
            f"Give --total {name} for each that is {kind}, and --not-total {name} "
            "for each that is a unit of its own"
        )


def _listed(names: Sequence[str]) -> str:
    shown = [name or "the rows with no name" for name in names[:30]]
    return ", ".join(shown) + (f" and {len(names) - 30:,} more" if len(names) > 30 else "")
