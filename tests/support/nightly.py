"""The invented district hospital, loaded as history and then night by night."""

import runpy
from collections import Counter
from datetime import date, timedelta

from replay.log.history import daily_census
from tests.support.real_data import site
from tests.support.rig import shared
from wardtwin.intake.importing import Files, import_extract

TABLES = {"stays": "stays", "transfers": "transfers", "capacity": "beds"}
FRONT_DOOR = {"emergency": "emergency", "bookings": "bookings"}


class District:
    """The hospital's patients through the day `last`, and its extracts."""

    def __init__(self, last: date):
        self._code = runpy.run_path(str(shared("cases/district.py")))
        self._first = self._code["START"].date()
        self._code["play"].__globals__["DAYS"] = (last - self._first).days + 1
        self._patients = self._code["play"]()

    def load(self, home, since: date, through: date, tables=TABLES):
        """Import everybody who was there from one day through another."""
        folder = home.path.parent / "extract"
        self._code["write"](self._patients, folder, str(since), str(through + timedelta(1)))
        files = {
            kind: Files([folder / f"{name}.csv"], site(), since=since, as_of=through)
            for kind, name in tables.items()
        }
        return import_extract(home, files)

    def wrong_nights(self, home, since: date, through: date) -> list[date]:
        """The days on which the log's census is not complete, or is not true in every ward."""
        true: dict[date, Counter] = {}
        for patient in self._patients:
            for unit, entered, left in self._code["spells"](patient):
                for night in range(int(entered), int(left)):
                    true.setdefault(self._first + timedelta(night), Counter())[unit] += 1
        with home.log() as log:
            logged = {each.date: Counter(each.units) for each in daily_census(log) if each.complete}
        days = (since + timedelta(each) for each in range((through - since).days + 1))
        return [day for day in days if logged.get(day) != true[day]]
