"""`wardtwin replay`, and the pytest helper."""

import json
from dataclasses import replace
from datetime import date

import pytest

from agents import roster
from agents.models import Model
from agents.policy import Policy
from agents.roster import policy
from bus_schemas.errors import BadInput
from bus_schemas.messages.configuration import ModelChanged
from bus_schemas.messages.waitlist import DelayPredicted, Percentiles
from replay.log.export import bundle
from replay.rerun import Count, rerun
from replay.rerun.differences import TOLERANCE, differences
from replay.rerun.options import ReplayOptions, Swap
from replay.rerun.report import account
from tests.support.logs import DAYS, events, recorded
from tests.support.rig import wardtwin
from tests.support.sites import small
from twin.state import Draft
from wardtwin.home import Home
from wardtwin.services.runs import Run, simulate
from wardtwin.testing import assert_same_actions


def replayed(home, **trial):
    with home.log() as log:
        return rerun(log, home.models, ReplayOptions(**trial))


@pytest.fixture(scope="module")
def learner(tmp_path_factory):
    """A log whose admitter has the shipped model for a day, and then a spoilt one."""
    home = Home(tmp_path_factory.mktemp("learner"))
    first = simulate(home, Run(small(agents={"admitter": "hdqn"}), days=1)).agents["admitter"].model
    model = home.models.load(first)
    spoilt = {k: -v if v.dtype.kind == "f" and v.ndim == 2 else v for k, v in model.arrays.items()}
    second = home.models.save(Model(spoilt, model.about))
    with home.sequencer() as writer:
        writer.record(Draft(ModelChanged(agent="admitter", model=second), writer.state.clock))
        writer.commit()
    simulate(home, Run(days=2))
    return home, first, second


def test_each_question_is_put_to_the_model_of_its_time(learner):
    home, first, second = learner
    assert replayed(home).agents["admitter"] == Count(same=32)
    for digest, day in ((first, 6), (second, 5)):
        found = replayed(home, swaps={"admitter": Swap(model=home.models.load(digest))})
        assert {change.time.day for change in found.changes} == {day}


def test_a_decision_that_stands_has_changed_only_in_its_reasons(learner):
    home, unexplained = learner[0], policy("admitter", "admit_nobody")
    count = replayed(home, swaps={"admitter": Swap(unexplained)}).agents["admitter"]
    slots = {e.id: e for e in events(home, "clinic.slot_opened")}
    pairs = [
        (e.data, unexplained.decide(None, slots[e.cause], None))
        for e in events(home, "action.slot_decided")
    ]
    standing = sum((a.admit, a.serve) == (b.admit, b.serve) for a, b in pairs)
    assert 0 < count.reasons_only == standing < count.changed == 32


def test_a_swapped_model_exits_1_with_a_readable_diff(learner):
    home, first, _ = learner
    assert "Every action is the same" in wardtwin("replay", "--data", home.path).stdout
    swap = f"admitter={home.models.path(first)}"
    said = wardtwin("replay", "--data", home.path, "--model", swap, status=1).stdout
    for words in ("First difference: the admitter's", "2026-01-06", " -> ", "booked_waiting: "):
        assert words in said


def test_another_policy_moves_the_scorecard(tmp_path):
    data = recorded(tmp_path).path
    done = wardtwin("replay", "--data", data, "--policy", "admitter=admit_all", "--json", status=1)
    found = json.loads(done.stdout)
    assert found["agents"]["admitter"]["changed"] == len(found["changes"]) > 0
    assert found["agents"]["planner"]["changed"] == 0
    assert found["changes"][0]["differences"][0] == {
        "field": "admit",
        "recorded": False,
        "replayed": True,
    }
    assert found["state_at_first_change"]["may_admit"]
    recorded_gain, replayed_gain = found["scorecard"]["admitter: gain a session"]
    assert replayed_gain < recorded_gain  # heavy demand: admitting everyone runs into overtime


def test_a_range_has_just_the_questions_of_its_days(tmp_path):
    home = recorded(tmp_path)
    found = replayed(home, since=date(2026, 1, 7), until=date(2026, 1, 8))
    slots = [e for e in events(home, "clinic.slot_opened") if e.time.day in (7, 8)]
    assert found.agents["admitter"].same == len(slots) == 32
    with pytest.raises(BadInput, match=f"runs 2026-01-05 to 2026-01-{5 + DAYS}"):
        replayed(home, since=date(2027, 1, 1))


def test_a_trial_that_tries_nothing_does_not_pass(tmp_path):
    home, weekend = recorded(tmp_path), {"since": date(2026, 1, 10), "until": date(2026, 1, 11)}
    with pytest.raises(BadInput, match="no question"):
        replayed(home, swaps={"admitter": Swap(policy("admitter", "admit_all"))}, **weekend)
    with pytest.raises(BadInput, match="takes no model"):
        replayed(home, swaps={"admitter": Swap(model=Model({}))})
    with pytest.raises(BadInput, match="no challenger"):
        replayed(home, challengers=True)


def test_a_challenger_can_be_set_against_its_agent(tmp_path):
    home = Home(tmp_path)
    simulate(home, Run(small(agents={"challengers": {"admitter": "admit_all"}}), days=1))
    acted = {e.cause: e.data for e in events(home, "action.slot_decided")}
    disagreed = [e for e in events(home, "challenger.answered") if e.data.action != acted[e.cause]]
    assert len(replayed(home, challengers=True).changes) == len(disagreed) > 0


@pytest.mark.parametrize(
    ("p_admit", "p90", "fields"),
    [(0.501, 80.07, []), (0.5011, 80, ["p_admit"]), (0.5, 80.1, ["wait_days.p90"])],
)
def test_numbers_compare_within_the_tolerance(p_admit, p90, fields):
    def predicted(p_admit, p90):
        return DelayPredicted(p_admit=p_admit, wait_days=Percentiles(p10=1, p50=2, p90=p90))

    found = differences(predicted(0.5, 80), predicted(p_admit, p90), TOLERANCE)
    assert [each.field for each in found] == fields


def test_a_regression_test_needs_only_the_export(learner, tmp_path):
    home, first, _ = learner
    file = tmp_path / "last-month.jsonl"
    with home.log() as log:
        file.write_text("\n".join(bundle(log, home.models)))
    assert assert_same_actions(file).agents["admitter"].same == 32
    with pytest.raises(AssertionError, match="First difference"):
        assert_same_actions(file, models={"admitter": home.models.path(first)})
    with pytest.raises(AssertionError, match="it raised ZeroDivisionError"):
        assert_same_actions(file, policies={"admitter": Policy(lambda *_: 1 / 0)})


def test_a_change_that_comes_from_a_newer_release_of_a_policy_says_so(tmp_path, monkeypatch):
    home, logged = recorded(tmp_path), roster.policy
    newer = replace(policy("admitter", "admit_nobody"), release=2)

    def installed(role, name):
        return newer if role == "admitter" else logged(role, name)

    swapped = replayed(home, swaps={"admitter": Swap(newer)})
    assert swapped.changes and "release" not in account(swapped)
    for module in ("agents.roster", "replay.rerun.options", "replay.respond"):
        monkeypatch.setattr(f"{module}.policy", installed)
    assert simulate(home, Run(days=DAYS + 2)).agents["admitter"].release == 2
    found = replayed(home)
    count = found.agents["admitter"]
    assert count.changed == count.other_release == swapped.agents["admitter"].changed
    assert (
        f"{count.changed} of the admitter's changes come from a newer release of its policy "
        "threshold: the log has release 1, and this wardtwin has 2."
    ) in account(found)
