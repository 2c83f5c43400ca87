"""The default delay predictor over the history of theatre lists, beside the simple rules.

Patients are asked about as they join during three years, and the list then runs on until their
waits have ended. The case and the invented lists reach the predictor as real data with dates only.
The last two kinds are the twin's own. Name some kinds to run only those.
"""

import argparse
import csv
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path
from time import process_time

import numpy as np

from agents.delay.chances import chance_on_joining
from agents.delay.long_waits import long_waits
from agents.delay.rollouts import POLICY
from agents.delay.simple_rules import SIMPLE_RULES, RecentClass
from benchmarks.list_family import FAMILY, MIDWAY
from bus_schemas.messages.configuration import Configured
from bus_schemas.messages.waitlist import DelayPredicted, Joined
from bus_schemas.messages.wards import Admitted
from bus_schemas.site import Site
from bus_schemas.site.file import changed, read_site
from replay.scorecard.delay import varying
from tests.support.lists import FIRST_DAY, Patient, noon, played
from twin.calendar import DAY
from twin.sim.agenda import Agenda
from twin.sim.opening import opening_state
from twin.sim.waitlist import SimulatedWaitlist
from twin.state import Draft

CASES = Path(__file__).parent.parent / "tests" / "cases"
SITE = read_site(CASES / "theatre-list.toml")
ASKED_DAYS, RUN_DAYS, ASKED, SEEDS = 1095, 2100, 220, (301, 302, 303)
OUTLOOK_DAYS, TARGET_DAYS, LONG_WEEKS = (400, 750, 1090), 270, 18
TWINS = {"twin_out_of_turn": {"out_of_turn": 0.2}, "twin_theatre_falls": {"later": 0.8}}


def case():
    def day(text):
        return (date.fromisoformat(text) - FIRST_DAY).days if text else None

    with (CASES / "theatre-list.csv").open() as file:
        rows = list(csv.reader(file))[1:]
    patients = [Patient(r[2], day(r[1]), day(r[3] or r[4]), bool(r[3])) for r in rows]
    trial = Trial(every=5)
    for state, event in played(patients, SITE):
        trial.see(state, event)
    for name in SITE.waitlist.classes:
        chance = chance_on_joining(state, name)
        print(f"  {name}: a newcomer {chance.wait_days}, lately {chance.recent_wait_days}")
    return trial


def invented(kind, seed, outlooks):
    kind = replace(kind, days=RUN_DAYS)
    patients, days = kind.patients(seed), list(OUTLOOK_DAYS)
    trial = Trial(round(sum(kind.rates.values()) * ASKED_DAYS / ASKED), noon(ASKED_DAYS))
    for state, event in played(patients, Site()):
        trial.see(state, event)
        if days and state.clock >= noon(days[0]) and isinstance(event.data, Joined):
            outlooks.append(outlook(state, kind, seed, patients))
            days.pop(0)
    return trial


def over(patients, day):
    """How many have waited long at the end of a day."""
    return sum(
        p.joined + 7 * LONG_WEEKS < day and (p.ended is None or p.ended > day) for p in patients
    )


def outlook(state, kind, seed, patients):
    """The monthly long waiters as forecast and as they came, and whether each remedy worked.

    The target is half of today's long waiters. A remedy is tried on the same patients.
    """
    today = (state.clock - noon(0)) // DAY
    by, target = today + TARGET_DAYS, over(patients, today) // 2
    found = long_waits(state, [LONG_WEEKS], target, FIRST_DAY + timedelta(by))
    now, *later = found.counts
    months = [
        (over(patients, (each.date - FIRST_DAY).days), each.patients, each.low, each.high)
        for each in later
    ]
    extras = [(r.extra_a_week, r.extra_to_be_sure) for r in found.remedies if r.extra_a_week]
    met = [
        [over(kind.patients(seed, (today + 1, extra or 0)), by) <= target for extra in pair]
        for pair in extras
    ]
    return [(*month, now.patients) for month in months if month[0] or month[3]], met


def report_outlooks(title, outlooks):
    if not (months := [month for own, _ in outlooks for month in own]):
        return
    real, told, low, high, today = np.array(months).T
    met = np.reshape([pair for _, own in outlooks for pair in own], (-1, 2)).sum(axis=0)
    print(
        f"{title}: long waiters {real.mean():.0f}, told {told.mean():.0f}; error "
        f"{abs(told - real).mean():.1f}, today's count {abs(today - real).mean():.1f}; covers "
        f"{np.mean((low <= real) & (real <= high)):.0%}; of {sum(len(m) for _, m in outlooks)} "
        f"targets the even chance met {met[0]:.0f} and 9 in 10 met {met[1]:.0f}",
        flush=True,
    )


