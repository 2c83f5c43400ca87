"""The planners in closed loop on the reference hospital's general wards, on the same patients.

Each run has a year under staff, which the planners may learn from, and then two years under one
policy. Costs are of the levers that were really pulled. Takes about fifteen minutes of one core.
"""

import argparse
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import timedelta
from functools import cache, partial
from math import inf

import numpy as np
from scipy.stats import t as student

from agents.planner.advice import Scope, scope_of, week_of
from agents.planner.bands import VERY_HIGH, band_of, band_starts, without_christmas
from agents.planner.bed_mdp import solve
from agents.planner.costs import day_cost
from agents.planner.forecast import UnitForecast, prospect
from agents.planner.history import CensusTable, total_of
from agents.planner.paper import policy as paper
from agents.planner.projection import project
from agents.planner.rehearsal import rehearsed
from agents.planner.series import WEEK, Floats
from benchmarks.fast_wards import FastWard, Patients
from bus_schemas.messages.planning import Levers
from bus_schemas.site.file import reference_site
from bus_schemas.site.wards import Planning
from twin.model.capacity import safe_level
from twin.state.census import UnitDay

SITE = reference_site()
BEDS = {unit: ward.beds or 0 for unit, ward in SITE.wards.items()}
WARM_UP, LEARNING, CONTROLLED = 8 * WEEK, 52 * WEEK, 730
BEGINS = WARM_UP + LEARNING
COST_LEVELS = {"default": 1.0, "halved": 0.5, "doubled": 2.0}
TUNING_SEEDS = range(1001, 1007)
# For each lever, the share of beds past which a fixed rule pulls it, once for each patient.
THRESHOLDS = (0.84, 0.86, 0.88, 0.9, 0.92, 0.94, 0.96, 0.98, 1.0, 1.03, 1.06, inf)

Wards = dict[str, FastWard]
Rule = Callable[[Wards, int], dict[str, Levers]]


def priced(level: float) -> Planning:
    levers = ("early_discharge_cost", "postpone_cost", "transfer_cost")
    return SITE.planning.model_copy(
        update={lever: level * getattr(SITE.planning, lever) for lever in levers}
    )


def known(ward: FastWard, day: int, since: int) -> CensusTable:
    return rehearsed(ward.history(day, since), SITE, ward.patients.unit)


def look_ahead(
    ward: FastWard, day: int, planning: Planning, since: int
) -> tuple[UnitForecast, Scope]:
    projection = project(known(ward, day, since), planning, ward.underway(day))
    ahead = prospect(projection, [BEDS[ward.patients.unit]] * WEEK, planning)
    return ahead, scope_of(ahead, planning)


def by_bed_count(
    planning: Planning, wards: Wards, day: int, since: int = WARM_UP
) -> dict[str, Levers]:
    return {
        unit: solve(week_of(*look_ahead(ward, day, planning, since), planning)).choice(0)
        for unit, ward in wards.items()
    }


def by_paper(wards: Wards, day: int, since: int = WARM_UP) -> dict[str, Levers]:
    planning = SITE.planning
    together = total_of([known(ward, day, since) for ward in wards.values()])
    assert together is not None
    if not (patients := paper.removals(together, planning, sum(BEDS.values()))):
        return {}
    excess = {
        unit: ward.table[day - 1, 0] - safe_level(BEDS[unit], planning)
        for unit, ward in wards.items()
    }
    caps = {unit: look_ahead(ward, day, planning, since)[1].caps[0] for unit, ward in wards.items()}
    return paper.share_out(patients, excess, caps, planning)


def by_threshold(shares: tuple[float, ...], wards: Wards, day: int) -> dict[str, Levers]:
    """It may ask for more than a day has, and then gets all that the caps allow."""
    levers = {}
    for unit, ward in wards.items():
        census = ward.table[day - 1, 0]
        early, postponed, sent = (int(max(0, census - share * BEDS[unit])) for share in shares)
        if early or postponed or sent:
            sent = min(sent, SITE.planning.transfer_cap)
            levers[unit] = Levers(early_discharges=early, postponements=postponed, transfers=sent)
    return levers


@dataclass(frozen=True)
class Result:
    """The controlled days of one run, by unit."""

    days: dict[str, CensusTable]

    def total(self, column: str) -> Floats:
        return np.sum([history[column] for history in self.days.values()], axis=0)

    def cost(self, planning: Planning) -> float:
        """By the night."""
        cost = 0.0
        for unit, history in self.days.items():
            names = ("occupied", "early", "postponed", "sent_away")
            for row in zip(*(history[name].astype(int).tolist() for name in names), strict=True):
                cost += day_cost(
                    UnitDay(**dict(zip(names, row, strict=True))), BEDS[unit], planning
                )
        return cost / CONTROLLED


