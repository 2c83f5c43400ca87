"""How many beds some days will need, for the hospital and for each ward."""

from datetime import date, timedelta
from math import ceil
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from agents.policy import Progress, quietly
from bus_schemas.errors import BadInput
from bus_schemas.site import Site
from twin.draws import key_of
from twin.kernel.hospital import HospitalKernel
from twin.kernel.ward_tables import Array
from twin.model.network import WardNetwork
from twin.sim.hospital import require_simulable
from wardtwin.home import Home
from wardtwin.studies.dates import days_between, named_days
from wardtwin.studies.subject import study_subject

DEFAULT_DAYS = 365
FEWEST_RUNS, MOST_RUNS, BUDGET_NIGHTS = 20, 200, 15_000
SPARE_BEDS = 50_000  # added to every ward alike, which leaves the emptiest the emptiest


class BedNeed(BaseModel):
    """The `beds` at which the mean census is the occupancy asked for.

    In 8 runs of 10 that number lay from `low` to `high`. With those beds, `chance_of_running_out`
    is that of some midnight with more patients than beds, and `nights_short_share` the share of
    such midnights. `beds_now` are those that the site has on those days, if known.
    """

    beds: int
    low: int
    high: int
    mean_census: float
    chance_of_running_out: float
    nights_short_share: float
    beds_now: int | None
    chance_of_running_out_now: float | None
    nights_short_share_now: float | None


class BedsNeeded(BaseModel):
    """The beds needed from `since` through `through`, in `total` and by ward."""

    since: date
    through: date
    occupancy: float
    runs: int
    total: BedNeed
    units: dict[str, BedNeed]
    notes: list[str]


def beds_needed(
    home: Home | None,
    site: Site | Path | str | None = None,
    since: date | str | None = None,
    through: date | str | None = None,
    occupancy: float | str | None = None,
    seed: int = 1,
    progress: Progress = quietly,
) -> BedsNeeded:
    """Play the wards with a bed for everybody, and count. `Hospital.beds_needed` explains more."""
    share, (first, last) = _share(occupancy), named_days(since, through, None, from_now=False)
    subject = study_subject(home, site, False, progress)
    first = first or subject.first_day
    days = days_between(first, last) if last else DEFAULT_DAYS
    site = subject.starting(first)
    if not site.wards:
        raise BadInput("the site has no general ward, whose beds this counts")
    require_simulable(site)
    share, network = share or site.planning.safe_share, WardNetwork(site)
    kernel, beds = HospitalKernel(_with_room(site), first, days), network.beds(first, days)
    runs = min(max(BUDGET_NIGHTS // days, FEWEST_RUNS), MOST_RUNS)
    census = np.array(
        [kernel.play(key_of(seed, n)).census for n in progress(range(runs), "Simulating")]
    )
    notes = subject.notes(of_wards=False)
    if not _has_season(site):
        notes.append(
            "This twin has no season, so a winter needs as many beds as a summer. A fit looks for "
            "one only in a year and a half of data or more."
        )
    if site.push_back:
        notes.append(
            "This hospital discharges sooner or admits fewer when it is full, and the count "
            "assumes that it still will. Without that it would need more."
        )
    if site.waitlist:
        notes.append(f"{site.waitlist.unit} is left out, as its list fills whatever beds it has.")
    return BedsNeeded(
        since=first,
        through=first + timedelta(days - 1),
        occupancy=share,
        runs=runs,
        total=_need(census.sum(axis=2), beds.sum(axis=1), share),
        units={u: _need(census[..., n], beds[:, n], share) for n, u in enumerate(network.units)},
        notes=notes,
    )


def _share(occupancy: float | str | None) -> float | None:
    """From 92%, 92 or 0.92."""
    if occupancy is None:
        return None
    text = str(occupancy).strip().replace(",", ".")
    try:
        share = float(text.removesuffix("%"))
    except ValueError:
        share = 0.0
    share /= 100 if text.endswith("%") or share > 1 else 1
    if not 0.1 <= share <= 1:
        raise BadInput(
            f"--occupancy takes a share from 10% to 100%, such as 92%, not '{occupancy}'"
        )
    return share


def _has_season(site: Site) -> bool:
    routes = [r for home in site.layout.homes.values() for r in (home.emergency, home.elective)]
    patterns = site.demand.emergency, site.demand.elective
    return any(each.season for each in patterns) or any(each and each.season for each in routes)


def _with_room(site: Site) -> Site:
    """The site with so many beds that nobody is turned away. A ward with none stays shut."""

    def more(beds: int | None) -> int | None:
        return beds and beds + SPARE_BEDS

    wards = {
        unit: ward.model_copy(
            update={
                "beds": more(ward.beds),
                "beds_from": {day: more(beds) for day, beds in ward.beds_from.items()},
            }
        )
        for unit, ward in site.wards.items()
    }
    opened = {u: w.model_copy(update={"beds": more(w.beds)}) for u, w in site.change.open.items()}
    change = site.change.model_copy(update={"open": opened})
    return site.model_copy(update={"wards": wards, "change": change})


def _need(census: Array, now: Array, share: float) -> BedNeed:
    """`census` is by run and day, and `now` has each day's beds or NaN."""
    means = census.mean(axis=1)
    beds, low, high = (
        ceil(each / share - 1e-9) for each in (means.mean(), *np.quantile(means, [0.1, 0.9]))
    )
    is_known = not np.isnan(now).any()
    return BedNeed(
        beds=beds,
        low=min(low, beds),
        high=max(high, beds),
        mean_census=means.mean(),
        chance_of_running_out=(census > beds).any(axis=1).mean(),
        nights_short_share=(census > beds).mean(),
        beds_now=round(now.mean()) if is_known else None,
        chance_of_running_out_now=(census > now).any(axis=1).mean() if is_known else None,
        nights_short_share_now=(census > now).mean() if is_known else None,
    )
