"""Listing and changing the units' beds."""

from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING

from bus_schemas.errors import BadInput
from bus_schemas.messages.wards import CapacityChanged
from twin.calendar import ONE_DAY, local_day
from twin.model.capacity import bed_changes
from twin.state import State
from wardtwin.api.directory import DataDirectory, latest_state
from wardtwin.home import Home
from wardtwin.intake.write_queue import Announce, submit
from wardtwin.reports.rows import Rows

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class UnitBeds:
    """A unit's beds from a day. `since` is `None` if they always held, and `beds` if unknown."""

    unit: str
    beds: int | None
    since: date | None


def capacity(self: DataDirectory) -> "pd.DataFrame":
    """Return each unit's beds, with a row for each change. `load(capacity=...)` changes them.

    Returns
    -------
    DataFrame
        `unit`, `beds` (missing if unknown), and `since` (missing if they have always held).

    Examples
    --------
    >>> hospital.capacity()
           unit  beds      since
    0   medical    20 2025-01-01
    1  surgical    14 2025-01-01
    """
    return capacity_rows(capacities(self.home)).frame()


def capacity_rows(found: list[UnitBeds]) -> Rows:
    """A row for each unit and change."""
    return Rows({"unit": str, "beds": int | None, "since": date}, map(vars, found))


def capacities(home: Home) -> list[UnitBeds]:
    """Each unit's beds, and every change to them."""
    state = latest_state(home)
    return [
        UnitBeds(unit, beds, None if since == date.min else since)
        for unit in _units(state)
        for since, beds in bed_changes(state, unit).items() or [(date.min, None)]
    ]


def set_capacity(home: Home, unit: str, beds: int, since: date | None) -> None:
    """Log a change, by default from the first night that a forecast covers."""
    state = latest_state(home)
    if unit not in _units(state):
        raise BadInput(f"the log has no unit '{unit}'; it has {', '.join(_units(state)) or 'none'}")
    if state.origin == "simulated" and unit not in state.site.wards:
        raise BadInput(f"the beds of {unit} are those of its pools: change them in the site file")
    if since is None:
        complete = [day for day, census in state.census.days.items() if census.complete]
        since = complete[-1] + ONE_DAY if complete else local_day(state.clock, state.site.zone)
    submit(home, Announce(news=(CapacityChanged(unit=unit, beds=beds, since=since),)))


def _units(state: State) -> list[str]:
    site = state.site
    counted = (unit for census in state.census.days.values() for unit in census.units)
    listed = [site.waitlist.unit] if site.waitlist else []
    return sorted({*site.wards, *listed, *state.wards.beds, *state.census.capacity, *counted})
