"""The agents' advice, set against what happened."""

from datetime import date
from typing import TYPE_CHECKING

from agents.policy import Progress, quietly
from replay.scorecard import Scorecard
from replay.scorecard.findings import AGENT_NAMES
from replay.scorecard.log_scorer import LogScorer
from wardtwin.api.arguments import When, as_day
from wardtwin.api.directory import DataDirectory
from wardtwin.home import Home
from wardtwin.reports.rows import Rows

if TYPE_CHECKING:
    import pandas as pd

COLUMNS = {
    "agent": str,
    "name": str,
    "challenger": bool,
    **dict.fromkeys(("verdict", "measure", "value", "basis"), str),
    **dict.fromkeys(("number", "low", "high"), float),
    "among": int | None,
    "yardstick": float,
}


def scorecard(self: DataDirectory, since: When | None = None) -> "pd.DataFrame":
    """Set the agents' advice against what happened, and say whether it is worth taking.

    Parameters
    ----------
    since
        Score the advice from this day on. By default all that was logged, and the last year or two
        of imported history, about which each agent is asked afterwards.

    Returns
    -------
    DataFrame
        A row for each `agent` and `measure`, with the agent's `verdict`. `value` is the figure in
        words, and `number` the figure itself. It may have a 95% interval from `low` to `high`, be
        a count `among` so many, or stand beside a `yardstick`. `basis` is "observed", or
        "estimate" if it rests on a model.

    Examples
    --------
    >>> simulated.scorecard().query("measure == 'Summary'").agent.tolist()
    ['delay', 'planner']
    """
    return scorecard_rows(score_log(self.home, as_day(since, "since"))).frame()


def score_log(home: Home, since: date | None = None, progress: Progress = quietly) -> Scorecard:
    """The scorecard of the advice that was given from `since` on."""
    with home.log() as log:
        return LogScorer(home.models, since).card(log, progress)


def scorecard_rows(card: Scorecard) -> Rows:
    """Each agent's summary and then its figures. Challengers come last."""
    records = (
        {
            "agent": role,
            "name": AGENT_NAMES[role],
            "challenger": panel is not card,
            "verdict": score.verdict,
            **row,
        }
        for panel in (card, card.challengers)
        for role, score in panel.scores().items()
        for row in ({"measure": "Summary", "value": score.summary}, *map(dict, score.rows))
    )
    return Rows(COLUMNS, records, card.notes)
