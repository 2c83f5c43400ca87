"""An HDQN beside the optimum and the staff rule, on the same appointment books."""

from dataclasses import dataclass

from agents.admitter import solver
from agents.admitter.flat import admitting_below
from agents.admitter.hdqn import Hdqn
from agents.admitter.sessions import ledgers

BOOKS = 32
SAMPLED_SESSIONS = 20_000


@dataclass(frozen=True)
class Appraisal:
    """Expected ledgers per session: exact for each book, or sampled if there is no optimum."""

    hdqn: float
    staff_rule: float
    optimum: float | None


def appraise(network: Hdqn, staff_admit_below: int, books: int = BOOKS) -> Appraisal:
    rules, players = network.rules, (network, admitting_below(staff_admit_below))
    if rules.slot_minutes or not solver.is_solvable(rules):
        hdqn, staff = (float(ledgers(rules, SAMPLED_SESSIONS, each, 0).mean()) for each in players)
        return Appraisal(hdqn, staff, None)
    drawn = solver.sample_books(rules, books)
    hdqn, staff = (solver.expected_ledger(rules, drawn, each) for each in players)
    return Appraisal(hdqn, staff, solver.optimum(rules, drawn))