def patients_of(seed: int) -> dict[str, Patients]:
    first = SITE.start - timedelta(BEGINS)
    return {unit: Patients(SITE, unit, seed, first, BEGINS + CONTROLLED) for unit in SITE.wards}


def run(patients: dict[str, Patients], rule: Rule) -> Result:
    wards = {unit: FastWard(each) for unit, each in patients.items()}
    for day in range(BEGINS, BEGINS + CONTROLLED):
        for unit, levers in rule(wards, day).items():
            wards[unit].carry_out(day, levers)
    return Result({unit: ward.history(BEGINS + CONTROLLED, BEGINS) for unit, ward in wards.items()})


def best_thresholds(levels: list[str]) -> dict[str, tuple[float, ...]]:
    """For each level of costs, the cheapest fixed rule on runs that are not scored.

    It is found by moving one lever's threshold at a time, for as long as that helps.
    """
    tuning = [patients_of(seed) for seed in TUNING_SEEDS]

    def shares(steps: tuple[int, ...]) -> tuple[float, ...]:
        return tuple(THRESHOLDS[step] for step in steps)

    @cache
    def costs(steps: tuple[int, ...]) -> dict[str, float]:
        results = [run(patients, partial(by_threshold, shares(steps))) for patients in tuning]
        return {
            name: sum(each.cost(priced(COST_LEVELS[name])) for each in results) for name in levels
        }

    def descend(steps: tuple[int, ...], name: str) -> tuple[int, ...]:
        nearby = [
            (*steps[:lever], step, *steps[lever + 1 :])
            for lever, now in enumerate(steps)
            for step in (now - 1, now + 1)
            if step in range(len(THRESHOLDS))
        ]
        best = min([steps, *nearby], key=lambda each: costs(each)[name])
        return steps if best == steps else descend(best, name)

    return {name: shares(descend((3, 8, 7), name)) for name in levels}


def measure(seed: int, thresholds: dict[str, tuple[float, ...]]) -> dict[tuple[str, str], Floats]:
    """By level of costs and policy: cost, share of very high nights, and each lever by the week."""
    patients = patients_of(seed)
    nothing, papers = run(patients, lambda *_: {}), run(patients, by_paper)
    last = next(iter(nothing.days.values())).last
    frozen = band_starts(without_christmas(nothing.total("occupied"), last), sum(BEDS.values()))
    figures = {}
    for name, shares in thresholds.items():
        level = COST_LEVELS[name]
        results = {
            "nothing": nothing,
            "paper": papers,
            "threshold": run(patients, partial(by_threshold, shares)),
            "bed_count": run(patients, partial(by_bed_count, priced(level))),
        }
        for policy, result in results.items():
            very_high = np.mean(band_of(result.total("occupied"), frozen) == VERY_HIGH)
            pulled = (
                WEEK * result.total(each).mean() for each in ("early", "postponed", "sent_away")
            )
            figures[name, policy] = np.array([result.cost(priced(level)), very_high, *pulled])
    return figures


def interval(values: Floats) -> float:
    """Half the width of the mean's 95% confidence interval."""
    return float(student.ppf(0.975, len(values) - 1) * values.std(ddof=1) / np.sqrt(len(values)))


def saving(ours: Floats, theirs: Floats) -> str:
    gain = (theirs - ours) / theirs.mean()
    return f"{gain.mean():.1%} ± {interval(gain):.1%}"


def report(runs: list[dict[tuple[str, str], Floats]], level: str) -> Iterable[str]:
    by_policy = {
        policy: np.array([each[name, policy] for each in runs]).T
        for name, policy in runs[0]
        if name == level
    }
    yield "  policy      cost a night   very high   early  postponed  transfers (a week)"
    for policy, (cost, very_high, *pulled) in by_policy.items():
        yield (
            f"  {policy:<10} {cost.mean():6.2f} ± {interval(cost):.2f} {very_high.mean():10.1%}"
            + "".join(f"{each.mean():9.1f}" for each in pulled)
        )
    cut = saving(by_policy["paper"][1], by_policy["nothing"][1])
    yield f"  paper cuts very high nights by {cut} (target: at least 25%)"
    targets = {"nothing": "clearly above 0", "paper": "15%", "threshold": "at least 0"}
    for other, target in targets.items():
        less = saving(by_policy["bed_count"][0], by_policy[other][0])
        yield f"  bed_count costs less than {other} by {less} (target: {target})"


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--runs", type=int, default=30)
    options.add_argument("--costs", nargs="+", choices=COST_LEVELS, default=list(COST_LEVELS))
    chosen = options.parse_args()
    count, thresholds = chosen.runs, best_thresholds(chosen.costs)
    runs = [measure(seed, thresholds) for seed in range(1, count + 1)]
    for level in thresholds:
        print(f"Levers' costs {level}; {count} runs; best thresholds {thresholds[level]}")
        print("\n".join(report(runs, level)))


if __name__ == "__main__":
    main()
