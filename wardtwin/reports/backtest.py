"""A backtest as text, tables and charts."""

from dataclasses import asdict
from datetime import timedelta

from agents.planner.backtest import BASELINES, Backtest, Trials
from wardtwin.reports.document import COLOURS
from wardtwin.reports.forecast import BLUE, GREY, spoken
from wardtwin.reports.output import Figure, Page, figure, line, ribbon

SHOWN_AHEAD = 3


def document(result: Backtest) -> dict[str, object]:
    return {"measure": result.measure, **asdict(result.overall), "units": result.units}


def tell_backtest(result: Backtest, page: Page) -> None:
    overall, unit = result.overall, result.measure.replace("percent", "percentage points")
    best = min(overall.baselines, key=overall.baselines.__getitem__)
    page.text(
        f"{overall.origins:,} forecasts from {overall.first} to {overall.last}, each from its past "
        f"alone. Over the next seven midnights they were off by {overall.mae:.2f} {unit} on "
        f"average; the best simple rule ({spoken(best)}) by {overall.baselines[best]:.2f}. The 80% "
        f"interval held {overall.coverage_80:.0%} of the censuses."
    )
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
    page.chart(figure(errors, f"mean error, {unit}", xaxis={"title": "days ahead"}))
    if result.total:
        page.chart(_against_the_census(result.total, result.measure))


def _against_the_census(tried: Trials, measure: str) -> Figure:
    days = [day + timedelta(SHOWN_AHEAD) for day in tried.days]
    low, middle, high = tried.percentiles[:, :, SHOWN_AHEAD - 1].tolist()
    traces = [
        ribbon("80% interval", days, low, high),
        line(f"forecast, {SHOWN_AHEAD} days before", days, middle, BLUE),
        line("census", days, tried.actual[:, SHOWN_AHEAD - 1].tolist(), GREY),
    ]
    return figure(traces, f"{measure} occupied")
