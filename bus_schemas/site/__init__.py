"""The site: every setting that describes one hospital."""

from datetime import date
from typing import Annotated, Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import Field, field_validator, model_validator

from bus_schemas.site.agents import Agents
from bus_schemas.site.base import Name, Section
from bus_schemas.site.clinic import Clinic
from bus_schemas.site.demand import Bookings, EmergencyDepartment, PushBack, WardDemand, WhatIf
from bus_schemas.site.intake import Intake
from bus_schemas.site.layout import WardLayout
from bus_schemas.site.reading import Reading
from bus_schemas.site.waitlist import Waitlist
from bus_schemas.site.wards import Group, Planning, Ward


class FitRecord(Section):
    """The days that a site was fitted to, and how well its twin matched them."""

    since: date
    through: date
    summary: Annotated[str, Field(max_length=4000)] = ""


class Site(Section):
    """A hospital. Every unit is optional. `start` is the first day of a simulation.

    `country`, such as GB-ENG or SG, gives the public holidays. By default it is the time zone's.
    """

    name: str = "hospital"
    timezone: str = "UTC"
    country: str | None = None
    start: Annotated[date, Field(ge=date(1970, 1, 1), le=date(2200, 1, 1))] = date(2026, 1, 5)
    clinic: Clinic | None = None
    waitlist: Waitlist | None = None
    wards: dict[Name, Ward] = {}
    groups: dict[Name, Group] = {}
    emergency: EmergencyDepartment | None = None
    bookings: Bookings | None = None
    demand: WardDemand = WardDemand()
    push_back: PushBack | None = None
    change: WhatIf = WhatIf()
    fitted: FitRecord | None = None
    planning: Planning = Planning()
    agents: Agents = Agents()
    intake: Intake = Intake()
    reading: Reading = Reading()

    @field_validator("name")
    @classmethod
    def _fits_a_topic(cls, name: str) -> str:
        plain = name.replace("-", "").replace("_", "")
        if not (plain.isascii() and plain.isalnum() and len(name) <= 64):
            raise ValueError("it names MQTT topics: use up to 64 letters, digits, '-' and '_'")
        return name

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise ValueError(f"'{name}' is not a time zone: use a name like Asia/Kolkata") from None
        return name

    @field_validator("country")
    @classmethod
    def _known_country(cls, code: str | None) -> str | None:
        if code is None:
            return None
        import holidays  # slow to import, and most sites name no country

        country, _, part = code.strip().upper().partition("-")
        try:
            holidays.country_holidays(country, subdiv=part or None)
        except NotImplementedError:
            raise ValueError(
                f"no public holidays are known for '{code}': use an ISO code like SG or GB-ENG"
            ) from None
        return code.strip().upper()

    @model_validator(mode="after")
    def _wards_connect(self) -> Self:
        self.layout.check()
        return self

    @model_validator(mode="after")
    def _units_differ(self) -> Self:
        if self.waitlist and self.waitlist.unit in self.wards:
            raise ValueError(f"waitlist.unit '{self.waitlist.unit}' is also in wards: rename one")
        return self

    @property
    def layout(self) -> WardLayout:
        """How the wards connect. It is worked out at each call, so keep it."""
        return WardLayout(self.wards, self.groups, self.change)

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)
