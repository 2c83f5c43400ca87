"""Writes a forecast for the terminal and the report: the answer, then its parts, then each unit."""

from datetime import timedelta
from math import isfinite

from agents.planner.crowded import LIKELY, crowded_word, likely_crowded
from agents.planner.wording import chance, some, spoken
from bus_schemas.messages.planning import Forecast, Night, Outlook
from twin.forecast.averages import Floats
from twin.forecast.bands import BANDS
from twin.forecast.levels import Levels
from twin.phrases import listed
from wardtwin.reports.document import COLOURS, Report
from wardtwin.reports.name_order import natural_key
from wardtwin.reports.output import Figure, Page, figure, line, ribbon

BLUE, RED, GREEN, _, ORANGE, _, GREY = COLOURS
SHOWN_DAYS = 42
UNLIKELY = 0.005
FEW_BEDS = 6  # up to which a chart would mark fractions of a bed
DETAILED_UNITS = 3  # with more, the terminal has a line for each, and only the report has the rest
PARTS = {
    "staying": "in a bed now, and staying",
    "moving_in": "moving in from other wards",
    "from_emergency": "now in the emergency department",
    "booked": "booked",
    "from_waitlist": "from the waitlist",
    "to_come": "yet to come",
    "adjustment": "adjusted by past censuses and beds",
}
SOURCES = {
    "census": "the midnight census",
    "stays": "the patients in a bed",
    "emergency": "the emergency department",
    "bookings": "the booking list",
    "holidays": "public holidays",
}


def tell_forecast(forecast: Forecast, past: Levels, page: Page) -> None:
    page.text(answer(forecast))
    page.text(
        f"Made from {forecast.made_at:%A %Y-%m-%d %H:%M}, if nobody acts. It rests on "
        f"{listed([SOURCES[name] for name in forecast.uses])}."
    )
    for warning in forecast.warnings:
        page.text(warning)
    if past.empty_units:
        page.text(
            f"It leaves out {some(len(past.empty_units), 'unit')} that held nobody at any midnight "
            f"of the last year: {listed([spoken(unit) for unit in past.empty_units])}."
        )
    total = forecast.total if len(forecast.units) > 1 else None
    if total:
        page.heading("All units")
        _tell_nights(total, past, past.total, page)
    for title, outlooks in (("group", forecast.groups), ("unit", forecast.units)):
        if len(outlooks) > 1:
            page.heading(f"By {title}, the most crowded first")
            _table(
                [{title: spoken(name)} | _summary(each) for name, each in _by_need(outlooks)], page
            )
    if total and total.nights[0].parts:
        page.heading("Who will be in the beds")
        _tell_parts(total, page)
    if total:
        _chart_hours(total, page)
    _tell_units(forecast, past, page)
    page.note(
        "\nOn 8 nights in 10 the census falls within its range, and on 1 in 10 above it. Crowded "
        "means above the safe level or, where the beds are not known, unusually full."
    )


def answer(forecast: Forecast) -> str:
    """Tonight, the fullest night, and the units that are likely to be crowded."""
    return f"{_expected(forecast)} {crowded_units(forecast)}"


def _expected(forecast: Forecast) -> str:
    where, total = "", forecast.total
    if total is None:
        unit, total = _by_need(forecast.units)[0]
        where = f" at {spoken(unit)}"
    tonight, fullest = total.nights[0], max(total.nights, key=lambda night: night.mean)
    if total.measure != "beds":
        size = f"{_level(tonight.p50, total)} of the beds"
    elif tonight.capacity is None:
        size = some(round(tonight.p50), "bed")
    else:
        size = f"{tonight.p50:.0f} of {some(round(tonight.capacity), 'bed')}"
    week = "the most of the week"
    if fullest.p50 > tonight.p50:
        week = f"and the most, {_level(fullest.p50, total)}, on {fullest.date:%A} night"
    spread = f" ({_range(tonight, total)})" if tonight.p10 < tonight.p90 else ""
    return f"Expect {size}{where} in use on {tonight.date:%A} night{spread}, {week}."


def crowded_units(forecast: Forecast) -> str:
    """A sentence that names the units which are likely to be crowded. The plan names them too."""
    first_nights, tonight = likely_crowded(forecast), forecast.after + timedelta(1)
    units = [unit for unit, _ in _by_need(forecast.units) if unit in first_nights]
    when = {
        "tonight": [spoken(unit) for unit in units if first_nights[unit] == tonight],
        "later this week": [spoken(unit) for unit in units if first_nights[unit] != tonight],
    }
    if not units:
        return f"No unit is likely to be {crowded_word(forecast)} this week."
    parts = (f"{time}: {listed(names, 4)}" for time, names in when.items() if names)
    return f"Likely to be {crowded_word(forecast)} {'; and '.join(parts)}."


def census_chart(outlook: Outlook, past: Levels, census: Floats | None, *more: Figure) -> Figure:
    nights, shown = outlook.nights, [] if census is None else census[-SHOWN_DAYS:].tolist()
    days = [night.date for night in nights]
    before = [past.last - timedelta(back) for back in reversed(range(len(shown)))]
    low, high = [night.p10 for night in nights], [night.p90 for night in nights]
    traces = [
        line("census", before, shown, GREY, mode="lines+markers"),
        ribbon("80% range", days, low, high),
        line("forecast", days, [night.p50 for night in nights], BLUE, mode="lines+markers"),
        *more,
    ]
    known = all(night.capacity is not None for night in nights)
    limits = [
        ("safe level" if known else "top of usual levels", "crowded_above", ORANGE),
        ("beds", "capacity", RED),
    ]
    beneath = [
        line(name, days, levels, colour, dash="dash", legendrank=2000)
        for name, key, colour in limits
        if any(levels := [getattr(night, key) for night in nights])
    ]
    return _beds_chart([*beneath, *traces], outlook, "%a<br>%-d %b")


