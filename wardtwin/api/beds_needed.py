"""How many beds a hospital will need."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from bus_schemas.site import Site
from wardtwin.api.arguments import When, as_day
from wardtwin.api.directory import DataDirectory
from wardtwin.reports.rows import Rows
from wardtwin.studies import beds_needed as study
from wardtwin.studies.metrics import ALL_UNITS

if TYPE_CHECKING:
    import pandas as pd

COLUMNS: dict[str, object] = {
    "unit": str,
    **dict.fromkeys(("beds", "low", "high"), int),
    **dict.fromkeys(("mean_census", "chance_of_running_out", "nights_short_share"), float),
    "beds_now": int | None,
    **dict.fromkeys(("chance_of_running_out_now", "nights_short_share_now"), float),
}


def beds_needed(
    self: DataDirectory,
    since: When | None = None,
    through: When | None = None,
    occupancy: float | str | None = None,
    *,
    site: Site | Path | str | None = None,
    seed: int = 1,
) -> "pd.DataFrame":
    """Count the beds that some days will need, for the hospital and for each ward.

    Parameters
    ----------
    since, through
        The first and the last day. By default the year from the site's start, which for a real
        hospital is the day after its data.
    occupancy
        The mean share of beds in use, as 0.92 or "92%". By default the site's safe share.
    site
        The site to study, such as the one that `fit` returns. By default this hospital's, which
        is fitted first if it is real.
    seed
        Another seed gives other patients.

    Returns
    -------
    DataFrame
        A row for "all units" and one for each ward: the `beds` needed, with the 80% range from
        `low` to `high`, and the `mean_census` if nobody is turned away. `chance_of_running_out` is
        that of some midnight with more patients than those beds, and `nights_short_share` the
        share of such midnights. The columns that end in `_now` say the same of today's beds.

    Examples
    --------
    >>> need = simulated.beds_needed("2027-01-01", "2027-01-31", "92%").set_index("unit")
    >>> list(need.index)
    ['all units', 'general_medicine', 'general_surgery']
    """
    first, last = as_day(since, "since"), as_day(through, "through")
    answer = study.beds_needed(self.home, site or self.given_site, first, last, occupancy, seed)
    return need_rows(answer).frame()


def need_rows(answer: study.BedsNeeded) -> Rows:
    """A row for the hospital, and one for each ward."""
    needs = [(ALL_UNITS, answer.total), *answer.units.items()]
    records = ({"unit": unit, **dict(need)} for unit, need in needs)
    return Rows(COLUMNS, records, [*in_words(answer), *answer.notes])


def in_words(answer: study.BedsNeeded) -> Iterator[str]:
    """The hospital's answer, and what it means."""
    total = answer.total
    yield (
        f"{total.beds:,} beds (80% range {total.low:,} to {total.high:,}) would be "
        f"{100 * answer.occupancy:g}% full from {answer.since} through {answer.through}."
    )
    yield (
        f"With those, the chance of running out on some night is {total.chance_of_running_out:.0%}"
        f", and {total.nights_short_share:.1%} of nights are short."
    )
    if total.beds_now is not None:
        yield (
            f"With the {total.beds_now:,} that there are, that chance is "
            f"{total.chance_of_running_out_now:.0%}, "
            f"and {total.nights_short_share_now:.1%} of nights are short."
        )
    yield (
        f"From {answer.runs} simulated runs in which every patient gets a bed of their own ward or "
        f"specialty: {total.mean_census:,.1f} patients at midnight, on average."
    )
