"""The report of `reproduce occupancy`: the paper's results beside ours."""

from statistics import median

import numpy as np

from agents.planner.band_mdp import reward_curves
from agents.planner.paper.reproduction import WEEKLY_TOLERANCE, OccupancyReproduction
from agents.planner.wording import spoken
from twin.forecast.bands import BANDS, HIGH, VERY_HIGH
from wardtwin.reports.forecast import BLUE, GREEN, RED
from wardtwin.reports.model_rows import WEEKDAYS
from wardtwin.reports.output import Figure, Page, figure, line

NAMES = [spoken(band) for band in BANDS]


def tell_reproduction(found: OccupancyReproduction, source: str, page: Page) -> None:
    sides = {"paper": found.paper, "ours": found.ours}
    (high, paper_high), (very_high, paper_very_high) = (
        [median(each.removals[BANDS[band]]) for each in (found.ours, found.paper)]
        for band in (HIGH, VERY_HIGH)
    )
    page.text(
        f"On a usual weekday our policy removes {high:g} patients from a high census and "
        f"{very_high:g} from a very high one; the paper's removes {paper_high:g} and "
        f"{paper_very_high:g}. "
        f"The paper's census is not published. Ours is {found.days:,} days of {source}, so expect "
        "the same shape, and not the same cells."
    )
    page.heading("Weekly matrices")
    page.text(
        f"Rebuilt from the paper's daily matrices, {'all' if found.rebuilt else 'not all'} seven "
        f"are within {WEEKLY_TOLERANCE} of those that it prints."
    )
    page.table(["", *WEEKDAYS], [["largest gap", *(f"{gap:.5f}" for gap in found.weekly_gaps)]])

    page.heading("Policy: patients to remove")
    page.table(
        ["", *WEEKDAYS],
        [
            [f"{NAMES[band]}, {side}", *each.removals[BANDS[band]]]
            for band in (HIGH, VERY_HIGH)
            for side, each in sides.items()
        ],
    )
    page.note("The rewards are a reconstruction, from what the paper says of their curves.")
    removed = np.arange(21.0)
    curves = zip(NAMES[HIGH:], reward_curves(removed).tolist(), (GREEN, RED), strict=True)
    rewards = [line(name, removed.tolist(), curve, colour) for name, curve, colour in curves]
    page.chart(figure(rewards, "reward", xaxis={"title": "patients removed"}), 300)

    page.heading("Steady states, before and after the policy")
    page.chart(_before_and_after(found), 820)
    page.table(
        ["", *WEEKDAYS],
        [
            [f"{name}, {side}, {when}", *(f"{day[band]:.1%}" for day in steady)]
            for band, name in enumerate(NAMES)
            for side, each in sides.items()
            for when, steady in (("before", each.steady_without), ("after", each.steady_with))
            if steady[0][band] is not None
        ],
    )
    page.note(
        'The paper\'s "after" is what its text says of the very high band; from Tuesday to '
        "Saturday that is an upper bound. Both sides take removed patients to vanish, and in the "
        "twin they come back."
    )
    page.heading("Validation index")
    page.table(
        ["", *WEEKDAYS],
        [[side, *(f"{day:.3f}" for day in each.validation_index)] for side, each in sides.items()],
    )


def _before_and_after(found: OccupancyReproduction) -> Figure:
    """A row for each band, with the paper on the left and ours on the right."""
    traces, axes = [], {}
    for band, name in enumerate(NAMES):
        axes[f"yaxis{band + 1}"] = {"title": name, "tickformat": ".0%", "rangemode": "tozero"}
        for column, (side, each) in enumerate((("paper", found.paper), ("ours", found.ours)), 1):
            axes[f"xaxis{column}"] = {"title": side}
            where = {"xaxis": f"x{column}", "yaxis": f"y{band + 1}", "mode": "lines+markers"}
            for when, steady, colour in (
                ("left alone", each.steady_without, BLUE),
                ("under the policy", each.steady_with, RED),
            ):
                shares, first = [day[band] for day in steady], band == 0 and side == "ours"
                traces.append(line(when, WEEKDAYS, shares, colour, showlegend=first, **where))
    return figure(traces, NAMES[0], grid={"rows": len(BANDS), "columns": 2}, **axes)
