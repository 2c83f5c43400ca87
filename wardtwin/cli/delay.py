"""`waits`, `train delay` and `reproduce ward`."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from bus_schemas.errors import BadInput
from wardtwin.cli.app import (
    DEFAULT_DATA,
    Csv,
    Data,
    Json,
    SiteFile,
    TrialSite,
    app,
    reproduce,
    site_of,
    train,
)
from wardtwin.reports.terminal import print_json, print_table, progress, say

if TYPE_CHECKING:
    from agents.delay.chances import Chance
    from agents.delay.long_waits import LongWaits
    from agents.delay.paper.reproduction import PaperAccuracy
    from wardtwin.api.waits import NewcomerWait, WaitingList

Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Seeds the runs and the fitting.")]


@app.command()
def waits(
    data: Data = DEFAULT_DATA,
    site: TrialSite = None,
    patient_class: Annotated[
        str | None,
        typer.Option("--class", metavar="NAME", help="Answer for one who would join today."),
    ] = None,
    within: Annotated[
        float | None,
        typer.Option(metavar="DAYS", help="With --class: count only a bed within so many days."),
    ] = None,
    listing: Annotated[
        str | None,
        typer.Option("--id", metavar="ID", help="Only the listing with this id in the extract."),
    ] = None,
    long: Annotated[
        bool, typer.Option("--long", help="Only the long waits of the next 12 months.")
    ] = False,
    over_weeks: Annotated[
        list[int] | None,
        typer.Option(metavar="WEEKS", help="A wait that counts as long, in place of the site's."),
    ] = None,
    target: Annotated[
        int | None, typer.Option(metavar="PATIENTS", help="How many long waiters may be left.")
    ] = None,
    by: Annotated[
        str | None, typer.Option(metavar="DATE", help="When the target is to be met.")
    ] = None,
    csv: Csv = None,
    json: Json = False,
) -> None:
    """Give the chance and the time of admission for everyone on the waitlist.

    It ends with how many will have waited too long in each coming month, and the further
    operations that would bring that to a target. --over-weeks, --target and --by imply --long.
    """
    from wardtwin.api.arguments import as_day
    from wardtwin.api.long_waits import long_wait_rows, predict_long_waits
    from wardtwin.api.waits import WaitingList, predict_waits
    from wardtwin.home import Home

    home, trial = Home(data), site_of(site)
    if long or over_weeks or by or target is not None:
        if patient_class or listing or within is not None:
            raise BadInput(
                "long waits are those of the whole list: leave out --class, --within and --id"
            )
        outlook = predict_long_waits(home, trial, over_weeks or (), target or 0, as_day(by, "--by"))
        long_wait_rows(outlook).write(csv)
        return print_json(outlook) if json else _print_long_waits(outlook)
    answer = predict_waits(home, trial, patient_class, within, listing)
    answer.rows().write(csv)
    if json:
        print_json(answer.document())
    elif isinstance(answer, WaitingList):
        _print_list(answer)
        if answer.patients and listing is None:
            _print_long_waits(predict_long_waits(home, trial))
    else:
        _print_newcomer(answer)


def _print_long_waits(outlook: "LongWaits") -> None:
    weeks = dict.fromkeys(each.over_weeks for each in outlook.counts)
    if outlook.remedies and not any(each.high for each in outlook.counts):
        say(f"Nobody is expected to wait over {min(weeks)} weeks in the next 12 months.")
    else:
        for limit in weeks:
            today, *later = (each for each in outlook.counts if each.over_weeks == limit)
            ahead = f"; expect {later[-1].patients:,} on {later[-1].date}" if later else ""
            over = f"{limit} week{'s' * (limit != 1)}"
            say(f"Waiting over {over}: {today.patients:,} on {today.date}{ahead}.")
        for remedy in outlook.remedies:
            say(str(remedy))
        _print_months(outlook, weeks)
    if outlook.operations_a_week:
        say(f"The list gets {outlook.operations_a_week:g} operations a week.")
    for note in outlook.notes:
        say(note)


def _print_months(outlook: "LongWaits", weeks: Iterable[int]) -> None:
    days: dict[str, list[str]] = {}
    for each in outlook.counts:
        spread = f" ({each.low:,} to {each.high:,})" if each.low < each.high else ""
        days.setdefault(str(each.date), []).append(f"{each.patients:,}{spread}")
    print_table(
        ["on", *(f"over {each} weeks" for each in weeks)],
        [(day, *cells) for day, cells in days.items()],
        "Patients who will have waited too long, with the 80% range:",
    )


def _print_list(answer: "WaitingList") -> None:
    if not (listed := answer.patients):
        return say(f"Nobody is on the waitlist {_as_of(answer)}.")
    print_table(
        ["class", "place", "patient", "waited", "chance", "bed in", "80% range", ""],
        [
            (w.patient_class, w.place, w.subject[:16], f"{w.waited_days:.1f}", *_cells(w.chance))
            for w in listed
        ],
        f"{len(listed):,} waiting {_as_of(answer)}.\nThe chance is of a bed before leaving "
        "the list, at a deadline or otherwise. Times are in days, and hold if a bed comes.",
    )
    for note in answer.notes:
        say(note)


def _print_newcomer(answer: "NewcomerWait") -> None:
    name, within = answer.patient_class, answer.within_days
    share, median, spread, reason = _cells(answer.chance)
    when = "before leaving the list" if within is None else f"within {within:g} days"
    say(f"For a patient of class {name} who joins {_as_of(answer)}:")
    say(f"No prediction: {reason}." if reason else f"The chance of a bed {when} is {share}.")
    if median:
        say(f"If so, the wait is about {median} days (80% range: {spread}).")
    for note in answer.notes:
        say(note)


def _as_of(answer: "WaitingList | NewcomerWait") -> str:
    return f"at {answer.at:%Y-%m-%d %H:%M}, the log's latest time"


def _cells(chance: "Chance") -> tuple[str, str, str, str]:
    if chance.p_admit is None:
        return "", "", "", chance.reason or ""
    # Some hundreds of rollouts cannot show that something is certain.
    share = {"0%": "under 1%", "100%": "over 99%"}.get(text := f"{chance.p_admit:.0%}", text)
    if not (days := chance.wait_days):
        return share, "", "", ""
    return share, f"{days.p50:.1f}", f"{days.p10:.1f} to {days.p90:.1f}", ""


@train.command("delay")
def train_delay(
    data: Data = DEFAULT_DATA,
    site: SiteFile = None,
    policy: Annotated[
        Literal["learned", "paper"], typer.Option(help="Our calibrated network, or the paper's.")
    ] = "learned",
    seed: Seed = 0,
    csv: Csv = None,
    json: Json = False,
) -> None:
    """Train a delay predictor on simulated runs of the waitlist ward, and try it on another.

    The default predictor, rollouts, needs no training. Choose this one with `delay = "learned"`
    or `delay = "paper"` under [agents] in the site file.
    """
    from agents.delay.obstacles import waitlist_of
    from agents.delay.trial import train_and_try
    from wardtwin.api.training import adopt, site_to_train_for
    from wardtwin.home import Home
    from wardtwin.reports.model_rows import delay_rows

    home = Home(data)
    ward = waitlist_of(site_to_train_for(home, site_of(site)))
    model, scores = train_and_try(ward, policy, seed, progress)
    outcome = adopt(home, "delay", policy, model)
    delay_rows(scores).write(csv)
    if json:
        return print_json({"policy": policy, "model": home.models.save(model), "scores": scores})
    print_table(
        ["predictor", "AUC", "Brier", "calibration error", "wait error, days", "80% covers"],
        [(name, *map(_figure, list(asdict(each).values())[1:])) for name, each in scores.items()],
        f"On {scores[policy].patients:,} patients of a separate simulated run:",
    )
    say(outcome)


@reproduce.command("ward")
def reproduce_ward(
    days: Annotated[int, typer.Option(min=500, max=2500, help="The length of a run.")] = 2500,
    seed: Seed = 0,
    csv: Csv = None,
    json: Json = False,
) -> None:
    """Tables 2 to 4 of Baldwa et al. (2020) beside ours. It takes a minute or two."""
    from agents.delay.paper.reproduction import REPLICATIONS, TOP_LEVELS, reproduce
    from wardtwin.reports.model_rows import ward_paper_rows

    result = reproduce(days, seed, progress)
    ward_paper_rows(result).write(csv)
    if json:
        return print_json(result)
    print_table(
        ["class", "admitted %, paper", "ours", "wait, paper", "ours", "a week, paper", "ours"],
        [
            [row.patient_class]
            + [
                cell
                for key, printed in row.paper.items()
                for cell in (f"{printed:.2f}", f"{row.ours[key]:.2f} ({row.sd[key]:.2f})")
            ]
            for row in result.table2
        ],
        f"Table 2. Outcomes: mean (SD) of {REPLICATIONS} runs of {days:,} days; waits in days",
    )
    say(
        f"\nThe models learn from one run of {result.training_patients:,} patients. The paper "
        "tests on a random fifth of that run, whose neighbours in time were taught. The separate "
        f"run has {result.separate_patients:,} patients. Rollouts from the true state are the "
        "ceiling for any predictor."
    )
    _print_accuracies(result.table3, "Table 3. Admitted in time? AUC, precision, recall")
    _print_accuracies(result.table4, "Table 4. The wait: mean absolute and RMS error in days")
    print_table(
        ["features", "number", "top splits", "AUC lost, random split", "on the separate run"],
        [list(asdict(row).values()) for row in result.importance],
        f"\nWhat matters: splits in the single tree's top {TOP_LEVELS} levels, and the AUC that "
        "the boosted trees lose when the features are shuffled",
    )


def _print_accuracies(rows: "list[PaperAccuracy]", title: str) -> None:
    def cell(figures: Mapping[str, float | None]) -> str:
        return " ".join(_figure(value, 2) for value in figures.values())

    print_table(
        ["patients", "model", "paper", "random split", "separate run", "rollouts"],
        [
            (r.patients, r.model, *map(cell, (r.paper, r.random_split, r.separate_run, r.rollouts)))
            for r in rows
        ],
        f"\n{title}",
    )


def _figure(value: float | None, digits: int = 3) -> str:
    return "-" if value is None else f"{value:.{digits}f}"
