"""What-if studies of a hospital."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bus_schemas.site import Site
from wardtwin.api.arguments import When, as_day
from wardtwin.api.directory import DataDirectory
from wardtwin.studies import Scenario
from wardtwin.studies.study import run_study
from wardtwin.studies.trial import Engine

if TYPE_CHECKING:
    import pandas as pd


def compare(
    self: DataDirectory,
    *scenarios: Scenario | Path | str | Mapping[str, Any],
    site: Site | Path | str | None = None,
    from_now: bool = False,
    since: When | None = None,
    through: When | None = None,
    days: int | None = None,
    agents: bool = False,
    precision: float = 0.05,
    max_replications: int = 200,
    seed: int = 1,
    jobs: int | None = None,
    scheduler: str | None = None,
    engine: Engine = "auto",
) -> "pd.DataFrame":
    """Ask what if: compare scenarios with the site, on the same simulated patients.

    Parameters
    ----------
    scenarios
        TOML files that hold what differs from the site, or mappings from dotted keys to a value,
        a change ("+2", "-10%") or a range ("4..8").
    site
        The site to study, such as the one that `fit` returns. By default this hospital's, which
        is fitted first if it is real.
    from_now
        Start from the log's beds and waitlist, in place of a steady state.
    since, through
        The first and the last day to study. By default those of the scenarios' `[change]`.
    days
        How many days to study, in place of `through`: by default 365, or 28 from now.
    agents
        Let the site's agents act, in place of staff rules.
    precision
        The widest half-interval, as a share of its metric.
    max_replications
        Stop here, even if an interval is still too wide.
    seed
        Another seed gives other patients.
    jobs
        The cores to use; by default all.
    scheduler
        The address of a Dask scheduler whose workers should run the study.
    engine
        "simpy" leaves the compiled kernels out.

    Returns
    -------
    DataFrame
        A row for each `scenario`, `metric` and `group`. `low` and `high` bound
        `value - baseline` with 95% confidence, and `verdict` says what that means.
        `attrs["notes"]` gives the dates studied, and how well the twin fitted.

    Examples
    --------
    >>> study = simulated.compare({"waitlist.pools.glioma.beds": "+2"}, days=90, jobs=1)
    >>> study.query("metric == 'admitted_share' and group == 'glioma'").verdict.item()
    'gains'
    """
    return run_study(
        *scenarios,
        site=site or self.given_site,
        data=self.home.path,
        from_now=from_now,
        since=as_day(since, "since"),
        through=as_day(through, "through"),
        days=days,
        agents=agents,
        precision=precision,
        max_replications=max_replications,
        seed=seed,
        jobs=jobs,
        scheduler=scheduler,
        engine=engine,
    ).frame()
