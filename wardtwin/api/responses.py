"""Recording what staff did about the planner's advice, and listing what was recorded."""

from collections.abc import Iterable
from datetime import date, datetime
from typing import TYPE_CHECKING, get_args

from agents.planner.advice import plan_moment
from bus_schemas.errors import BadInput
from bus_schemas.messages.planning import OccupancyPlanned
from bus_schemas.messages.responses import Responded, ResponseOutcome, advised_actions, made_at
from replay.log import EventLog
from replay.log.history import history_of, standing_responses
from twin.calendar import instant, local_day, local_time
from twin.forecast.levels import NoForecast
from twin.forecast.site import state_suffices
from twin.state import State
from wardtwin.api.arguments import When, as_day, as_moment
from wardtwin.api.directory import DataDirectory
from wardtwin.api.past_plans import asked_plan, logged_plan
from wardtwin.home import Home
from wardtwin.intake.write_queue import Announce, submit
from wardtwin.reports.rows import Rows

if TYPE_CHECKING:
    import pandas as pd

COLUMNS = {
    "plan": datetime,
    "unit": str,
    "lever": str,
    "advised": int,
    "outcome": str,
    "done": int,
    "reason": str,
}
OUTCOMES: tuple[ResponseOutcome, ...] = get_args(ResponseOutcome)


def respond(
    self: DataDirectory,
    unit: str,
    lever: str,
    outcome: str,
    done: int | None = None,
    reason: str | None = None,
    plan: When | None = None,
) -> "pd.DataFrame":
    """Record what staff did about one action of a plan. To correct it, respond again.

    Parameters
    ----------
    unit
        The ward that the advice was for.
    lever
        The action, by its column in `plan()`, such as "early_discharges".
    outcome
        "done", "partly" or "declined". "withdrawn" takes back a response that was a slip.
    done
        With "partly", how many were carried out.
    reason
        Why not all, from the site's `planning.response_reasons`. "declined" needs one.
    plan
        The time of the plan, or a day for that day's last. By default the latest plan.

    Returns
    -------
    DataFrame
        The row that was recorded, as in `responses()`.

    Examples
    --------
    Only what a plan advised can be responded to.

    >>> hospital.respond("maternity", "early_discharges", "partly", done=2)  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    bus_schemas.errors.BadInput: the plan of 2025-05-01 00:00 has no early_discharges for ...
    """
    when = as_moment(plan, "plan")
    recorded = record_response(self.home, unit, lever, outcome, done, reason, when)
    return response_rows([recorded]).frame()


def responses(self: DataDirectory, since: When | None = None) -> "pd.DataFrame":
    """List staff's responses to advice, as last corrected.

    Parameters
    ----------
    since
        Only those to the plans of this day and later.

    Returns
    -------
    DataFrame
        A row for each action that has a response: the time of its `plan`, the `unit` and `lever`,
        how many were `advised` and how many `done`, the `outcome` and any `reason`.

    Examples
    --------
    >>> hospital.responses().columns.tolist()
    ['plan', 'unit', 'lever', 'advised', 'outcome', 'done', 'reason']
    """
    return response_rows(list_responses(self.home, as_day(since, "since"))).frame()


def response_rows(found: Iterable[Responded]) -> Rows:
    """A row for each response."""
    return Rows(COLUMNS, map(dict, found))


def list_responses(home: Home, since: date | None = None) -> list[Responded]:
    """The responses that stand, in the order of their plans."""
    with home.log() as log:
        found = standing_responses(log).values()
    wanted = (each for each in found if each.plan.date() >= (since or date.min))
    return sorted(wanted, key=lambda each: (each.plan, each.unit, each.lever))


