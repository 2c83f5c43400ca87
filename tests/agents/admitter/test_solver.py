from itertools import product

import numpy as np
import pytest
from scipy.stats import poisson

from agents.admitter import solver
from agents.admitter.flat import admitting_below
from agents.admitter.habits import Habits
from agents.admitter.rules import WALK_INS_PER_SLOT, plain_site, rules_of
from agents.admitter.sessions import Sessions, played
from bus_schemas.errors import BadInput
from bus_schemas.site.file import changed
from tests.support.clinics import LONG, clinic_site, ledgers_on


@pytest.mark.parametrize(
    ("demand", "optimum", "below_two", "everybody", "nobody", "share"),
    [
        ("light", 238.52, 233.57, 227.12, 11.24, 0.70),
        ("heavy", -43.13, -54.17, -155.46, -413.63, 0.26),
    ],
)
def test_the_plain_session_has_its_known_values(
    demand, optimum, below_two, everybody, nobody, share
):
    rules = rules_of(plain_site(WALK_INS_PER_SLOT[demand]))
    book = solver.sample_books(rules, 5)
    assert round(solver.optimum(rules, book), 2) == optimum
    fixed = [solver.expected_ledger(rules, book, admitting_below(k)) for k in (2, 99, 0)]
    assert np.round(fixed, 2).tolist() == [below_two, everybody, nobody]
    assert (
        round(Habits.of(solver.reached(rules, book, solver.optimal)).requests_admitted, 2) == share
    )


def test_admitting_everybody_is_optimal_if_overtime_earns_its_fee():
    rules = rules_of(changed(plain_site(1.57), {"clinic": {"costs": {"overtime_earns_fee": True}}}))
    book = solver.sample_books(rules, 1)
    everybody = solver.expected_ledger(rules, book, admitting_below(99))
    assert solver.optimum(rules, book) == pytest.approx(everybody)


@pytest.mark.parametrize("notice", [0, 1, 2, 5])
def test_the_optimum_is_what_it_earns_over_every_combination_of_fates(notice):
    demand = {"early_share": 0.2, "walk_ins_per_slot": 0.8, "max_walk_ins_per_slot": 1}
    site = clinic_site(slots=5, cancel_notice_slots=notice, overtime_guard_slots=0.5, demand=demand)
    rules, book = rules_of(site), np.array([[0.1, 0.5, np.nan, 0.3, 0.05]])
    cancelling = 0.1059 / 0.1646 if notice else 0

    def fates_of(absence):
        if np.isnan(absence):
            return [("", 1)]
        comes = {"early": 0.2, "late": 0.228, "on_time": 0.572}
        stays_away = [("cancels", absence * cancelling), ("absent", absence * (1 - cancelling))]
        return stays_away + [(fate, (1 - absence) * share) for fate, share in comes.items()]

    counts = [(0, poisson.pmf(0, 0.8)), (1, poisson.sf(0, 0.8))]
    ways = np.array(list(product(*map(fates_of, book[0]), *[counts] * 5)), object)
    chances = ways[:, :, 1].astype(float).prod(axis=1)
    ways, chances = ways[chances > 0], chances[chances > 0]
    sessions = Sessions.before_any_news(rules, book).take(np.zeros(len(ways), int))
    ledgers = ledgers_on(sessions, ways[:, :5, 0], ways[:, 5:, 0].astype(int), solver.optimal)
    assert chances.sum() == pytest.approx(1)
    assert solver.optimum(rules, book) == pytest.approx(chances @ ledgers)


@pytest.mark.parametrize("clinic", [{}, LONG], ids=["full", "16 slots"])
def test_no_threshold_beats_the_optimum_and_sampling_agrees_with_enumeration(clinic):
    rules = rules_of(clinic_site(**clinic))
    books = solver.sample_books(rules, 2)
    exact = [solver.expected_ledger(rules, books, admitting_below(k)) for k in range(6)]
    assert max(exact) < solver.optimum(rules, books)
    slots = played(rules, books.repeat(10_000, 0), admitting_below(2), np.random.default_rng(0))
    sampled = sum(each.earned for each in slots)
    assert sampled.mean() == pytest.approx(exact[2], abs=4 * sampled.std() / len(sampled) ** 0.5)


def test_a_notice_too_long_to_enumerate_is_refused():
    rules = rules_of(clinic_site(cancel_notice_slots=7))
    with pytest.raises(BadInput, match="cancel_notice_slots"):
        solver.optimum(rules, solver.sample_books(rules, 1))
