"""The default predictor: play the ward forward from its state. It needs no training."""

from math import inf

from agents.delay.chances import ROLLOUTS, chance_of_listing, chance_on_joining
from agents.delay.obstacles import declining, fixed_deadline
from agents.models import Model
from agents.policy import Policy, seed_of
from bus_schemas.messages.actions import Action, Declined
from bus_schemas.messages.envelope import Message, subject_of
from bus_schemas.messages.waitlist import DelayPredicted, Percentiles
from bus_schemas.site import Site
from bus_schemas.site.waitlist import PatientClass, Pool, Waitlist
from twin.calendar import DAY
from twin.fit.list_pace import DAY_CASE
from twin.state import State


def predict(state: State, event: Message, name: str, model: Model | None) -> Action:
    chance = chance_of_listing(state, name, subject_of(event), seed_of(event))
    if chance.reason:
        return Declined(reason=chance.reason)
    if chance.p_admit and chance.wait_days:
        waited = (state.clock - event.at) / DAY  # above zero if the listing was reported late
        waits = Percentiles.of(days + waited for _, days in chance.wait_days)
        return DelayPredicted(p_admit=chance.p_admit, wait_days=waits, method=chance.method)
    # A bed that no rollout reaches in time would come, if at all, at the last moment.
    if (last := fixed_deadline(state.site, name)) < inf:
        return DelayPredicted(p_admit=0, wait_days=Percentiles.of([last] * 3), method=chance.method)
    return Declined(reason=f"none of {ROLLOUTS} rollouts gave a bed, so there is no wait to give")


def _compile() -> None:
    for pool in (Pool(beds=1), Pool(beds=1, notice_days=1)):  # each has a kernel of its own
        patients = PatientClass(pool="pool", arrivals_per_day=0, stay=DAY_CASE)
        ward = Waitlist(unit="ward", pools={"pool": pool}, classes={"all": patients})
        chance_on_joining(State(clock=0, site=Site(waitlist=ward)), "all", rollouts=1)


POLICY = Policy(declining(predict, learns=True), warm_up=_compile, release=2)
