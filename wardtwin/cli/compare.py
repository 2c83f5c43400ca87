"""`compare`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from wardtwin.cli.app import DEFAULT_DATA, Csv, Data, Json, SiteFile, app
from wardtwin.reports.terminal import plain, print_json, progress


@app.command()
def compare(
    scenarios: Annotated[
        list[Path] | None, typer.Argument(help="TOML files that hold what differs from the site.")
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="KEY=VALUE",
            help="A scenario's setting: a value, a change (+2, -10%) or a range (4..8, 1..2:0.5).",
        ),
    ] = None,
    data: Data = DEFAULT_DATA,
    site: SiteFile = None,
    from_now: Annotated[
        bool, typer.Option("--from-now", help="Start from the log's beds and waitlist.")
    ] = False,
    since: Annotated[
        str | None, typer.Option("--from", metavar="DATE", help="The first day to study.")
    ] = None,
    through: Annotated[
        str | None, typer.Option(metavar="DATE", help="The last day to study.")
    ] = None,
    days: Annotated[
        int | None, typer.Option(min=1, max=36_500, help="Days to study: 365, or 28 from now.")
    ] = None,
    agents: Annotated[
        bool, typer.Option("--agents", help="Let the site's agents act, in place of staff rules.")
    ] = False,
    precision: Annotated[
        float, typer.Option(help="The widest half-interval, as a share of its metric.")
    ] = 0.05,
    max_replications: Annotated[int, typer.Option(min=2, help="Stop here at the latest.")] = 200,
    seed: Annotated[int, typer.Option(help="Another seed gives other patients.")] = 1,
    jobs: Annotated[int | None, typer.Option(min=1, help="Cores to use; by default all.")] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
    ] = None,
    engine: Annotated[
        Literal["auto", "simpy"], typer.Option(help="simpy leaves the compiled kernels out.")
    ] = "auto",
    csv: Csv = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write an HTML report with charts.")
    ] = None,
    json: Json = False,
) -> None:
    """Ask what if: compare scenarios with the site, on the same simulated patients."""
    from wardtwin.reports.output import Terminal
    from wardtwin.studies import Scenario, output
    from wardtwin.studies.study import run_study

    study = run_study(
        *(scenarios or ()),
        *([Scenario.from_settings(settings)] if settings else ()),
        site=site,
        data=data,
        from_now=from_now,
        since=since,
        through=through,
        days=days,
        agents=agents,
        precision=precision,
        max_replications=max_replications,
        seed=seed,
        jobs=jobs,
        scheduler=scheduler,
        engine=engine,
        progress=progress,
    )
    if json:
        print_json(study.rows())
        for note in (*study.endless(), *study.notes):
            print(plain(note), file=sys.stderr)
    else:
        output.tell_study(Terminal(), study)
    study.table().write(csv)
    if report:
        output.write_report(study, report)
