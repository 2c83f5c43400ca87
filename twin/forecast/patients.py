"""The coming midnights patient by patient: those in a bed who stay, and those who come.

The same sum is made from this time of day on each past day, which gives its past errors.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date

import numpy as np

from twin.forecast.arrivals import (
    HOUR,
    HOURS,
    Admissions,
    FromEmergency,
    from_bookings,
    from_emergency,
)
from twin.forecast.averages import WEEK, Flags, Floats, Ints, ratio, tally
from twin.forecast.days import NIGHTS, ForecastClock, LikeDays, like_days
from twin.forecast.occupants import GONE, QUARTERS, NumberedSpells, UntilMidnight, a_day_older
from twin.forecast.waitlist import from_the_list, list_allows
from twin.history import Past
from twin.history.columns import codes

SOURCES = ("from_emergency", "booked", "from_waitlist", "to_come")
PARTS = ("staying", "moving_in", *SOURCES)
UNIT_PRIOR = 30  # patients, after which a unit's own hours count as much as the hospital's


@dataclass(frozen=True)
class Flows:
    """The patients expected to come and go. The last axis is the unit.

    `admitted`, `moved_in` and `left` are by hour since the last midnight, and count none before
    the forecast. `admissions` and `moves_in` are by coming day. `electives` are those of each day
    who stay the night, and `due` those of each night who would go home the next day. `moves`
    counts the past's, from unit to unit.
    """

    admitted: Floats
    moved_in: Floats
    left: Floats
    admissions: Floats
    moves_in: Floats
    electives: Floats
    due: Floats
    moves: Floats

    def summed(self, sums: Floats) -> "Flows":
        """For each set of units that a column of `sums` marks. Moves within a set do not count."""
        from_outside = sums * (1 - ratio(self.moves.T @ sums, self.moves.sum(0)[:, None], 0))
        left = self.left @ sums - self.moved_in @ (sums - from_outside)
        return Flows(
            *(self.admitted @ sums, self.moved_in @ from_outside, left.clip(0)),
            *(self.admissions @ sums, self.moves_in @ from_outside),
            *(self.electives @ sums, self.due @ sums, sums.T @ self.moves @ sums),
        )


@dataclass(frozen=True)
class PatientForecast:
    """`nights` is by day of origin, night ahead and unit, and `counts` by day of origin and unit.

    `parts` divides today's `nights` into `PARTS`. `news` is how many more than usual the emergency
    department, the bookings and the waitlist bring, like `nights`. `gone` is how many more than
    usual had gone home since midnight, like `counts`. `uses` names the data behind it.
    """

    counts: Floats
    nights: Floats
    parts: Floats
    news: Floats
    gone: Floats
    flows: Flows
    uses: tuple[str, ...]
    days: LikeDays


def from_patients(
    past: Past, units: list[str], clock: ForecastClock, covered: Flags, holidays: Mapping[date, str]
) -> PatientForecast:
    """`covered` says for each past day and unit whether its stays are known in full."""
    today = clock.today
    spells = NumberedSpells.of(past.spells, units, past.time)
    admissions = Admissions.of(spells, clock)
    left = np.histogram(spells.ended[~past.spells.moved], clock.midnights[: today + 1] - 0.5)[0]
    admitted = tally((2, today), 1 * admissions.planned, admissions.day)
    days = like_days(clock.first, admitted.sum(0), admitted[0], 1.0 * left, covered, holidays)
    whole_day = UntilMidnight.fit(spells, clock.midnights[: today + 1], clock, days)
    rest_of_day = (
        whole_day if clock.at_midnight else UntilMidnight.fit(spells, clock.origins, clock, days)
    )
    emergency = from_emergency(past.visits, admissions, clock, days)
    unplanned, planned, news, booked = _arrivals(past, units, admissions, emergency, clock, days)

    # Today's row is played once for each source as well, so that the sum can be taken apart.
    origins = np.append(np.arange(today + 1), [today] * (1 + len(SOURCES)))
    patients = rest_of_day.occupants[origins]
    patients[-len(SOURCES) :] = 0
    unmoved, nights, staying, due = rest_of_day.occupants[today], [], [], []
    for night in range(NIGHTS):
        step, kinds = whole_day if night else rest_of_day, days.kinds[origins + night]
        before, unmoved = patients[today], unmoved * step.stays[kinds[-1]]
        patients = step.carry(patients, kinds)
        due.append((before * (1 - step.stays[kinds[-1]] - step.moves[kinds[-1]])).sum(1))
        if night < 2:
            came = admissions.later | bool(night)
            ages = [admissions.ages(came & (admissions.planned == p), len(units)) for p in (0, 1)]
        for coming, shares in zip((unplanned, planned), ages, strict=True):
            patients[: today + 1, :, :QUARTERS] += coming[:, :, night].sum(0)[..., None] * shares
            patients[-len(SOURCES) :, :, :QUARTERS] += coming[:, today, night, :, None] * shares
        nights.append(patients.sum(2))
        staying.append(unmoved.sum(1))
        patients, unmoved = a_day_older(patients), a_day_older(unmoved)

    played = np.stack(nights[:WEEK], 1)
    parts = np.concatenate([[staying[:WEEK]], played[today + 1 :]])
    parts[1] -= parts[0]
    counts, played = rest_of_day.occupants.sum(2), played[: today + 1]
    everyone = (planned + unplanned)[:, today].sum(0)
    refills = from_the_list(counts, played, planned[2, today], everyone, past.waiting, clock, days)
    played += refills
    parts[PARTS.index("from_waitlist")] += refills[today]
    coming = planned[:, today].sum(0)
    flows = _flows(spells, admissions, emergency, coming, np.array(due[1:]), clock, days)
    uses = ("stays", *["emergency"] * bool(emergency), *["bookings"] * booked)
    gone = _gone(spells, clock, days)
    return PatientForecast(counts, played, parts, news[:, :WEEK], gone, flows, uses, days)


def _gone(spells: NumberedSpells, clock: ForecastClock, days: LikeDays) -> Floats:
    """How many more than usual had left between midnight and the origin, by its day and unit."""
    day, shape = clock.day_of(spells.ended), (clock.today + 1, days.covered.shape[1])
    (rows,) = np.nonzero(~spells.columns.moved & (day >= 0) & (day <= clock.today))
    rows = rows[spells.ended[rows] < clock.origins[day[rows]]]
    gone = tally(shape, day[rows], spells.unit[rows])
    gone -= days.usual(gone[:-1])[: len(gone)]
    gone[:-1] *= days.covered
    return gone


def _arrivals(
    past: Past,
    units: list[str],
    admissions: Admissions,
    emergency: FromEmergency | None,
    clock: ForecastClock,
    days: LikeDays,
) -> tuple[Floats, Floats, Floats, bool]:
    """Those who come and are in a bed at their first midnight.

    The unplanned and the planned are each by source, day of origin, night ahead and unit. Then come
    their number beyond the usual, and whether bookings were used.
    """
    today, later = clock.today, admissions.later
    unplanned, planned = np.zeros((2, len(SOURCES), today + 1, NIGHTS, len(units)))
    nights = np.arange(today + 1)[:, None] + np.arange(NIGHTS)

    def usual(chosen: Flags) -> Floats:
        if not chosen.any():
            return np.zeros(planned.shape[1:])
        expected = days.usual(admissions.overnight(chosen, days))[nights]
        expected[:, 0] = days.usual(admissions.overnight(chosen & later, days))[: today + 1]
        return np.asarray(expected)

    unplanned[3] = ordinary = usual(~admissions.planned)
    if emergency:
        paired = emergency.paired[admissions.day[emergency.paired] == emergency.paired_from]
        rest = admissions.overnight(~admissions.planned & later, days)
        rest -= admissions.overnight(paired, days)
        (known,) = np.nonzero(np.append(emergency.known, True))
        unplanned[0, :, 0] = emergency.expected
        unplanned[3, known, 0] = days.usual(rest, emergency.known)[known].clip(0)
    news = unplanned.sum(0) - ordinary
    unplanned[3] *= days.busy[..., None]

    listed = usual(admissions.listed)
    planned[2] = listed * list_allows(listed, past.waiting, clock)[..., None]
    elective = admissions.planned & ~admissions.listed
    planned[3] = usual(elective)
    news -= listed + planned[3]
    put_off = past.postponements
    ahead, unit = clock.day_of(put_off.until) - today, codes(put_off.unit, units)
    back = (put_off.until >= past.time) & (ahead < NIGHTS) & (unit >= 0)
    planned[1, today] = tally((NIGHTS, len(units)), ahead[back], unit[back])
    news -= planned[1]  # a booking list has them too, and the series model knows of levers
    if bookings := from_bookings(past.bookings, admissions, units, clock, days):
        planned[1], has_list = bookings
        for night in range(NIGHTS):
            rest = admissions.overnight(elective & (later | bool(night)), days)
            rest[night:] -= planned[1, : today - night, night]
            unbooked = days.usual(rest, np.append(np.zeros(night, bool), has_list)[:today])
            (known,) = np.nonzero(np.append(has_list, True))
            planned[3, known, night] = unbooked[known + night].clip(0)
    news += planned.sum(0)
    if not bookings:
        planned[3] *= days.pace(tally((today,), admissions.day[elective]))[:, None, None]
    return unplanned, planned, news, bool(bookings)


def _flows(
    spells: NumberedSpells,
    admissions: Admissions,
    emergency: FromEmergency | None,
    planned: Floats,
    due: Floats,
    clock: ForecastClock,
    days: LikeDays,
) -> Flows:
    """`planned` is how many planned admissions are expected to stay each night."""
    today, units = days.covered.shape
    columns, coming = spells.columns, slice(today, today + WEEK)
    still_ahead = np.arange(1, HOURS + 1) - (clock.origins[-1] - clock.midnights[today]) / HOUR

    def usual(at: Ints, unit: Ints) -> tuple[Floats, Floats]:
        """By hour for two days from now on, and by day for the week."""
        day = clock.day_of(at)
        seen = (day >= 0) & (day < today)
        day, unit = day[seen], unit[seen]
        daily = days.usual(tally((today, units), day, unit))[coming]
        hour = ((at[seen] - clock.midnights[day]) // HOUR).clip(0, 23)
        by_kind = days.weights[today : today + 2] @ tally((today, 24), day, hour)
        by_unit = tally((24, units), hour, unit, weights=days.recency[day])
        overall = ratio(by_unit.sum(1, keepdims=True), by_unit.sum(), 0)
        shape = by_kind[..., None] * ratio(by_unit + UNIT_PRIOR * overall, overall, 0)
        hourly = ratio(shape, shape.sum(1, keepdims=True), 0) * daily[:2, None]
        return hourly.reshape(HOURS, units) * still_ahead.clip(0, 1)[:, None], daily

    unplanned, busy = ~admissions.planned, days.busy[today, :WEEK, None]
    hourly, daily = usual(admissions.at[unplanned], admissions.unit[unplanned])
    if emergency:  # those who are usually there by now give way to those who are
        hour = (admissions.at[emergency.paired] - clock.midnights[emergency.paired_from]) // HOUR
        like = days.weights[today] * emergency.known
        weights = ratio(like, like.sum(), 0)[emergency.paired_from]
        waiting = tally((HOURS,), hour, weights=weights)
        hourly *= (1 - ratio(waiting, hourly.sum(1), 0)).clip(0)[:, None]
    hourly, daily = hourly * busy[:2].repeat(24, 0), daily * busy
    if emergency:
        hourly += emergency.hourly

    by_hour, by_day = usual(admissions.at[~unplanned], admissions.unit[~unplanned])
    overnight = ratio((admissions.night_unit[~unplanned] != GONE).sum(), (~unplanned).sum(), 0)
    by_day[0] = by_hour[:24].sum(0)
    scale = ratio(planned[:WEEK].sum(1), by_day.sum(1) * overnight, 1)[:, None]
    hourly, daily = hourly + by_hour * scale[:2].repeat(24, 0), daily + by_day * scale

    (onward,) = np.nonzero(columns.moved)
    moved_in, moves_in = usual(spells.ended[onward], spells.unit[onward + 1])
    moves = tally((units, units), spells.unit[onward], spells.unit[onward + 1])
    daily[0], moves_in[0] = hourly[:24].sum(0), moved_in[:24].sum(0)
    left, _ = usual(spells.ended, spells.unit)
    return Flows(hourly, moved_in, left, daily, moves_in, planned[:WEEK], due, moves)
