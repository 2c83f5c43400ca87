"""The paper's claims, each with a stated test, beside what the reproduction finds."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise

from agents.admitter.paper.reproduction import ClinicReproduction, Experiment
from agents.admitter.sessions import RISKS

JUDGED = {"optimum": "the optimum", "hdqn_paper": "the paper's HDQN"}


@dataclass(frozen=True)
class ClaimCheck:
    where: str
    figure: str
    holds: bool


@dataclass(frozen=True)
class Claim:
    claim: str
    test: str
    findings: list[ClaimCheck]

    @property
    def verdict(self) -> str:
        held = sum(finding.holds for finding in self.findings)
        return {0: "does not hold", len(self.findings): "holds"}.get(held, "holds in part")


def claims(found: ClinicReproduction) -> list[Claim]:
    def shares(
        share: Callable[[Experiment, str], float], test: Callable[[float], bool]
    ) -> list[ClaimCheck]:
        return [
            ClaimCheck(f"{label}, {demand} demand", f"{value:.1%}", test(value))
            for name, label in JUDGED.items()
            for demand, experiment in found.experiments.items()
            for value in [share(experiment, name)]
        ]

    def is_near_30(share: float) -> bool:
        return 0.25 <= share <= 0.35

    return [
        Claim(
            "30% of walk-in requests should be admitted",
            "From 25 to 35% of the requests that a session really brings are admitted.",
            shares(lambda each, name: each.played[name].requests_admitted, is_near_30),
        ),
        Claim(
            "The policy admits in 30% of states",
            "This is the count behind the paper's figure. It admits in 25 to 35% of the states "
            "with a request, however rare a state is.",
            shares(lambda each, name: each.over_states[name].requests_admitted, is_near_30),
        ),
        Claim(
            "More than half of the slots go to booked patients",
            "The share of a session's slots in which a punctual booked patient is seen.",
            shares(
                lambda each, name: each.played[name].slots_for_booked, lambda share: share > 0.5
            ),
        ),
        Claim(
            "Booked patients get the slot whenever their queue is the longer",
            "In at least 95% of the states in which it is longer and a walk-in could be seen.",
            shares(
                lambda each, name: each.over_states[name].booked_first_if_longer,
                lambda share: share >= 0.95,
            ),
        ),
        Claim(
            "More walk-ins are admitted when the risk of cancellation is higher",
            "Admissions per session rise with the risk, in the full clinic at heavy demand.",
            list(_by_risk(found)),
        ),
        Claim(
            "The HDQN beats DQN and Q-learning",
            "The paper's HDQN has a higher expected ledger than both.",
            list(_ranking(found)),
        ),
    ]


def _by_risk(found: ClinicReproduction) -> Iterator[ClaimCheck]:
    for name, admitted in found.admitted_by_risk.items():
        figure = ", ".join(f"{risk} {n:.2f}" for risk, n in zip(RISKS, admitted, strict=True))
        yield ClaimCheck(JUDGED[name], figure, all(low < high for low, high in pairwise(admitted)))


def _ranking(found: ClinicReproduction) -> Iterator[ClaimCheck]:
    for demand, experiment in found.experiments.items():
        hdqn, dqn, table = (experiment.ledgers[n] for n in ("hdqn_paper", "dqn", "q_learning"))
        figure = f"{hdqn:.2f}, against {dqn:.2f} and {table:.2f}"
        yield ClaimCheck(f"{demand} demand", figure, hdqn > max(dqn, table))
