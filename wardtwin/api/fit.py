"""A site fitted to the log, and its check on days that the fit has not seen."""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from bus_schemas.site import Site
from twin.fit import fitting
from wardtwin.api.arguments import When, as_day
from wardtwin.api.directory import DataDirectory
from wardtwin.reports.fit import write_site
from wardtwin.reports.rows import Rows
from wardtwin.studies.fitted import fit_site

if TYPE_CHECKING:
    import pandas as pd

COLUMNS = {
    "part": str,
    "measure": str,
    **dict.fromkeys(("real", "expected", "low", "high"), float),
    "agrees": bool,
}


class FittedSite(NamedTuple):
    """A fitted site, and the table of its check."""

    site: Site
    check: "pd.DataFrame"


def fit(
    self: DataDirectory,
    *,
    since: When | None = None,
    through: When | None = None,
    out: Path | str | None = None,
) -> FittedSite:
    """Fit a site to the log, and check it against days that the fit has not seen.

    Parameters
    ----------
    since
        Use no day before this.
    through
        Hold back later days, and check on them. By default the site rests on all days, and the
        check is that of further fits, which stop at points in the last third.
    out
        Also write the site file here.

    Returns
    -------
    site : Site
        The fitted settings, which `compare` takes.
    check : DataFrame
        A row for each `part` and `measure`: the `real` figure, what the fit `expected` with its
        95% range from `low` to `high`, and whether it `agrees`. `attrs["notes"]` sums it up.

    Examples
    --------
    >>> site, check = hospital.fit()
    >>> sorted(site.wards)
    ['medical', 'surgical']
    >>> "mean census" in set(check.measure)
    True
    """
    result = fit_site(
        self.home, self.given_site, as_day(since, "since"), as_day(through, "through")
    )
    if out:
        write_site(result, Path(out))
    return FittedSite(result.site, check_rows(result).frame())


def check_rows(result: fitting.Fit) -> Rows:
    """A row for each figure that was checked."""
    records = (
        {**dict(c), **dict(c.expected), "expected": c.expected.value, "agrees": c.agrees}
        for c in (result.check.comparisons if result.check else ())
    )
    return Rows(COLUMNS, records, [result.summary, *result.notes])
