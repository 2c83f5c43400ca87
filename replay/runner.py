"""The runner: it moves a world, asks the agents, and settles their answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from bus_schemas.errors import Impossible, Refusal, WardtwinError
from bus_schemas.messages.actions import Action, Challenged, Lapsed, Outcome, Question, Settled
from bus_schemas.messages.envelope import Message, data_of
from bus_schemas.messages.intake import Reported
from bus_schemas.messages.requests import PageRequested, SnapshotRequested
from bus_schemas.replies import Confirmed, Refused, Reply
from bus_schemas.site.agents import CHALLENGER, Role
from replay.inbox import as_one, check_sender, gathered, open_letter
from replay.ports import Clock, Job, Watcher, Wire, World
from replay.respond import parts, players
from replay.sequencer import Sequencer
from twin.state import Draft
from twin.state.questions import REMEMBERED_LAPSES
from twin.verdict import check_action

BEAT_SECONDS = 0.5
POLL_SECONDS = 0.1
GROUP_EVENTS = 400  # commit at the latest when this many are staged
SILENT_PATIENCE = 60  # seconds of the hospital's time, for an agent whose last question lapsed


@dataclass(frozen=True)
class Pace:
    """How fast time passes, and how long an agent has.

    At `speed` times the wall clock, a question lapses after `deadline_seconds`. Without a speed
    the run is in lockstep: it never falls back, and gives up after `silence_seconds`.
    With `real_time` the world's instants are the wall clock's own, as on a live feed.
    """

    speed: float | None = None
    deadline_seconds: float = 2.0
    silence_seconds: float = 60.0
    real_time: bool = False


@dataclass
class _Asked:
    """A question that was published `at` on the monotonic clock, and its checked answers."""

    question: Message
    agent: Role
    at: float
    action: Message | None = None
    challenge: Message | None = None


class Runner:
    """Commits only between steps, so that a log can end anywhere and be continued.

    A step is all events of one instant, or one answer with its verdict and its consequences.
    Answers are logged in the order of their questions, whenever they arrive.
    """

    def __init__(
        self,
        sequencer: Sequencer,
        world: World,
        wire: Wire,
        clock: Clock,
        pace: Pace,
        watchers: Sequence[Watcher] = (),
        stopped: Callable[[], bool] = bool,
        jobs: Sequence[Job] = (),
    ) -> None:
        self._sequencer, self._state, self._world = sequencer, sequencer.state, world
        self._wire, self._clock, self._pace = wire, clock, pace
        self._watchers, self._stopped, self._jobs = watchers, stopped, jobs
        self._asked: dict[str, _Asked] = {}  # the open questions, and the latest to have closed
        self._answered_at: dict[str, float] = {}  # by agent
        self._silent: set[str] = set()  # agents whose last question lapsed
        self._replies: list[tuple[str, Reply]] = []  # held back until the commit
        self._last_refusal: dict[str, str] = {}
        self._beat_at = -BEAT_SECONDS

    def run(self, until: int | None = None) -> None:
        """Go on through the instant `until`, to the world's end, or until stopped."""
        started, first_instant = self._clock.monotonic(), self._state.clock
        self._flush()
        while self._settle_all():
            for job in self._jobs:
                job(self._flush)
            if self._state.questions.open:
                continue
            due = self._world.next_at()
            if due is None or (until is not None and due > until):
                break
            if self._pace.speed:
                early = started + (due - first_instant) / self._pace.speed - self._clock.monotonic()
                if self._pace.real_time:
                    early = due - self._clock.time()
                if early > 0:
                    self._serve(min(early, POLL_SECONDS))
                    continue
            self._world.step()
            if len(self._sequencer.staged) >= GROUP_EVENTS:
                self._serve(0)
        self._flush()
        self._beat()

    def _settle_all(self) -> bool:
        """Close every open question. False if the run was stopped first."""
        while self._state.questions.open and not self._stopped():
            question_id = next(iter(self._state.questions.open))
            if question_id not in self._asked:
                self._flush()
            asked = self._asked[question_id]
            if (asked.question.seq or 0) < self._state.questions.recast_at:
                self._fall_back(asked)  # it was left open for players who may be gone
            elif self._awaited(asked):
                left = self._deadline(asked) - self._clock.monotonic()
                self._serve(max(0.0, min(left, POLL_SECONDS)))
                if left <= 0 and (agent := self._awaited(asked)):
                    self._lapse(asked, agent)
            elif asked.action:
                self._settle(asked, asked.action)
        return not self._stopped()

    def _awaited(self, asked: _Asked) -> str | None:
        """Whose answer is lacking. Only lockstep waits for a challenger."""
        if asked.action is None:
            return asked.agent
        if self._pace.speed or asked.challenge or not self._state.agents[asked.agent].challenger:
            return None
        return CHALLENGER

    def _deadline(self, asked: _Asked) -> float:
        """An agent that works through a queue has the full time for each question in it.

        A dead one costs a paced run that time once.
        """
        pace, since = self._pace, max(asked.at, self._answered_at.get(asked.agent, asked.at))
        if not pace.speed:
            return since + pace.silence_seconds
        if asked.agent in self._silent:
            return since + min(pace.deadline_seconds, SILENT_PATIENCE / pace.speed)
        return since + pace.deadline_seconds

    def _waited(self, asked: _Asked) -> float:
        return self._clock.monotonic() - asked.at

    def _settle(self, asked: _Asked, action: Message) -> None:
        live = self._state.mode == "live"
        if asked.challenge and not self._pace.speed:
            self._log_challenge(asked.challenge)
        self._log_verdict(action, "applied" if live else "shadowed")
        self._confirm(action)
        self._world.carry_out(asked.question, action.data if live else None)
        self._silent.discard(action.source)
        for watcher in self._watchers:
            watcher.answered(action.source, self._waited(asked))

    def _lapse(self, asked: _Asked, agent: str) -> None:
        if not self._pace.speed:
            refusal = self._last_refusal.get(agent)
            raise WardtwinError(
                f"the {agent} agent gave no valid answer to event {asked.question.seq} "
                f"in {self._pace.silence_seconds:g} s"
                + (f"; its last message was refused: {refusal}" if refusal else "")
            )
        self._silent.add(agent)
        self._fall_back(asked)

    def _fall_back(self, asked: _Asked) -> None:
        question = asked.question
        self._sequencer.record(Draft(Lapsed(agent=asked.agent), question.at, cause=question.id))
        self._world.carry_out(question, None)

    def _log_challenge(self, challenge: Message) -> None:
        self._sequencer.accept(challenge)
        self._confirm(challenge)

    def _log_verdict(self, action: Message, outcome: Outcome, reason: str | None = None) -> None:
        at = min(action.at, self._state.clock)  # an agent's nonsense must not move the clock
        subject, record = action.subject, self._sequencer.record
        record(Draft(action.data, at, subject, action.cause, action.source, action.id))
        verdict = Settled(agent=action.source, outcome=outcome, reason=reason)
        record(Draft(verdict, at, subject, cause=action.id))

    def _confirm(self, message: Message) -> None:
        seq = self._sequencer.seq_of(message) or 0
        self._replies.append((message.source, Confirmed(id=message.id, seq=seq)))

    def _flush(self) -> None:
        entries = self._sequencer.commit()
        now = self._clock.monotonic()
        for question in self._state.questions.open.values():
            if question.id not in self._asked:
                self._asked[question.id] = _Asked(question, data_of(question, Question).ASKS, now)
        while len(self._asked) > len(self._state.questions.open) + REMEMBERED_LAPSES:
            del self._asked[next(iter(self._asked))]
        if entries:
            self._wire.publish(entries)
            for watcher in self._watchers:
                watcher.committed(entries, self._state)
        for sender, reply in self._replies:
            self._wire.reply(sender, reply)
        self._replies.clear()
        if now >= self._beat_at + BEAT_SECONDS:
            self._beat_at = now
            self._beat()

    def _beat(self) -> None:
        self._wire.beat(self._sequencer.head)
        for watcher in self._watchers:
            watcher.beat(self._state)

    def _serve(self, timeout_seconds: float) -> None:
        """Commit, then take in what the inbox holds."""
        self._flush()
        reports = []
        for letter in self._wire.receive(timeout_seconds):
            message = None
            try:
                message = open_letter(letter)
                check_sender(letter, message)
                if isinstance(message.data, Reported):
                    reports.append(message)
                else:
                    self._take(message)
            except Refusal as refusal:
                self._refuse(letter.sender, message.id if message else None, refusal)
        for run in gathered(reports):
            self._take_reports(run)

    def _refuse(self, sender: str, message_id: str | None, refusal: Refusal) -> None:
        code, reason = refusal.code, str(refusal)
        self._replies.append((sender, Refused(id=message_id, code=code, reason=reason)))
        if sender in players(self._state) and code != "repeat":
            self._last_refusal[sender] = reason
        for watcher in self._watchers:
            watcher.refused(sender, code, reason)

    def _take_reports(self, run: Sequence[Message]) -> None:
        """A report is never logged itself, so it has no `seq`, and taking it twice is harmless."""
        try:
            self._world.take(as_one(run))
        except Refusal as refusal:
            if len(run) == 1:
                return self._refuse(run[0].source, run[0].id, refusal)
            for report in run:  # to find the one at fault
                self._take_reports([report])
        else:
            also = tuple(each.id for each in run[:-1]) or None
            self._replies.append((run[-1].source, Confirmed(id=run[-1].id, seq=0, also=also)))

    def _take(self, message: Message) -> None:
        if isinstance(message.data, SnapshotRequested):
            self._wire.reply(message.source, self._sequencer.snapshot())
        elif isinstance(message.data, PageRequested):
            self._wire.reply(message.source, self._sequencer.page(message.data.after))
        elif (seq := self._sequencer.seq_of(message)) is not None:
            raise Refusal("repeat", f"this id is in the log already, at seq {seq}")
        elif isinstance(message.data, Action):
            self._take_action(message)
        elif isinstance(message.data, Challenged):
            self._take_challenge(message, message.data)
        else:
            self._world.take(message)
            self._confirm(message)

    def _take_action(self, action: Message) -> None:
        questions, cause = self._state.questions, action.cause or ""
        asked = self._asked.get(cause)
        if cause in questions.lapsed:
            reason = "the deadline has passed, and the staff rule has decided"
            if self._pace.speed and (asked is None or asked.agent == action.source):
                self._log_verdict(action, "late", reason)
            if asked and self._waited(asked) < self._pace.deadline_seconds:
                self._silent.discard(action.source)  # a full deadline would have been enough
            raise Refusal("late", reason)
        if asked is None or cause not in questions.open:
            raise Refusal("no_question", "cause: that event is not waiting for an answer")
        if action.source != asked.agent:
            raise Refusal("forbidden", f"that question is not for the {action.source} agent")
        if _is_held(action, asked.action):
            return
        try:
            check_action(self._state, asked.question, action)
        except Impossible as refusal:
            if self._pace.speed:
                self._log_verdict(action, "refused", str(refusal))
            raise
        asked.action, self._answered_at[action.source] = action, self._clock.monotonic()

    def _take_challenge(self, challenge: Message, data: Challenged) -> None:
        asked = self._asked.get(challenge.cause or "")
        if asked is None or asked.agent != data.agent:
            raise Refusal("no_question", "cause: that is no recent question for this agent")
        if data.agent not in parts(CHALLENGER, self._state):
            raise Refusal("forbidden", f"agents.challengers names no {data.agent}")
        if _is_held(challenge, asked.challenge):
            return
        action = challenge.model_copy(update={"type": data.type, "data": data.action})
        check_action(self._state, asked.question, action)
        asked.challenge = challenge
        if self._pace.speed:
            self._log_challenge(challenge)


def _is_held(answer: Message, first: Message | None) -> bool:
    """Whether it was sent before, and waits for its turn in the log, when it is confirmed."""
    if first and first.id != answer.id:
        raise Refusal("no_question", "cause: that event has been answered")
    return first is not None
