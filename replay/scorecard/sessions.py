"""Playing a session's observed arrivals again under other decisions."""

from copy import deepcopy
from dataclasses import replace

from bus_schemas.messages.clinic import Closed, InSession, SlotDecided, SlotOpened, Tally
from bus_schemas.messages.envelope import Message, data_of
from bus_schemas.site.clinic import Clinic
from twin.clinic_rules import carried_out, overtime_visit, slot_question
from twin.state import State
from twin.state.clinic import ClinicState, session_key


class Replayed:
    """A copy of one session, made as its first slot opens, that takes its own decisions."""

    def __init__(self, state: State, clinic: Clinic, first: SlotOpened) -> None:
        self._clinic, self._session = clinic, deepcopy(state.clinic.session_of(first))
        self._fold = ClinicState({session_key(first.provider, first.session): self._session})
        self.slots_played = 0

    def follow(self, event: Message) -> None:
        """Take in what no decision changes: a booking, a cancellation, an arrival, an absence."""
        self._fold.apply(event, data_of(event, InSession), event.at, self._clinic)

    def ask(self, state: State, observed: Message) -> tuple[State, Message]:
        """The state and the question that an agent would have got in place of the observed."""
        slot = data_of(observed, SlotOpened)
        asked = slot_question(self._clinic, self._session, slot.slot, slot.session)
        question = observed.model_copy(update={"data": asked})
        self.follow(question)
        clinic = replace(state.clinic, sessions=state.clinic.sessions | self._fold.sessions)
        return replace(state, clinic=clinic), question

    def decide(self, question: Message, decision: SlotDecided) -> None:
        for data, subject in carried_out(self._session, data_of(question, SlotOpened), decision):
            self._happen(question, data, subject)
        self.slots_played += 1

    def close(self, closed: Message) -> Tally:
        """See everyone who still waits, in overtime."""
        slot, starts = self._clinic.slots, data_of(closed, Closed).session
        while visit := overtime_visit(self._session, slot, starts):
            self._happen(closed, *visit)
            slot += 1
        return self._session.tally(self._clinic.slots)

    def _happen(self, when: Message, data: InSession, subject: str) -> None:
        self.follow(when.model_copy(update={"type": data.TYPE, "data": data, "subject": subject}))
