"""Paced runs with agents that misbehave, on a clock of our own."""

from collections import Counter
from datetime import timedelta

import pytest

from agents.policy import Policy
from bus_schemas.errors import WardtwinError
from bus_schemas.messages.clinic import SlotDecided
from bus_schemas.messages.envelope import decode
from bus_schemas.replies import Confirmed
from replay import respond
from replay.local import LocalWire
from replay.ports import RawMessage
from replay.rerun import Count, rerun
from replay.rerun.options import ReplayOptions
from replay.runner import Pace, Runner
from tests.support.logs import bodies, events
from tests.support.sites import small
from wardtwin.home import Home
from wardtwin.services.runs import Run, simulate

PACED = Pace(speed=3600, deadline_seconds=2)
CHALLENGED = {"challengers": {"admitter": "admit_all"}}


def hospital(agents):
    return small(waitlist=False, agents=agents)  # a waitlist is slow to fill


class Post(LocalWire):
    """A wire and its clock. `delay(letter)` gives the letters to deliver, each with its delay."""

    def __init__(self, sequencer, models, delay):
        self.now, self.replies, self._delay, self._held = 0.0, [], delay, []
        self._log = sequencer.log
        super().__init__(sequencer, models)

    def monotonic(self):
        return self.now

    def reply(self, sender, reply):
        assert not isinstance(reply, Confirmed) or self._log.seq_of(sender, reply.id) == reply.seq
        self.replies.append(reply)

    def receive(self, timeout_seconds):
        for letter in super().receive(0):
            self._held += [(self.now + late, each) for late, each in self._delay(letter)]
        self.now = max(self.now, min([self.now + timeout_seconds, *(at for at, _ in self._held)]))
        due = [letter for at, letter in self._held if at <= self.now]
        self._held = [each for each in self._held if each[0] > self.now]
        self.now += 1e-6
        return due


def play(folder, delay, pace=PACED, **agents):
    home, run = Home(folder), Run(hospital(agents), days=2)
    with home.sequencer() as sequencer:
        world = run.world(home, sequencer)
        post = Post(sequencer, home.models, delay)
        Runner(sequencer, world, post, post, pace).run(run.until(sequencer.state))
    return home, post


def outcomes(home, agent="admitter"):
    ends = events(home, "action.settled", "question.lapsed")
    return Counter(getattr(e.data, "outcome", "lapsed") for e in ends if e.data.agent == agent)


def happened(home):
    told = ("clinic.", "ward.", "waitlist.", "census.")
    return [(e.type, e.at, e.subject, e.data) for e in events(home) if e.type.startswith(told)]


def replayed(home):
    with home.log() as log:
        return rerun(log, home.models, ReplayOptions())


def test_a_dead_agent_costs_one_deadline_and_the_staff_rule_decides(tmp_path):
    home, post = play(tmp_path / "a", lambda each: [] if each.sender == "admitter" else [(0, each)])
    assert outcomes(home) == {"lapsed": 32}
    assert post.now < 48 + 0.1  # two days at this speed
    staff = Home(tmp_path / "b")
    simulate(staff, Run(hospital({"admitter": "off"}), days=2))
    assert happened(home) == happened(staff)


def test_a_dead_agent_does_not_hold_back_a_fast_run(tmp_path):
    _, post = play(tmp_path, lambda letter: [], Pace(speed=86_400, deadline_seconds=2))
    assert post.now < 2 + 2 * 2 + 0.1  # two days, and a deadline for each of two agents


def test_late_and_missing_answers_are_logged_change_nothing_and_replay(tmp_path):
    fates = iter([[], [3], [3, 3.5], [0.5], [0.5]])

    def delay(letter):
        lates = next(fates, [0.5]) if letter.sender == "admitter" else [0]
        return [(late, letter) for late in lates]

    home, post = play(tmp_path, delay)
    # The fourth answer takes longer than a silent agent gets, and wins the full deadline back.
    counted = outcomes(home)
    assert counted["late"] == counted["lapsed"] - 1 >= 3
    assert counted["applied"] + counted["lapsed"] == 32 and counted["applied"] > 20
    assert {reply.code for reply in post.replies if reply.kind == "refused"} == {"late", "repeat"}
    found = replayed(home)
    assert not found.changes
    assert found.agents["admitter"] == Count(same=counted["applied"], lapsed=counted["lapsed"])


