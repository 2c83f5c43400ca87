"""The twin and its agents with no log, for runs whose events are measured and thrown away."""

from collections import deque
from collections.abc import Iterator, Mapping

from agents.models import Model
from agents.policy import answer
from agents.roster import policy
from bus_schemas.messages.actions import Question, Settled
from bus_schemas.messages.envelope import Message, data_of
from bus_schemas.site.agents import Role
from twin.sim.hospital import SimulatedHospital
from twin.state import Draft, State
from twin.verdict import check_action


def run_unlogged(
    state: State, seed: int, until: int, models: Mapping[Role, Model] | None = None
) -> Iterator[Message]:
    """Move a state through the instant `until`, and yield the events that a logged run would have.

    The agents are those that the state names, with these models.
    """
    events: list[Message] = []
    answers: deque[tuple[Message, Message]] = deque()

    def record(draft: Draft) -> Message:
        event = state.record(draft)
        events.append(event)
        if event.id in state.questions.open:
            role = data_of(event, Question).ASKS
            decide = policy(role, state.agents[role].policy).decide
            action = decide(state, event, (models or {}).get(role))
            answers.append((event, answer(role, event, action)))
        return event

    hospital, live = SimulatedHospital(state, seed, record), state.mode == "live"
    while hospital.next_at() <= until:
        hospital.step()
        while answers:
            question, action = answers.popleft()
            check_action(state, question, action)
            record(
                Draft(
                    action.data, action.at, action.subject, action.cause, action.source, action.id
                )
            )
            verdict = Settled(agent=action.source, outcome="applied" if live else "shadowed")
            record(Draft(verdict, action.at, action.subject, cause=action.id))
            hospital.carry_out(question, action.data if live else None)
        yield from events
        events.clear()
