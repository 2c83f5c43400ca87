"""Logs to score: simulated ones, and real ones written event by event."""

from datetime import date

from bus_schemas.messages.actions import Settled
from bus_schemas.messages.clinic import Closed
from bus_schemas.messages.configuration import AgentSetup, Configured
from replay.scorecard import scorecard
from twin.calendar import DAY, instant
from twin.state import Draft, State
from wardtwin.home import Home
from wardtwin.services.runs import Run, simulate

FIRST_DAY = date(2025, 1, 6)


def played(folder, site, mode, days, seed=1):
    home = Home(folder)
    simulate(home, Run(site, mode, seed, days))
    return home


def card_of(home, **options):
    with home.log() as log:
        return scorecard(log.events(), home.models, **options)


def mean_ledger(home):
    """The mean ledger of the logged sessions."""
    with home.log() as log:
        ledgers = [event.data.ledger for event in log.events(types=[Closed.TYPE])]
    return sum(ledgers) / len(ledgers)


class Script:
    """A real hospital's log, written event by event. Days count from `FIRST_DAY`."""

    def __init__(self, site, mode="shadow", **policies):
        self.state, self.events = State(), []
        self.begins = instant(FIRST_DAY, site.zone)
        agents = {role: AgentSetup(policy=name) for role, name in policies.items()}
        self.add(0, Configured(site=site, origin="real", mode=mode, agents=agents))

    def at(self, day):
        return self.begins + round(day * DAY)

    def add(self, day, data, patient=None, **more):
        subject = None if patient is None else f"{patient:016x}"
        self.events.append(self.state.record(Draft(data, self.at(day), subject, **more)))
        return self.events[-1]

    def answer(self, question, action):
        role, at = question.data.ASKS, question.at
        said = self.state.record(Draft(action, at, question.subject, question.id, role))
        outcome = "applied" if self.state.mode == "live" else "shadowed"
        verdict = Draft(Settled(agent=role, outcome=outcome), at, question.subject, said.id)
        self.events += [said, self.state.record(verdict)]

    def card(self):
        return scorecard(self.events, models=None)
