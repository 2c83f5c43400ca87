"""Replicating pairs of trials until their intervals are as narrow as asked."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from math import ceil
from typing import NamedTuple

import numpy as np

from agents.policy import Progress
from twin.draws import key_of
from wardtwin.studies.design import Pair
from wardtwin.studies.metrics import METRICS, Measurements
from wardtwin.studies.paired import PairedDifference, paired
from wardtwin.studies.trial import Part, Trial
from wardtwin.studies.workers import RunAll

FIRST_ROUND = 10
NONE_IN_AN_ABSENT_WARD = ("occupied_beds", "outliers")


@dataclass(frozen=True)
class Precision:
    """Replicate until each interval's half-width is at most `relative` times its metric's size."""

    relative: float = 0.05
    max_replications: int = 200


class Finding(NamedTuple):
    """How one metric of one group differs between a scenario and its baseline."""

    scenario: str
    metric: str
    group: str
    difference: PairedDifference
    replications: int
    part: Part
    excess: float  # the half-width, as a multiple of the one asked for


def replicate(trial: Trial, seed: int) -> Measurements:
    # Importing by part spares a study of the clinic the waitlist's compiler.
    found: Measurements = import_module(f"wardtwin.studies.{trial.part}").measure(trial, seed)
    return found


def findings(
    pairs: Sequence[Pair], seed: int, precision: Precision, run_all: RunAll, progress: Progress
) -> list[Finding]:
    """Rounds depend only on earlier results, so the number of workers changes nothing."""
    trials = {id(trial): trial for pair in pairs for trial in (pair.baseline, pair.changed)}
    results: dict[int, list[Measurements]] = {key: [] for key in trials}
    wanted = [min(FIRST_ROUND, precision.max_replications)] * len(pairs)
    while True:
        needed = dict.fromkeys(trials, 0)
        for pair, count in zip(pairs, wanted, strict=True):
            for trial in (pair.baseline, pair.changed):
                needed[id(trial)] = max(needed[id(trial)], count)
        due = [(key, run) for key in trials for run in range(len(results[key]), needed[key])]
        done = run_all([partial(replicate, trials[key], key_of(seed, run)) for key, run in due])
        for (key, _), result in zip(progress(due, "Replicating"), done, strict=True):
            results[key].append(result)
        found = [
            list(
                _compare(
                    pair, results[id(pair.baseline)][:n], results[id(pair.changed)][:n], precision
                )
            )
            for pair, n in zip(pairs, wanted, strict=True)
        ]
        more = [_enough(each, n, precision) for each, n in zip(found, wanted, strict=True)]
        if more == wanted:
            return [finding for each in found for finding in each]
        wanted = more


def _compare(
    pair: Pair, baseline: list[Measurements], changed: list[Measurements], precision: Precision
) -> Iterator[Finding]:
    keys = dict.fromkeys(key for run in (*baseline, *changed) for key in run)
    for metric, group in sorted(keys, key=lambda key: list(METRICS).index(key[0])):
        sides = [[run.get((metric, group), (0, 0)) for run in side] for side in (baseline, changed)]
        before, after = np.array(sides, float)
        if metric in NONE_IN_AN_ABSENT_WARD and pair.baseline.part == "wards":
            before[:, 1] = after[:, 1] = np.maximum(before[:, 1], after[:, 1])
        difference = paired(before, after)
        if difference:
            size = max(abs(difference.baseline), abs(difference.value), METRICS[metric].least_size)
            excess = difference.half_width / (precision.relative * size)
            yield Finding(
                pair.scenario, metric, group, difference, len(baseline), pair.baseline.part, excess
            )


def _enough(found: list[Finding], done: int, precision: Precision) -> int:
    """How many replications the widest interval needs, going by how they shrink."""
    excess = max((finding.excess for finding in found), default=0)
    if excess <= 1:
        return done
    return min(ceil(done * min(max(excess**2, 1.2), 4)), precision.max_replications)
