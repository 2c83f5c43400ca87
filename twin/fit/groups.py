"""Fitting how wards share their patients: their limits, their groups and the order of overflow."""

from collections.abc import Collection
from dataclasses import replace
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from bus_schemas.site import Site
from twin.fit.seen import SeenWards
from twin.fit.settings import Settings
from twin.phrases import listed

GENERAL = "general wards"
RECENT_NIGHTS = 365
AT_CEILING = 0.03  # the share of nights that a census must spend at its highest
OFTEN = 0.05  # a ward that passes its beds on more nights than this is not limited by them
MOST_STEPS = 3
SAME_STEP = 0.03  # how often a group is chosen beside the favourite, if they are tried together


def with_ceilings(settings: Settings, seen: SeenWards) -> SeenWards:
    """Give beds to the wards that have none known, where a census keeps stopping at one number.

    If most wards show such a ceiling, the others get the most that they held. If few do, none does.
    """
    recent = seen.census[seen.period.covered].tail(RECENT_NIGHTS)
    unknown = [unit for unit in recent if not seen.beds.get(str(unit))]
    tops = recent[unknown].max()
    at_top, below = ((recent[unknown] == tops - gap).sum() for gap in (0, 1))
    piled = (at_top >= max(10, AT_CEILING * len(recent))) & (at_top >= below / 2)
    capped = piled & (tops >= 4) & (below > 0)
    if tops[capped].sum() > tops.sum() / 2:
        capped = tops > 0
    elif tops[capped].sum() < tops.sum() / 5:  # too few to tell from chance, or to matter
        return seen
    ceilings = {str(unit): int(top) for unit, top in tops[capped].items()}
    for unit, beds in ceilings.items():
        note = f"not known: its census reached this on {at_top[unit]} nights and never passed it"
        settings.assumed(("wards", unit, "beds"), beds, note)
    if ceilings:
        settings.cautions.append(
            f"The beds of {listed(ceilings)} are not known, and are assumed from the number at "
            "which the census keeps stopping. Load the real ones with `import capacity`."
        )
    return replace(seen, beds={**seen.beds, **{u: {date.min: n} for u, n in ceilings.items()}})


def grouped_wards(settings: Settings) -> set[str]:
    """The wards that some group lists."""
    lists = (line for line in settings if line.key[0] == "groups" and line.key[2:] == ("wards",))
    return {unit for line in lists for unit in line.value}


