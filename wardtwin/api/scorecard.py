"""The agents' advice, set against what happened."""

from datetime import date
from typing import TYPE_CHECKING

from agents.planner import DEFAULT
from agents.policy import Progress, quietly
from bus_schemas.errors import BadInput
from bus_schemas.messages.configuration import Configured
from bus_schemas.messages.intake import Undone
from bus_schemas.messages.wards import CapacityChanged
from replay.scorecard import Scorecard
from replay.scorecard.findings import AGENT_NAMES
from replay.scorecard.log_scorer import LogScorer
from replay.scorecard.savings import Savings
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
_PREMISES = [each.TYPE for each in (Configured, CapacityChanged, Undone)]


def scorecard(
    self: DataDirectory, since: When | None = None, savings: bool = True
) -> "pd.DataFrame":
    """Set the agents' advice against what happened, and say whether it is worth taking.

    Parameters
    ----------
    since
        Score the advice from this day on. By default all that was logged, and the last year or two
        of imported history, about which each agent is asked afterwards.
    savings
        With real data and known beds, also fit a twin and estimate what the plans would save.
        That can take a minute or two.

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
    return scorecard_rows(score_log(self.home, as_day(since, "since"), savings=savings)).frame()


def score_log(
    home: Home, since: date | None = None, progress: Progress = quietly, savings: bool = True
) -> Scorecard:
    """The scorecard of the advice from `since` on. The parameters are those of `scorecard`."""
    return HomeScorer(home, since).card(progress, savings)


class HomeScorer:
    """A data directory's scorecard, with the fitted twin's estimate. Later calls are quick.

    The estimate is made again after a change of settings or beds, and once a week of the log.
    """

    def __init__(self, home: Home, since: date | None = None) -> None:
        self._home, self._scorer = home, LogScorer(home.models, since)
        self._estimated_for: object = None
        self._estimate: Savings | str = ""

    def card(self, progress: Progress = quietly, savings: bool = True) -> Scorecard:
        with self._home.log() as log:
            card = self._scorer.card(log, progress)
            premises = [each.seq for each in log.events(types=_PREMISES)], log.id
        score = card.planner
        if not (savings and card.origin == "real" and card.through and score and score.units):
            return card
        if not score.beds_known:
            estimate: Savings | str = "no ward's beds are known; `wardtwin capacity` gives them"
        elif card.policies["planner"][-1] != DEFAULT:
            estimate = f"the twin plays only the planner {DEFAULT}"
        else:
            estimate = self._savings((premises, card.through.isocalendar()[:2]), progress)
        score = score.model_copy(update={"notes": [*score.notes]})
        if isinstance(estimate, str):
            score.notes.append(f"There is no estimate of what the plans would save: {estimate}.")
        else:
            score.estimated_savings = estimate
            score.summary += f" {estimate.sentence()}"
            score.notes.append(estimate.note())
        return card.model_copy(update={"planner": score})

    def _savings(self, key: object, progress: Progress) -> Savings | str:
        from wardtwin.studies.savings import fitted_savings  # numba is slow to import

        if key != self._estimated_for:
            try:
                self._estimate = fitted_savings(self._home, progress)
            except BadInput as lack:
                self._estimate = str(lack).rstrip(".")
            self._estimated_for = key
        return self._estimate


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
