"""The calendar of public holidays, for the simulator, the fit and the forecast alike."""

from datetime import date
from functools import cache
from importlib.resources import files
from typing import get_args

from bus_schemas.site import Site
from bus_schemas.site.demand import Weekday
from twin.calendar import ONE_DAY

WEEKDAYS: tuple[Weekday, ...] = get_args(Weekday)


def country_of(site: Site) -> str | None:
    """The site's country, or else its time zone's. A zone such as UTC has none."""
    return site.country or country_of_zone(site.timezone)


@cache
def country_of_zone(timezone: str) -> str | None:
    """The ISO code of the country in which a time zone lies."""
    table = (files("tzdata") / "zoneinfo" / "zone.tab").read_text(encoding="utf-8")
    rows = (line.split("\t") for line in table.splitlines() if not line.startswith("#"))
    return next((row[0] for row in rows if row[2] == timezone), None)


@cache
def public_holidays(country: str | None, year: int) -> dict[date, str]:
    """A year's public holidays with their names. `country` is like SG or GB-ENG."""
    if country is None:
        return {}
    import holidays  # slow to import, and many sites have no country

    code, _, part = country.partition("-")
    try:
        return dict(holidays.country_holidays(code, subdiv=part or None, years=year))
    except NotImplementedError:  # the time zone's country may be one that the package lacks
        return {}


def is_holiday(country: str | None, day: date) -> bool:
    return day in public_holidays(country, day.year)


def weekday_played(site: Site, day: date) -> int:
    """The weekday whose rates and discharge chances a day has, with Monday as 0."""
    like, eves_like = site.demand.holidays_like, site.demand.holiday_eves_like
    if like and is_holiday(country_of(site), day):
        return WEEKDAYS.index(like)
    if eves_like and is_holiday(country_of(site), day + ONE_DAY):
        is_rest_day = WEEKDAYS[day.weekday()] == like
        return day.weekday() if is_rest_day else WEEKDAYS.index(eves_like)
    return day.weekday()
