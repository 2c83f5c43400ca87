"""What `train` and `reproduce` found, as rows for `--csv`."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields
from typing import TYPE_CHECKING, Any

from wardtwin.reports.rows import Rows

if TYPE_CHECKING:  # some of these import PyTorch
    from agents.admitter.appraisal import Appraisal
    from agents.admitter.no_show_training import NoShowFindings
    from agents.admitter.paper.reproduction import ClinicReproduction
    from agents.delay.paper.reproduction import WardReproduction
    from agents.delay.scores import DelayMeasures
    from agents.planner.paper.reproduction import OccupancyReproduction

Cell = tuple[str, str, str, str, float | None]
WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")


def admitter_rows(scores: Iterable[tuple[list[str], "Appraisal"]]) -> Rows:
    """The expected ledger of each group of providers."""
    columns = {"providers": str, "hdqn": float, "staff_rule": float, "optimum": float}
    return Rows(columns, ({"providers": ", ".join(names), **vars(s)} for names, s in scores))


def no_show_rows(found: "NoShowFindings") -> Rows:
    """Each model's score in the validation, and the winner's in the test."""
    scores = [
        *(("validation", name, score) for name, score in found.validation.items()),
        ("test", found.winner, found.test),
        ("test without same-day bookings", found.winner, found.test_without_same_day),
        ("test", "baseline", found.baseline),
    ]
    return Rows(
        {"stage": str, "model": str, "bookings": int, "auc": float, "brier": float},
        ({"stage": stage, "model": model, **vars(s)} for stage, model, s in scores if s),
    )


def delay_rows(scores: Mapping[str, "DelayMeasures"]) -> Rows:
    """Each predictor's scores."""
    measures = {field.name: float for score in scores.values() for field in fields(score)}
    return Rows(
        {"predictor": str, **measures, "patients": int},
        ({"predictor": name, **vars(score)} for name, score in scores.items()),
    )


def clinic_paper_rows(found: "ClinicReproduction") -> Rows:
    """The expected ledger of each policy at each demand."""
    return Rows(
        {"demand": str, "policy": str, "ledger": float},
        (
            {"demand": demand, "policy": policy, "ledger": ledger}
            for demand, experiment in found.experiments.items()
            for policy, ledger in experiment.ledgers.items()
        ),
    )


def ward_paper_rows(found: "WardReproduction") -> Rows:
    """A row for each figure of the paper's tables, and for ours beside it."""
    rows: list[tuple[str, str, Any]] = [
        *(("2", row.patient_class, row) for row in found.table2),
        *(("3", f"{row.patients}, {row.model}", row) for row in found.table3),
        *(("4", f"{row.patients}, {row.model}", row) for row in found.table4),
    ]
    cells: list[Cell] = [
        (f"table {number}", name, measure, source, value)
        for number, name, row in rows
        for source, figures in vars(row).items()
        if isinstance(figures, Mapping)
        for measure, value in figures.items()
    ]
    cells += [
        ("importance", row.kind, measure, "ours", value)
        for row in found.importance
        for measure, value in vars(row).items()
        if measure != "kind"
    ]
    return _long(cells)


def occupancy_paper_rows(found: "OccupancyReproduction") -> Rows:
    """A row for each figure of the paper's tables, and for ours beside it."""
    from twin.forecast.bands import BANDS

    def week(table: str, row: str, source: str, values: Iterable[float | None]) -> Iterator[Cell]:
        return ((table, row, day, source, v) for day, v in zip(WEEKDAYS, values, strict=True))

    cells = list(week("weekly_gaps", "all", "ours", found.weekly_gaps))
    for source, side in (("paper", found.paper), ("ours", found.ours)):
        for band, removals in side.removals.items():
            cells += week("removals", band, source, removals)
        for at, band in enumerate(BANDS):
            cells += week("steady_without", band, source, (day[at] for day in side.steady_without))
            cells += week("steady_with", band, source, (day[at] for day in side.steady_with))
        cells += week("validation_index", "all", source, side.validation_index)
    return _long(cells)


def _long(cells: Iterable[Cell]) -> Rows:
    columns = {"table": str, "row": str, "column": str, "source": str, "value": float}
    return Rows(columns, (dict(zip(columns, cell, strict=True)) for cell in cells))
