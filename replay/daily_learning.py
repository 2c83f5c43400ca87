"""The admitter's daily learning, as a job between steps."""

from collections.abc import Callable

from agents.admitter.model_file import Admitter, admitter_in
from agents.models import ModelStore
from bus_schemas.messages.clinic import ModelReviewed, Review
from bus_schemas.messages.configuration import ModelChanged
from bus_schemas.site.clinic import Clinic
from replay.log.backup import intact_since
from replay.sequencer import Sequencer
from twin.calendar import DAY, instant, local_day
from twin.fit.demand import SeenDemand
from twin.history.clinic import HISTORY_TYPES, ClinicHistory
from twin.state import Draft

WINDOW_DAYS = 28
MIN_SESSIONS = 8


class DailyLearning:
    """After each day on which a session closed, try to improve the HDQN from the log alone.

    The state says when this is due, and the outcome is always logged, so a run that stops at any
    point goes on as if it had not.
    """

    def __init__(self, sequencer: Sequencer, models: ModelStore) -> None:
        self._sequencer, self._models = sequencer, models

    def __call__(self, flush: Callable[[], None], /) -> None:
        state = self._sequencer.state
        clinic, since = state.site.clinic, state.clinic.unreviewed_since
        if not (clinic and clinic.daily_learning) or since is None:
            return
        setup, zone = state.agents.get("admitter"), state.site.zone
        is_new_day = local_day(state.clock, zone) > local_day(since, zone)
        if not (is_new_day and setup and setup.policy == "hdqn" and setup.model):
            return
        flush()
        learnt, reviews = self._review(clinic, admitter_in(self._models.load(setup.model)))
        self._sequencer.record(Draft(ModelReviewed(reviews=tuple(reviews)), state.clock))
        if any(review.adopted for review in reviews):
            change = ModelChanged(agent="admitter", model=self._models.save(learnt.to_model()))
            self._sequencer.record(Draft(change, state.clock))

    def _review(self, clinic: Clinic, current: Admitter) -> tuple[Admitter, list[Review]]:
        from agents.admitter.daily import learn_from, revised  # torch is slow to import

        log, state = self._sequencer.log, self._sequencer.state
        since, zone = state.clock - WINDOW_DAYS * DAY, state.site.zone
        if pruned_before := intact_since(log):  # earlier sessions have lost their patients
            since = max(since, instant(pruned_before, zone))
        first_booking = log.seq_at(since - (clinic.booking_horizon_days + 1) * DAY)
        history = ClinicHistory.of(log.events(first_booking, types=HISTORY_TYPES))
        held = [
            (provider, starts)
            for (provider, starts), slots in history.slots_opened.items()
            if starts >= since and slots == clinic.slots
        ]
        networks, reviews, attendances = dict(current.networks), [], history.attendances()
        for providers, network in current.networks.items():
            sessions = {each for each in held if current.network_of(each[0]) is network}
            if len(sessions) < MIN_SESSIONS:
                continue
            before = network.rules.demand
            seen = SeenDemand(attendances, sessions, clinic, before.max_walk_ins_per_slot)
            demand = revised(before, seen)
            trial = learn_from(demand, network, local_day(state.clock, zone).toordinal())
            if trial.is_better:
                networks[providers] = trial.candidate
            reviews.append(
                Review(
                    providers=tuple(sorted({provider for provider, _ in sessions})),
                    sessions=len(sessions),
                    demand=demand,
                    current_ledger=round(trial.current_ledger, 2),
                    candidate_ledger=round(trial.candidate_ledger, 2),
                    adopted=trial.is_better,
                )
            )
        return Admitter(networks, current.no_show), reviews
