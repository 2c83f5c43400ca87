"""What the plans would save, on the twin that is fitted to a log."""

from agents.planner.closed_loop import savings
from agents.policy import Progress
from bus_schemas.site import Site
from replay.scorecard.savings import Savings
from twin.calendar import ONE_DAY
from twin.model.pools import pools_of
from wardtwin.home import Home
from wardtwin.studies.fitted import fitted_site

DAYS, RUNS = 28, 8


def fitted_savings(home: Home, progress: Progress) -> Savings:
    """The estimate for the weeks that follow the data. `BadInput` says why there is none."""
    site = fitted_site(home, None, progress)
    assert site.fitted
    first_day = site.fitted.through + ONE_DAY
    changes = savings(site, first_day, DAYS, RUNS)
    with home.log() as log:
        needs_groups = bool(_lending(site) - _lending(log.state().site))
    return Savings(
        first_day=first_day, days=DAYS, runs=RUNS, changes=changes, needs_groups=needs_groups
    )


def _lending(site: Site) -> set[str]:
    pools = pools_of(site, site.layout.units)
    return {unit for pool in pools if len(pool.units) > 1 for unit in pool.units}
