"""The last step of a fit, in which the twin is played over the days that it was fitted to.

A hospital holds its census down in ways that no table shows, and swings for reasons other than its
admissions. If the real swing lies outside the range of the runs, one setting is scaled until it
matches. Likewise a stop that the twin fills too much or too little has its stay scaled.
"""

from collections.abc import Callable, Mapping
from datetime import timedelta
from math import log
from typing import Any

import numpy as np

from twin.fit.patterns import DemandFit
from twin.fit.period import Floats, Ints
from twin.fit.seen import SeenWards
from twin.fit.settings import Key, Settings
from twin.kernel.hospital import HospitalKernel

MIN_DAYS, MOST_DAYS = 84, 1096
FEWEST_RUNS, MOST_RUNS, TRIES = 8, 24, 4
BUDGET_STAYS = 400_000  # over the runs of one try, unless that leaves too few runs
FIRST_SEED = 2001
TOLERANCE = 1.1  # a swing within this factor is left alone
SOME_EVIDENCE = 1.5  # standard errors, with which a kind of push-back is the one to be scaled
FAR_TOO_WIDE = 1.15  # a swing that is taken to show push-back by itself
MOST_PUSH_BACK, MOST_LEVEL_SD = 12.0, 0.5


def swing(census: Floats, weekdays: Ints) -> float:
    """The deviation of a census about its weekday means."""
    means = np.bincount(weekdays, census, 7) / np.maximum(np.bincount(weekdays, None, 7), 1)
    return float(np.std(census - means[weekdays]))


def calibrate(settings: Settings, seen: SeenWards, demand: DemandFit) -> None:
    """Correct the settings by which the twin clearly differs from the days fitted."""
    period = seen.period
    days = min(period.length, MOST_DAYS)
    known, weekdays = period.covered[-days:], period.weekdays[-days:]
    if known.sum() < MIN_DAYS or not (real := swing(seen.total[-days:][known], weekdays[known])):
        return
    stays = len(seen.stays) * days // period.length + 1
    runs = min(max(BUDGET_STAYS // stays, FEWEST_RUNS), MOST_RUNS)

    def censuses(runs: int) -> list[Floats]:
        kernel = HospitalKernel(settings.site(), period.last - timedelta(days - 1), days)
        return [kernel.play(seed).census[known] for seed in range(FIRST_SEED, FIRST_SEED + runs)]

    def ratios(played: list[Floats]) -> Floats:
        return np.array([swing(each.sum(axis=1), weekdays[known]) / real for each in played])

    first = censuses(runs)
    means = dict(zip(settings.site().wards, np.mean(first, axis=(0, 1)), strict=True))
    _match_stops(settings, seen.census[-days:][known].mean().to_dict(), means)
    _match_swing(settings, demand, ratios(first), lambda: ratios(censuses(runs // 2)))


def _match_stops(settings: Settings, real: Mapping[Any, float], twin: Mapping[str, float]) -> None:
    """The stays seen at a stop include waits for a ward, which the twin adds again."""
    for line in [line for line in settings if line.key[-1] == "via" and line.basis == "fitted"]:
        for stop in line.value:
            factor = np.clip((real[stop["unit"]] + 1) / (twin[stop["unit"]] + 1), 0.8, 1.25)
            for name in ("mean_days", "sd_days"):
                stop["stay"][name] *= float(factor)
        settings.fitted(line.key, line.value, [], line.note)


def _match_swing(
    settings: Settings, demand: DemandFit, first: Floats, again: Callable[[], Floats]
) -> None:
    """`first` has each run's swing over the real one, and `again` repeats the first of the runs."""
    middle = float(first.mean())
    if abs(middle - 1) < 1.3 * first.std(ddof=1) or 1 / TOLERANCE < middle < TOLERANCE:
        return
    note = f"set so that the census swings as the real one does, not {middle:.2f} times as far"
    offset = middle / first[: len(first) // 2].mean()

    def solve(full: dict[Key, float], none: dict[Key, float]) -> None:
        def write(part: float) -> None:
            for key, value in full.items():
                start = none.get(key, 0.0)
                settings.fitted(key, start + part * (value - start), [], note)

        _solve(write, lambda: log(offset * again().mean()), log(middle))

    pushes = {("push_back", name): each for name, each in demand.push_back.items()}
    written: dict[Key, float] = {k: settings.lines[k].value for k in pushes if k in settings.lines}
    if middle > 1:
        seen_to = {key: each.value for key, each in pushes.items() if each.score > SOME_EVIDENCE}
        is_hidden = demand.is_haphazard("emergency") and not settings.has(("emergency",))
        if not seen_to and middle > FAR_TOO_WIDE and is_hidden:  # no department shows true demand
            seen_to = {("push_back", "admissions"): 1.0}  # as if it admitted only into free beds
        if seen_to:
            demand.write_usual_census(settings)
            scale = MOST_PUSH_BACK / max(seen_to.values())
            solve({key: scale * value for key, value in seen_to.items()}, written)
    elif written:
        solve(dict.fromkeys(written, 0.0), written)
        if not any(settings.lines[key].value for key in written):
            settings.drop(("push_back",))
    else:
        levels: list[Key] = [("demand", route, "level_sd") for route in demand.models]
        now = {key: settings.lines[key].value for key in levels if key in settings.lines}
        solve(dict.fromkeys(now or levels[:1], MOST_LEVEL_SD), now)


def _solve(write: Callable[[float], None], gap: Callable[[], float], first_gap: float) -> None:
    """Write the part between 0 and 1 at which `gap` is zero, by the secant method."""
    tried, part = {0.0: first_gap}, 0.1
    for _ in range(TRIES):
        write(part)
        tried[part] = gap()
        if abs(tried[part]) < 0.02:
            return
        (one, gap_one), (other, gap_other) = sorted(tried.items(), key=lambda t: abs(t[1]))[:2]
        secant = one - gap_one * (one - other) / ((gap_one - gap_other) or 1e-9)
        if (part := min(max(secant, 0.0), 1.0)) in tried:
            break
    write(min(tried, key=lambda each: abs(tried[each])))
