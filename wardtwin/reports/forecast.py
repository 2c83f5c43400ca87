"""A forecast as text, tables and charts."""

from datetime import timedelta

from agents.planner.advice import chance
from agents.planner.bands import BANDS
from agents.planner.history import CensusTable, total_of
from bus_schemas.messages.planning import Forecast, Night, Outlook
from wardtwin.reports.document import COLOURS
from wardtwin.reports.output import Figure, Page, figure, line, ribbon

BLUE, RED, GREEN, _, ORANGE, _, GREY = COLOURS


def tell_forecast(forecast: Forecast, past: dict[str, CensusTable], page: Page) -> None:
    page.text(
        f"The seven midnights after the census of {forecast.after:%A %Y-%m-%d}, if nobody acts."
    )
    for warning in forecast.warnings:
        page.text(warning)
    sections = [(spoken(unit), outlook, past[unit]) for unit, outlook in forecast.units.items()]
    if forecast.total and len(past) > 1 and (together := total_of(list(past.values()))):
        sections.insert(0, ("All units", forecast.total, together))
    for name, outlook, history in sections:
        page.heading(name)
        page.text(_standing(outlook))
        page.chart(census_chart(outlook, history))
        rows = [_row(night, outlook) for night in outlook.nights]
        headers = list(dict.fromkeys(header for row in rows for header in row))
        page.table(headers, [[row.get(header, "") for header in headers] for row in rows])
    page.note(
        "\nThe census is at least the first bound with 90% probability, and at most the second "
        "with 90%."
    )


def spoken(name: str) -> str:
    return name.replace("_", " ")


def census_chart(outlook: Outlook, past: CensusTable, *more: Figure) -> Figure:
    nights = outlook.nights
    days = [night.date for night in nights]
    before = [past.last - timedelta(back) for back in reversed(range(len(past.table)))]
    low, high = [night.p10 for night in nights], [night.p90 for night in nights]
    traces = [
        line("census", before, past["occupied"].tolist(), GREY, mode="lines+markers"),
        ribbon("80% interval", days, low, high),
        line("forecast", days, [night.p50 for night in nights], BLUE, mode="lines+markers"),
        *more,
    ]
    known = all(night.capacity is not None for night in nights)
    limit = "safe level" if known else "top of usual levels"
    traces.append(line(limit, days, [n.crowded_above for n in nights], ORANGE, dash="dash"))
    if any(night.capacity is not None for night in nights):
        traces.append(line("capacity", days, [n.capacity for n in nights], RED, dash="dash"))
    title = "beds occupied" if outlook.measure == "beds" else "% of beds occupied"
    return figure(traces, title, xaxis={"tickformat": "%a %-d %b"})


def _standing(outlook: Outlook) -> str:
    band = BANDS[sum(outlook.last_census >= start for start in outlook.band_starts)]
    medium, high, very_high = (_level(start, outlook) for start in outlook.band_starts)
    return (
        f"The last census was {_level(outlook.last_census, outlook)}, which is "
        f"{spoken(band)}. Medium starts at {medium}, high at {high} and very high at "
        f"{very_high}."
    )


def _level(level: float, outlook: Outlook) -> str:
    return f"{level:.0f}" if outlook.measure == "beds" else f"{level:.1f}%"


def _row(night: Night, outlook: Outlook) -> dict[str, str]:
    row = {
        "night of": f"{night.date:%a %d %b}",
        "expected": _level(night.p50, outlook),
        "at least": _level(night.p10, outlook),
        "at most": _level(night.p90, outlook),
    }
    if night.capacity is None:
        row["high or above"] = chance(night.p_crowded)
    else:
        if outlook.measure == "beds":
            row["beds"] = f"{night.capacity:.0f}"
            row["full"] = f"{night.p50 / night.capacity:.0%}" if night.capacity else ""
        row["past safe"] = chance(night.p_crowded)
        row["past capacity"] = chance(night.p_over_capacity or 0)
    if night.admissions is not None:
        row |= {"admitted": f"{night.admissions:.0f}", "discharged": f"{night.discharges:.0f}"}
    return row
