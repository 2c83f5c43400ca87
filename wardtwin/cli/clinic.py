"""`train admitter`, `train no-show` and `reproduce clinic`."""

from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

import typer

from bus_schemas.errors import WardtwinError
from wardtwin.cli.app import (
    DEFAULT_DATA,
    Csv,
    Data,
    Json,
    SiteFile,
    in_a_folder,
    reproduce,
    site_of,
    train,
)
from wardtwin.reports.terminal import print_json, print_table, progress, say

Seed = Annotated[int, typer.Option(min=0, help="The seed of the training.")]


def _out(summary: str) -> object:
    return typer.Option(metavar="FILE", dir_okay=False, callback=in_a_folder, help=summary)


@train.command()
def admitter(
    data: Data = DEFAULT_DATA,
    site: SiteFile = None,
    seed: Seed = 1,
    out: Annotated[Path | None, _out("Only write the model here, and leave the site's.")] = None,
    csv: Csv = None,
    json: Json = False,
) -> None:
    """Train the admitter's HDQN from scratch, and score it against the exact optimum."""
    from agents.admitter.appraisal import appraise
    from wardtwin.api.clinic_training import require_clinic, trained_admitter, write_model
    from wardtwin.api.training import adopt, site_to_train_for
    from wardtwin.home import Home
    from wardtwin.reports.model_rows import admitter_rows

    home = Home(data)
    clinic = require_clinic(site_to_train_for(home, site_of(site)).clinic)
    trained = trained_admitter(home, clinic, seed, progress)
    model = trained.to_model()
    outcome = write_model(model, out) if out else adopt(home, "admitter", "hdqn", model)
    if site and not out:
        outcome += " Start the twin with the same --site."
    scores = [
        ([name or "(unlisted)" for name in names], appraise(network, clinic.staff_admit_below))
        for names, network in progress(list(trained.networks.items()), "Solving exactly")
    ]
    admitter_rows(scores).write(csv)
    if json:
        networks = [{"providers": names, **asdict(score)} for names, score in scores]
        return print_json({"networks": networks, "outcome": outcome})
    print_table(
        ["providers", "HDQN", "staff rule", "optimum"],
        [(", ".join(names), *(_figure(n, 2) for n in asdict(s).values())) for names, s in scores],
        "Expected ledger per session, in simulation",
    )
    return say(outcome)


@train.command("no-show")
def no_show(
    data: Data = DEFAULT_DATA,
    test_from: Annotated[
        datetime | None,
        typer.Option(
            formats=["%Y-%m-%d"],
            metavar="DATE",
            help="Train before this day and test from it. By default, test on the last fifth.",
        ),
    ] = None,
    csv: Csv = None,
    json: Json = False,
) -> None:
    """Learn from the log's appointments who stays away, for the admitter's risk level."""
    from wardtwin.api.clinic_training import adopt_no_show
    from wardtwin.home import Home
    from wardtwin.reports.model_rows import no_show_rows

    found, outcome = adopt_no_show(Home(data), test_from.date() if test_from else None, progress)
    no_show_rows(found).write(csv)
    if json:
        print_json({**asdict(found), "outcome": outcome})
    else:
        winner = found.winner.replace("_", " ")
        tests = {
            winner: found.test,
            f"{winner}, without same-day bookings": found.test_without_same_day,
            "baseline: the same chance for all": found.baseline,
        }
        for title, scores in (
            (f"Choosing, on the days from {found.validation_from}", found.validation.items()),
            (f"\nTesting, on the days from {found.test_from}", tests.items()),
        ):
            rows = [
                (name.replace("_", " "), f"{s.bookings:,}", _figure(s.auc, 3), _figure(s.brier, 4))
                for name, s in scores
                if s
            ]
            print_table(["", "bookings", "AUC", "Brier"], rows, title)
        say(f"\nTraits: {', '.join(found.traits) or 'none'}.\n{outcome or ''}".rstrip())
    if outcome is None:
        raise WardtwinError(
            "the model does not beat the baseline in the test, so it was not adopted"
        )


@reproduce.command()
def clinic(
    data: Data = DEFAULT_DATA,
    seed: Seed = 1,
    reward: Annotated[
        Literal["ledger", "paper"], typer.Option(help="What the paper's three learners train on.")
    ] = "ledger",
    effort: Annotated[
        float, typer.Option(min=0.01, max=100, help="Multiply the length of all training.")
    ] = 1.0,
    out: Annotated[
        Path | None, _out("The report. By default reports/clinic.html in --data.")
    ] = None,
    csv: Csv = None,
    json: Json = False,
) -> None:
    """Train the clinic paper's learners from scratch, and score them against the exact optimum."""
    from agents.admitter.paper import reproduction
    from agents.admitter.paper.claims import claims
    from wardtwin.home import Home
    from wardtwin.reports.clinic_paper import clinic_report, ledger_table, verdict_table
    from wardtwin.reports.model_rows import clinic_paper_rows

    out = out or (None if json else Home(data).folder("reports") / "clinic.html")
    found = reproduction.reproduce(seed, reward, effort, progress)
    judged = claims(found)
    if out:
        settings = f"Trained with --seed {seed} --reward {reward} --effort {effort:g}."
        clinic_report(found, judged, settings).write(out)
    clinic_paper_rows(found).write(csv)
    if json:
        ledgers = {
            demand: {name: round(ledger, 2) for name, ledger in experiment.ledgers.items()}
            for demand, experiment in found.experiments.items()
        }
        return print_json({**ledgers, "claims": judged})
    print_table(*ledger_table(found), "Exact expected ledger of the plain session")
    print_table(*verdict_table(judged), " ")
    return say(f"\nThe report is {out}.")


def _figure(value: float | None, places: int) -> str:
    return "unknown" if value is None else f"{value:.{places}f}"
