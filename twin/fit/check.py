"""Setting a fitted site's simulation against days that the fit has not seen."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date
from math import sqrt

import numpy as np
from pydantic import BaseModel, computed_field
from scipy.special import stdtrit

from bus_schemas.site import Site
from twin.calendar import DAY, ONE_DAY
from twin.estimates import TAIL, Estimate
from twin.fit.data import Data
from twin.fit.demand import SeenDemand
from twin.fit.period import FitPeriod, Floats
from twin.fit.wards import nights_of, within
from twin.history import History
from twin.history.episodes import Spell
from twin.sim.opening import opening_state, run_by_staff
from twin.survival import survival

RUNS = range(5, 21)
BUDGET_STAYS = 100_000  # over all runs, unless that leaves too few runs
SHOWN_NIGHTS = 30
ALL_UNITS = "all units"

Steps = Callable[[Sequence[int], str], Iterable[int]]
Figures = dict[tuple[str, str], float]


class Comparison(BaseModel):
    """`expected` is the range that the fitted site gives for such a period, 95 times in 100."""

    part: str
    measure: str
    real: float
    expected: Estimate

    @computed_field  # type: ignore[prop-decorator]
    @property
    def agrees(self) -> bool:
        return self.real in self.expected


class Curve(BaseModel):
    """Real values beside the mean and the 80% range of the simulated."""

    at: list[date] | list[int]
    real: list[float]
    simulated: list[float]
    low: list[float]
    high: list[float]


class Check(BaseModel):
    """A fit to the days through `fitted_through`, against those that follow it."""

    fitted_through: date
    through: date
    runs: int
    comparisons: list[Comparison]
    curves: dict[str, Curve]


def check(data: Data, site: Site, since: date, cut: date, through: date, steps: Steps) -> Check:
    """`site` was fitted to the days from `since` through `cut`."""
    stayed = data.period(data.stay_days, cut + ONE_DAY, through)
    listed = data.period(data.list_days, cut + ONE_DAY, through)
    comparisons, curves, runs = [], {}, 0
    if (stayed and (site.wards or site.waitlist)) or (listed and site.waitlist):
        real = _Observed(data.records, site, stayed, listed)
        runs = min(max(BUDGET_STAYS // max(1, real.stays), RUNS[0]), RUNS[-1])
        ends_at = max(period.ends_at for period in (stayed, listed) if period)
        beds = site.model_copy(update={"clinic": None, "start": cut + ONE_DAY})
        played = [
            _Observed(_simulated(beds, seed, ends_at), site, stayed, listed)
            for seed in steps(range(1001, 1001 + runs), "Simulating the held-back days")
        ]
        held_share = (through - cut).days / ((cut - since).days + 1)
        comparisons = list(_compared(real.figures, [run.figures for run in played], held_share))
        curves = {
            name: _curve(at, values, [run.curves[name][1] for run in played])
            for name, (at, values) in real.curves.items()
            if all(name in run.curves for run in played)
        }
    comparisons += _clinic(data, since, cut, through)
    return Check(
        fitted_through=cut, through=through, runs=runs, comparisons=comparisons, curves=curves
    )


def _simulated(site: Site, seed: int, until: int) -> History:
    records = History()
    for event in run_by_staff(opening_state(site, seed), seed, until):
        records.see(event)
    return records


class _Observed:
    """The same figures, on the same days, of the real hospital or of a simulated one."""

    def __init__(
        self, records: History, site: Site, stayed: FitPeriod | None, listed: FitPeriod | None
    ) -> None:
        self.figures: Figures = {}
        self.curves: dict[str, tuple[Sequence[date] | Sequence[int], Floats]] = {}
        self.stays = 0
        if stayed:
            self._units(
                records, [*site.wards, *([site.waitlist.unit] if site.waitlist else [])], stayed
            )
        if listed and site.waitlist:
            self._listings(records, site.waitlist.classes, listed)

    def _units(self, records: History, units: Sequence[str], period: FitPeriod) -> None:
        spells: dict[str, list[Spell]] = {unit: [] for unit in units}
        for spell in within(period, records.spells.rows()):
            spells.get(spell.unit, []).append(spell)
        census = {u: np.array([records.level(day, u) or 0 for day in period.days]) for u in units}
        everyone, total = (
            [s for each in spells.values() for s in each],
            np.sum([*census.values()], 0),
        )
        self.stays = len(everyone)
        lasting = self._beds(ALL_UNITS, everyone, total, period)
        for unit in units if len(units) > 1 else ():
            self._beds(f"unit {unit}", spells[unit], census[unit], period)
        weekdays = period.weekdays[period.covered]
        admissions = period.daily([spell.began for spell in everyone])
        self.curves["census"] = period.days, total
        for name, values in (("census_by_weekday", total), ("admissions_by_weekday", admissions)):
            self.curves[name] = range(7), np.bincount(weekdays, values) / np.bincount(weekdays)
        if lasting is not None:
            self.curves["still_in_a_bed"] = range(1, SHOWN_NIGHTS + 1), lasting[:SHOWN_NIGHTS]

    def _beds(
        self, part: str, spells: list[Spell], census: Floats, period: FitPeriod
    ) -> Floats | None:
        """Note a unit's figures, and return the share of its stays that last each night."""
        self.figures |= {
            (part, "mean census"): census.mean(),
            (part, "deviation of the census"): census.std(),
            (part, "census passed on 1 night in 20"): np.quantile(census, 0.95),
            (part, "admissions a day"): len(spells) / len(period.days),
        }
        stays = nights_of(period, spells)
        if stays is None:
            return None
        seen = np.repeat(stays.nights - 0.5 * (1 - stays.over), stays.counts)
        curve = survival(seen, np.repeat(stays.over, stays.counts))
        lasting = curve.beyond(np.arange(max(SHOWN_NIGHTS, stays.nights.max())))
        self.figures |= {
            (part, "mean nights in a bed"): lasting[: stays.nights.max()].sum(),
            (part, "share who stay no night"): 1 - lasting[0],
            (part, "share who stay 7 nights or more"): lasting[6],
        }
        return lasting

    def _listings(self, records: History, classes: Iterable[str], period: FitPeriod) -> None:
        for name in classes:
            own = [each for each in records.listings.values() if each.patient_class == name]
            joined = period.covers([each.joined for each in own])
            ended = period.covers([each.ended or 0 for each in own])
            waits = [
                ((each.ended or 0) - each.joined) / DAY
                for each, is_over in zip(own, ended, strict=True)
                if is_over and each.admitted
            ]
            part = f"class {name}"
            self.figures[part, "listings a day"] = joined.sum() / len(period.days)
            if waits:
                self.figures[part, "share admitted, of those who left the list"] = (
                    len(waits) / ended.sum()
                )
                self.figures[part, "mean wait of the admitted, in days"] = sum(waits) / len(waits)


