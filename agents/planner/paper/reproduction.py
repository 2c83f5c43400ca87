"""The paper's analysis of a census, beside what it reports of Flinders."""

from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np

from agents.planner import band_mdp
from agents.planner.paper import flinders
from bus_schemas.site import Site
from twin.forecast.averages import WEEK, Floats
from twin.forecast.bands import HIGH, VERY_HIGH
from twin.kernel.hospital import HospitalKernel

WEEKLY_TOLERANCE = 0.0002  # the appendices are rounded to four places
FLINDERS_DAYS = 1642

Table = list[list[float]]


@dataclass(frozen=True)
class PaperFindings:
    """By weekday from Monday. The paper gives `steady_with` for the very high band alone."""

    removals: dict[str, list[int]]
    steady_without: Table
    steady_with: list[list[float | None]]
    validation_index: list[float]


@dataclass(frozen=True)
class OccupancyReproduction:
    """`weekly_gaps` is how far each weekly matrix, rebuilt from the daily ones, is from print."""

    weekly_gaps: list[float]
    rebuilt: bool
    days: int
    band_starts: list[float]
    paper: PaperFindings
    ours: PaperFindings


def staff_census(site: Site, seed: int, days: int) -> tuple[Floats, date]:
    """The general wards' total at each midnight when left alone, and the last of those days."""
    census = HospitalKernel(site, site.start, days).play(seed).census
    return census.sum(1).astype(float), site.start + timedelta(days - 1)


def reproduce(census: Floats, last: date) -> OccupancyReproduction:
    gaps = np.abs(band_mdp.weekly_matrices(flinders.DAILY) - flinders.WEEKLY).max(axis=(1, 2))
    steps = band_mdp.observe(census, last)
    matrices = band_mdp.matrices_under_actions(steps)
    policy, _ = band_mdp.backward_induction(matrices, band_mdp.rewards())
    ours = PaperFindings(
        _named(band_mdp.REMOVALS[policy[:, HIGH:].T].tolist()),
        band_mdp.steady_states(band_mdp.daily_matrices(steps)).round(4).tolist(),
        band_mdp.steady_states(band_mdp.under_policy(matrices, policy)).round(4).tolist(),
        band_mdp.validation_index(census, last).round(4).tolist(),
    )
    return OccupancyReproduction(
        weekly_gaps=gaps.round(6).tolist(),
        rebuilt=bool(gaps.max() <= WEEKLY_TOLERANCE),
        days=int(np.count_nonzero(~np.isnan(census))),
        band_starts=steps.starts.tolist(),
        paper=_as_printed(),
        ours=ours,
    )


def _as_printed() -> PaperFindings:
    steady = band_mdp.steady_states(flinders.DAILY)
    very_high = np.full(WEEK, flinders.VERY_HIGH_AT_MOST)
    for day, share in flinders.VERY_HIGH_LEFT.items():
        very_high[day] = share * steady[day, VERY_HIGH]
    return PaperFindings(
        _named([list(row) for row in flinders.REMOVALS]),
        steady.round(4).tolist(),
        [[None, None, None, share] for share in very_high.round(4).tolist()],
        list(flinders.VALIDATION),
    )


def _named(removals: list[list[int]]) -> dict[str, list[int]]:
    return dict(zip(("high", "very_high"), removals, strict=True))
