"""What a replay tries: the logged agents, or others in their place."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

from agents.models import Model, ModelStore
from agents.policy import Policy, Progress
from agents.roster import policy
from bus_schemas.errors import BadInput
from bus_schemas.messages.configuration import Setup
from bus_schemas.site.agents import Role
from replay.rerun.differences import TOLERANCE
from replay.respond import challenge
from twin.state import State

Played = tuple[Policy, Model | None]


@dataclass(frozen=True, order=True)
class Releases:
    """The release of a policy that a log records, and the one that is installed."""

    policy: str
    recorded: int
    replayed: int


class Swap(NamedTuple):
    """What to try in place of a logged agent. What is left out stays as the log has it."""

    policy: Policy | None = None
    model: Model | None = None


@dataclass(frozen=True)
class ReplayOptions:
    """What to replay. With `challengers`, each logged challenger takes its agent's place."""

    swaps: Mapping[Role, Swap] = field(default_factory=dict)
    challengers: bool = False
    since: date | None = None
    until: date | None = None
    tolerance: float = TOLERANCE


class AgentLineup:
    """Who plays each role in a trial, with which model."""

    def __init__(self, models: ModelStore, trial: ReplayOptions, progress: Progress) -> None:
        self._models, self._trial, self._progress = models, trial, progress
        self._own_models: dict[Role, tuple[object, Model]] = {}  # each with the site it is for
        self._swapped: set[Role] = set()
        self.admitter: Played | None = None  # the one on trial, which declines where it fails

    def logged(self, role: Role, setup: Setup) -> Played:
        return policy(role, setup.policy), self._models.load(setup.model) if setup.model else None

    def releases(self, role: Role, setup: Setup, played: Policy) -> Releases | None:
        """Both releases, if what is played is the logged policy in another release."""
        recorded = setup.release or 1
        if played.release == recorded or role in self._swapped:
            return None
        return Releases(setup.policy, recorded, played.release)

    def acting(self, role: Role, state: State) -> Played:
        setup = state.agents[role]
        if swap := self._trial.swaps.get(role):
            played = self._swapped_in(role, swap, state)
        elif self._trial.challengers and setup.challenger:
            played = self.logged(role, setup.challenger)
        else:
            return self.logged(role, setup)
        self._swapped.add(role)
        if role == "admitter":
            tried, model = played
            self.admitter = Policy(lambda now, slot, _: challenge(tried, model, now, slot)), model
        return played

    def require_all_played(self) -> None:
        """A trial that tried nothing must not pass for one that changed nothing."""
        for role in self._trial.swaps.keys() - self._swapped:
            raise BadInput(f"this part of the log has no question to replay for the {role} agent")
        if self._trial.challengers and not self._swapped:
            raise BadInput("this part of the log has no challenger: see [agents.challengers]")

    def _swapped_in(self, role: Role, swap: Swap, state: State) -> Played:
        setup = state.agents[role]
        logged = policy(role, setup.policy)
        played = swap.policy or logged
        if swap.model:
            if not played.model_for:
                raise BadInput(f"the {role}'s policy takes no model: name one that does, too")
            return played, swap.model
        if played is logged:
            return self.logged(role, setup)
        if not played.model_for:
            return played, None
        site, model = self._own_models.get(role, (None, None))
        if model is None or site is not state.site:
            model = played.model_for(state.site, model, self._progress)
            self._own_models[role] = state.site, model
        return played, model
