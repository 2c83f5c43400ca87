"""The Python names and calls that the docs of release 0.1.0 show."""

from pkgutil import resolve_name

import pytest

from tests.support.logs import recorded

NAMES = """
agents.admitter.environment
agents.admitter.flat:admitting_below
agents.admitter.rules:plain_site
agents.admitter.rules:rules_of
agents.admitter.sessions:Sessions
agents.admitter.solver:expected_ledger
agents.admitter.solver:optimum
agents.admitter.solver:sample_books
agents.delay.chances:chance_on_joining
agents.delay.chances:chances_on_list
agents.models:Model
agents.planner.band_mdp
agents.policy:Policy
agents.policy:seed_of
bus_schemas.documents
bus_schemas.messages.actions:Declined
bus_schemas.messages.clinic:SlotDecided
bus_schemas.messages.planning:OccupancyForecast
bus_schemas.messages.planning:OccupancyPlanned
bus_schemas.messages.waitlist:DelayPredicted
bus_schemas.site.file:changed
bus_schemas.site.file:reference_site
replay.scorecard:Scorer
replay.scorecard:scorecard
twin.calendar:DAY
twin.fit.fitting:fit
twin.kernel.play:play
twin.sim.opening:opening_state
twin.state:State.apply
wardtwin.bus.address:login
wardtwin.bus.subscriber:subscribe
wardtwin.home:Home
wardtwin.studies:compare
wardtwin.studies.study:run_study
wardtwin.testing:assert_same_actions
"""


@pytest.mark.parametrize("name", NAMES.split())
def test_the_name_is_defined_where_it_was(name):
    found = resolve_name(name)
    module = name.partition(":")[0]
    if callable(found):
        assert found.__module__ == module
    else:
        assert isinstance(found, int) or found.__name__ == module


def test_the_calls_on_a_log_work(tmp_path):
    from agents.delay.chances import chance_on_joining, chances_on_list
    from replay.scorecard import scorecard
    from twin.fit.fitting import fit

    home = recorded(tmp_path)
    with home.log() as log:
        state = log.state()
        assert log.state(10).seq == 10
        assert scorecard(log.events(), home.models).site == state.site.name
        assert fit(log.events(), log.state()).origin == "simulated"
    queues = state.waitlist.queues
    assert len(chances_on_list(state)) == sum(map(len, queues.values()))
    assert 0 <= chance_on_joining(state, next(iter(queues))).p_admit <= 1
