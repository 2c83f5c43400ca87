"""A real list: which methods answer for each class, and how their waits are corrected."""

from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

import numpy as np

from agents.delay.backtest import WEEKS_BACK, backtest
from agents.delay.methods import (
    IN_WORDS,
    LEARNT,
    METHODS,
    PLAYED,
    Floats,
    ListModels,
    Method,
    Played,
    percentiles,
    remembered,
    settings_key,
)
from agents.delay.self_check import ORDERED, UNORDERED, ClassCheck, Correction, Evidence, weighed
from agents.delay.simple_rules import SIMPLE_RULES, RecentClass
from twin.calendar import DAY, instant, local_day
from twin.fit.list_pace import ARRIVAL_WEEKS
from twin.fit.list_record import ListRecord
from twin.kernel.rollouts import PoolStart, horizon_days, start_of
from twin.state import State

NO_ORDER = 0.6  # with this share out of turn, a place in the queue says little
MIN_WAITS, MIN_WAITING = 5, 10  # to doubt an unchecked method by
ROLLOUTS, LEAST_ROLLOUTS, LISTINGS_PLAYED = 100, 16, 60_000  # to set a method beside the others
TOO_LITTLE = "the log has too few admissions from the list to learn its pace from"


@dataclass(frozen=True)
class Basis:
    """The method that weighs most for a class, and any check behind it.

    Its waits are multiplied by `lean`, which takes a newcomer's to the weighted mean of all
    methods, and their interval is then corrected.
    """

    method: Method
    check: Evidence | None = None
    correction: Correction | None = None
    lean: float = 1.0

    def corrected(self, days: Floats) -> Floats:
        """The method's possible waits, as they are told."""
        if self.correction is None or not len(days):
            return days
        disagreement = min(1, abs(1 - 1 / self.lean))
        margin = float(np.hypot(self.correction.margin, disagreement))
        return self.correction._replace(margin=margin).applied(days * self.lean)

    def __str__(self) -> str:
        used = f"This rests on {IN_WORDS[self.method]}"
        moved = ""
        if abs(self.lean - 1) >= 0.02:
            way = "longer" if self.lean > 1 else "shorter"
            moved = f" Weighing in the other methods makes it {abs(self.lean - 1):.0%} {way}."
        if self.check is None:
            return f"{used}. Too few waits have ended to check it.{moved}"
        errors = self.check.errors
        text = f"{used}, which missed {self.check.waits:,} past waits by {errors[self.method]:.1f}"
        text += " days on average"
        if self.method in PLAYED and (rules := [errors[r] for r in SIMPLE_RULES if r in errors]):
            text += f"; the best simple rule by {min(rules):.1f}"
        if self.method != "site" and "site" in errors:
            text += f"; the site file's settings by {errors['site']:.1f}"
        return f"{text}.{moved}"


