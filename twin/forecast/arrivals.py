"""Those not yet in a bed: in the emergency department, booked, or yet to come.

Visits and bookings share no pseudonym with stays. So a visit is paired with the admission nearest
its end, and a booking goes where planned admissions of its ward or specialty have gone.
"""

from dataclasses import dataclass

import numpy as np

from twin.forecast.averages import WEEK, Flags, Floats, Ints, ratio, tally
from twin.forecast.chances import fit_chances
from twin.forecast.days import NIGHTS, ForecastClock, LikeDays, present, spans
from twin.forecast.occupants import GONE, QUARTERS, NumberedSpells, age_of
from twin.history.columns import Columns, codes
from twin.history.episodes import LONGEST_VISIT, NEVER, EmergencyEpisode, PlannedAdmission

HOUR = 3600
HOURS = 48  # from the midnight before a forecast, which takes in the 24 after it
MIN_DAYS = WEEK  # of visits or bookings, before they are used
PAIRED_WITHIN = 6 * HOUR
HOURS_SPENT = (1, 2, 3, 4, 6, 9, 14)


@dataclass(frozen=True)
class Admissions:
    """The past days' admissions, in order of time. A postponed one counts when it was first due.

    `unit` is the first, and `night_unit` that of the first midnight, or `GONE`. The admission came
    after the forecast's time of day if it is `later`.
    """

    at: Ints
    day: Ints
    later: Flags
    unit: Ints
    night_unit: Ints
    age: Ints
    planned: Flags
    listed: Flags
    specialty: Ints

    @staticmethod
    def of(spells: NumberedSpells, clock: ForecastClock) -> "Admissions":
        columns, due = spells.columns, clock.day_of(spells.columns.due)
        ends = clock.midnights[clock.day_of(columns.began).clip(0) + 1]
        (rows,) = np.nonzero(columns.first & (due >= 0) & (ends <= clock.origins[-1]))
        night_unit = spells.unit_at(rows, ends[rows])
        order = np.lexsort((night_unit, spells.unit[rows], columns.due[rows]))
        rows, at = rows[order], columns.due[rows[order]]
        return Admissions(
            at,
            due[rows],
            at >= clock.origins[due[rows]],
            spells.unit[rows],
            night_unit[order],
            age_of(columns.began[rows], ends[rows]).clip(0, QUARTERS - 1),
            spells.planned[rows],
            columns.route[rows] == "waitlist",
            columns.specialty[rows],
        )

    def overnight(self, chosen: Flags | Ints, days: LikeDays) -> Floats:
        """How many of them were in each unit at the midnight that ended each past day."""
        day, unit = self.day[chosen], self.night_unit[chosen]
        return tally(days.covered.shape, day[unit != GONE], unit[unit != GONE])

    def ages(self, chosen: Flags, units: int) -> Floats:
        """How each unit's first-night patients divide by the quarter in which they came."""
        chosen = chosen & (self.night_unit != GONE)
        counts = tally((units, QUARTERS), self.night_unit[chosen], self.age[chosen])
        counts += (counts.sum(0) + 0.01) / (counts.sum() + 0.04)
        return np.asarray(counts / counts.sum(1, keepdims=True))


@dataclass(frozen=True)
class FromEmergency:
    """Those in the department at each day's origin. The data has it on the past days `known`.

    `expected` is how many will be in each unit at midnight, by day of origin. `paired` are the
    admissions that they really became, within a day. `hourly` is today's expected admissions by
    hour since midnight and unit.
    """

    known: Flags
    expected: Floats
    paired: Ints
    paired_from: Ints
    hourly: Floats


