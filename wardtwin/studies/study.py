"""Running a study, and what it found."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from shutil import copytree
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from agents.models import ModelStore
from agents.policy import Progress, quietly
from bus_schemas.errors import BadInput
from bus_schemas.site import Site
from twin.calendar import local_time
from wardtwin.home import Home
from wardtwin.reports.rows import Rows
from wardtwin.studies.dates import days_between, named_days
from wardtwin.studies.design import StudySetup, pairs
from wardtwin.studies.growth import GROWTH, endless_growth, growth_in_words
from wardtwin.studies.metrics import METRICS
from wardtwin.studies.present import without_logged_beds
from wardtwin.studies.replication import Finding, Precision, findings
from wardtwin.studies.scenario import Scenario
from wardtwin.studies.subject import study_subject
from wardtwin.studies.titles import title_of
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
    """What a study found. `premise` says what was simulated, and `notes` how far to trust it.

    `baselines` says in words what each scenario was compared with, and `titles` what it changes.
    """

    premise: str
    baselines: Mapping[str, str]
    findings: list[Finding]
    notes: list[str]
    titles: Mapping[str, str]

    def endless(self, scenario: str | None = None) -> list[str]:
        """A sentence on each queue that grows without end, in one scenario or in all."""
        chosen = (each for each in self.findings if scenario in (None, each.scenario))
        return [growth_in_words(each) for each in chosen if each.metric == GROWTH]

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
            [self.premise, *self.endless(), *self.notes],
        )

    def frame(self) -> "pd.DataFrame":
        return self.table().frame()


def run_study(
    *scenarios: Scenario | Path | str | Mapping[str, Any],
    site: Site | Path | str | None = None,
    data: Path | str | None = None,
    from_now: bool = False,
    since: date | str | None = None,
    through: date | str | None = None,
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

    A scenario is a TOML file, or a mapping from dotted keys to values. A real hospital is fitted
    first, unless `site` has its rates. `Hospital.compare` explains the other parameters.
    """
    if not precision > 0 or max_replications < 2 or (days is not None and days < 1):
        raise BadInput("a study needs a precision above 0, two replications, and one day")
    swept = _named([each for scenario in scenarios for each in _scenario(scenario).swept()])
    first, last = named_days(since, through, days, from_now)
    home = Home(data) if data else None
    subject = study_subject(home, site, from_now, progress)
    known, site = subject.known, subject.starting(first or subject.first_day)
    changes = [each.applied_to(site).change for each in swept]
    if not (first or last or days or from_now) and all(each.since for each in changes):
        first = min(each.since or date.max for each in changes)
        if all(each.through for each in changes):
            last = max(each.through or date.min for each in changes)
    first = first or subject.first_day
    days = (
        days_between(first, last) if last else days or (FROM_NOW_DAYS if from_now else STEADY_DAYS)
    )
    site = subject.starting(first)

    with TemporaryDirectory() as folder, workers(jobs, scheduler) as run_all:
        if home and home.models.folder.exists():  # a study trains no model into the data directory
            copytree(home.models.folder, folder, dirs_exist_ok=True)
        start = without_logged_beds(known).dump() if from_now else None
        store = ModelStore(Path(folder))
        designed = pairs(
            swept, StudySetup(site, days, known, start, agents, engine, store, progress)
        )
        found = findings(designed, seed, Precision(precision, max_replications), run_all, progress)
        found += endless_growth(designed, found, seed, run_all)

    acting = {scenario.name: "staff rules" for scenario in swept}
    for name in acting:
        roles = [
            role for pair in designed if pair.scenario == name for role in pair.baseline.agents
        ]
        if roles:
            acting[name] = f"the {' and the '.join(roles)} acting"
    last = first + timedelta(days - 1)
    premise = f"Simulated: {site.name}, the {days} days from {first} through {last}"
    if from_now:
        premise += f", starting with the patients of {local_time(known.clock, site.zone):%F %H:%M}"
    notes = subject.notes(of_wards=any(pair.baseline.part == "wards" for pair in designed))
    notes += [
        f"The change of {scenario.name} falls outside the days studied."
        for scenario, change in zip(swept, changes, strict=True)
        if (change.since or first) > last or (change.through or last) < first
    ]
    titles = {scenario.name: title_of(scenario, site) for scenario in swept}
    return Study(f"{premise}.", acting, found, notes, titles)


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