def simulated(seed, out_of_turn=0.0, later=1.0):
    def site(pace):
        pool = {"beds": 30, "operations_per_weekday": [4 * pace] * 5 + [0, 0], "notice_days": 14}
        leaves = {"deadline_days": {"shape": "exponential", "mean_days": 1000}}
        pools = {"main": pool | {"out_of_turn_share": out_of_turn}}
        classes = dict.fromkeys(SITE.waitlist.classes, leaves)
        return changed(SITE, {"waitlist": {"pools": pools, "classes": classes}})

    state = opening_state(site(1), seed)
    trial = Trial(every=5, until=state.clock + ASKED_DAYS * DAY)
    for pace, days in ((1, MIDWAY), (later, RUN_DAYS - MIDWAY)):
        state.record(
            Draft(Configured(site=site(pace), origin="simulated", mode="shadow"), state.clock)
        )
        agenda = Agenda(state, seed, lambda draft: trial.see(state, state.record(draft)))
        ends = state.clock + days * DAY
        SimulatedWaitlist(agenda, state.site.waitlist)
        while agenda.next_at() <= ends:
            agenda.step()
    return trial


class Trial:
    """Asks about one in `every` so many who join, up to the instant `until`."""

    def __init__(self, every, until=2**62):
        self.every, self.until = every, until
        self.said, self.rows, self.joined, self.declined = {}, [], 0, 0

    def see(self, state, event):
        if isinstance(event.data, Joined):
            self.joined += 1
            if self.joined % self.every == 0 and event.at < self.until:
                self._ask(state, event, event.data.patient_class)
        elif event.subject in self.said and event.type in ("waitlist.placed", Admitted.TYPE):
            name, joined, *waits = self.said.pop(event.subject)
            self.rows.append((name, joined, (event.at - joined) / DAY, *waits))
        return event

    def _ask(self, state, event, name):
        action, recent = POLICY.decide(state, event, None), RecentClass.in_state(state, name)
        rules = [recent.wait(rule) for rule in SIMPLE_RULES]
        if not isinstance(action, DelayPredicted):
            self.declined += np.isfinite(rules).all()
        elif np.isfinite(rules).all():
            self.said[event.subject] = name, event.at, *dict(action.wait_days).values(), *rules

    def report(self, title):
        names, joined, waits, low, middle, high, *rules = map(
            np.array, zip(*self.rows, strict=True)
        )
        inside, varies = (low <= waits) & (waits <= high), varying(names, waits)
        errors = abs(np.array([middle, *rules]) - waits)

        def score(rows):
            own, *simple = errors[:, rows].mean(axis=1)
            covered = inside[rows & varies].mean()
            return f"error {own:.1f}, best rule {min(simple):.1f}, covers {covered:.1%}"

        slowest = names == max(set(names), key=lambda name: waits[names == name].mean())
        last = slowest & (joined > joined.max() - 182 * DAY)
        told, lately, real = (np.median(each[last]) for each in (middle, rules[0], waits))
        print(
            f"{title}: {len(waits)} waits, {self.declined} declined; {score(waits >= 0)}; of those "
            f"ended in three years, {score(joined + waits * DAY < self.until)}; the last half "
            f"year's slowest were told {told:.0f} after {lately:.0f} lately, and waited {real:.0f}",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", default=["case", *FAMILY, *TWINS])
    parser.add_argument("--seeds", nargs="+", type=int, default=SEEDS)
    given, every_outlook = parser.parse_known_args()[0], []
    for kind in given.kinds:
        outlooks = []
        for seed in given.seeds[: 1 if kind == "case" else None]:
            if kind in FAMILY:
                trial = invented(FAMILY[kind], seed, outlooks)
            else:
                trial = case() if kind == "case" else simulated(seed, **TWINS[kind])
            trial.report(f"{kind} {seed}")
        report_outlooks(f"  {kind}", outlooks)
        every_outlook += outlooks
    report_outlooks("all", every_outlook)
    print(f"{process_time():.0f} CPU-seconds")


if __name__ == "__main__":
    main()
