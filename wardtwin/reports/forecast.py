"""Writes a forecast for the terminal and the report: the answer, then its parts, then each unit."""

from datetime import timedelta

from agents.planner.wording import chance, listed, spoken
from bus_schemas.messages.planning import Forecast, Night, Outlook
from twin.forecast.averages import Floats
from twin.forecast.bands import BANDS
from twin.forecast.levels import Levels
from wardtwin.reports.document import COLOURS, Report
from wardtwin.reports.output import Figure, Page, figure, line, ribbon

BLUE, RED, GREEN, _, ORANGE, _, GREY = COLOURS
SHOWN_DAYS = 42
LIKELY = 0.5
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
    if forecast.total and len(forecast.units) > 1:
        _tell_outlook("All units", forecast.total, past, past.total, page, hourly=True)
    for title, outlooks in (("group", forecast.groups), ("unit", forecast.units)):
        if len(outlooks) > 1:
            page.heading(f"By {title}, the most crowded first")
            _table(
                [{title: spoken(name)} | _summary(each) for name, each in _by_need(outlooks)], page
            )
    if len(forecast.units) <= DETAILED_UNITS or isinstance(page, Report):
        for unit, outlook in _by_need(forecast.units):
            census, alone = past.with_units([unit]).total, len(forecast.units) == 1
            _tell_outlook(spoken(unit), outlook, past, census, page, hourly=alone)
    page.note("\nEach range holds the census with 80% probability, and is passed with 10%.")


def answer(forecast: Forecast) -> str:
    """Tonight, the fullest night, and the units that are likely to be crowded."""
    crowded = [
        spoken(unit)
        for unit, outlook in _by_need(forecast.units)
        if max(night.p_crowded for night in outlook.nights) >= LIKELY
    ]
    known = all(each.nights[0].capacity is not None for each in forecast.units.values())
    state = "crowded" if known else "crowded or unusually full"
    risks = f"No unit is likely to be {state} this week."
    if crowded:
        named = listed([*crowded[:4], f"{len(crowded) - 4} more"] if len(crowded) > 5 else crowded)
        risks = f"Likely to be {state} this week: {named}."
    if (total := forecast.total) is None:
        return risks
    tonight, fullest = total.nights[0], max(total.nights, key=lambda night: night.mean)
    size = _level(tonight.p50, total)
    if total.measure == "beds":
        size += f" of {tonight.capacity:.0f} beds" if tonight.capacity is not None else " beds"
    week = "the most of the week"
    if fullest.p50 > tonight.p50:
        week = f"and the most, {_level(fullest.p50, total)}, on {fullest.date:%A} night"
    night = f"{tonight.date:%A} night ({_range(tonight, total)})"
    return f"Expect {size} in use on {night}, {week}. {risks}"


def census_chart(outlook: Outlook, past: Levels, census: Floats | None, *more: Figure) -> Figure:
    nights, shown = outlook.nights, [] if census is None else census[-SHOWN_DAYS:].tolist()
    days = [night.date for night in nights]
    before = [past.last - timedelta(back) for back in reversed(range(len(shown)))]
    low, high = [night.p10 for night in nights], [night.p90 for night in nights]
    traces = [
        line("census", before, shown, GREY, mode="lines+markers"),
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


def _tell_outlook(
    name: str, outlook: Outlook, past: Levels, census: Floats | None, page: Page, *, hourly: bool
) -> None:
    page.heading(name)
    page.text(_standing(outlook))
    page.chart(census_chart(outlook, past, census))
    _table([_row(night, outlook) for night in outlook.nights], page)
    if outlook.nights[0].parts:
        page.table(
            ["who they are", *(f"{night.date:%a}" for night in outlook.nights)],
            [
                [words, *(str(round(count)) for count in counts)]
                for part, words in PARTS.items()
                for counts in [[getattr(night.parts, part) for night in outlook.nights]]
                if any(map(round, counts))
            ],
        )
    if hourly and outlook.hours[0].admissions is not None:
        times = [hour.time.replace(tzinfo=None) for hour in outlook.hours]
        low, middle, high = (
            [getattr(h, key) for h in outlook.hours] for key in ("p10", "p50", "p90")
        )
        traces = [ribbon("80% interval", times, low, high), line("forecast", times, middle, BLUE)]
        page.chart(figure(traces, "beds occupied, next 24 hours", xaxis={"tickformat": "%a %H:%M"}))


def _by_need(outlooks: dict[str, Outlook]) -> list[tuple[str, Outlook]]:
    return sorted(outlooks.items(), key=lambda each: -sum(n.p_crowded for n in each[1].nights))


def _table(rows: list[dict[str, str]], page: Page) -> None:
    headers = list(dict.fromkeys(header for row in rows for header in row))
    page.table(headers, [[row.get(header, "") for header in headers] for row in rows])


def _standing(outlook: Outlook) -> str:
    band = BANDS[sum(outlook.last_census >= start for start in outlook.band_starts)]
    last = _level(outlook.last_census, outlook)
    said = f"The last midnight census was {last}, which is {spoken(band)}."
    if outlook.now is not None and outlook.now != outlook.last_census:
        said += f" There are now {_level(outlook.now, outlook)}."
    return said


def _level(level: float, outlook: Outlook) -> str:
    return f"{level:.0f}" if outlook.measure == "beds" else f"{level:.1f}%"


def _range(night: Night, outlook: Outlook) -> str:
    return f"{_level(night.p10, outlook)} to {_level(night.p90, outlook)}"


def _summary(outlook: Outlook) -> dict[str, str]:
    tonight, worst = outlook.nights[0], max(outlook.nights, key=lambda n: (n.p_crowded, n.mean))
    row = {"now": _level(outlook.now or 0, outlook), "tonight": _level(tonight.p50, outlook)}
    row["range"] = _range(tonight, outlook)
    if tonight.capacity is not None and outlook.measure == "beds":
        row["beds"] = f"{tonight.capacity:.0f}"
    row |= {
        "crowded": chance(tonight.p_crowded),
        "worst": f"{worst.date:%a} {chance(worst.p_crowded)}",
    }
    if round(tonight.elsewhere or 0):
        row["elsewhere"] = f"{tonight.elsewhere:.0f}"
    return row


def _row(night: Night, outlook: Outlook) -> dict[str, str]:
    row = {"night of": f"{night.date:%a %d %b}", "expected": _level(night.p50, outlook)}
    row["range"] = _range(night, outlook)
    if night.capacity is None:
        row["high or above"] = chance(night.p_crowded)
    else:
        if outlook.measure == "beds":
            row["beds"] = f"{night.capacity:.0f}"
        row["past safe"] = chance(night.p_crowded)
        if night.elsewhere is None:
            row["past beds"] = chance(night.p_over_capacity or 0)
        else:
            row["elsewhere"] = f"{night.elsewhere:.0f}"
    if night.admissions is not None:
        row |= {"in": f"{night.admissions:.0f}", "out": f"{night.discharges:.0f}"}
    return row
