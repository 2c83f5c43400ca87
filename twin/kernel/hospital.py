"""The compiled kernel for a site's wards. Each patient meets the same fate as in the SimPy twin."""

from dataclasses import replace
from datetime import date, timedelta

import numpy as np

from bus_schemas.errors import BadInput
from bus_schemas.site import Site
from twin.calendar import DAY, local_day
from twin.draws import number_of
from twin.kernel.hospital_run import HospitalResult, HospitalRun, records
from twin.kernel.ward_tables import NODE, NONE, PATIENT, SPELL, STAY, Play, WardTimetable
from twin.model import arrivals
from twin.model.demand import level_factors
from twin.model.network import ELECTIVE, EMERGENCY, HOME, NEVER, WardNetwork
from twin.model.patients import Patient, PatientDraws, WardArrival, arrival_stream
from twin.model.present import boarders, booked, catch_up, occupants, readmissions, undecided
from twin.model.push_back import MOST_PUSH, emergency_factor
from twin.state import State

MAX_STAYS = 20_000_000  # in one run, which then takes some 2 GB
_RING_BITS = 21  # the timers' buckets span 2^21 seconds, or 24 days
_DAYS_BEYOND = 4  # a plan looks at who is due to leave after the last day


class HospitalKernel:
    """A site's wards over some days, ready to be played with any seed.

    It leaves out the clinic, the waitlist's ward and the visits that end without an admission.

    Args:
        site: The hospital, with its `[change]`.
        first_day: The first day of the results.
        days: How many days to give.
        present: The state to start from, real or simulated, which is played on to `first_day` if
            it is earlier. Without one, the hospital fills in a warm-up before `first_day`.
    """

    def __init__(self, site: Site, first_day: date, days: int, present: State | None = None):
        self.network = network = WardNetwork(site, present.census.capacity if present else None)
        self._first_day, self._present = first_day, present
        first_days = network.first_days(first_day)
        self._begins = min(first_days.values(), default=first_day) - timedelta(1)
        if present:
            if first_day < local_day(present.clock, site.zone):
                raise BadInput(f"{first_day} is before the present, from which the run is to start")
            admitted = [stay.admitted for stay in present.wards.stays.values()]
            self._begins = local_day(min([present.clock, *admitted]), site.zone)
            self._occupants = list(occupants(network, present))
            self._occupant_records = records(self._occupants)
        span = (first_day - self._begins).days + days + _DAYS_BEYOND
        self._table = WardTimetable(network, self._begins, span)
        for column, way in zip(self._table.rates.T, network.ways, strict=True):
            begins = local_day(present.clock, site.zone) if present else first_days[way.home]
            column[: (begins - self._begins).days] = 0
        self._beds = network.beds(first_day, days)
        self._stays = self._table.rates.sum()
        if self._stays > MAX_STAYS:
            raise BadInput(
                f"a run of {days:,} days and its warm-up would have {self._stays:,.0f} stays, "
                f"and the limit is {MAX_STAYS:,}: study fewer days"
            )

    def play(self, seed: int) -> HospitalResult:
        """Play all the days, under the staff's rules."""
        run = self.start(seed)
        run.advance()
        return run.result()

    def start(self, seed: int, resumes: bool = False) -> HospitalRun:
        """A run that stands at its beginning: the present, or an empty hospital.

        With `resumes`, the present is that of a simulation of this site with this seed, whose
        patients keep their draws. Otherwise what remains of each stay is drawn anew.
        """
        network, table, state = self.network, self._table, self._present
        levels = level_factors(network.site, seed, self._begins, len(table.days))
        rates = table.rates * levels[:, [way.kind for way in network.ways]]
        spare = int(2 * (1 + MOST_PUSH) * rates.sum(1).max()) + 200
        stays, shape = int(1.2 * self._stays) + 4 * spare, table.tables.room.shape
        bucket_bits = int(np.clip(np.log2(DAY / (1 + rates.sum(1).mean())), 0, 14))
        keys = [arrival_stream(way, seed).key if way.route else 0 for way in network.ways]
        lists = {name: np.zeros(6 * spare, np.int32) for name in ("lying", "reached")}
        heads = np.arange(len(network.ways) + 1)
        queue = np.zeros(len(heads) + 12 * spare, NODE)
        queue["before"][heads] = queue["after"][heads] = heads
        play = Play(
            run=table.run.copy(),
            days=table.days.copy(),
            units=table.units.copy(),
            arrival_keys=np.array(keys, np.uint64),
            rates=np.ascontiguousarray(rates),
            census=np.zeros(shape, np.int64),
            outliers=np.zeros(shape, np.int64),
            buckets=np.full(2 ** (_RING_BITS - bucket_bits), NONE, np.int32),
            stays=np.zeros(stays, STAY),
            spells=np.zeros(int(2.5 * stays), SPELL),
            patients=np.zeros(6 * spare, PATIENT),
            queue=queue,
            **lists,
        )
        known_open = -NEVER if state is None else state.configured_at if resumes else state.clock
        draws = PatientDraws(network, seed, known_open)
        for name, stream in draws.streams._asdict().items():
            play.run[name] = stream.key
        play.run["spare"], play.run["known_open"] = spare, draws.known_open
        play.run["now"], play.run["bucket_bits"] = table.days["begins"][0], bucket_bits
        run = HospitalRun(table.tables, play, draws, self._first_day, self._beds)
        if state:
            today = local_day(state.clock, network.site.zone)
            play.run["now"], play.run["day"] = state.clock, (today - self._begins).days
            play.run["stock_at"] = state.clock + 1
            play.run["booked_until"] = state.clock if state.bookings else -NEVER
            self._add_occupants(run, state)
            run.add([Patient(each.subject, each.way, each.at) for each in _coming(draws, state)])
            run.postponed |= {f"{number_of(each):016x}" for each in state.wards.postponed}
        return run

    def _add_occupants(self, run: HospitalRun, state: State) -> None:
        """Enter those in a bed and those who wait for one, the queue first and in its order."""
        lying, rows, since = self._occupants, self._occupant_records.copy(), []
        if run.draws.known_open < state.clock:  # a simulation resumes, so some may be blocked
            lying = [replace(each) for each in lying]
            since = [catch_up(run.draws, each, state.clock) for each in lying]
            rows = records(lying)
            rows["bed_way"] = self._occupant_records["way"]
        rows["gained_before"] = [-state.wards.stays[each.subject].gained for each in lying]
        boarding = records(boarders(run.draws, state))
        asked = np.concatenate([since or np.full(len(rows), NEVER), boarding["asked"]])
        rows = np.concatenate([rows, boarding], dtype=PATIENT)
        order = np.lexsort((rows["number"], rows["unit"] < 0, asked))
        run.add_records(rows[order], int((asked != NEVER).sum()))


def _coming(draws: PatientDraws, state: State) -> list[WardArrival]:
    """The requests for a bed that follow from the state, and those of the rest of its day."""
    site, now = draws.network.site, state.clock
    today, factor = local_day(now, site.zone), emergency_factor(site.push_back, state.wards.excess)
    later = [each for each in draws.arrivals(today, EMERGENCY, factor) if each.at > now]
    visits = [each for each in (*undecided(draws, state), *later) if each.way != HOME]
    coming = [each._replace(at=arrivals.decided_at(draws, each)) for each in visits]
    coming += [each for each, withdrawn in booked(draws, state) if withdrawn == NEVER]
    for each in draws.arrivals(today, ELECTIVE):
        if each.at <= now or each.subject in state.wards.postponed:
            continue
        if not site.bookings or (not state.bookings and not arrivals.is_withdrawn(draws, each)):
            coming.append(each)
    return [*coming, *readmissions(draws, state)]