def _compared(real: Figures, runs: Sequence[Figures], held_share: float) -> Iterator[Comparison]:
    """The fit has an error of its own, which grows with the held-back days over the fitted."""
    for (part, measure), value in real.items():
        values = [run[part, measure] for run in runs if (part, measure) in run]
        if (count := len(values)) >= RUNS[0]:
            reach = stdtrit(count - 1, 1 - TAIL) * np.std(values, ddof=1)
            reach *= sqrt(1 + 1 / count + held_share)
            yield _comparison(part, measure, value, float(np.mean(values)), reach)


def _clinic(data: Data, since: date, cut: date, through: date) -> Iterator[Comparison]:
    """The clinic's demand is drawn just as it is set, so its range needs no simulation."""
    before, after = (
        SeenDemand(data.attendances, data.sessions(*days), data.timed_clinic).counts
        for days in ((since, cut), (cut + ONE_DAY, through))
    )
    for name in (name for name in before if name in after):
        (some, among), (later, among_later) = before[name], after[name]
        pooled = (some + later) / (among + among_later)
        variance = pooled if name == "walk_ins_per_slot" else pooled * (1 - pooled)
        reach = 1.96 * sqrt(variance * (1 / among + 1 / among_later))
        measure = name.replace("_", " ")
        yield _comparison("clinic", measure, later / among_later, some / among, reach)


def _comparison(part: str, measure: str, real: float, mean: float, reach: float) -> Comparison:
    expected = Estimate(value=mean, low=max(0, mean - reach - 1e-9), high=mean + reach + 1e-9)
    return Comparison(part=part, measure=measure, real=real, expected=expected)


def _curve(at: Sequence[date] | Sequence[int], real: Floats, runs: Sequence[Floats]) -> Curve:
    mean, count = np.mean(runs, axis=0), len(runs)
    reach = stdtrit(count - 1, 0.9) * np.std(runs, axis=0, ddof=1) * sqrt(1 + 1 / count)
    return Curve(
        at=list(at),
        real=real.tolist(),
        simulated=mean.tolist(),
        low=np.maximum(0, mean - reach).tolist(),
        high=(mean + reach).tolist(),
    )
