"""The check of a fit: its twin against days that the fit has not seen, from several origins."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date
from math import sqrt
from zoneinfo import ZoneInfo

import numpy as np
from pydantic import BaseModel, computed_field
from scipy.special import stdtrit

from bus_schemas.site import Site
from twin.calendar import ONE_DAY
from twin.estimates import TAIL, Estimate
from twin.fit.data import Data
from twin.fit.demand import SeenDemand
from twin.fit.figures import ALL_UNITS, Curves, Figures, Sample, listing_figures
from twin.fit.origins import FIRST_SEED, list_from, runs_from
from twin.fit.period import FitPeriod, Floats
from twin.fit.shortage import real_shortage, run_shortage
from twin.history import History

ORIGINS, BAND_DAYS = 3, 28
FEWEST_RUNS, MOST_RUNS = 12, 60
BUDGET_STAYS = 1_000_000  # over all runs, unless that leaves too few runs

Steps = Callable[[Sequence[int], str], Iterable[int]]


class Comparison(BaseModel):
    """A real figure beside the range that the twin gives for such a period, 95 times in 100."""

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
    """Fits against the days that follow them, from `fitted_through` through `through`.

    The twin starts afresh on each day of `origins`, from the patients who were really there. Of the
    real nights in the four weeks after each, `nights_in_band` is the share within its 80% range.
    """

    fitted_through: date
    through: date
    runs: int
    origins: list[date] = []
    nights_in_band: float | None = None
    comparisons: list[Comparison]
    curves: dict[str, Curve]

    def of_all(self, measure: str) -> Comparison | None:
        """The whole hospital's comparison of that measure."""
        return next(
            (c for c in self.comparisons if (c.part, c.measure) == (ALL_UNITS, measure)), None
        )


def check(
    data: Data,
    site_through: Callable[[date], Site],
    since: date,
    cut: date,
    through: date,
    steps: Steps,
) -> Check:
    """Check on the days after `cut`. `site_through` gives the site to play after a given day."""
    site = site_through(cut)
    stayed = data.period(data.stay_days, cut + ONE_DAY, through)
    listed = data.period(data.list_days, cut + ONE_DAY, through) if site.waitlist else None
    blocks = _blocks(stayed, site.zone) if stayed and (site.wards or site.waitlist) else []
    checked = Check(fitted_through=cut, through=through, runs=0, comparisons=[], curves={})
    if blocks or listed:
        origins = steps(range(1, len(blocks)), "Fitting up to each origin") if site.wards else ()
        sites = [site, *(site_through(blocks[n].first - ONE_DAY) for n in origins)]
        real, played = _observed(data.records, sites, blocks, listed, cut, steps)
        held_share = (through - cut).days / ((cut - since).days + 1)
        checked.runs, checked.origins = len(played), [block.first for block in blocks]
        checked.comparisons += _compared(real[0], [run[0] for run in played], held_share)
        checked.curves = {
            name: _curve(at, values, [run[1][name][1] for run in played])
            for name, (at, values) in real[1].items()
            if all(name in run[1] for run in played)
        }
    if census := checked.curves.get("census"):
        soon = [(day - block.first).days < BAND_DAYS for block in blocks for day in block.days]
        inside = np.greater_equal(census.real, census.low) & np.less_equal(census.real, census.high)
        checked.nights_in_band = float(inside[soon].mean())
    checked.comparisons += _clinic(data, since, cut, through)
    return checked


def band(runs: Sequence[Floats]) -> Floats:
    """The lows and the highs between which a further run would fall 8 times in 10."""
    return np.asarray(np.quantile(runs, [0.1, 0.9], axis=0, method="weibull"))


def _blocks(period: FitPeriod, zone: ZoneInfo) -> list[FitPeriod]:
    count = min(max(len(period.days) // BAND_DAYS, 1), ORIGINS)
    return [FitPeriod(list(days), zone) for days in np.array_split(np.array(period.days), count)]


def _observed(
    history: History,
    sites: Sequence[Site],
    blocks: Sequence[FitPeriod],
    listed: FitPeriod | None,
    cut: date,
    steps: Steps,
) -> tuple[tuple[Figures, Curves], list[tuple[Figures, Curves]]]:
    """The real figures, and those of each run. The waitlist is played apart, from the first fit."""
    waitlist, zone = sites[0].waitlist, sites[0].zone
    units = [
        *(unit for site in sites for unit in site.wards),
        *([waitlist.unit] if waitlist else []),
    ]
    units = list(dict.fromkeys(units))
    stayed = FitPeriod([day for block in blocks for day in block.days], zone) if blocks else None

    def figures(
        samples: Sequence[Sample], shortages: Sequence[dict[str, float]], lists: History
    ) -> tuple[Figures, Curves]:
        found, curves = Sample.in_turn(samples).figures(units, stayed) if stayed else ({}, {})
        if stayed:
            days = len(stayed.days)
            found |= {(ALL_UNITS, n): sum(each[n] for each in shortages) / days for n in shown}
        if listed and waitlist:
            found |= listing_figures(lists, waitlist.classes, listed)
        return found, curves

    real = [Sample.of_history(history, units, block) for block in blocks]
    short = [real_shortage(history, *each) for each in zip(sites, blocks, strict=False)]
    shown = [name for name in short[0] if all(name in each for each in short)] if short else []
    stays = sum(each.stays.shape[1] for each in real)
    runs = (
        FEWEST_RUNS if waitlist else min(max(BUDGET_STAYS // (stays + 1), FEWEST_RUNS), MOST_RUNS)
    )
    wards = [
        runs_from(history, site, block.first, block.length, runs)
        for site, block in zip(sites, blocks, strict=False)
        if site.wards
    ]
    ends_at = max(period.ends_at for period in (stayed, listed) if period)
    alone = Site(timezone=sites[0].timezone, start=cut + ONE_DAY, waitlist=waitlist)
    played = []
    for run in steps(range(runs), "Simulating the held-back days"):
        lists = list_from(history, alone, FIRST_SEED + run, ends_at) if waitlist else History()
        samples = [Sample.of_history(lists, units, block) for block in blocks]
        shortages = []
        for n, result in enumerate(map(next, wards)):
            samples[n] = samples[n].beside(Sample.of_run(result, units, blocks[n]))
            shortages.append(run_shortage(result, blocks[n]))
        played.append(figures(samples, shortages, lists))
    return figures(real, short, history), played


def _compared(real: Figures, runs: Sequence[Figures], held_share: float) -> Iterator[Comparison]:
    """The fit has an error of its own, which grows with the held-back days over the fitted."""
    for (part, measure), value in real.items():
        values = [run[part, measure] for run in runs if (part, measure) in run]
        if (count := len(values)) >= FEWEST_RUNS / 2:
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
    low, high = band(runs).tolist()
    mean = np.mean(runs, axis=0).tolist()
    return Curve(at=list(at), real=real.tolist(), simulated=mean, low=low, high=high)
