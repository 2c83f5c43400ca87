"""Fitting where patients go and for how long: stays, stops on the way, and onward moves."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from math import floor
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from twin.calendar import DAY
from twin.fit.period import Floats
from twin.fit.seen import SeenWards, nights_of
from twin.fit.settings import Key, Settings, rounded
from twin.fit.shrinking import shrunk_counts
from twin.fit.stays import (
    MIN_ENDED,
    FittedLength,
    FittedStays,
    NightCounts,
    cut_to_fit,
    fit_stay_like,
    fit_stays,
    fit_timed,
    still_ahead,
)
from twin.history.episodes import NEVER

UNEVEN_HOURS = 0.1  # the share of discharges that would have to move to make their hours even
OWN_WEEK = 1e-3  # the p-value below which a home's discharges have a week of their own
OWN_GAP = 0.05  # by which some weekday's must then differ, beyond chance
OWN_STOP = 100  # patients who moved on from a stop, for their group to have its own length there
MOST_STOPS = 16


class StayFitter:
    """Fits the stays that end in a discharge, first of the whole hospital and then of each home.

    `rows` are stays or spells, each with its `home` and its `way` in.
    """

    def __init__(self, seen: SeenWards, rows: pd.DataFrame) -> None:
        self._period, self._rows = seen.period, rows
        self._groups = self._nights(rows)
        self._all_hours = self._hours_of(rows)
        hours = self._shaping(self._all_hours, self._groups)
        self._usual = fit_stays(list(self._groups.values()), hours) if self._groups else None

    def __bool__(self) -> bool:
        """Whether enough stays have ended to fit any."""
        return self._usual is not None

    def write(self, settings: Settings, key: Key, rows: pd.DataFrame, ways: list[str]) -> None:
        """Write one home's stays, for each of its `ways` in, and its rule of discharge."""
        groups = self._nights(rows)
        if self._usual and groups:
            hours = self._hours_of(rows, 1)
            if hours is not None and self._all_hours is not None:
                hours = self._shaping(shrunk_counts(hours, self._all_hours), groups)
            if hours is not None and self._all_hours is not None:
                settings.hours((*key, "discharge_hours"), hours, "discharges")
            else:
                hours = None
            stays = self._usual if len(rows) == len(self._rows) else self._like_usual(groups, hours)
            for (way, group), length in zip(groups.items(), stays.lengths, strict=True):
                settings.length((*key, way, "stay"), length, group, "stays")
            chances = stays.chances
            whose = "its own" if chances != self._usual.chances else "the whole hospital's"
            note = f"{whose}; 1 unless a weekday's discharges are clearly held back"
            settings.fitted((*key, "discharge_chance"), [c.value for c in chances], chances, note)
        for way in (way for way in ways if way not in groups):
            if usual := self._usual_length(way):
                note = "too few have ended, so this is the stay of all units together"
                settings.assumed((*key, way, "stay"), rounded(usual.duration), note)
            else:
                settings.missing((*key, way, "stay"), f"fewer than {MIN_ENDED} have ended", key)

    def _like_usual(self, groups: Mapping[str, NightCounts], hours: Floats | None) -> FittedStays:
        """A home keeps the hospital's discharge chances, unless its week is clearly another."""
        assert self._usual
        seen, alike = np.zeros((2, 7))
        for way, group in groups.items():
            own, everyone = (each.discharges_by_weekday() for each in (group, self._groups[way]))
            seen, alike = seen + own[0], alike + own[1] * everyone[0] / (everyone[1] + 1e-9) + 1e-9
        is_clear = chdtrc(6, ((seen - alike) ** 2 / (alike + 1)).sum()) < OWN_WEEK
        if is_clear and (abs(seen - alike) > OWN_GAP * alike + 3 * np.sqrt(alike)).any():
            return fit_stays(list(groups.values()), hours)
        chances = np.array([each.value for each in self._usual.chances])
        usual = dict(zip(self._groups, self._usual.lengths, strict=True))
        lengths = [
            fit_stay_like(groups[way], hours, usual[way].duration, chances) for way in groups
        ]
        return FittedStays(lengths, self._usual.chances)

    def _usual_length(self, way: str) -> FittedLength | None:
        lengths = dict(zip(self._groups, self._usual.lengths, strict=True)) if self._usual else {}
        return lengths.get(way) or next(iter(lengths.values()), None)

    def _nights(self, rows: pd.DataFrame) -> dict[str, NightCounts]:
        found = {str(way): nights_of(self._period, own) for way, own in rows.groupby("way")}
        return {way: nights for way, nights in found.items() if nights}

    def _hours_of(self, rows: pd.DataFrame, *at_least: int) -> Floats | None:
        return self._period.by_hour(rows.ended[(rows.lever == "") & ~rows.doubted], *at_least)

    def _shaping(self, hours: Floats | None, groups: Mapping[str, NightCounts]) -> Floats | None:
        """The hours, if discharges keep to them and they still allow the same-day stays seen.

        In a day unit the hour of discharge follows that of admission, and a fixed pattern of hours
        would keep its patients overnight.
        """
        if hours is None:
            return None
        even = hours.mean()
        uneven = np.abs(hours - even).sum() / 2 > UNEVEN_HOURS * hours.sum()
        clearly = chdtrc(23, ((hours - even) ** 2).sum() / even) < 0.001
        ahead = np.append(still_ahead(hours), still_ahead(hours).mean())
        possible = sum(group.counts @ ahead[group.hour] for group in groups.values())
        seen = sum(group.counts @ (group.over * (group.nights == 0)) for group in groups.values())
        return hours if uneven and clearly and seen < possible * 0.8 else None


