"""What a shortage of beds leads to, in the real hospital and in its twin.

Each figure is a total over the covered days of a period, scaled so that a day's share of it is the
figure that its name says.
"""

from datetime import date

import numpy as np

from bus_schemas.site import Site
from twin.fit.department import turned_away
from twin.fit.period import FitPeriod
from twin.fit.seen import NAMED_SHARE, SeenWards
from twin.history import History
from twin.history.episodes import LONGEST_VISIT, NEVER
from twin.kernel.hospital_run import HospitalResult, seconds_since

OUTLIERS = "outliers at midnight"
BOARDING = "hours spent waiting for a bed, a day"
CANCELLATIONS = "electives cancelled for want of a bed, a week"


def real_shortage(history: History, site: Site, period: FitPeriod) -> dict[str, float]:
    """Those of the three figures that the data shows, if the site's beds can run out at all."""
    beds = {
        unit: {date.min: ward.beds, **ward.beds_from}
        for unit, ward in site.wards.items()
        if ward.beds is not None
    }
    if not beds.keys() & set(site.layout.grouped):
        return {}
    seen = SeenWards.of(history, period, beds, site.waitlist.unit if site.waitlist else None)
    midnights, spells, found = period.midnights, seen.spells, {}
    if spells.specialty.isin(list(site.layout.members)).mean() >= NAMED_SHARE:
        places = list(zip(spells.unit, spells.specialty.fillna(""), strict=True))
        is_away = {place: site.layout.is_outlier(*place) for place in set(places)}
        away = spells.loc[[is_away[place] for place in places], ["began", "ended"]]
        came, left = (np.searchsorted(np.sort(away[end]), midnights[1:]) for end in away)
        found[OUTLIERS] = float((came - left)[period.covered].sum())
    waits = seen.visits[seen.visits.admitted | (seen.visits.left == NEVER)]
    waits = waits.assign(left=waits.left.mask(waits.left == NEVER, waits.arrived + LONGEST_VISIT))
    waits = waits[waits.decided < waits.left]
    if period.covers(seen.visits.decided).any():
        since = [seconds_since(at.to_numpy(), midnights) for at in (waits.decided, waits.left)]
        found[BOARDING] = float(np.diff(since[0] - since[1])[period.covered].sum()) / 3600
    if period.covers(seen.bookings.planned).any():
        found[CANCELLATIONS] = 7.0 * len(turned_away(seen))
    return found


def run_shortage(run: HospitalResult, period: FitPeriod) -> dict[str, float]:
    """All three figures of a run over the period's days."""
    return {
        OUTLIERS: float(run.outliers[period.covered].sum()),
        BOARDING: float(run.boarding_hours[period.covered].sum()),
        CANCELLATIONS: 7.0 * run.cancellations[period.covered].sum(),
    }
