"""The default predictor: play the ward forward from its state. It needs no training."""

from agents.delay.chances import ROLLOUTS, chance_of_listing, chance_on_joining
from agents.delay.obstacles import declining, waitlist_of
from agents.models import Model
from agents.policy import Policy, seed_of
from bus_schemas.messages.actions import Action, Declined
from bus_schemas.messages.envelope import Message, subject_of
from bus_schemas.messages.waitlist import DelayPredicted, Percentiles
from bus_schemas.site.file import reference_site
from twin.calendar import DAY
from twin.state import State


@declining
def predict(state: State, event: Message, name: str, model: Model | None) -> Action:
    chance = chance_of_listing(state, name, subject_of(event), seed_of(event))
    if chance.p_admit and chance.wait_days:
        waited = (state.clock - event.at) / DAY  # above zero if the listing was reported late
        waits = Percentiles.of(days + waited for _, days in chance.wait_days)
        return DelayPredicted(p_admit=chance.p_admit, wait_days=waits)
    # A bed that no rollout reaches in time would come, if at all, at the last moment.
    last = waitlist_of(state.site).classes[name].deadline_days
    if isinstance(last, float):
        return DelayPredicted(p_admit=0, wait_days=Percentiles.of([last] * 3))
    return Declined(reason=f"none of {ROLLOUTS} rollouts gave a bed, so there is no wait to give")


def _compile() -> None:
    site = reference_site()
    assert site.waitlist
    chance_on_joining(State(clock=0, site=site), next(iter(site.waitlist.classes)), rollouts=1)


POLICY = Policy(predict, warm_up=_compile)
