"""One provider's session as a Gymnasium environment, registered as `wardtwin/Clinic-v0`."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete

from agents.admitter.hdqn import upper_inputs
from agents.admitter.rules import Rules
from agents.admitter.sessions import ACTIONS, Bools, Reward, Sessions
from agents.network import Floats
from bus_schemas.errors import BadInput
from bus_schemas.site import Site
from bus_schemas.site.file import reference_site


class ClinicEnv(gymnasium.Env[Floats, np.int64]):
    """An episode is a session and a step is a slot. The observation is the deployed HDQN's.

    `info["action_mask"]` says which of `ACTIONS` are possible. Of any other, the impossible half is
    left undone: nobody is admitted, or nobody is served.
    """

    def __init__(
        self, site: Site | None = None, provider: str = "", reward: Reward = "ledger"
    ) -> None:
        clinic = (site or reference_site()).clinic
        if clinic is None:
            raise BadInput("the site has no clinic")
        self.rules, self._reward = Rules.of(clinic, provider), reward
        self.session = Sessions.opened(self.rules, 1, self.np_random)
        self.action_space = Discrete(len(ACTIONS))
        visit, minutes = self.rules.demand.visit_minutes, self.rules.slot_minutes or 1
        bound = (self.rules.slots + 2) * (max(1, visit.mean / minutes) if visit else 1)
        self.observation_space = Box(-bound, bound, upper_inputs(self.session)[0].shape)
        self._is_over = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats, dict[str, Any]]:
        super().reset(seed=seed)
        self.session, self._is_over = Sessions.opened(self.rules, 1, self.np_random), False
        return upper_inputs(self.session)[0], self._info()

    def step(self, action: np.int64) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        if self._is_over:
            raise gymnasium.error.ResetNeeded("the session has closed: call reset")
        admit, serve = ACTIONS[action]
        admit = admit and bool(self.session.may_admit[0])
        if not self.action_masks()[ACTIONS.index((admit, serve))]:
            serve = "nobody"
        after, earned = self.session.play(np.array([ACTIONS.index((admit, serve))]), self._reward)
        self._is_over = after.is_last
        self.session = after if self._is_over else after.moved_on(self.np_random)
        return upper_inputs(self.session)[0], float(earned[0]), self._is_over, False, self._info()

    def action_masks(self) -> Bools:
        """Under the name that sb3-contrib's maskable algorithms look for."""
        return np.asarray(self.session.possible[0])

    def _info(self) -> dict[str, Any]:
        return {"action_mask": self.action_masks().astype(np.int8)}


gymnasium.register("wardtwin/Clinic-v0", f"{__name__}:ClinicEnv")
