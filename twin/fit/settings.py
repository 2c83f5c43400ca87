"""The settings of a fitted site, each with where it came from."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel

from bus_schemas.site import Site
from bus_schemas.site.base import Duration
from bus_schemas.site.file import site_from
from twin.estimates import Estimate
from twin.fit.period import Floats
from twin.fit.stays import FittedLength, NightCounts

Key = tuple[str, ...]


class FittedSetting(BaseModel):
    """One line of the site file. `intervals` has one for each number of a list, or for a mean.

    A setting is `assumed` if it was given or is a default, and `missing` if it is neither.
    """

    key: Key
    value: Any = None
    basis: Literal["fitted", "assumed", "missing"]
    intervals: list[Estimate] = []
    note: str = ""


class Settings:
    """Settings in the order of the file, and the tables that lack one which they cannot do without.

    `notes` say what a reader should know about the fit, and `cautions` about any result of it.
    """

    def __init__(self) -> None:
        self.lines: dict[Key, FittedSetting] = {}
        self.unusable: set[Key] = set()
        self.notes: list[str] = []
        self.cautions: list[str] = []

    def site(self) -> Site:
        return site_from(self.usable(), "the fitted site")

    def keep(self, key: Key, given: Mapping[str, Any]) -> None:
        """Take over a table of the given site. What is fitted afterwards replaces its lines."""
        for name, value in given.items():
            if isinstance(value, dict) and value and not isinstance(value.get("shape"), str):
                self.keep((*key, str(name)), value)
            elif value != () and (value != {} or name not in ("wards", "beds_from", "next")):
                self.assumed((*key, str(name)), value)

    def has(self, *keys: Key) -> bool:
        """Whether any of these settings or tables is there."""
        return any(_under(key, keys) for key in self.lines)

    def drop(self, *keys: Key) -> None:
        """Remove settings, or whole tables."""
        gone = set(keys)
        self.lines = {key: line for key, line in self.lines.items() if not _under(key, gone)}

    def assumed(self, key: Key, value: Any, note: str = "") -> None:
        self._put(FittedSetting(key=key, value=value, basis="assumed", note=note))

    def fitted(self, key: Key, value: Any, intervals: Sequence[Estimate], note: str) -> None:
        value = rounded(value)
        self._put(
            FittedSetting(key=key, value=value, basis="fitted", intervals=[*intervals], note=note)
        )

    def figure(self, key: Key, estimate: Estimate, note: str) -> None:
        self.fitted(key, estimate.value, [estimate], note)

    def length(self, key: Key, fitted: FittedLength, group: NightCounts, what: str) -> None:
        note = f"{group.ended:,} {what} that ended, and {group.open:,} that had not"
        self.fitted(key, fitted.duration, [fitted.mean_days], note)

    def hours(self, key: Key, counts: Floats, what: str) -> None:
        weights = np.round(1000 * counts / counts.sum()).astype(int).tolist()
        self.fitted(key, weights, [], f"in each 1,000 {what}")

    def missing(self, key: Key, note: str, disables: Key | None = None) -> None:
        """Mark a setting as missing, unless it was given."""
        if key not in self.lines:
            self._put(FittedSetting(key=key, basis="missing", note=note))
            if disables:
                self.unusable.add(disables)

    def is_usable(self, key: Key) -> bool:
        """Whether a setting or a table goes into the site."""
        is_missing = key in self.lines and self.lines[key].basis == "missing"
        return not (is_missing or _under(key, self.unusable))

    def usable(self) -> dict[str, Any]:
        """The nested tables of a site."""
        site: dict[str, Any] = {}
        for setting in (each for each in self if self.is_usable(each.key)):
            table = site
            for name in setting.key[:-1]:
                table = table.setdefault(name, {})
            table[setting.key[-1]] = setting.value
        return site

    def __iter__(self) -> Iterator[FittedSetting]:
        return iter(self.lines.values())

    def _put(self, setting: FittedSetting) -> None:
        for depth in range(len(setting.key)):
            self.lines.pop(setting.key[:depth], None)  # a table that was empty until now
        self.lines[setting.key] = setting


def _under(key: Key, tables: Collection[Key]) -> bool:
    return any(key[:depth] in tables for depth in range(1, len(key) + 1))


def rounded(value: Any) -> Any:
    """Four digits are more than any fit knows."""
    if isinstance(value, Duration):
        return {key: rounded(each) for key, each in value if each is not None}
    if isinstance(value, dict):
        return {key: rounded(each) for key, each in value.items()}
    if isinstance(value, list):
        return [rounded(each) for each in value]
    return float(f"{value:.4g}") if isinstance(value, float) else value
