"""When the page has an emergency department to show."""

import pytest

from bus_schemas.messages.configuration import Configured
from tests.support.sites import reference
from twin.state import Draft, State
from wardtwin.dashboard.emergency import EmergencyView, emergency

DEPARTMENT = {"emergency": {"to_decision": {"mean_days": 0.16, "sd_days": 0.09}}}
EMPTY = EmergencyView(patients=0, boarders=0, longest_boarding_seconds=None)


@pytest.mark.parametrize(
    ("origin", "settings", "shown"),
    [("simulated", DEPARTMENT, EMPTY), ("simulated", {}, None), ("real", DEPARTMENT, None)],
)
def test_before_any_arrival_only_a_simulated_department_is_known_to_be_empty(
    origin, settings, shown
):
    state = State()
    state.record(Draft(Configured(site=reference(**settings), origin=origin, mode="shadow"), 10**9))
    assert emergency(state, state) == shown
