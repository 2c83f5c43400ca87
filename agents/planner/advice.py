"""The default planner as an agent: a plan at each midnight and bed meeting, on that forecast."""

from collections.abc import Callable

from agents.models import Model
from agents.planner.decision import choose_levers
from agents.planner.grounds import Explanation
from agents.planner.situation import Situation, situation_of
from agents.policy import Policy
from bus_schemas.messages.actions import Action, Declined
from bus_schemas.messages.envelope import Message
from bus_schemas.messages.planning import (
    Forecast,
    HuddleCalled,
    OccupancyForecast,
    OccupancyPlanned,
    Outlook,
)
from bus_schemas.messages.wards import CensusTaken
from twin.calendar import ONE_DAY, instant, local_day, meetings
from twin.forecast.levels import NoForecast
from twin.forecast.site import SiteForecast, forecast, latest_moment
from twin.history import History
from twin.history.responses import done_before
from twin.state import State

Choose = Callable[[Situation, SiteForecast], OccupancyPlanned]


def plan_moment(state: State, at: int | None = None) -> int:
    """The instant of the plan that is in force at another: the last midnight or bed meeting.

    By default that is at the latest moment that the data covers, and raises `NoForecast` if none.
    """
    at, site = latest_moment(state) if at is None else at, state.site
    day = local_day(at, site.zone)
    moments = instant(day, site.zone), *meetings(day, site.zone, site.planning.huddle_time)
    return max(moment for moment in moments if moment <= at)


def situation_at(state: State, ahead: SiteForecast) -> Situation:
    """What the planner knows at the moment of a forecast, with what staff have done by then."""
    assert ahead.forecast.made_at is not None, "a forecast that is made now says when"
    at = int(ahead.forecast.made_at.timestamp())
    return situation_of(state.site, ahead, done_before(ahead.responses, at, state.site.zone))


def policy_of(choose: Choose, *, plans_again: bool) -> Policy:
    """A planner that advises what `choose` picks. At a meeting it may only forecast."""

    def decide(state: State, event: Message, model: Model | None) -> Action:
        assert isinstance(event.data, CensusTaken | HuddleCalled)
        if isinstance(event.data, CensusTaken):
            return plan_at(state, instant(event.data.date + ONE_DAY, state.site.zone), None)
        if plans_again:
            return plan_at(state, event.at, None)
        try:
            return OccupancyForecast(forecast=for_the_log(forecast(state, event.at).forecast))
        except NoForecast as lack:
            return Declined(reason=str(lack))

    def plan_at(state: State, at: int, history: History | None) -> Action:
        at = at if plans_again else instant(local_day(at, state.site.zone), state.site.zone)
        try:
            ahead = forecast(state, at, history)
            situation = situation_at(state, ahead)
            plan = Explanation(situation, ahead, choose(situation, ahead)).plan()
        except NoForecast as lack:
            return Declined(reason=str(lack))
        return plan.model_copy(update={"forecast": for_the_log(ahead.forecast)})

    return Policy(decide, release=3, look_back=plan_at)


def for_the_log(whole: Forecast) -> Forecast:
    """The part of a forecast that the scorecard and the metrics read. No figure is changed.

    That is the total, and each unit's nights. The rest is most of its size, and any reader of the
    log can work it out again.
    """

    def nights_only(outlook: Outlook) -> Outlook:
        unread = {"parts": None, "elsewhere": None}
        nights = tuple(night.model_copy(update=unread) for night in outlook.nights)
        return outlook.model_copy(update={"hours": (), "nights": nights})

    units = {unit: nights_only(outlook) for unit, outlook in whole.units.items()}
    return whole.model_copy(update={"units": units, "groups": {}})


POLICY = policy_of(lambda situation, ahead: choose_levers(situation), plans_again=True)