def timed_length(seen: SeenWards, spells: pd.DataFrame) -> FittedLength:
    """How long until patients move on. One who went home or is still there would have later."""
    days = (spells.ended.clip(upper=seen.period.ends_at) - spells.began) / DAY
    return fit_timed(days.to_numpy(float), ~spells["last"].to_numpy(bool))


def write_onward(settings: Settings, key: Key, seen: SeenWards, spells: pd.DataFrame) -> None:
    """Write where one ward's patients of one way in move to, and after how long.

    Each spell has its `next` unit, and whether it is taken to be one that `moves`.
    """
    over = spells[spells.ended < NEVER]
    if not len(moved := over.next.value_counts()):
        return
    most = 0.9999 if key[-1] == "transferred" else 1  # so that no route goes round for ever
    shares = {unit: floor(1e4 * most * n / len(over)) / 1e4 for unit, n in moved.items()}
    note = f"{moved.sum():,} of {len(over):,} moved on"
    settings.fitted((*key, "next"), shares, [], note)
    length = timed_length(seen, spells[spells.moves & ~spells.doubted])
    settings.fitted((*key, "onward_stay"), length.duration, [length.mean_days], note)
    settings.assumed((*key, "waiting_counts"), True, "the spells seen include any wait for a bed")


class StopFitter:
    """Fits the wards that a specialty's patients pass through before they reach their own."""

    def __init__(self, seen: SeenWards) -> None:
        self._seen, spells = seen, seen.covered[~seen.covered.doubted]
        self._spells = spells.assign(place=spells.groupby("stay").cumcount())
        self._lengths: dict[str, FittedLength] = {}

    def write(self, settings: Settings, key: Key, stays: pd.Index, own: Collection[str]) -> None:
        """Write `via` for some stays, whose `own` wards are no stops."""
        spells, stops = self._spells[self._spells.stay.isin(stays)], []
        onward, visits = spells, self._visits[self._visits.stay.isin(stays)]
        for unit in self._order(spells, own):
            at_risk = onward.groupby("stay").began.first()
            came = at_risk.index.isin(visits.stay[visits.unit == unit])
            could = came | self._seen.has_room(unit, at_risk)
            length = self._length(unit, visits[visits.unit == unit])
            share = float(came.sum() / max(could.sum(), 1))
            stop: dict[str, Any] = {"unit": unit, "share": share, "stay": length.duration}
            stops.append(stop)
            onward = onward[onward.unit != unit]
        if stops:
            note = "of those who had not gone home, and came when it had room"
            settings.fitted((*key, "via"), stops, [], note)

    def _order(self, spells: pd.DataFrame, own: Collection[str]) -> Sequence[str]:
        stops = spells[spells.unit.isin(self._seen.passing) & ~spells.unit.isin(own)]
        commonest = stops.unit.value_counts().index[:MOST_STOPS]
        return list(stops.groupby("unit").place.mean()[commonest].sort_values(kind="stable").index)

    @cached_property
    def _visits(self) -> pd.DataFrame:
        """Each stay's time at each stop, as if it were one spell."""
        spells = self._spells[self._spells.unit.isin(self._seen.passing)]
        seconds = spells.ended.clip(upper=self._seen.period.ends_at) - spells.began
        visits = spells.assign(seconds=seconds).groupby(["stay", "unit"], as_index=False)
        whole = visits.agg(
            began=("began", "first"), seconds=("seconds", "sum"), last=("last", "max")
        )
        return whole.assign(ended=whole.began + whole.seconds)

    def _length(self, unit: str, visits: pd.DataFrame) -> FittedLength:
        if (~visits["last"]).sum() >= OWN_STOP:
            return self._fitted(visits)
        if unit not in self._lengths:
            self._lengths[unit] = self._fitted(self._visits[self._visits.unit == unit])
        return self._lengths[unit]

    def _fitted(self, visits: pd.DataFrame) -> FittedLength:
        """Few are moved just before they go home, so the length is scaled to keep the bed-days."""
        ends = visits.stay.map(self._seen.stays.ended).fillna(NEVER)
        most = (ends.clip(upper=self._seen.period.ends_at) - visits.began) / DAY
        length = timed_length(self._seen, visits)
        return cut_to_fit(length, most.to_numpy(), visits.seconds.mean() / DAY)
