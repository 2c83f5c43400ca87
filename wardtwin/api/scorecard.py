"""The agents' advice, set against what happened."""

from datetime import date
from typing import TYPE_CHECKING

from replay.log.backup import intact_since
from replay.scorecard import Scorecard
from replay.scorecard import scorecard as score_events
from wardtwin.api.arguments import When, as_day
from wardtwin.api.directory import DataDirectory
from wardtwin.home import Home
from wardtwin.reports.rows import Rows

if TYPE_CHECKING:
    import pandas as pd

COLUMNS = {
    "agent": str,
    "challenger": bool,
    **dict.fromkeys(("verdict", "measure", "value", "basis"), str),
}


def scorecard(self: DataDirectory, since: When | None = None) -> "pd.DataFrame":
    """Set the agents' advice against what happened, and say whether it is worth taking.

    Parameters
    ----------
    since
        Score the advice from this day on. By default all of it.

    Returns
    -------
    DataFrame
        A row for each `agent` and `measure`, with the agent's `verdict`. `value` is text, with
        its 95% interval. `basis` is "observed", or "estimate" if it rests on a model. Imported
        history asks no agent, so it has only summaries that say so.

    Examples
    --------
    >>> simulated.scorecard().query("measure == 'Summary'").agent.tolist()
    ['delay', 'planner']
    """
    return scorecard_rows(score_log(self.home, as_day(since, "since"))).frame()


def score_log(home: Home, since: date | None = None) -> Scorecard:
    """The scorecard of the advice that was given from `since` on."""
    with home.log() as log:
        return score_events(log.events(), home.models, intact_since(log, since))


def scorecard_rows(card: Scorecard) -> Rows:
    """Each agent's summary and then its figures. Challengers come last."""
    records = (
        {"agent": role, "challenger": panel is not card, "verdict": score.verdict, **row}
        for panel in (card, card.challengers)
        for role, score in panel.scores().items()
        for row in ({"measure": "Summary", "value": score.summary}, *map(dict, score.rows))
    )
    return Rows(COLUMNS, records, card.notes)
