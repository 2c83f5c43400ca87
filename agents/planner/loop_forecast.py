"""A quick stand-in for the forecast, so that a planner can be played on the kernel.

The real forecast takes a tenth of a second, and a study makes tens of thousands of plans. This one
is a regression on a long run of the twin under its staff. It sees only what a feed shows: the
counts, the outliers, the boarders, past censuses and today's bookings.
"""

from collections import Counter
from collections.abc import Iterator
from datetime import date, timedelta

import numpy as np

from agents.planner.situation import ON_THE_WAY, BedDemand, Situation, stops_of
from bus_schemas.errors import BadInput
from bus_schemas.site import Site
from twin.calendar import instant, local_time, meetings
from twin.forecast.averages import WEEK, Floats
from twin.kernel.hospital import HospitalKernel
from twin.kernel.hospital_run import HospitalRun
from twin.kernel.ward_beds import BOARDING, IN_BED
from twin.kernel.ward_tables import Array
from twin.model.capacity import safe_levels
from twin.model.network import Reach
from twin.model.pools import pools_of

LEARNING_DAYS = 52 * WEEK
LEARNING_SEED = 2**40  # which no study plays
RECENT_DAYS = 2 * WEEK  # a run must have played these before it is planned
MIN_SD = 0.5


def plan_moments(site: Site, first_day: date, days: int) -> Iterator[tuple[int, int]]:
    """Each midnight and meeting of some days, as its number within the day and its instant."""
    for day in (first_day + timedelta(ahead) for ahead in range(days)):
        times = meetings(day, site.zone, site.planning.huddle_time)
        yield from enumerate([instant(day, site.zone), *times])