class WardGroups:
    """The groups that the data shows. Those that the given site states stand as they are.

    With `by_specialty`, patients belong to their specialty's group wherever they lie. That needs
    the wards' beds, which decide where they are put. Otherwise they belong to the ward they lie in.
    """

    def __init__(self, whole: SeenWards, given: Site) -> None:
        self._seen = seen = whole.acute
        self._stated = {
            name: wards
            for name, wards in given.layout.members.items()
            if not (name in given.groups and given.groups[name].assumed)
        }
        self._units = [str(unit) for unit in whole.covered.unit.unique()]
        self._general = sorted(set(self._units) - {*seen.passing, *whole.step_down})
        self._days = _bed_days(seen)
        self._owners = _owners(self._days)
        noons = seen.period.noons[seen.period.covered]
        census = seen.census[seen.period.covered]
        self._excess = {u: census[u].to_numpy() - seen.beds_at(u, noons) for u in self._units}
        self._loose = {u for u, excess in self._excess.items() if np.mean(excess > 0) > OFTEN}
        used = self._days.sum()
        unlimited = [u for u in used.index if u in self._loose or not seen.beds.get(u)]
        self._named = len(self._units) > 1 and seen.stays.specialty.notna().all()
        self.by_specialty = bool(self._named and used[unlimited].sum() < used.sum() / 20)
        self.members = self._of_specialties() if self._named else {}

    def specialty_of(self, stays: pd.DataFrame) -> "pd.Series[str]":
        """Each stay's or booking's group: its specialty, or else the commonest in its ward."""
        usual = stays.unit.map(self._owners).fillna(str(self._days.sum(axis=1).idxmax()))
        return stays.specialty.where(stays.specialty.isin(list(self.members)), usual)

    def write(self, settings: Settings, cancels: bool) -> None:
        """Write the `[groups]`. `cancels` says whether any elective found no bed."""
        stated = {unit for units in self._stated.values() for unit in units}
        general = [unit for unit in self._general if unit not in stated | self._loose]
        if self.by_specialty:
            self._write_specialties(settings, cancels)
        elif self._named:
            owners = self._owners.reindex(general).dropna()
            for name, own in owners.groupby(owners):
                key = ("groups", str(name))
                if name not in self._stated:
                    settings.fitted((*key, "wards"), list(own.index), [], "where most of them lay")
                    if others := [str(other) for other in owners.unique() if other != name]:
                        settings.assumed((*key, "overflow"), [others], "any other general ward")
        elif len(general) > 1 and GENERAL not in self._stated:
            note = "most of their patients go home, so they are taken to lend each other beds"
            settings.assumed(("groups", GENERAL, "wards"), general, note)
            settings.assumed(("groups", GENERAL, "assumed"), True, "delete this once it is right")
        lenders = list(dict.fromkeys(key[1] for key in settings.lines if key[0] == "groups"))
        grouped = stated | grouped_wards(settings)
        for unit in self._units:
            excess = self._excess[unit]
            fills = np.mean(excess == 0) >= AT_CEILING or (
                self.by_specialty and excess[-1] > -np.inf
            )
            if fills and unit not in {*grouped, *lenders, *self._loose}:
                self._write_alone(settings, unit, lenders)
            elif unit in grouped and (most := np.quantile(excess.clip(0), 0.99)) >= 1:
                note = "by how much its census passed its beds on 1 night in 100"
                settings.fitted(("wards", unit, "escalation_beds"), int(most), [], note)

    def _write_alone(self, settings: Settings, unit: str, lenders: list[str]) -> None:
        note = "it takes no more than its beds"
        settings.fitted(("groups", unit, "wards"), [unit], [], note)
        own = self._seen.covered[self._seen.covered.unit == unit]
        if lenders and not self.by_specialty and own["first"].mean() > 0.5:
            note = "when it is full, its admissions go straight to a ward"
            settings.assumed(("groups", unit, "overflow"), [lenders], note)

    def _of_specialties(self) -> dict[str, list[str]]:
        """A specialty's wards are those in which it leads, and those in which it mostly lies."""
        members, owners = {}, self._owners
        for name, days in self._days.iterrows():
            general = days[days.index.isin(self._general)]
            own = general if general.sum() > days.sum() / 10 else days
            leads = own.index.isin(self._general) & (owners[own.index] == name)
            members[str(name)] = list(own.index[leads | (own >= own.max() / 2)])
        return members | {name: units for name, units in self._stated.items() if name in members}

    def _write_specialties(self, settings: Settings, cancels: bool) -> None:
        seen = self._seen
        spells = seen.covered[seen.covered.unit.isin(self._general)]
        spells = spells.assign(group=spells.stay.map(self.specialty_of(seen.stays)))
        away = {
            name: spells[(spells.group == name) & ~spells.unit.isin(units)]
            for name, units in self.members.items()
        }
        owners = self._owners
        lenders = set(owners[owners.index.isin(pd.concat(away.values()).unit)])
        for name, units in self.members.items():
            if name in self._stated:
                continue
            key, outliers = ("groups", name), away[name]
            note = "where most of its patients lay, or most patients were its own"
            settings.fitted((*key, "wards"), units, [], note)
            outliers = outliers.assign(host=outliers.unit.map(owners))
            steps = self._overflow(outliers[outliers.host.notna()], lenders - {name})
            if steps:
                note = f"where {len(outliers):,} outliers were put, given which wards had room"
                settings.fitted((*key, "overflow"), steps, [], note)
            hosts = set(outliers.host[outliers.route == "elective"])
            reach = max((n + 1 for n, step in enumerate(steps) if hosts & set(step)), default=0)
            if (
                cancels
                and reach < len(steps)
                and "elective" in set(spells.route[spells.group == name])
            ):
                note = "no elective was put further away"
                settings.fitted((*key, "elective_overflow_steps"), reach, [], note)

    def _overflow(self, outliers: pd.DataFrame, lenders: Collection[str]) -> list[list[str]]:
        """Groups that are passed over whenever the favourite has room belong to a later step."""
        steps: list[list[str]] = []
        left = sorted(lenders)
        while left and len(steps) < MOST_STEPS - 1 and outliers.host.isin(left).any():
            outliers = outliers[outliers.host.isin(left)]
            chosen = np.array([outliers.host == name for name in left])
            room = chosen | [
                np.any([self._seen.has_room(u, outliers.began) for u in self.members[name]], axis=0)
                for name in left
            ]
            beside = room[np.argmax(chosen.sum(axis=1) / (room.sum(axis=1) + 5))]
            rates = chosen[:, beside].sum(axis=1) / np.maximum(room[:, beside].sum(axis=1), 1)
            together = rates >= SAME_STEP * rates.max()
            steps.append([name for name, is_in in zip(left, together, strict=True) if is_in])
            left = [name for name in left if name not in steps[-1]]
        return [*steps, left] if left else steps


def _owners(days: pd.DataFrame) -> "pd.Series[Any]":
    """Each ward's specialty: of those that fill much of it, the one that relies on it most.

    In a full hospital, a large specialty's outliers can outnumber a small one's own patients.
    """
    reliance = days.div(days.sum(axis=1), axis=0).where(days >= days.max() / 3, 0)
    return reliance.idxmax() if len(days) else pd.Series()


def _bed_days(seen: SeenWards) -> pd.DataFrame:
    """The time spent, by the specialty of the whole stay and by unit."""
    spells = seen.covered
    ended = np.where(spells.doubted, spells.began, spells.ended.clip(upper=seen.period.ends_at))
    seconds = ended - spells.began + 1.0
    specialty = spells.stay.map(seen.stays.specialty)
    return pd.DataFrame(seconds.groupby([specialty, spells.unit]).sum().unstack(fill_value=0.0))