def from_emergency(
    visits: Columns[EmergencyEpisode], admissions: Admissions, clock: ForecastClock, days: LikeDays
) -> FromEmergency | None:
    """`None` unless visits are known up to now, and say who was admitted."""
    today, units = days.covered.shape
    known = np.isin(np.arange(today), clock.day_of(visits.began)) & days.known
    (unplanned,) = np.nonzero(~admissions.planned)
    if not known[-1] or known.sum() < MIN_DAYS or len(unplanned) < 2:
        return None
    rows, day = present(
        visits.began, np.minimum(visits.ended, visits.began + LONGEST_VISIT), clock.origins
    )
    seen, origin = visits[rows], clock.origins[day]
    times = admissions.at[unplanned]
    became = unplanned[np.searchsorted((times[1:] + times[:-1]) / 2, seen.ended)]
    hour = (admissions.at[became] - clock.midnights[day]) // HOUR
    weight = np.append(days.recency * known, 0)[day]
    admitted = (seen.outcome == "admitted") & (weight > 0) & (admissions.at[became] >= origin)
    admitted &= (np.abs(admissions.at[became] - seen.ended) <= PAIRED_WITHIN) & (hour < HOURS)
    if not admitted.any():
        return None

    area, triage, age = (_levels(each) for each in (seen.area, seen.triage, seen.age_band))
    decided = (seen.decided < origin).astype(int)
    spent = np.searchsorted(HOURS_SPENT, (origin - seen.began) / HOUR, "right")
    factors = [
        (decided, 3.0),
        *((each, 1.0) for each in (area, triage, age)),
        (spent, 0.7),
        (area * (age.max() + 1) + age, 0.3),
        (area * (len(HOURS_SPENT) + 1) + spent, 0.3),
        (days.kinds[day], 0.1),
    ]
    chance = fit_chances(weight, weight * admitted, factors)
    due = tally((today + 1, 2, area.max() + 1), day, decided, area, weights=chance)

    decided, area, day, hour, became = (
        each[admitted] for each in (decided, area, day, hour, became)
    )
    night_unit = admissions.night_unit[became]
    tonight = (admissions.day[became] == day) & (night_unit != GONE)
    timing = _shares(decided, hour, (2, HOURS))
    overnight = _shares(decided, tonight.astype(int), (2, 2))[:, 1]
    night_units = _shares(area[tonight], night_unit[tonight], (due.shape[2], units))
    first_units = _shares(area, admissions.unit[became], (due.shape[2], units))
    expected = overnight @ due @ night_units
    return FromEmergency(known, expected, became, day, timing.T @ due[-1] @ first_units)


def from_bookings(
    bookings: Columns[PlannedAdmission],
    admissions: Admissions,
    units: list[str],
    clock: ForecastClock,
    days: LikeDays,
) -> tuple[Floats, Flags] | None:
    """How many of the standing bookings will be in each unit, by day of origin and night ahead.

    With it come the past days on which bookings are known. It is `None` if they are too few.
    """
    today, planned_day = clock.today, clock.day_of(bookings.planned)
    first = np.maximum(np.searchsorted(clock.origins, bookings.began, "right"), planned_day - WEEK)
    end = np.minimum(np.searchsorted(clock.origins, bookings.ended, "right"), planned_day + 1)
    rows, day = spans(first, end)
    known = np.isin(np.arange(today), day) & days.known
    if not known[-WEEK:].any() or known.sum() < MIN_DAYS:
        return None
    place = np.where(bookings.unit != "", bookings.unit, bookings.specialty)
    places = sorted(set(place))
    ahead = planned_day[rows] - day
    booked = tally((today + 1, NIGHTS, len(places)), day, ahead, codes(place, places)[rows])

    elective = admissions.planned & ~admissions.listed
    by_ward = codes(np.array(units, object), places)[admissions.unit[elective]]
    went_from = np.concatenate([by_ward, codes(admissions.specialty[elective], places)])
    went_to = np.tile(admissions.night_unit[elective] + 1, 2)  # with 0 for a day case
    named = went_from >= 0
    shares = _shares(went_from[named], went_to[named], (len(places), len(units) + 1), went_to)

    settled = np.append(known, False)[day] & (planned_day[rows] < today)
    settled &= bookings.ended[rows] != NEVER
    came = settled & (bookings.outcome[rows] == "admitted")
    coming = ratio(tally((NIGHTS,), ahead[came]), tally((NIGHTS,), ahead[settled]), 1)
    if not came.any():
        coming[:] = 1
    for night in range(NIGHTS):  # no more can have come than were admitted
        chosen = elective & admissions.later if night == 0 else elective
        days_on = admissions.day[chosen] - night
        arrived = known[days_on[days_on >= 0]].sum()
        listed = booked[: today - night, night].sum(1) @ known[: today - night]
        coming[night] = min(coming[night], float(ratio(arrived, listed, 1)))
    return coming[:, None] * booked @ shares[:, 1:], known


def _levels(words: Ints) -> Ints:
    return codes(words, sorted(set(words)))


def _shares(kind: Ints, outcome: Ints, shape: tuple[int, int], among: Ints | None = None) -> Floats:
    """How each kind divides among the outcomes. One case more goes as all do, or as `among` do."""
    overall = np.bincount(outcome if among is None else among, minlength=shape[1])
    counts = tally(shape, kind, outcome) + ratio(overall, overall.sum(), 0)
    return ratio(counts, counts.sum(1, keepdims=True), 0)
