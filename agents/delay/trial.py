"""Predictors on trial: the SimPy ward puts its questions to them, and their answers are scored."""

from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from agents.delay import BASELINES, learned
from agents.delay.examples import MAX_RUN_DAYS, empty_ward
from agents.delay.features import Floats, Ints, patience_days
from agents.delay.paper import policy as paper
from agents.delay.scores import DelayMeasures, score
from agents.models import Model
from agents.policy import Progress, quietly
from agents.roster import policy
from bus_schemas.messages.envelope import Message, subject_of
from bus_schemas.messages.waitlist import DelayPredicted, Joined
from bus_schemas.site.waitlist import Waitlist
from twin.calendar import DAY
from twin.draws import key_of, number_of
from twin.kernel.play import play
from twin.kernel.rollouts import horizon_days
from twin.sim.agenda import Agenda
from twin.sim.waitlist import SimulatedWaitlist
from twin.state import Draft, State

TRIAL_PATIENTS = 1500

T = TypeVar("T")
Answer = tuple[float, float, float, float]  # the chance, and the three percentiles


class Fates(NamedTuple):
    patient_class: Ints
    admitted: NDArray[np.bool_]
    wait_days: Floats


def observe(
    ward: Waitlist,
    seed: int,
    days: int,
    ask: Callable[[State, Message], T],
    every: int = 1,
    progress: Progress = quietly,
) -> tuple[list[T], Fates]:
    """Ask about every so many patients as they join a ward that has settled, for so many days."""
    state, joined = empty_ward(ward), 0
    warm_up = int(min(4 * max(map(patience_days, ward.classes.values())), MAX_RUN_DAYS))
    played = play(state, seed, int((warm_up + days + horizon_days(ward)) * DAY))
    answers: dict[int, T] = {}

    def record(draft: Draft) -> Message:
        nonlocal joined
        event = state.record(draft)
        if isinstance(event.data, Joined) and event.at > warm_up * DAY:
            joined += 1
            if joined % every == 0:
                answers[number_of(subject_of(event))] = ask(state, event)
        return event

    agenda = Agenda(state, seed, record)
    SimulatedWaitlist(agenda, ward)
    for day in progress(range(1, warm_up + days + 1), "Predicting on a separate run"):
        while agenda.next_at() <= day * DAY:
            agenda.step()
    row_of = {number: row for row, number in enumerate(played.number.tolist())}
    rows = np.array([row_of[number] for number in answers], np.int64)
    waits = (played.ended[rows] - played.joined[rows]) / DAY
    return list(answers.values()), Fates(played.patient_class[rows], played.admitted[rows], waits)


def answer_of(name: str, model: Model | None, state: State, event: Message) -> Answer:
    """A policy's answer as numbers. One that declines counts as saying that no bed will come."""
    action = policy("delay", name).decide(state, event, model)
    if not isinstance(action, DelayPredicted):
        return 0, 0, 0, 0
    return action.p_admit, action.wait_days.p10, action.wait_days.p50, action.wait_days.p90


def trial(
    ward: Waitlist,
    models: Mapping[str, Model | None],
    seed: int,
    days: int,
    every: int = 1,
    progress: Progress = quietly,
) -> dict[str, DelayMeasures]:
    """Score policies, each with its model, on the same patients."""

    def ask(state: State, event: Message) -> list[Answer]:
        return [answer_of(name, model, state, event) for name, model in models.items()]

    answers, fates = observe(ward, seed, days, ask, every, progress)
    by_policy = np.reshape(answers, (-1, len(models), 4)).swapaxes(0, 1)
    return {
        name: score(each[:, 0], each[:, 1:], fates.admitted, fates.wait_days)
        for name, each in zip(models, by_policy, strict=True)
    }


def train_and_try(
    ward: Waitlist, name: str, seed: int, progress: Progress = quietly
) -> tuple[Model, dict[str, DelayMeasures]]:
    """Train `learned` or `paper`, and score it on a separate run beside the other predictors."""
    model = (paper if name == "paper" else learned).train(ward, seed, progress=progress)
    models = {name: model} | dict.fromkeys(("rollouts", *BASELINES))
    days = int(np.clip(2 * TRIAL_PATIENTS / ward.arrivals_per_day, 100, MAX_RUN_DAYS))
    every = max(1, round(days * ward.arrivals_per_day / TRIAL_PATIENTS))
    return model, trial(ward, models, key_of("trial", seed), days, every, progress)
