"""Fitting the general wards as one hospital: its demand, groups and pathways."""

import numpy as np
import pandas as pd

from bus_schemas.site import Site
from bus_schemas.site.layout import WAYS_IN
from twin.fit.admissions import AdmissionFitter
from twin.fit.department import (
    arrival_times,
    fit_bookings,
    fit_department,
    still_to_be_admitted,
    turned_away,
)
from twin.fit.groups import WardGroups, with_ceilings
from twin.fit.pathways import StayFitter, StopFitter, write_onward
from twin.fit.patterns import DemandFit
from twin.fit.seen import ROUTES, SeenWards, whole_stays
from twin.fit.settings import Key, Settings
from twin.history.episodes import NEVER

OF_A_HOME = (*WAYS_IN, "discharge_chance", "discharge_hours")


def fit_wards(settings: Settings, seen: SeenWards, site: Site) -> DemandFit:
    """Replace what `settings` says of the wards that had patients. `site` is the one given."""
    seen = with_ceilings(settings, seen)
    groups = WardGroups(seen, site)
    settings.drop(*(("groups", name) for name, group in site.groups.items() if group.assumed))
    homes = [*(("groups", n) for n in site.groups), *(("wards", u) for u in set(seen.covered.unit))]
    settings.drop(*((*home, name) for home in homes for name in OF_A_HOME))

    rows = _by_specialty(seen, groups) if groups.by_specialty else _by_ward(seen)
    refused = turned_away(seen)
    asked, through_department = _requests(seen, groups, rows, refused)
    by_route = {str(route): own for route, own in asked.groupby("way")}
    counts = {route: seen.period.by_day(own.asked) for route, own in by_route.items()}
    demand = DemandFit(seen, site, {route: counts[route] for route in ROUTES if route in counts})
    stays, stops = StayFitter(seen, rows[~rows.moves]), StopFitter(seen.acute)
    if stays:
        groups.write(settings, cancels=len(refused) > 0)

    def place_of(home: object) -> Key:
        is_group = groups.by_specialty and home not in seen.step_down
        return "groups" if is_group else "wards", str(home)

    for route in demand.models:
        fitter = AdmissionFitter(seen.period, demand, route, by_route[route].asked)
        for home, own in by_route[route].groupby("home"):
            early = ((rows.home == home) & (rows.lever == "early_discharge")).sum()
            returns = site.planning.readmitted_share * early / len(seen.period.days)
            key = (*place_of(home), route)
            fitter.write(settings, key, own.asked, _counted(own), returns * (route == "emergency"))
    for home in sorted({*rows.home, *asked.home}):
        own, place = rows[rows.home == home], place_of(home)
        ways = [way for way in WAYS_IN if settings.has((*place, way)) or (own.way == way).any()]
        stays.write(settings, place, own[~own.moves], ways)
        for way, each in own.groupby("way"):
            way_key: Key = (*place, str(way))
            if place[0] == "groups":
                stops.write(settings, way_key, each.index, groups.members[home])
            write_onward(settings, way_key, seen, each)

    for unit in seen.covered.unit.unique() if groups.by_specialty else ():
        if not settings.has(("wards", unit)):
            settings.assumed(("wards", unit, "escalation_beds"), 0)  # so that the ward is there
    demand.write(settings)
    if through_department:
        fit_department(settings, seen, demand.weekdays)
    else:
        settings.drop(("emergency",))  # the hours that were fitted are those of admission
    fit_bookings(settings, seen, len(refused))
    return demand


def _by_specialty(seen: SeenWards, groups: WardGroups) -> pd.DataFrame:
    """Whole stays, each at home in its specialty's group until it moves to a step-down ward."""
    stays, later = seen.acute.stays, seen.stepped_down
    later = whole_stays(later.assign(first=later.stay != later.stay.shift(), came=later["first"]))
    later = later[seen.period.covers(later.began)]
    onward = later.unit.reindex(stays.index)
    stays = stays.assign(home=groups.specialty_of(stays), way=stays.route, next=onward)
    later = later.assign(home=later.unit, way=later.route.where(later.came, "transferred"))
    rows = pd.concat([stays, later.assign(first=later.came)])
    return rows.assign(moves=rows.next.notna(), last=rows.next.isna())


def _by_ward(seen: SeenWards) -> pd.DataFrame:
    """Spells, each at home in its ward. An open one goes the way that most of its kind went."""
    spells = seen.spells.assign(next=seen.spells.unit.shift(-1).mask(seen.spells["last"]))
    spells = spells.loc[seen.covered.index]
    way = spells.route.where(spells["first"], "transferred")
    spells = spells.assign(
        home=spells.unit, way=way, next=spells.next.where(spells.next.isin(spells.unit))
    )
    moved = spells.next.notna().astype(float).where(spells.ended < NEVER)
    return spells.assign(
        moves=moved.fillna(moved.groupby([spells.unit, way]).transform("mean")) > 0.5
    )


def _requests(
    seen: SeenWards, groups: WardGroups, rows: pd.DataFrame, refused: pd.DataFrame
) -> tuple[pd.DataFrame, bool]:
    """Every request for a bed, with its `home`, its `way` in and the instant that it was `asked`.

    Also whether those of emergencies are the instants of arriving at the department.
    """
    asked = rows.loc[rows["first"], ["home", "way", "due"]].rename(columns={"due": "asked"})
    urgent = (asked.way == "emergency").to_numpy()
    arrived = arrival_times(seen, asked.asked[urgent].to_numpy())
    if arrived is not None:
        asked.loc[urgent, "asked"] = arrived
        coming = still_to_be_admitted(seen)  # they take the homes of the latest to be admitted
        latest = asked[urgent].sort_values("asked").home.to_numpy()[::-1]
        waiting = {"home": np.resize(latest, len(coming)), "way": "emergency", "asked": coming}
        asked = pd.concat([asked, pd.DataFrame(waiting)])
    if groups.by_specialty:
        homes = groups.specialty_of(refused)
    else:
        planned = rows[rows.way == "elective"].value_counts(["specialty", "unit"]).reset_index()
        usual = refused.specialty.map(planned.groupby("specialty").unit.first())
        homes = refused.unit.where(refused.unit.isin(rows.home), usual)
    lost = pd.DataFrame({"home": homes, "way": "elective", "asked": refused.due}).dropna()
    both = [asked.assign(refused=False), lost.assign(refused=True)]
    return pd.concat(both, ignore_index=True).astype({"asked": np.int64}), arrived is not None


def _counted(requests: pd.DataFrame) -> str:
    refused = int(requests.refused.sum())
    note = f"{len(requests) - refused:,} admissions"
    return f"{note}, and {refused:,} cancelled for want of a bed" if refused else note