def test_nonsense_is_refused_and_cannot_move_the_clock(tmp_path):
    def delay(letter):
        action = decode(letter.content)
        wrong = action.model_copy(
            update={"id": f"x{action.id}", "time": action.time + timedelta(999)}
        )
        junk = [RawMessage(letter.sender, content) for content in (b"{", wrong.encode().encode())]
        return [(0, each) for each in (*junk, letter, letter)]

    home, _ = play(tmp_path / "a", delay)
    assert outcomes(home) == {"refused": 32, "applied": 32}
    calm, _ = play(tmp_path / "b", lambda letter: [(0, letter)])
    assert happened(home) == happened(calm)
    assert not replayed(home).changes


def test_lockstep_logs_the_same_whenever_a_challenger_answers(tmp_path):
    logs = [
        bodies(play(tmp_path / slow, delay, Pace(), **CHALLENGED)[0])
        for slow, delay in {
            "challenger": lambda each: [(5 * (each.sender == "challenger"), each)] * 2,
            "agents": lambda each: [(5 * (each.sender != "challenger"), each)],
        }.items()
    ]
    assert logs[0] == logs[1]


def test_a_challenger_is_logged_and_never_acts(tmp_path):
    def slowly(letter):
        return [(3 * (letter.sender == "challenger"), letter)]

    home, _ = play(tmp_path / "a", slowly, **CHALLENGED)
    alone, _ = play(tmp_path / "b", slowly)
    assert happened(home) == happened(alone)
    assert outcomes(home) == {"applied": 32}
    admits = [e.data.action.admit for e in events(home, "challenger.answered")]
    assert len(admits) == 32
    assert sum(admits) > sum(e.data.admit for e in events(home, "action.slot_decided"))
    assert replayed(home).agents["challenger"] == Count(same=32)


def test_lockstep_names_a_silent_challenger(tmp_path):
    def silence(letter):
        return [] if letter.sender == "challenger" else [(0, letter)]

    with pytest.raises(WardtwinError, match="the challenger agent gave no valid answer"):
        play(tmp_path, silence, Pace(), **CHALLENGED)


@pytest.mark.parametrize(
    ("decide", "reason"),
    [
        (lambda *_: 1 / 0, "it raised ZeroDivisionError"),
        (lambda *_: "admit", "it raised TypeError"),
        (lambda *_: SlotDecided(admit=False, serve="walk_in"), "no walk-in is waiting"),
    ],
)
def test_a_broken_challenger_declines(tmp_path, monkeypatch, decide, reason):
    real = respond.policy
    monkeypatch.setattr(
        respond,
        "policy",
        lambda role, name: Policy(decide) if name == "admit_all" else real(role, name),
    )
    simulate(Home(tmp_path), Run(hospital(CHALLENGED), days=1))
    assert reason in events(Home(tmp_path), "challenger.answered")[0].data.action.reason


@pytest.mark.parametrize(
    ("before", "after"), [({}, CHALLENGED), (CHALLENGED, {}), ({}, {"admitter": "off"})]
)
def test_players_may_come_and_go_while_a_question_is_open(tmp_path, before, after):
    def silence(letter):
        return [] if letter.sender == "admitter" else [(0, letter)]

    with pytest.raises(WardtwinError, match="the admitter agent gave no valid answer"):
        play(tmp_path, silence, Pace(silence_seconds=1), **before)
    home = Home(tmp_path)
    simulate(home, Run(hospital(after), days=1))
    assert outcomes(home)["lapsed"] == 1 and len(events(home, "clinic.closed")) == 2
    assert not replayed(home).changes