def _beds_chart(traces: list[Figure], outlook: Outlook, dates: str) -> Figure:
    title = "beds occupied" if outlook.measure == "beds" else "% of beds occupied"
    chart = figure(traces, title, xaxis={"tickformat": dates})
    levels = [y for trace in traces for y in trace["y"] if y is not None and isfinite(y)]
    if max(levels) - min(levels) <= FEW_BEDS:
        chart["layout"]["yaxis"]["dtick"] = 1
    return chart


def _tell_units(forecast: Forecast, past: Levels, page: Page) -> None:
    """Of many units, the report folds away all but the first few that are likely to be crowded."""

    def tell(unit: str) -> None:
        _tell_nights(forecast.units[unit], past, past.with_units([unit]).total, page)
        _tell_parts(forecast.units[unit], page)

    ranked = _by_need(forecast.units)
    if len(ranked) <= DETAILED_UNITS:
        for unit, _ in ranked:
            page.heading(spoken(unit))
            tell(unit)
        if len(ranked) == 1:
            _chart_hours(ranked[0][1], page)
    elif isinstance(page, Report):
        page.heading("Each unit")
        for place, (unit, outlook) in enumerate(ranked):
            is_open = place < DETAILED_UNITS and _riskiest(outlook).p_crowded >= LIKELY
            with page.folded(spoken(unit), is_open=is_open):
                tell(unit)


def _tell_nights(outlook: Outlook, past: Levels, census: Floats | None, page: Page) -> None:
    page.text(_standing(outlook))
    page.chart(census_chart(outlook, past, census))
    _table([_row(night, outlook) for night in outlook.nights], page)


def _tell_parts(outlook: Outlook, page: Page) -> None:
    rows = [
        [words, *map(str, counts)]
        for part, words in PARTS.items()
        if any(counts := [round(getattr(night.parts, part, 0)) for night in outlook.nights])
    ]
    if rows:
        page.table(["who they are", *(f"{night.date:%a}" for night in outlook.nights)], rows)


def _chart_hours(outlook: Outlook, page: Page) -> None:
    if outlook.hours[0].admissions is None:
        return
    times = [hour.time.replace(tzinfo=None) for hour in outlook.hours]
    low, middle, high = ([getattr(h, key) for h in outlook.hours] for key in ("p10", "p50", "p90"))
    traces = [ribbon("80% range", times, low, high), line("forecast", times, middle, BLUE)]
    page.chart(_beds_chart(traces, outlook, "%H:%M<br>%a"), title="The next 24 hours")


def _by_need(outlooks: dict[str, Outlook]) -> list[tuple[str, Outlook]]:
    def need(name: str) -> float:
        return round(sum(night.p_crowded for night in outlooks[name].nights), 2)

    names = sorted(outlooks, key=lambda name: (-need(name), natural_key(name)))
    return [(name, outlooks[name]) for name in names]


def _riskiest(outlook: Outlook) -> Night:
    return max(outlook.nights, key=lambda night: (night.p_crowded, night.mean))


def _table(rows: list[dict[str, str]], page: Page) -> None:
    headers = list(dict.fromkeys(header for row in rows for header in row))
    page.table(headers, [[row.get(header, "") for header in headers] for row in rows])


def _standing(outlook: Outlook) -> str:
    band = BANDS[sum(outlook.last_census >= start for start in outlook.band_starts)]
    last = _level(outlook.last_census, outlook)
    said = f"The last midnight census was {last}, which is {spoken(band)} beside earlier ones."
    if outlook.now is not None and outlook.now != outlook.last_census:
        said += f" There are now {_level(outlook.now, outlook)}."
    return said


def _level(level: float, outlook: Outlook) -> str:
    return f"{level:.0f}" if outlook.measure == "beds" else f"{level:.1f}%"


def _range(night: Night, outlook: Outlook) -> str:
    return f"{_level(night.p10, outlook)} to {_level(night.p90, outlook)}"


def _summary(outlook: Outlook) -> dict[str, str]:
    tonight, worst = outlook.nights[0], _riskiest(outlook)
    row = {"now": _level(outlook.now or 0, outlook), "tonight": _level(tonight.p50, outlook)}
    row["range"] = _range(tonight, outlook)
    if tonight.capacity is not None and outlook.measure == "beds":
        row["beds"] = f"{tonight.capacity:.0f}"
    row["crowded tonight"] = chance(tonight.p_crowded)
    if worst.p_crowded > UNLIKELY:
        row["riskiest night"] = f"{worst.date:%a} {chance(worst.p_crowded)}"
    if round(tonight.elsewhere or 0):
        row["need a bed elsewhere"] = f"{tonight.elsewhere:.0f}"
    return row


def _row(night: Night, outlook: Outlook) -> dict[str, str]:
    row = {"night of": f"{night.date:%a %d %b}", "expected": _level(night.p50, outlook)}
    row["range"] = _range(night, outlook)
    if night.capacity is None:
        row["unusually full"] = chance(night.p_crowded)
    else:
        if outlook.measure == "beds":
            row["beds"] = f"{night.capacity:.0f}"
        row["crowded"] = chance(night.p_crowded)
        if night.elsewhere is None:
            row["out of beds"] = chance(night.p_over_capacity or 0)
        else:
            row["need a bed elsewhere"] = f"{night.elsewhere:.0f}"
    if night.admissions is not None:
        row |= {"coming": f"{night.admissions:.0f}", "leaving": f"{night.discharges:.0f}"}
    return row
