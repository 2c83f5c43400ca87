"""What staff record as done lowers the forecast once, whether or not the data shows it yet."""

import pytest

from agents.planner.advice import situation_at
from bus_schemas.messages.responses import Responded
from tests.support import sites
from twin.calendar import DAY, local_time
from twin.forecast.site import forecast
from twin.history.responses import enter
from twin.sim.opening import opening_state, run_by_staff

UNIT = "general_surgery"


@pytest.mark.parametrize("hours", [1, 23])
def test_done_advice_counts_until_the_data_shows_it(hours):
    state = opening_state(sites.small(clinic=False, waitlist=False), 3)
    midnight = state.clock + DAY
    events = list(run_by_staff(state, 3, midnight + hours * 3600))
    seen = sum(e.type == "ward.discharged" and midnight <= e.at < state.clock for e in events)
    assert (seen > 0) == (hours == 23)
    before = forecast(state).units[UNIT]
    plan = local_time(midnight, state.site.zone)
    for lever, count in (("early_discharges", 3), ("postponements", 1)):
        done = Responded(
            plan=plan, unit=UNIT, lever=lever, advised=count, outcome="done", done=count
        )
        enter(state.responses, done)
    after = forecast(state)
    fall = before.mean - after.units[UNIT].mean
    assert fall[:2] == pytest.approx([1 + max(0, 3 - seen), before.retention])
    assert situation_at(state, after).done[UNIT, "early_discharges"] == 3
