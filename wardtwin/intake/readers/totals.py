"""Finding the totals and subtotals among the units of a table, by their names and their sums.

A name alone can mislead (Total Joint Unit), and so can a sum (10, 20 and 30 beds). Where neither
settles it, the table is refused, so that no total is counted and no ward is dropped.
"""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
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
_PLAIN = re.compile(r"(grand|hospital|sub)?totals?|all(units|wards|hospitals)?|overall")
_AVERAGE = re.compile(r"(national|overall)?(average|mean|median)")
_CALLED_TOTAL = re.compile(r"\b(sub ?)?totals?\W*$|^(sub ?|grand )?totals? ?([:(-]|(for|of|all)\b)")
_HINT = re.compile(
    r"\b((sub)?totals?|all|sum|overall|national|nationwide|combined|region|gesamt|summe)\b"
    r"|^(england|scotland|wales|(northern )?ireland|)$"
)
Figures = NDArray[np.float64]


def totals_in(
    table: Table,
    names: Sequence[str],
    figures: Figures,
    groups: Sequence[Mapping[str, str]] = (),
    *,
    percent: bool = False,
) -> set[str]:
    """The names that are totals of other units. Raises `BadInput` where that is in doubt.

    A heading counts too: a name that has no figures, and is that of a subtotal or a group.
    `figures` has a row for each day and a column for each name, in the table's order, with NaN
    for a blank. Each of `groups` gives every name's cell in a further column, such as its region.
    """
    stated, kept = (
        {fold(n) for n in each} for each in (table.settings.totals, table.settings.units)
    )
    if unknown := [name for name in table.settings.totals if fold(name) not in map(fold, names)]:
        table.notes.append(f"It has no {', '.join(unknown)}, which --total names.")
    free = [at for at, name in enumerate(names) if fold(name) not in kept]
    plain = {at for at in free if _PLAIN.fullmatch(header_key(names[at]))}
    known = {at for at in free if fold(names[at]) in stated or table.is_excluded(names[at])}
    known |= {at for at in free if _AVERAGE.fullmatch(header_key(names[at]))}
    named = {at for at in free if _CALLED_TOTAL.search(fold(names[at]))} - plain - known
    if len(plain | known | named) == len(names):  # the table is one of totals
        named = set()
    if len(plain | known) == len(names):
        return set()
    search = _Search(table, names, figures[-COMPARED_DAYS:], groups, plain | known | named)
    if not percent:
        search.check_plain(plain - known)
        search.check_named(named)
        search.find_unnamed([at for at in free if at not in search.totals])
    totals = {names[at] for at in search.totals if not table.is_excluded(names[at])}
    if totals:
        table.notes.append(f"These are totals of other units: {_listed(sorted(totals))}.")
    labels = {header_key(re.sub(r"(sub ?)?totals?", "", fold(names[at]))) for at in search.totals}
    labels |= {header_key(cell) for cells in groups for n, cell in cells.items() if cell != fold(n)}
    blank = [names[at] for at in free if np.isnan(figures[:, at]).all()]
    return totals | {name for name in blank if name and header_key(name) in labels}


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
        for at in candidates:
            if any(self._heads(at, members) for members in self._sharing(at)):
                self.totals.add(at)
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
        for top in (*self.totals, largest):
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
        found, parts = {}, list[int]()
        for at in units:
            if parts and self._sizes[at]:
                shares = np.linalg.lstsq(self._figures[:, parts], self._figures[:, at])[0]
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
        days = np.count_nonzero(self._figures[:, at])
        return bool(self._matches(at, members, slack, times).sum() >= MATCHING_SHARE * days > 0)

    def _heads(self, at: int, members: list[int]) -> bool:
        """Whether another column names it as the group of these units, and it is their sum."""
        name = fold(self._names[at])
        named = any(all(cells[self._names[m]] == name for m in members) for cells in self._groups)
        return named and self._fit(at, members, NAMED_SLACK)

    def _evidence(self, at: int, members: list[int]) -> float:
        """How unlikely the sum is by chance, in bits. A count varies by about its square root.

        A day counts only if it differs from the others, and for half, since days are alike.
        """
        parts = np.unique(self._figures[self._matches(at, members, 0, 1)][:, members], axis=0)
        totals = parts[np.count_nonzero(parts, axis=1) > 1].sum(axis=1)
        return float(np.log2(1 + 2.5 * np.sqrt(totals)).sum() / 2 - log2(len(self._names)))

    def _doubt(self, doubts: Sequence[int], cause: str) -> BadInput:
        names = [self._names[at] for at in doubts]
        name = f"'{names[0]}'" if len(names) == 1 else "NAME"  # the first may be a real ward
        return BadInput(
            f"{self._table.path}: {_listed(names)} {'is' if len(names) == 1 else 'are'} {cause}. "
            f"Give --total {name} for each that is a total, and --not-total {name} "
            "for each that is a unit of its own"
        )


def _listed(names: Sequence[str]) -> str:
    shown = [name or "the rows with no name" for name in names[:30]]
    return ", ".join(shown) + (f" and {len(names) - 30:,} more" if len(names) > 30 else "")
