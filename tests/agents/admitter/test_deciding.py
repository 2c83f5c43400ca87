import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from agents.admitter import hdqn_training
from agents.admitter.deciding import HDQN, OPTIMAL
from agents.admitter.model_file import admitter_in, shipped
from agents.admitter.no_show import NoShowModel, Recipe, Trait
from agents.admitter.reasons import reason as in_words
from agents.models import Model
from agents.policy import quietly
from bus_schemas.errors import BadInput
from bus_schemas.messages import clinic as events
from bus_schemas.messages.actions import Declined
from bus_schemas.messages.clinic import Alternative, SlotOpened
from bus_schemas.messages.configuration import Configured
from tests.support import rig
from tests.support.clinics import clinic_site, run_simpy
from twin.calendar import local_time
from twin.model.clinic_rules import slot_question
from twin.state import Draft, State
from twin.verdict import check_action

SITE = clinic_site()
STARTS = 1_767_600_000


def asked(slot, booked=(), waiting=(), walk_ins=0, requests=1, traits=None):
    """A real clinic's state, and its question to the admitter."""
    state, subjects = State(), (f"{number:016x}" for number in range(1000))
    state.record(Draft(Configured(site=SITE, origin="real", mode="shadow"), STARTS))
    where = {"provider": "Dr Unlisted", "session": local_time(STARTS, SITE.zone)}

    def patient(*history):
        subject = next(subjects)
        for data in history:
            state.record(Draft(data, STARTS, subject))

    for own in booked:
        patient(events.Booked(slot=own, traits=traits, **where))
    for own in waiting:
        patient(events.Booked(slot=own, **where), events.Arrived(**where))
    for _ in range(walk_ins):
        patient(events.WalkIn(**where), events.WalkInAdmitted(slot=0, **where))
    for _ in range(requests):
        patient(events.WalkIn(**where))
    session = state.clinic.session_of(events.WalkIn(**where))
    question = slot_question(SITE.clinic, session, slot, where["session"])
    return state, state.record(Draft(question, STARTS))


def decided(policy, state, question, model=None):
    action = policy.decide(state, question, model or policy.model_for(SITE, None, quietly))
    check_action(state, question, question.model_copy(update={"data": action}))
    return action


@pytest.mark.parametrize(("policy", "error"), [(OPTIMAL, 0), (HDQN, 4)])
def test_a_decision_gives_its_expected_ledger_and_the_next_best(policy, error):
    action = decided(policy, *asked(7, waiting=[7], requests=2))
    assert (action.admit, action.serve) == (False, "booked")
    assert action.expected_ledger == pytest.approx(55 - 2 * 50, abs=error)
    assert (action.next_best.admit, action.next_best.serve) == (True, "booked")
    assert action.next_best.expected_ledger == pytest.approx(55 - 50 - 2.4 - 70, abs=error)
    assert decided(policy, *asked(7, requests=0)).next_best is None


def test_the_reason_names_the_queue_the_book_the_other_choice_and_its_cost():
    slot = SlotOpened.model_construct(booked_waiting=1, walk_ins_waiting=2, requests=2)
    chosen = Alternative(admit=False, serve="booked", expected_ledger=20)
    other = Alternative(admit=True, serve="booked", expected_ledger=-128.2)
    assert in_words(slot, 3, chosen, other, "£") == (
        "With 1 booked patient and 2 walk-ins waiting, 2 asking to be let in and 3 bookings still "
        "to come, turn them away and see a booked patient next: to let one in instead would cost "
        "about £148 by the end of the session."
    )
    assert "148 EUR" in in_words(slot, 3, chosen, other, "EUR")


def test_the_hdqn_expects_what_the_solver_does():
    models, errors = [each.model_for(SITE, None, quietly) for each in (HDQN, OPTIMAL)], []

    def both(state, question):
        ours, exact = (
            HDQN.decide(state, question, models[0]),
            OPTIMAL.decide(state, question, models[1]),
        )
        errors.append(ours.expected_ledger - exact.expected_ledger)
        return exact

    run_simpy(SITE, 1, 1, both)
    assert len(errors) == 64
    assert np.abs(errors).mean() < 3


@pytest.mark.parametrize("policy", [HDQN, OPTIMAL])
def test_an_untidy_session_gets_a_possible_answer_or_a_reason(policy):
    crowded = asked(5, booked=[1, 6], waiting=[0, 0, 7, 7], walk_ins=30, requests=40)
    assert decided(policy, *crowded).serve != "nobody"
    for question, reason in (
        (asked(2, booked=[5, 5]), "double-booked"),
        (asked(2, booked=[9]), "past the 8 slots"),
        (asked(8), "past the 8 slots"),
    ):
        action = decided(policy, *question)
        assert isinstance(action, Declined)
        assert reason in action.reason


@pytest.mark.parametrize("policy", [HDQN, OPTIMAL])
def test_no_show_scores_set_the_risk_and_change_the_decision(policy):
    weights = {"weights": np.array([0, 0, 0, 0, 0, 4.0]), "bias": np.array([-3.5])}
    no_show = NoShowModel(
        Recipe(kind="logistic_regression", traits=(Trait(name="far", otherwise=0.5),)),
        weights | {"centre": np.zeros(6), "scale": np.ones(6)},
    )
    model = policy.model_for(SITE, replace(shipped(), no_show=no_show).to_model(), quietly)
    near, far = (
        decided(policy, *asked(5, [6, 7], [5], traits={"far": value}), model) for value in (0, 1)
    )
    assert (near.risk, near.admit) == ("low", False)
    assert (far.risk, far.admit) == ("high", True)


@pytest.fixture
def trainings(monkeypatch):
    """The rules that training was asked for. What it returns is untrained."""
    wanted = []

    def train(rules, seed, progress):
        wanted.append(rules)
        return hdqn_training.untrained(rules, seed)

    monkeypatch.setattr(hdqn_training, "train", train)
    return wanted


def test_only_settings_that_no_network_fits_are_trained_for(trainings):
    costs = SITE.clinic.costs.model_dump() | {"booked_fee": 80}
    site = clinic_site(providers={"x": {"costs": costs}, "y": {"costs": costs}, "z": {}})
    model = HDQN.model_for(site, None, quietly)
    assert [rules.costs.booked_fee for rules in trainings] == [80]
    fees = [admitter_in(model).network_of(name).rules.costs.booked_fee for name in "xyz?"]
    assert fees == [80, 80, 55, 55]
    stored = Model.from_bytes(model.to_bytes(), "the file")
    assert HDQN.model_for(site, stored, quietly).to_bytes() == model.to_bytes()
    assert len(trainings) == 1


def test_under_daily_learning_new_rates_keep_the_model_but_new_costs_do_not(trainings):
    model = HDQN.model_for(SITE, None, quietly)
    quiet = {"daily_learning": True, "demand": {"walk_ins_per_slot": 0.2}}
    assert HDQN.model_for(clinic_site(**quiet), model, quietly).to_bytes() == model.to_bytes()
    assert not trainings
    HDQN.model_for(clinic_site(**quiet, costs={"idle": 10}), model, quietly)
    assert len(trainings) == 1


def test_another_agents_model_is_refused():
    with pytest.raises(BadInput, match="not an admitter's"):
        HDQN.model_for(SITE, Model({"weights": np.zeros(3)}), quietly)


def test_the_reference_clinic_starts_without_torch():
    code = (
        "import sys; from agents.admitter.deciding import HDQN;"
        "from bus_schemas.site.file import reference_site;"
        "HDQN.model_for(reference_site(), None, None); sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], env=rig.environment(), check=True)