def record_response(
    home: Home,
    unit: str,
    lever: str,
    outcome: str,
    done: int | None = None,
    reason: str | None = None,
    plan: date | datetime | None = None,
    advised: int | None = None,
) -> Responded:
    """Check a response against its plan and log it, whether or not a twin is running.

    The parameters are those of `Hospital.respond`. `advised` is the number that staff were shown:
    if the plan has another, the response is refused. Repeating a response logs nothing.
    """
    with home.log() as log:
        state, standing = log.state(), standing_responses(log)
        planned, actions = _plan_at(log, state, plan, standing.values())
    counts = {(_folded(name), _folded(kind)): (name, kind) for name, kind in actions}
    action = (unit, lever) if (unit, lever) in actions else counts.get(_both(unit, lever))
    title = f"the plan of {planned:%Y-%m-%d %H:%M}"
    if action is None:
        listed = ", ".join(f"{kind} for {name}" for name, kind in actions) or "no lever"
        raise BadInput(f"{title} has no {lever!s:.64} for {unit!s:.200}: it advises {listed}")
    if advised not in (None, actions[action]):
        raise BadInput(f"{title} advises {actions[action]}, not {advised}: look at it again")
    chosen = _outcome(outcome)
    response = Responded(
        plan=planned,
        unit=action[0],
        lever=action[1],
        advised=actions[action],
        outcome=chosen,
        done=_done(chosen, done, actions[action]),
        reason=_reason(chosen, reason, state.site.planning.response_reasons),
    )
    before = standing.get(response.action)
    if response != before and (before or chosen != "withdrawn"):
        submit(home, Announce(news=(response,)))
    return response


def _plan_at(
    log: EventLog, state: State, when: date | datetime | None, standing: Iterable[Responded]
) -> tuple[datetime, dict[tuple[str, str], int]]:
    """When a plan was made, and its actions. Those that have a response stay as they were then.

    It is the logged plan that was in force. Where none was logged, the planner is asked.
    """
    if not state.seq:
        raise BadInput("this data directory has no hospital yet, so there is no plan")
    zone = state.site.zone
    try:
        latest = plan_moment(state)
    except NoForecast as lack:
        raise BadInput(f"there is no plan: {lack}") from None
    if isinstance(when, datetime):
        at = int(when.replace(tzinfo=when.tzinfo or zone).timestamp())
        day = local_day(at, zone)
    else:
        day = when or local_day(latest, zone)
        at = instant(day, zone)
    logged = logged_plan(log, zone, day, at if isinstance(when, datetime) else None)
    plan: OccupancyPlanned | str
    if isinstance(when, datetime):
        at = plan_moment(state, at)
    elif day == local_day(latest, zone):
        at = latest
    if logged and made_at(logged.plan, zone).timestamp() >= at:
        plan = logged.plan
    else:  # an import logs no plan for a meeting, yet `plan` shows one
        plan = _asked(log, state, at)
        plan = logged.plan if logged and isinstance(plan, str) else plan
    planned = made_at(plan, zone) if isinstance(plan, OccupancyPlanned) else local_time(at, zone)
    answered = {(each.unit, each.lever): each.advised for each in standing if each.plan == planned}
    if isinstance(plan, OccupancyPlanned):
        return planned, advised_actions(plan) | answered
    if answered:
        return planned, answered
    raise BadInput(f"there is no plan for {planned:%Y-%m-%d %H:%M}: {plan}")


def _asked(log: EventLog, state: State, at: int) -> OccupancyPlanned | str:
    if at > state.clock:
        return "the data ends before then"
    return asked_plan(state, at, None if state_suffices(state, at) else history_of(log, state.seq))


def _folded(words: object) -> str:
    """Words as people may type them: in any letter case, and with any of three separators."""
    return " ".join(str(words).casefold().replace("_", " ").replace("-", " ").split())


def _both(unit: str, lever: str) -> tuple[str, str]:
    return _folded(unit), _folded(lever)


def _outcome(given: str) -> ResponseOutcome:
    for outcome in OUTCOMES:
        if _folded(given) == outcome:
            return outcome
    raise BadInput(f"the outcome must be one of {', '.join(OUTCOMES)}")


def _done(outcome: ResponseOutcome, done: int | None, advised: int) -> int:
    if outcome != "partly":
        count = advised if outcome == "done" else 0
        if done not in (None, count):
            raise BadInput(
                f"{outcome} means {count} of the {advised} advised: for some, use partly"
            )
        return count
    if advised == 1:
        raise BadInput("only one was advised, so it is either done or declined")
    if done is None or done not in range(1, advised):
        raise BadInput(f"partly needs how many of the {advised} were done: 1 to {advised - 1}")
    return int(done)


def _reason(outcome: ResponseOutcome, given: str | None, reasons: tuple[str, ...]) -> str | None:
    """The site's own spelling. What was given is never repeated, since it may be free text."""
    if not given and outcome != "declined":
        return None
    if outcome in ("done", "withdrawn"):
        raise BadInput("a reason goes only with partly or declined")
    for reason in reasons:
        if given and _folded(given) == _folded(reason):
            return reason
    raise BadInput(f"give a reason from planning.response_reasons: {'; '.join(reasons)}")
