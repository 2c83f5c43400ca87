"""The metrics against the log."""

from collections import Counter
from datetime import UTC, date, datetime

from prometheus_client import CollectorRegistry

from bus_schemas.messages.actions import Settled
from bus_schemas.messages.configuration import Configured
from bus_schemas.messages.emergency import EmergencyArrived, EmergencyDecided
from bus_schemas.messages.planning import Levers, OccupancyPlanned
from bus_schemas.messages.responses import Responded, made_at
from bus_schemas.messages.waitlist import Joined
from bus_schemas.messages.wards import Admitted
from bus_schemas.site import Site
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


def test_the_department_the_outliers_the_plan_and_the_long_waits():
    site = Site(wards={"east": {"group": "medicine"}, "west": {"group": "surgery"}})
    day, noon = date(2025, 3, 3), int(datetime(2025, 3, 3, 12, tzinfo=UTC).timestamp())
    plan = OccupancyPlanned(date=day, remove=3, units={"east": Levers(early_discharges=3)})
    action = {"plan": made_at(plan, UTC), "unit": "east", "lever": "early_discharges", "advised": 3}
    state = State()
    for number, (data, hours_ago) in enumerate([
        (Configured(site=site, origin="real", mode="shadow"), 5000),
        (Joined(patient_class="hip"), 19 * 7 * 24),
        (Admitted(unit="west", specialty="medicine"), 9),
        (Admitted(unit="west", specialty="surgery"), 8),
        (EmergencyArrived(), 7),
        (EmergencyArrived(), 6),
    ]):  # fmt: skip
        state.record(Draft(data, noon - 3600 * hours_ago, f"{number:016x}" if number else None))
    state.record(Draft(EmergencyDecided(), noon - 7200, f"{5:016x}"))
    state.record(Draft(plan, noon))
    state.record(Draft(Settled(agent="planner", outcome="shadowed"), noon))
    state.record(Draft(Responded(**action, outcome="partly", done=2), noon))

    found = {
        (sample.name.removeprefix("wardtwin_"), *sample.labels.values()): sample.value
        for family in gauges_of(state)
        for sample in family.samples
    }
    expected = {
        ("emergency_patients",): 2,
        ("emergency_boarders",): 1,
        ("emergency_longest_boarding_seconds",): 7200,
        ("outliers", "west"): 1,
        ("outliers", "east"): 0,
        ("plan_advised", "early_discharges"): 3,
        ("plan_done", "early_discharges"): 2,
        ("waitlist_long_waiters", "18"): 1,
        ("waitlist_long_waiters", "52"): 0,
    }
    assert {name: found.get(name) for name in expected} == expected
