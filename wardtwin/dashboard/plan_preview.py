"""The planner's answer to a census that came as imported history, which asks no agent."""

import logging
from datetime import date

from agents.models import ModelStore
from agents.roster import policy
from bus_schemas.messages.actions import Action, Declined
from bus_schemas.messages.wards import CensusTaken
from twin.calendar import ONE_DAY, local_day
from twin.state import Draft, State
from twin.state.census import Day
from wardtwin.dashboard.recent import AgentActivity


class PlanPreview:
    """Asks the log's planner once for each such census. The answer is shown, and never logged."""

    def __init__(self, models: ModelStore) -> None:
        self._models = models
        self._asked: object = None
        self._answer: Action | None = None

    def answer(self, state: State, record: AgentActivity) -> Action | None:
        today = local_day(state.clock, state.site.zone)
        census = state.census.days.get(today - ONE_DAY)
        was_asked = record.asked_on == today or (
            state.wards.plan and state.wards.plan.date == today
        )
        if state.origin != "real" or census is None or was_asked or state.questions.open:
            return None
        asked = today, census, state.feed.live or state.seq  # a live feed's events change no plan
        if asked != self._asked:
            self._asked, self._answer = asked, self._ask(state, today - ONE_DAY, census)
        return self._answer

    def _ask(self, state: State, day: date, census: Day) -> Action | None:
        if (setup := state.agents.get("planner")) is None:
            return None
        question = CensusTaken(
            date=day,
            occupied=census.occupied,
            units={name: unit.occupied for name, unit in census.units.items()},
            complete=census.complete,
            basis=census.basis,
            missing=census.missing or None,
        )
        model = self._models.load(setup.model) if setup.model else None
        event = state.number(Draft(question, state.clock))
        try:
            return policy("planner", setup.policy).decide(state, event, model)
        except Exception:  # somebody's own planner must not take the page with it
            logging.getLogger(__name__).exception("the planner failed on imported history")
            return Declined(reason="the planner failed")
