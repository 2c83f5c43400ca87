"""A trial: one part of a hospital under one set of settings, ready to be run with any seed."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from agents.models import Model
from bus_schemas.messages.configuration import AgentSetup, Configured
from bus_schemas.messages.envelope import Message
from bus_schemas.site import Site
from bus_schemas.site.agents import Role
from replay.unlogged import run_unlogged
from twin.sim.opening import opening_state
from twin.state import Draft, State

Part = Literal["clinic", "waitlist", "wards"]
Engine = Literal["auto", "simpy"]


@dataclass(frozen=True)
class Trial:
    """The units of one `part` of a site, over `days` from its start or from a `present` in JSON."""

    part: Part
    site: Site
    days: int
    present: str | None = None
    agents: Mapping[Role, AgentSetup] = field(default_factory=dict)
    models: Mapping[Role, Model] = field(default_factory=dict)
    engine: Engine = "auto"

    def start(self, seed: int) -> State:
        """The present, or else a steady state of this trial's own settings."""
        state = State.load(self.present) if self.present else opening_state(self.site, seed)
        if "planner" not in self.agents:
            state = replace(state, wards=replace(state.wards, plan_applied=False))
        premises = Configured(site=self.site, origin="simulated", mode="live", agents=self.agents)
        state.record(Draft(premises, state.clock))
        return state

    def events(self, state: State, seed: int, until: int) -> Iterator[Message]:
        return run_unlogged(state, seed, until, self.models)