class RealList:
    """A state's list, with what was learnt and checked up to the latest Monday."""

    def __init__(self, state: State) -> None:
        self.state, zone = state, state.site.zone
        self.record = ListRecord.of(state)
        # An extract of the list may be older than the rest of the log.
        today = local_day(max(0, min(state.clock, self.record.latest_news + DAY)), zone)
        self._monday = today - timedelta(today.weekday())
        self.models = ListModels(self.record, state.site, self._monday)

    def basis(self, name: str) -> Basis | str:
        """What answers for a class, or why nothing can."""
        doubt = self._doubt(name)
        methods = [method for method in METHODS if method != "site" or doubt is None]
        check = self._checks.get(name)
        evidence = check.evidence(methods) if check else None
        if check and evidence and evidence.keeps_site:
            return Basis("site", evidence, check.correction({"site": 1}))
        if not evidence and doubt is None and (doubt := self._misfit(name)) is None:
            return Basis("site")
        if not self.models.learnt:
            why = f"{doubt}, and " if doubt else ""
            return f"{why}{TOO_LITTLE}: import the listings that have ended too"
        return self._blend(name, check, evidence)

    def start(self, method: Played, pool: str) -> PoolStart:
        """A pool as a method sees it now."""
        site = self.models.site_of(method)
        assert site and site.waitlist
        days = int(horizon_days(site.waitlist))
        if method == "site":
            return self.models.with_days(method, start_of(self.state, pool), self.record, days)
        return self.models.start(method, pool, self.record, self.state.clock, days)

    def passed_over(self, method: Method, name: str) -> int:
        """How many at the head of a class the method can say nothing of."""
        is_kept = method == "site" or (method not in PLAYED and self.is_unordered(name))
        return 0 if is_kept else self.record.classes[name].passed_over

    def is_unordered(self, name: str) -> bool:
        """Whether the class's patients are admitted in no particular order."""
        site = self.models.site_of("own_pace")
        return bool(
            site and site.waitlist and site.waitlist.pools[name].out_of_turn_share > NO_ORDER
        )

    def _blend(self, name: str, check: ClassCheck | None, evidence: Evidence | None) -> Basis | str:
        """The log's methods together, each weighed by how it has done."""
        recent = RecentClass.in_state(self.state, name, joining=False)
        medians: dict[Method, float] = {rule: recent.wait(rule) for rule in SIMPLE_RULES}
        before = (UNORDERED if self._averages(name) else ORDERED).items()
        weights = weighed({m: w for m, w in before if not np.isnan(medians.get(m, 0))}, evidence)
        played: dict[Method, float] = {
            method: self._newcomer(method, name)[1] for method in LEARNT if method in weights
        }
        longest = max(recent.head_days, recent.wait_days.max(initial=0))
        if not evidence and played.get("shared_pace", 0) > 3 * longest + 28:
            return "too few of this class have lately been admitted to tell how fast it moves"
        method = next(iter(weights))
        own = (medians | played)[method]
        medians |= {m: self.models.tempered(wait, recent) for m, wait in played.items()}
        known = [m for m in weights if medians[m] < np.inf]
        lean = 1.0
        if 0 < own < np.inf:
            mean = np.average([medians[m] for m in known], weights=[weights[m] for m in known])
            lean = float(mean / own)
        is_checked = evidence is not None and method in evidence.errors
        correction = check.correction(weights) if check else Correction()
        return Basis(method, evidence if is_checked else None, correction, lean)

    def _averages(self, name: str) -> bool:
        return self.is_unordered(name) and self.record.classes[name].admitted.sum() >= MIN_WAITS

    @cached_property
    def _checks(self) -> dict[str, ClassCheck]:
        site, now = self.state.site, instant(self._monday, self.state.site.zone)
        past = self.record.at(now, 7 * (WEEKS_BACK + ARRIVAL_WEEKS + 1))

        def check() -> dict[str, ClassCheck]:
            told = backtest(past, site, self._monday)
            return {
                n: ClassCheck.of(told[n], past.classes[n], now) for n in told if len(told[n].joined)
            }

        return remembered(("checks", past.digest, settings_key(site), self._monday), check)

    def _doubt(self, name: str) -> str | None:
        """Why the site file cannot describe a class's pool as it stands, if that is so."""
        state, ward = self.state, self.state.site.waitlist
        if ward is None or name not in ward.classes:
            return "no site file describes this class"
        pool = ward.classes[name].pool
        rules = ward.pools[pool]
        if rules.beds is None or rules.operations_per_weekday is not None:
            return None
        waited = [
            (state.clock - self.record.classes[each].waiting) / DAY - ward.notice_days(each)
            for each in ward.classes_in(pool)
        ]
        if not state.wards.beds.get(ward.unit) and any((days > 1).any() for days in waited):
            return f"patients wait, but nobody is in a bed of '{ward.unit}' (import its stays)"
        empty = rules.beds - len(start_of(state, pool).occupants.since)
        if not rules.hold and min(empty, sum((d > 3).sum() for d in waited)) >= max(
            2, rules.beds / 4
        ):
            return "patients wait while beds are empty, so the site file's beds do not set the pace"
        return None

    def _misfit(self, name: str) -> str | None:
        """Whether the site file's wait is far from the few that have ended, or those so far."""
        listings = self.record.classes[name]
        joined, ended = (times[-2 * MIN_WAITS :] for times in listings.admissions)
        if len(joined) >= MIN_WAITS:
            seen = float(np.median(ended - joined)) / DAY
        elif len(listings.waiting) >= MIN_WAITING:
            seen = float(np.quantile(self.state.clock - listings.waiting, 0.9)) / DAY
        else:
            return None
        low, middle, high = self._newcomer("site", name)
        if seen > 1.25 * high + 2 or (len(joined) >= MIN_WAITS and seen < low / 2 - 2):
            return f"the site file gives waits of {middle:.0f} days where patients wait {seen:.0f}"
        return None

    def _newcomer(self, method: Played, name: str) -> Floats:
        pool = self.models.pool_of(method, name)
        assert pool
        start = self.start(method, pool).joined_by(name, np.array([self.state.clock]))
        rollouts = min(ROLLOUTS, max(LEAST_ROLLOUTS, LISTINGS_PLAYED // len(start.listings.since)))
        admitted, days = start.futures(rollouts, self.state.clock, start.places(name)[-1:])
        return percentiles(days[admitted]) if admitted.any() else np.full(3, np.inf)
