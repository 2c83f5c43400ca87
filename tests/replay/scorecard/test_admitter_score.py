import shutil
from datetime import date

import pytest

from agents.roster import policy
from bus_schemas.errors import BadInput
from bus_schemas.messages.clinic import SlotDecided, SlotOpened
from replay.scorecard import Scorer, scorecard
from tests.support.logs import events
from tests.support.scored import card_of, mean_ledger, played
from tests.support.sites import reference, small
from wardtwin.home import Home
from wardtwin.intake.retention import erase, prune


def clinic(admitter, **agents):
    return small(wards=False, waitlist=False, agents={"admitter": admitter, **agents})


@pytest.fixture(scope="module")
def shadow(tmp_path_factory):
    return played(tmp_path_factory.mktemp("shadow"), clinic("threshold"), "shadow", 14)


def test_the_gain_in_shadow_is_the_true_gain_and_is_known_within_ten_a_session(tmp_path):
    site = reference(wards=False, waitlist=False)
    shadow, live = (played(tmp_path / mode, site, mode, 60) for mode in ("shadow", "live"))
    score = card_of(shadow).admitter
    gain = score.estimated.gain
    assert gain.value == pytest.approx(mean_ledger(live) - mean_ledger(shadow), abs=1e-9)
    assert 0 < gain.high - gain.value <= 10
    assert (score.verdict, score.sessions) == ("better", 44 * 8)
    assert score.estimated.staff.ledger == pytest.approx(mean_ledger(shadow))
    assert (score.estimated.staff.basis, score.estimated.agent.basis) == ("observed", "estimate")


def test_in_live_mode_the_staff_rule_is_the_side_that_is_replayed(shadow, tmp_path):
    replay = card_of(played(tmp_path, clinic("threshold"), "live", 14)).admitter.estimated
    assert replay.staff.ledger == pytest.approx(mean_ledger(shadow))
    assert (replay.staff.basis, replay.agent.basis) == ("estimate", "observed")
    assert replay.gain == card_of(shadow).admitter.estimated.gain


def test_a_bad_agent_is_called_worse(tmp_path):
    score = card_of(played(tmp_path, clinic("admit_nobody"), "shadow", 14)).admitter
    assert score.verdict == "worse"
    assert score.summary.startswith("Worse than staff")
    assert score.agreement.both_admit == score.agreement.only_agent_admits == 0


def test_an_agent_that_does_as_staff_do_gains_nothing(tmp_path):
    site = small(wards=False, waitlist=False, clinic={"staff_admit_below": 2})
    score = card_of(played(tmp_path, site, "shadow", 7)).admitter
    assert score.verdict == "same"
    assert score.agreement.same_decision == score.agreement.slots == 80


def test_agreement_counts_the_logged_decisions(shadow):
    slots = [event.data for event in events(shadow, SlotOpened.TYPE)]
    # The agent admits below two waiting, and staff below three.
    apart = sum(s.may_admit and s.booked_waiting + s.walk_ins_waiting == 2 for s in slots)
    agreement = card_of(shadow).admitter.agreement
    assert (agreement.only_staff_admit, agreement.only_agent_admits) == (apart, 0)
    assert agreement.same_decision == len(slots) - apart
    assert agreement.asked_again == 0


def test_a_few_days_are_not_enough_evidence(shadow):
    score = card_of(shadow, since=date(2026, 1, 14)).admitter
    assert (score.verdict, score.sessions, score.estimated.gain) == ("not_enough_evidence", 6, None)
    assert score.answers.asked == score.answers.advised == 48


def test_each_session_is_played_under_the_agent_of_its_time(tmp_path):
    for mode in ("shadow", "live"):
        played(tmp_path / mode, clinic("admit_nobody"), mode, 7)
    shadow, live = (played(tmp_path / m, clinic("threshold"), m, 14) for m in ("shadow", "live"))
    card = card_of(shadow)
    assert card.policies == {"admitter": ["admit_nobody", "threshold"]}
    assert card.admitter.estimated.agent.ledger == pytest.approx(mean_ledger(live))


def test_a_change_of_mode_starts_the_score_afresh(tmp_path):
    played(tmp_path, clinic("threshold"), "shadow", 7)
    card = card_of(played(tmp_path, clinic("threshold"), "live", 14))
    assert (card.since, card.admitter.sessions) == (date(2026, 1, 12), 10)
    assert "since the change to live mode" in card.notes[-1]


@pytest.mark.parametrize("mode", ["shadow", "live"])
def test_a_challenger_scores_as_it_would_have_as_the_agent(shadow, tmp_path, mode):
    site = clinic("admit_nobody", challengers={"admitter": "threshold"})
    card = card_of(played(tmp_path, site, mode, 14))
    assert card.challengers.admitter.estimated.gain == card_of(shadow).admitter.estimated.gain
    assert card.admitter.verdict == "worse"


def test_another_admitter_can_be_tried_on_the_same_log(shadow, tmp_path):
    live = played(tmp_path, clinic("admit_all"), "live", 14)
    card = card_of(shadow, admitter=(policy("admitter", "admit_all"), None))
    assert card.admitter.estimated.agent.ledger == pytest.approx(mean_ledger(live))


def test_advice_that_is_not_the_named_policys_gets_no_figure(shadow):
    idle = {"data": SlotDecided(admit=False, serve="nobody")}
    log = [e.model_copy(update=idle) if e.type == SlotDecided.TYPE else e for e in events(shadow)]
    score = scorecard(log, shadow.models).admitter
    assert (score.verdict, score.estimated) == ("not_scored", None)
    assert "another agent" in score.summary


def test_a_pruned_log_is_scored_only_where_it_is_intact(shadow, tmp_path):
    home, day = Home(shutil.copytree(shadow.path, tmp_path / "data")), date(2026, 1, 12)
    prune(home, day)
    assert card_of(home, since=day).admitter == card_of(shadow, since=day).admitter
    with pytest.raises(BadInput, match="pruned"):
        card_of(home)


def test_erasing_a_patient_leaves_the_verdict(shadow, tmp_path):
    home = Home(shutil.copytree(shadow.path, tmp_path / "data"))
    erase(home, events(home, "clinic.visit_started")[30].subject)
    assert card_of(home).admitter.verdict == card_of(shadow).admitter.verdict != "not_scored"


def test_asking_for_the_card_on_the_way_changes_nothing(shadow):
    scorer = Scorer(shadow.models)
    for event in events(shadow):
        scorer.see(event)
        if event.seq % 97 == 0:
            scorer.card()
    assert scorer.card() == card_of(shadow)
