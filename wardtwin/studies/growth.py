"""Finding the waitlists and emergency departments that grow without end."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from twin.draws import key_of
from wardtwin.studies.design import Pair
from wardtwin.studies.paired import paired
from wardtwin.studies.replication import Finding, replicate
from wardtwin.studies.trial import Trial
from wardtwin.studies.workers import RunAll

GROWTH = "growth_per_week"
QUEUES = {"list_length": 1, "boarding_hours_per_day": 24}  # each metric for one patient who waits
SHORT_DAYS, LONG_DAYS, RUNS = 365, 3 * 365, 4
LEAST_QUEUE = 3  # patients, below which a queue is not looked into
LEAST_RISE = 1.3  # of the mean queue over the long run, against that over the short one


def endless_growth(
    pairs: Sequence[Pair], found: Sequence[Finding], seed: int, run_all: RunAll
) -> list[Finding]:
    """A finding for each long queue that grows on either side, under the staff's rules.

    A queue that grows steadily has a mean over three years that is a year's growth above its mean
    over one. Whole years keep a season from passing for growth.
    """
    probes: dict[int, dict[tuple[str, str], np.ndarray]] = {}

    def growth(trial: Trial) -> dict[tuple[str, str], np.ndarray]:
        if id(trial) not in probes:
            probes[id(trial)] = dict(_growth(trial, seed, run_all))
        return probes[id(trial)]

    added = []
    for pair in (pair for pair in pairs if not (pair.baseline.agents or pair.changed.agents)):
        for each in found:
            if (each.scenario, each.part) != (pair.scenario, pair.baseline.part):
                continue
            sides = zip((pair.baseline, pair.changed), each.difference[:2], strict=True)
            rates = [
                growth(trial).get((each.metric, each.group), np.zeros(RUNS))
                if each.metric in QUEUES
                and mean > LEAST_QUEUE * QUEUES[each.metric]
                and _can_grow(trial)
                else np.zeros(RUNS)
                for trial, mean in sides
            ]
            counted = [np.column_stack([side, np.ones(RUNS)]) for side in rates]
            if np.any(rates) and (difference := paired(*counted)):
                added.append(
                    each._replace(metric=GROWTH, difference=difference, replications=RUNS, excess=0)
                )
    return added


def growth_in_words(finding: Finding) -> str:
    before, after = finding.difference[:2]
    queue = f"The list ({finding.group})"
    if finding.part == "wards":
        queue = "The queue for a bed in the emergency department"
    rates = [f"by {after:,.1f} patients a week with {finding.scenario}"] if after else []
    rates += [f"by {before:,.1f} patients a week as the site is"] if before else []
    ended = "" if after else f" With {finding.scenario} it stops growing."
    return (
        f"{queue} grows without end: {', and '.join(rates)}.{ended} "
        "While it grows, its length and its waits depend on how many days are studied."
    )


def _can_grow(trial: Trial) -> bool:
    """A list on which everybody has a deadline cannot."""
    waitlist = trial.site.waitlist
    return not waitlist or any(each.deadline_days == "none" for each in waitlist.classes.values())


def _growth(
    trial: Trial, seed: int, run_all: RunAll
) -> Iterator[tuple[tuple[str, str], np.ndarray]]:
    """Each run's growth in a week, of the queues that grow in all of them."""
    tasks = [
        partial(
            replicate, replace(trial, days=days, present=None, engine="auto"), key_of(seed, run)
        )
        for days in (SHORT_DAYS, LONG_DAYS)
        for run in range(RUNS)
    ]
    results = list(run_all(tasks))
    for key in (key for key in results[0] if key[0] in QUEUES):
        means = np.array([each[key][0] / each[key][1] / QUEUES[key[0]] for each in results])
        short, long = means.reshape(2, RUNS)
        if (long > short).all() and long.mean() > LEAST_RISE * short.mean() + LEAST_QUEUE:
            yield key, (long - short) * 2 * 7 / (LONG_DAYS - SHORT_DAYS)
