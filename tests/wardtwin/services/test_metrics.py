"""The metrics against the log."""

from collections import Counter

from prometheus_client import CollectorRegistry

from bus_schemas.messages.wards import Admitted
from tests.support.sites import small
from twin.state import Draft, State
from wardtwin.dashboard.gauges import MAX_NAMES, gauges_of
from wardtwin.home import Home
from wardtwin.services.metrics import TwinMetrics
from wardtwin.services.runs import Run, simulate


def test_they_equal_the_log(tmp_path):
    registry, home = CollectorRegistry(), Home(tmp_path)
    metrics = TwinMetrics(registry)
    assert not metrics.pulse.alive()
    state = simulate(home, Run(small(), days=2), [metrics])
    metrics.beat(state)
    with home.log() as log:
        events = list(log.events())

    def value(name, **labels):
        return registry.get_sample_value(f"wardtwin_{name}", labels)

    for kind, count in Counter(event.type for event in events).items():
        assert value("events_total", type=kind) == count
    for unit, count in events[-3].data.units.items():
        assert value("beds_occupied", unit=unit) == count
    assert value("beds_capacity", unit="neurosurgery") == 39
    closed = [event.data for event in events if event.type == "clinic.closed"]
    assert round(value("clinic_ledger") - sum(each.ledger for each in closed), 6) == 0
    waited = sum(each.tally.walk_in_wait for each in closed)
    assert value("clinic_wait_seconds_total", kind="walk_in") == 1800 * waited > 0
    assert value("actions_total", agent="admitter", outcome="applied") == 2 * 2 * 8
    assert value("fallbacks_total", agent="admitter") == 0
    assert metrics.pulse.alive()


def test_a_feed_cannot_invent_labels_without_limit():
    state = State()
    for number in range(3 * MAX_NAMES):
        state.record(Draft(Admitted(unit=f"unit {number}"), 10**9, f"{number:016x}"))
    assert max(len(family.samples) for family in gauges_of(state)) == MAX_NAMES
