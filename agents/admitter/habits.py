"""What a policy does, counted in the two ways that the paper's claims can be read."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from agents.admitter.sessions import ACTIONS, ADMITS, SERVES_BOOKED, Reached
from agents.network import Floats


@dataclass(frozen=True)
class Habits:
    """Shares of a policy's decisions, each weighed by the chance given for its state."""

    actions: list[float]  # in the order of `ACTIONS`
    requests_admitted: float
    slots_for_booked: float
    booked_first_if_longer: float  # of the slots at which both queues wait, the booked one longer
    admitted_per_session: float

    @staticmethod
    def of(slots: Iterable[Reached]) -> "Habits":
        actions: Floats = np.zeros(len(ACTIONS))
        requests = longer = booked_first = 0.0
        for sessions, chance, chosen in slots:
            actions = actions + np.bincount(chosen, chance, len(ACTIONS))
            requests += float(chance @ sessions.requests)
            booked, walk_ins = sessions.queues.T
            contested = chance * ((booked > walk_ins) & (walk_ins + ADMITS[chosen] > 0))
            longer += float(contested.sum())
            booked_first += float(contested @ SERVES_BOOKED[chosen])
        admitted = float(actions @ ADMITS)
        return Habits(
            actions=(actions / actions.sum()).tolist(),
            requests_admitted=admitted / requests,
            slots_for_booked=float(actions @ SERVES_BOOKED / actions.sum()),
            booked_first_if_longer=booked_first / longer if longer else float("nan"),
            admitted_per_session=admitted,
        )
