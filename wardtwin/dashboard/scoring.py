"""The scorecard, from a process of its own: its first pass over a log would hold up the page."""

import json
import math
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from functools import reduce
from typing import Any

from prometheus_client import Metric
from prometheus_client.registry import Collector
from pydantic import BaseModel

from bus_schemas.errors import WardtwinError
from replay.scorecard.findings import Row
from wardtwin.dashboard.gauges import gauge, single
from wardtwin.dashboard.shared import Shared
from wardtwin.home import Home

PAGE_SECONDS = 30.0
SCRAPE_SECONDS = 900.0
# Each gauge's place in the scorecard's JSON, and its meaning.
_GAUGES = {
    "calibration_listings": ("delay.recent.listings", "The latest listings with an outcome."),
    "calibration_predicted_ratio": ("delay.recent.predicted", "Their mean predicted chance."),
    "calibration_admitted_ratio": ("delay.recent.admitted.value", "The share that got a bed."),
    "forecasts_scored": ("planner.total.recent.forecasts", "Forecasts of the last 28 nights."),
    "forecast_error": ("planner.total.recent.forecast", "Their mean absolute error."),
    "forecast_coverage_ratio": ("planner.total.recent.coverage", "Those within the 80% range."),
}


class ScoreView(BaseModel):
    """One agent's verdict and figures."""

    verdict: str
    summary: str
    days_to_verdict: int | None
    notes: list[str]
    rows: list[Row]


class ScorecardView(BaseModel):
    """The words of `wardtwin scorecard`, for the whole log."""

    since: date | None
    through: date | None
    notes: list[str]
    admitter: ScoreView | None
    delay: ScoreView | None
    planner: ScoreView | None


class Scoring(Collector):
    """Scores when a page asks and, more seldom, when Prometheus does. A scrape never waits."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._child: subprocess.Popen[bytes] | None = None
        self._version, self._scored_at = ("", 0), -math.inf
        self._document: dict[str, Any] = {}
        self.card = Shared(self._card, PAGE_SECONDS)

    def stop(self) -> None:
        if self._child:
            with self._child:
                self._child.kill()

    def collect(self) -> Iterator[Metric]:
        if time.monotonic() > self._scored_at + SCRAPE_SECONDS:
            self.card.refresh()
        for name, (path, meaning) in _GAUGES.items():
            yield single(name, meaning, self._figure(path))
        baselines = self._figure("planner.total.recent.baselines") or {}
        yield gauge(
            "forecast_baseline_error",
            "The error of simple rules on the same nights.",
            "baseline",
            baselines.items(),
        )

    def _figure(self, path: str) -> Any:
        return reduce(lambda part, key: part and part[key], path.split("."), self._document or None)

    def _card(self) -> ScorecardView:
        with self._home.log() as log:
            version = log.id, log.head
        if version != self._version:
            answer = self._score()
            self._document = answer["card"]
            self._version = ("", 0) if answer["more"] else version
        self._scored_at = time.monotonic()
        return ScorecardView.model_validate(self._document)

    def _score(self) -> dict[str, Any]:
        if self._child is None or self._child.poll() is not None:
            self._child = _start(self._home)
        child, line = self._child, b""
        assert child.stdin and child.stdout
        with suppress(OSError, ValueError):  # it was stopped
            os.write(child.stdin.fileno(), b"\n")
            line = child.stdout.readline()
        answer: dict[str, Any] = json.loads(line) if line.endswith(b"\n") else {}
        if "card" not in answer:
            raise WardtwinError(answer.get("problem", "scoring was stopped"))
        return answer


def _start(home: Home) -> "subprocess.Popen[bytes]":
    child = subprocess.Popen(
        [sys.executable, "-P", "-m", "wardtwin.dashboard.scoring_process", str(home.path)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        process_group=None if sys.platform == "win32" else 0,  # Ctrl-C is for the twin
    )
    if sys.platform != "win32":
        os.setpriority(os.PRIO_PROCESS, child.pid, 19)
    return child
