"""The default delay predictor over the history of theatre lists, beside the simple rules.

Every fifth patient is asked about on joining. The first lists are invented with none of the twin's
code, and reach the predictor as real data with dates only. The last two are the twin's own. Name
some of them to run only those.
"""

import csv
import sys
from datetime import date
from pathlib import Path
from time import process_time

import numpy as np

from agents.delay.chances import chance_on_joining
from agents.delay.rollouts import POLICY
from agents.delay.simple_rules import SIMPLE_RULES, RecentClass
from bus_schemas.messages.configuration import Configured
from bus_schemas.messages.waitlist import DelayPredicted, Joined
from bus_schemas.messages.wards import Admitted
from bus_schemas.site import Site
from bus_schemas.site.file import changed, read_site
from replay.scorecard.delay import varying
from tests.support.lists import FIRST_DAY, InventedList, Patient, played
from twin.calendar import DAY
from twin.sim.agenda import Agenda
from twin.sim.opening import opening_state
from twin.sim.waitlist import SimulatedWaitlist
from twin.state import Draft

CASES = Path(__file__).parent.parent / "tests" / "cases"
SITE = read_site(CASES / "theatre-list.toml")
EVERY, SEED = 5, 202
INVENTED = {
    "out_of_turn": InventedList(out_of_turn=0.2),
    "theatre_falls": InventedList(pace_from=(547, 0.8)),
    "targets": InventedList(order="targets", lost_days=0.05, operations=(6, 3, 6, 0, 6, 0, 0)),
    "shrinking": InventedList(order="first_come", backlog=700, operations=(5, 4, 5, 4, 5, 0, 0)),
    "shares": InventedList(order="shares", removals_a_day=0.003, operations=(8, 0, 0, 8, 0, 0, 0)),
    "queue_jumpers": InventedList(expedited=0.1, suspended=0.03, lost_days=0.05, notice=5),
    "no_order": InventedList(order="none", backlog=0),
}


def case():
    def day(text):
        return (date.fromisoformat(text) - FIRST_DAY).days if text else None

    with (CASES / "theatre-list.csv").open() as file:
        rows = list(csv.reader(file))[1:]
    return played([Patient(r[2], day(r[1]), day(r[3] or r[4]), bool(r[3])) for r in rows], SITE)


def simulated(ask, out_of_turn=0.0, later=1.0):
    def site(pace):
        pool = {"beds": 30, "operations_per_weekday": [4 * pace] * 5 + [0, 0], "notice_days": 14}
        leaves = {"deadline_days": {"shape": "exponential", "mean_days": 1000}}
        pools = {"main": pool | {"out_of_turn_share": out_of_turn}}
        classes = dict.fromkeys(SITE.waitlist.classes, leaves)
        return changed(SITE, {"waitlist": {"pools": pools, "classes": classes}})

    state = opening_state(site(1), SEED)
    for pace in (1, later):
        state.record(
            Draft(Configured(site=site(pace), origin="simulated", mode="shadow"), state.clock)
        )
        agenda, ends = (
            Agenda(state, SEED, lambda d: ask(state, state.record(d))),
            state.clock + 547 * DAY,
        )
        SimulatedWaitlist(agenda, state.site.waitlist)
        while agenda.next_at() <= ends:
            agenda.step()
    return state


class Trial:
    def __init__(self):
        self.said, self.rows, self.joined, self.declined = {}, [], 0, 0

    def see(self, state, event):
        if isinstance(event.data, Joined):
            self.joined += 1
            if self.joined % EVERY == 0:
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

    def report(self, title, state):
        names, *columns = map(np.array, zip(*self.rows, strict=True))
        joined, waits = columns[:2]
        # Of the latest to join only the quick have been admitted, so they are no fair sample.
        longest = {name: np.quantile(waits[names == name], 0.95) for name in set(names)}
        ripe = state.clock - joined > DAY * np.array([longest[name] for name in names])
        names, joined, waits, low, middle, high, *rules = (c[ripe] for c in (names, *columns))
        errors = {r: abs(own - waits).mean() for r, own in zip(SIMPLE_RULES, rules, strict=True)}
        best, inside = min(errors, key=errors.get), (low <= waits) & (waits <= high)
        varies = varying(names, waits)
        print(
            f"{title}: {len(waits)} waits, {self.declined} declined; error "
            f"{abs(middle - waits).mean():.1f} days, {best} {errors[best]:.1f}; covers "
            f"{inside[varies].mean():.0%} of those that vary, {inside.mean():.0%} of all"
        )
        if title.endswith("falls"):
            falls_at = state.clock - 547 * DAY
            spared = varies & ((joined > falls_at) | (joined + waits * DAY < falls_at))
            print(f"  without those who were waiting as it fell, {inside[spared].mean():.0%}")
        for name, ends in state.waitlist.outcomes.items():
            recent = [e.waited_seconds / DAY for e in ends if e.admitted][-40:]
            chance = chance_on_joining(state, name)
            told = f"{chance.wait_days.p50:.0f}" if chance.wait_days else chance.reason
            print(f"  {name}: a newcomer {told} ({chance.method}), lately {np.median(recent):.0f}")


def main(names):
    lists = {"case": case} | {
        n: lambda n=n: played(INVENTED[n].patients(SEED), Site()) for n in INVENTED
    }
    twins = {"twin_out_of_turn": {"out_of_turn": 0.2}, "twin_theatre_falls": {"later": 0.8}}
    for title in names or [*lists, *twins]:
        trial, began = Trial(), process_time()
        if title in twins:
            state = simulated(trial.see, **twins[title])
        else:
            for state, event in lists[title]():
                trial.see(state, event)
        trial.report(title, state)
        print(f"  {process_time() - began:.0f} s", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
