from datetime import date, timedelta

import numpy as np

from bus_schemas.messages.wards import (
    Admitted,
    CapacityChanged,
    CensusRestated,
    CensusTaken,
    Discharged,
)
from bus_schemas.site import Site
from tests.support.censuses import MONDAY, reported
from twin.calendar import DAY, instant
from twin.model.capacity import beds_on, total_beds_on
from twin.state import Draft, State
from twin.state.census import REMEMBERED_DAYS


def test_a_restated_day_takes_its_place_among_the_others():
    state, event = reported({"a": [5, np.nan, 7]})
    for day, level in ((1, 6), (0, 4)):
        census = CensusRestated(date=MONDAY + timedelta(day), occupied=level, units={"a": level})
        state.record(Draft(census, event.at))
    assert [day.units["a"].occupied for day in state.census.days.values()] == [4, 6, 7]
    assert not state.questions.open


def test_a_late_event_counts_on_its_own_day():
    state, _ = reported({"a": []})
    began = instant(MONDAY, state.site.zone)
    state.record(Draft(Admitted(unit="a", route="elective"), began + 100, "1" * 16))
    state.record(Draft(Admitted(unit="a"), began - 2 * DAY, "2" * 16))
    state.record(Draft(CensusTaken(date=MONDAY, occupied=2, units={"a": 2}), began + DAY))
    state.record(Draft(Discharged(unit="a"), began + 200, "1" * 16))
    day = state.census.days[MONDAY].units["a"]
    assert (day.discharges, day.elective_day_cases) == (1, 1)
    assert not state.census.today


def test_the_series_is_bounded_and_survives_a_snapshot():
    state, _ = reported({"a": np.full(REMEMBERED_DAYS + 3, 80.5)}, basis="percent")
    assert next(iter(state.census.days)) == MONDAY + timedelta(3)
    assert State.load(state.dump()).census == state.census


def test_a_logged_change_of_beds_overrules_the_site_file_from_its_day():
    march, april, may = (date(2024, month, 1) for month in (3, 4, 5))
    state, _ = reported(
        {"a": []}, Site(wards={"a": {"beds": 10, "beds_from": {march: 12, may: 9}}})
    )
    for unit, beds, since in (("a", 14, march), ("b", 5, april)):
        state.record(Draft(CapacityChanged(unit=unit, beds=beds, since=since), state.clock))
    assert [beds_on(state, "a", day) for day in (MONDAY, march, april, may)] == [10, 14, 14, 9]
    assert [total_beds_on(state, "ab", day) for day in (march, april)] == [None, 19]


def test_beds_follow_a_what_if_change():
    march, april = date(2024, 3, 1), date(2024, 4, 1)
    change = {
        "close": "a",
        "open": {"c": {"beds": 5, "like": "b"}},
        "from": march,
        "through": march,
    }
    state = reported({"a": [1.0]}, Site(wards={"a": {"beds": 10}, "b": {}}, change=change))[0]
    days = MONDAY, march, april
    assert [beds_on(state, "a", day) for day in days] == [10, 0, 10]
    assert [beds_on(state, "c", day) for day in days] == [0, 5, 0]
