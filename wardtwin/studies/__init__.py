"""What-if studies: scenarios against a baseline, on the same simulated patients."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wardtwin.studies.scenario import Scenario

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["Scenario", "compare"]


def compare(
    *scenarios: Scenario | Path | str | Mapping[str, Any], **options: Any
) -> "pd.DataFrame":
    """Run a study, and return a row for each scenario, metric and group.

    The options are those of `wardtwin.studies.study.run_study`.
    """
    from wardtwin.studies.study import run_study  # a worker needs only its own part

    return run_study(*scenarios, **options).frame()
