"""Running a study, and what it found."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from shutil import copytree
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from agents.models import ModelStore
from agents.policy import Progress, quietly
from bus_schemas.errors import BadInput
from bus_schemas.site import Site
from bus_schemas.site.file import read_site, reference_site
from twin.calendar import local_time
from twin.state import State
from wardtwin.home import Home
from wardtwin.reports.rows import Rows
from wardtwin.studies.design import StudySetup, pairs
from wardtwin.studies.metrics import METRICS
from wardtwin.studies.present import present, with_todays_beds
from wardtwin.studies.replication import Finding, Precision, findings
from wardtwin.studies.scenario import Scenario
from wardtwin.studies.trial import Engine
from wardtwin.studies.workers import workers

if TYPE_CHECKING:
    import pandas as pd

STEADY_DAYS, FROM_NOW_DAYS = 365, 28
COLUMNS = ("scenario", "metric", "group", "baseline", "value", "low", "high")
NO_CLEAR_DIFFERENCE = "no clear difference"


def verdict(finding: Finding) -> str:
    """`gains` or `loses` where the group has a wish, and else `higher` or `lower`."""
    _, _, low, high = finding.difference
    if low <= 0 <= high:
        return NO_CLEAR_DIFFERENCE
    direction, better = "higher" if low > 0 else "lower", METRICS[finding.metric].better
    return direction if better is None else "gains" if direction == better else "loses"


@dataclass(frozen=True)
class Study:
    """`premise` says in words what was simulated, and `baselines` what each was compared with."""

    premise: str
    baselines: Mapping[str, str]
    findings: list[Finding]

    def rows(self) -> list[dict[str, Any]]:
        """`low` and `high` bound `value - baseline` with 95% confidence."""
        return [dict(zip(COLUMNS, (*f[:3], *f.difference), strict=True)) for f in self.findings]

    def table(self) -> Rows:
        """The rows, each with its verdict and its number of replications."""
        columns = dict.fromkeys(COLUMNS[:3], str), dict.fromkeys(COLUMNS[3:], float)
        return Rows(
            {**columns[0], **columns[1], "verdict": str, "replications": int},
            (
                row | {"verdict": verdict(finding), "replications": finding.replications}
                for row, finding in zip(self.rows(), self.findings, strict=True)
            ),
            [self.premise],
        )

    def frame(self) -> "pd.DataFrame":
        return self.table().frame()


def run_study(
    *scenarios: Scenario | Path | str | Mapping[str, Any],
    site: Site | Path | str | None = None,
    data: Path | str | None = None,
    from_now: bool = False,
    days: int | None = None,
    agents: bool = False,
    precision: float = Precision.relative,
    max_replications: int = Precision.max_replications,
    seed: int = 1,
    jobs: int | None = None,
    scheduler: str | None = None,
    engine: Engine = "auto",
    progress: Progress = quietly,
) -> Study:
    """Compare scenarios with the site: by default that of the log in `data`, or the reference.

    A scenario is a TOML file, or a mapping from dotted keys to values.
    """
    if not precision > 0 or max_replications < 2 or (days is not None and days < 1):
        raise BadInput("a study needs a precision above 0, two replications, and one day")
    swept = _named([each for scenario in scenarios for each in _scenario(scenario).swept()])
    home = Home(data) if data else None
    known = State()
    if home and (from_now or home.log_path.exists()):
        with home.log() as log:
            known = present(log) if from_now else log.state()
    elif from_now:
        raise BadInput("a study from now needs a log: name its directory")
    if isinstance(site, Path | str):
        site = read_site(Path(site))
    if from_now and site and site.timezone != known.site.timezone:
        raise BadInput(f"timezone: the log has {known.site.timezone}; give the site file the same")
    if site is None and known.origin == "real":
        raise BadInput(
            "a study of a real hospital needs its rates: "
            "write them with `wardtwin fit --out FILE`, then give --site FILE"
        )
    # A site file that is named stands as written, unless the study starts from the log's beds.
    beds = known if from_now or site is None else State()
    site = with_todays_beds(site or (known.site if known.seq else reference_site()), beds)
    days = days or (FROM_NOW_DAYS if from_now else STEADY_DAYS)

    with TemporaryDirectory() as folder, workers(jobs, scheduler) as run_all:
        if home and home.models.folder.exists():  # a study leaves the data directory as it was
            copytree(home.models.folder, folder, dirs_exist_ok=True)
        start = known.dump() if from_now else None
        setting = StudySetup(
            site, days, known, start, agents, engine, ModelStore(Path(folder)), progress
        )
        designed = pairs(swept, setting)
        found = findings(designed, seed, Precision(precision, max_replications), run_all, progress)

    origin = f"{local_time(known.clock, site.zone):%Y-%m-%d %H:%M}" if from_now else "steady state"
    acting = {scenario.name: "staff rules" for scenario in swept}
    for name in acting:
        roles = [
            role for pair in designed if pair.scenario == name for role in pair.baseline.agents
        ]
        if roles:
            acting[name] = f"the {' and the '.join(roles)} acting"
    return Study(f"Simulated: {site.name}, {days} days from {origin}.", acting, found)


def _scenario(given: Scenario | Path | str | Mapping[str, Any]) -> Scenario:
    if isinstance(given, Mapping):
        fixed = [f"{key}={value}" for key, value in given.items() if ".." not in str(value)]
        return Scenario.of(", ".join(fixed), given)
    return given if isinstance(given, Scenario) else Scenario.read(Path(given))


def _named(scenarios: list[Scenario]) -> list[Scenario]:
    if not scenarios:
        raise BadInput("give a scenario: a TOML file, or --set key=value")
    named = [Scenario(scenario.name or "unchanged", scenario.changes) for scenario in scenarios]
    names = [scenario.name for scenario in named]
    if twice := [name for name in names if names.count(name) > 1]:
        raise BadInput(f"two scenarios are named '{twice[0]}': rename one")
    return named