class LoopForecast:
    """Learns the year of a site before a day, and then reads a `Situation` from any of its runs."""

    def __init__(self, site: Site, before: date) -> None:
        first = before - timedelta(LEARNING_DAYS)
        kernel = HospitalKernel(
            site, first - timedelta(RECENT_DAYS), RECENT_DAYS + LEARNING_DAYS + WEEK + 1
        )
        self.site, self._network = site, kernel.network
        units, known = self._network.units, ~np.isnan(self._network.beds(before, 1)[0])
        self.pools = pools_of(site, [unit for unit, has in zip(units, known, strict=True) if has])
        if not self.pools:
            raise BadInput("the beds of no ward are known, so no plan can be priced")
        wards = [(unit,) for pool in self.pools for unit in pool.units]
        joint = [part for pool in self.pools for part in (*pool.parts, pool.units)]
        self._sets = list(dict.fromkeys([*wards, *joint]))
        self._sums = np.array([[unit in each for each in self._sets] for unit in units], float)
        own = (self._network.reach == Reach.OWN).astype(float)
        self._belongs = own / own.sum(1, keepdims=True).clip(1) @ self._sums  # by way and set
        self._unsteered = dict.fromkeys(stops_of(site), ON_THE_WAY)
        self._learn(kernel.start(LEARNING_SEED), first)

    def situation(self, run: HospitalRun, moment: int, site: Site) -> Situation:
        """What the planner of a `site` is told at the day's moment of that number."""
        day, network, (seen, patients) = run.today, self._network, self._seen(run)
        weekday, days = day.weekday(), (day.weekday() + np.arange(WEEK)) % WEEK
        early, early_before = (self._early(run, day - timedelta(back)) for back in (0, 1))
        seen[0] += early + self._still_in[moment] * early_before  # as if no one had left early
        slopes = self._slopes[moment]
        mean = slopes[:, weekday] + np.einsum("sfn,fs->sn", slopes[:, WEEK:], seen)
        mean[:, 0] -= early
        now = run.occupied @ self._sums
        beds = np.nan_to_num(run.beds_ahead(WEEK)) @ self._sums
        safe = safe_levels(beds, site.planning)
        electives, due = self._electives[days], self._due[days]
        electives[0], due[0] = seen[2], (due[0] - early).clip(0)
        demand = {
            wards: BedDemand(
                *(now[at], mean[at].clip(0), self._sd[moment][at], self._retention[at]),
                *(safe[:, at], beds[:, at], True, self._ordinary[:, at]),
                *(electives[:, at], due[:, at]),
            )
            for at, wards in enumerate(self._sets)
        }
        outliers = patients[(patients["status"] == IN_BED) & (patients["outlier"] == 1)]
        groups = [way.specialty or "" for way in network.ways]
        places = zip(outliers["unit"].tolist(), outliers["bed_way"].tolist(), strict=True)
        clock = local_time(run.now, site.zone)
        return Situation(
            site=site,
            day=day,
            hour=clock.hour + clock.minute / 60,
            pools=self.pools,
            demand=demand,
            last_census=dict(zip(network.units, run.censuses(1)[0].tolist(), strict=True)),
            unsteered=self._unsteered,
            outliers=Counter((network.units[unit], groups[way]) for unit, way in places),
            boarders=Counter(
                groups[way] for way in patients["way"][patients["status"] == BOARDING]
            ),
            done=run.pulled[day],
        )

    def _early(self, run: HospitalRun, day: date) -> Floats:
        pulled = run.pulled[day]
        counts = [pulled[unit, "early_discharges"] for unit in self._network.units]
        return np.asarray(counts @ self._sums)

    def _seen(self, run: HospitalRun) -> tuple[Floats, Array]:
        """By set: those who have or want a bed, the recent mean, and today's electives to come."""
        patients = run.patients
        boarding = self._belongs[patients["way"][patients["status"] == BOARDING]].sum(0)
        coming = self._belongs[[each.way for each in run.electives_today()]].sum(0)
        recent = run.censuses(RECENT_DAYS).mean(0) @ self._sums
        return np.array([run.occupied @ self._sums + boarding, recent, coming]), patients

    def _learn(self, run: HospitalRun, first: date) -> None:
        seen: dict[int, list[Floats]] = {}
        days: dict[int, list[int]] = {}
        for moment, at in plan_moments(self.site, first, LEARNING_DAYS + WEEK + 1):
            run.advance(at)
            seen.setdefault(moment, []).append(self._seen(run)[0])
            days.setdefault(moment, []).append((run.today - first).days)
        run.advance()
        result, wanted = run.result(), np.array(seen[0])[1:, 0]  # by night and set
        weekdays = np.eye(WEEK)[(first.weekday() + np.arange(LEARNING_DAYS)) % WEEK]
        self._slopes, self._sd = {}, {}
        for moment, rows in seen.items():
            origins = np.array([day for day in days[moment] if day < LEARNING_DAYS])
            known, nights = (
                np.array(rows)[: len(origins)],
                wanted[origins[:, None] + np.arange(WEEK)],
            )
            slopes, sd = [], []
            for at in range(len(self._sets)):
                terms = np.hstack([weekdays[origins], known[..., at]])
                slopes.append(np.linalg.lstsq(terms, nights[..., at])[0])
                sd.append((nights[..., at] - terms @ slopes[-1]).std(0).clip(MIN_SD))
            self._slopes[moment], self._sd[moment] = np.array(slopes), np.array(sd)

        spells, midnights = result.spells, result.midnights[RECENT_DAYS:][: LEARNING_DAYS + 2]
        began, ended = (
            np.searchsorted(midnights, at, "right") - 1 for at in (spells.began, spells.ended)
        )
        ends = (ended > began) & (ended >= 1) & (ended <= LEARNING_DAYS)
        home = ends & (spells.ended == result.stays.discharged[spells.stay])
        due = np.zeros((LEARNING_DAYS, len(self._network.units)))
        np.add.at(due, (ended[home] - 1, spells.unit[home]), 1)
        self._ordinary, by_weekday = wanted[:LEARNING_DAYS:2], weekdays.T / weekdays.sum(0)[:, None]
        self._due = by_weekday @ due @ self._sums
        self._electives = by_weekday @ np.array(seen[0])[:LEARNING_DAYS, 2]
        left = np.bincount(spells.unit[ends], minlength=len(self._network.units)) @ self._sums
        self._retention = (1 - left / (wanted[:LEARNING_DAYS].sum(0) + 1)).clip(0.1, 0.99)
        leaves = (spells.ended - midnights[ended.clip(0, LEARNING_DAYS)])[home]
        self._still_in = {
            moment: float((leaves >= at - midnights[0]).mean()) if len(leaves) else 0.0
            for moment, at in plan_moments(self.site, first, 1)
        }
