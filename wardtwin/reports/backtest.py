"""A backtest as text, tables and charts."""

from dataclasses import asdict
from datetime import date

import numpy as np

from agents.planner.wording import spoken
from twin.calendar import ONE_DAY
from twin.forecast.backtest import Backtest, HourScore
from twin.forecast.scoring import BASELINES, ScoredNights
from wardtwin.reports.document import COLOURS
from wardtwin.reports.forecast import BLUE, GREY
from wardtwin.reports.output import Figure, Page, figure, line, ribbon

SHOWN_AHEAD = 3


def document(result: Backtest) -> dict[str, object]:
    overall = asdict(result.overall)
    return {"measure": result.measure, **overall, "units": result.units, "hours": result.hours}


def tell_backtest(result: Backtest, page: Page) -> None:
    overall, unit = result.overall, result.measure.replace("percent", "percentage points")
    best = min(overall.baselines, key=overall.baselines.__getitem__)
    page.text(
        f"The forecast was off by {overall.mae:.2f} {unit} on average over the next seven "
        f"midnights, and the best simple rule ({spoken(best)}) by {overall.baselines[best]:.2f}. "
        f"The 80% interval held {overall.coverage_80:.0%} of the censuses. That is over "
        f"{overall.origins:,} forecasts, of the days from {overall.first + ONE_DAY} to "
        f"{overall.last + ONE_DAY}, each from its past alone."
    )
    if rows := [_hour_row(hour, each) for hour, each in result.hours.items() if each.total]:
        page.text("The errors of tonight's census, and of the admissions in the next eight hours:")
        headers = ["tonight", "count + usual change", "in the 80% interval", "admissions"]
        page.table(["from", *headers, "six week mean"], rows)
    scores = {"all units": overall, **result.units} if len(result.units) > 1 else result.units
    page.table(
        ["mean error", "forecast", *map(spoken, BASELINES), "in the 80% interval"],
        [
            [
                name,
                *(f"{error:.2f}" for error in (each.mae, *each.baselines.values())),
                f"{each.coverage_80:.0%}",
            ]
            for name, each in scores.items()
        ],
    )
    errors = [
        line(spoken(name), range(1, 8), by_day, colour, mode="lines+markers")
        for (name, by_day), colour in zip(overall.mae_by_day.items(), COLOURS, strict=False)
    ]
    chart = figure(errors, unit, xaxis={"title": "days ahead"})
    page.chart(chart, title="The mean error, by how far ahead")
    if result.total is not None:
        chart = _against_the_census(result.total, result.measure)
        page.chart(chart, title="The census and its forecast")


def _hour_row(hour: str, score: HourScore) -> list[str]:
    assert score.total
    errors = score.total.mae, score.total.usual_change
    admissions = score.admissions_mae, score.admissions_six_week_mean
    return [
        hour,
        *(f"{error:.2f}" for error in errors),
        f"{score.total.coverage_80:.0%}",
        *("" if error is None else f"{error:.2f}" for error in admissions),
    ]


def _against_the_census(nights: ScoredNights, measure: str) -> Figure:
    nights = nights[nights["ahead"] == SHOWN_AHEAD]
    nights = nights[np.unique(nights["night"], return_index=True)[1]]  # from the earliest hour
    days = list(map(date.fromordinal, nights["night"]))
    low, middle, high, actual = (nights[key].tolist() for key in ("p10", "p50", "p90", "actual"))
    traces = [
        ribbon("80% interval", days, low, high),
        line(f"forecast, {SHOWN_AHEAD} days before", days, middle, BLUE),
        line("census", days, actual, GREY),
    ]
    return figure(traces, f"{measure} occupied")
