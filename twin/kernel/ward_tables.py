"""A `WardNetwork` and a run of it as arrays of records, which compiled code can read."""

from datetime import date, timedelta
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from twin.calendar import instant
from twin.model.demand import DemandCalendar
from twin.model.lengths import KNOTS, Lengths, lengths
from twin.model.network import CLOSED, NEVER, WardNetwork
from twin.model.patients import Streams, arrival_names, running_total

Array = NDArray[Any]
NONE = -1  # in place of a ward, a table or a patient


def _record(**names_by_type: str) -> np.dtype[Any]:
    fields = [(name, kind) for kind, names in names_by_type.items() for name in names.split()]
    return np.dtype(fields, align=True)


# A way's routes and options are the rows from its `first_` up to its `end_`. Its options are its
# stops and then its steps, and the wards of each are a range of `Tables.ranges`.
WAY = _record(
    u8="names",
    i4="home kind stay onward_stay hours discharge_hours waiting_counts "
    "first_route end_route first_option stops end_option",
)
ROUTE = _record(f8="total", i8="way")
OPTION = _record(f8="share", i4="stay first_unit end_unit")
DAY_ROW = _record(i8="begins ordinal weekday room_changes any_closed boarders")
# Of those who wait for a bed, `blocked` lie in the ward and `wanted` might take one of its beds.
# The ways that reach a ward are a range of `Tables.ranges`.
UNIT = _record(i4="occupied outliers blocked wanted escalation opened first_way end_way")
NODE = _record(i8="ticket", i4="before after")
# A patient's `link` is the next in their bucket of timers, or in the list of free slots.
PATIENT = _record(
    u8="number",
    i8="wake asked admitted began entered ready stop_ends gained_before",
    i4="link way bed_way waiting_way spell unit stop onward attempt stay row place taker",
    i1="status waiting outlier",
)
STAY = _record(
    u8="number",
    i8="decided admitted discharged",
    i4="home",
    b1="elective cancelled sent_early sent_away",
)
SPELL = _record(i8="began ended", i4="stay unit home", b1="outlier")
RUN = _record(
    u8=" ".join(Streams._fields),
    f8="stay_days usual_census push_discharges push_admissions withdrawn_share",
    i8="now day known_open changed_from changed_until escalate_after any_escalation to_decision "
    "min_notice_days max_notice_days booked_until stock_at gained spare "
    "bucket_bits free_slot patients_used stays_used spells_used lying_used rings tickets",
)


class Tables(NamedTuple):
    """What no run changes.

    `reach` is by ward and way. `hours` has each pattern's weights and then their running totals.
    """

    ways: Array
    chances: Array
    routes: Array
    options: Array
    ranges: Array
    reach: Array
    lengths: Array
    hours: Array
    room: Array


class Play(NamedTuple):
    """One run. `run` has one record, whose `_used` fields count the rows of the growing arrays.

    `buckets` holds the timers, `lying` lists those in a bed, `queue` those who wait for one, and
    `reached` is room for a search. `rates`, `census` and `outliers` have a row for each of `days`.
    """

    run: Array
    days: Array
    units: Array
    arrival_keys: Array
    rates: Array
    census: Array
    outliers: Array
    buckets: Array
    stays: Array
    spells: Array
    patients: Array
    lying: Array
    queue: Array
    reached: Array


class WardTimetable:
    """A network over the days from `first`, as far as no seed is needed."""

    def __init__(self, network: WardNetwork, first: date, days: int) -> None:
        site, calendar = network.site, DemandCalendar(network, first, days)
        self._lengths: dict[int, tuple[int, Lengths]] = {}
        self._hours: dict[tuple[float, ...], int] = {}
        self.rates, room = calendar.rates, network.room(first, days)
        self.days = np.zeros(days, DAY_ROW)
        self.days["begins"] = [instant(first + timedelta(day), site.zone) for day in range(days)]
        self.days["ordinal"] = first.toordinal() + np.arange(days)
        self.days["weekday"] = calendar.weekdays
        self.days["room_changes"][1:] = (room[1:] != room[:-1]).any(1)
        self.days["any_closed"] = (room == CLOSED).any(1)
        self.units = np.zeros(len(network.units), UNIT)
        self.units["escalation"] = network.escalation_beds
        self.run = self._run(network)
        self.tables = self._tables(network, room)

    def _run(self, network: WardNetwork) -> Array:
        site, run = network.site, np.zeros(1, RUN)
        run["stay_days"], run["escalate_after"] = site.change.stay_days, network.escalate_after
        run["changed_from"], run["changed_until"] = network.changed_from, network.changed_until
        run["free_slot"], run["stock_at"], run["rings"] = NONE, NEVER, len(network.ways) + 1
        run["any_escalation"] = any(network.escalation_beds)
        run["known_open"] = run["booked_until"] = -NEVER
        department = site.emergency
        run["to_decision"] = self._row(lengths(department.to_decision)) if department else NONE
        if push := site.push_back:
            run["usual_census"] = push.usual_census
            run["push_discharges"], run["push_admissions"] = push.discharges, push.admissions
        if ahead := site.bookings:
            run["min_notice_days"], run["max_notice_days"] = ahead.min_days, ahead.max_days
            run["withdrawn_share"] = ahead.withdrawn_share
        return run

    def _tables(self, network: WardNetwork, room: Array) -> Tables:
        routes: list[tuple[float, int]] = []
        options: list[tuple[float, int, int, int]] = []
        ways, units, homes = [], list[int](), network.home_numbers
        for way in network.ways:
            first_route, first_option = len(routes), len(options)
            routes += way.onward
            stops = [(stop.share, self._row(stop.stay), stop.units) for stop in way.stops]
            for share, stay, wards in [*stops, *((1.0, NONE, step) for step in way.steps)]:
                options.append((share, stay, len(units), len(units) + len(wards)))
                units += wards
            ways.append(
                (
                    arrival_names(way).key if way.route else 0,
                    *(homes[way.home], way.kind, self._row(way.stay), self._row(way.onward_stay)),
                    self._hours_row(way.route.hours if way.route else None),
                    self._hours_row(way.settings.discharge_hours),
                    *(way.waiting_counts, first_route, len(routes)),
                    *(first_option, len(stops), len(options)),
                )
            )
        for ward, reach in zip(self.units, network.reach.T, strict=True):
            ward["first_way"] = len(units)
            units += np.flatnonzero(reach).tolist()
            ward["end_way"] = len(units)
        tables = [table.row for _, table in self._lengths.values()]
        return Tables(
            ways=np.array(ways, WAY),
            chances=np.reshape([way.settings.discharge_chance for way in network.ways], (-1, 7)),
            routes=np.array(routes, ROUTE),
            options=np.array(options, OPTION),
            ranges=np.array(units, np.int64),
            reach=np.ascontiguousarray(network.reach.T),
            lengths=np.reshape(tables, (-1, KNOTS + 1)),
            hours=np.reshape([(each, running_total(each)) for each in self._hours], (-1, 2, 24)),
            room=room,
        )

    def _row(self, table: Lengths) -> int:
        return self._lengths.setdefault(id(table), (len(self._lengths), table))[0]

    def _hours_row(self, hours: tuple[float, ...] | None) -> int:
        return self._hours.setdefault(hours, len(self._hours)) if hours else NONE
