"""The hospital's state as Prometheus gauges."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice

from prometheus_client.core import GaugeMetricFamily

from bus_schemas.messages.planning import Levers
from bus_schemas.messages.responses import advised_actions, made_at
from bus_schemas.site.waitlist import LONG_WAIT_WEEKS
from twin.calendar import local_day
from twin.model.capacity import beds_on
from twin.model.waitlist_rules import long_wait_before
from twin.state import State
from wardtwin.dashboard.emergency import emergency
from wardtwin.dashboard.occupancy import (
    in_beds,
    is_complete,
    last_census,
    latest_forecast,
    outliers,
)

MAX_NAMES = 200  # of units, classes or providers; a feed could invent any number

Sample = tuple[*tuple[str, ...], float | None]


def gauge(name: str, meaning: str, labels: str, samples: Iterable[Sample]) -> GaugeMetricFamily:
    """A gauge of samples, each its labels and then its value. An unknown value is left out."""
    family = GaugeMetricFamily(f"wardtwin_{name}", meaning, labels=labels.split())
    for *names, value in samples:
        if value is not None:
            family.add_metric(names, value)
    return family


def single(name: str, meaning: str, value: float | None) -> GaugeMetricFamily:
    """A gauge without labels."""
    return gauge(name, meaning, "", [(value,)])


def gauges_of(state: State) -> list[GaugeMetricFamily]:
    """Every gauge of a hospital. The forecast and the plan are the latest in the log."""
    parts = _premises, _beds, _emergency, _plan, _forecast, _waitlist, _clinic
    return [family for part in parts for family in part(state)]


def _premises(state: State) -> Iterator[GaugeMetricFamily]:
    site = [(state.site.name, state.origin, state.mode, 1)]
    agents = [
        (role, each.policy, (each.model or "")[:12], 1) for role, each in state.agents.items()
    ]
    yield gauge("site_info", "The hospital.", "site origin mode", site)
    yield gauge("agent_info", "Each agent's policy and model.", "agent policy model", agents)
    yield single("log_seq", "The number of the newest event.", state.seq)
    yield single("clock_timestamp_seconds", "The hospital's time.", state.clock)
    yield single("feed_stale", "1 while the feed is quiet.", state.feed.quiet_since is not None)
    yield single("implausible_stays", "Stays open implausibly long.", len(state.feed.too_long))
    yield single(
        "census_complete",
        "0 if the data misses part of the hospital.",
        is_complete(state),
    )


def _beds(state: State) -> Iterator[GaugeMetricFamily]:
    counts, last = list(islice(in_beds(state).items(), MAX_NAMES)), last_census(state)
    if last and last[1].basis == "percent":
        shares = ((unit, percent / 100) for unit, percent in counts)
        yield gauge("beds_occupied_ratio", "Beds in use, as reported.", "unit", shares)
        return
    today = local_day(state.clock, state.site.zone)
    capacity = ((unit, beds_on(state, unit, today)) for unit, _ in counts)
    yield gauge("beds_occupied", "Patients in a bed.", "unit", counts)
    yield gauge("beds_capacity", "Beds, where they are known.", "unit", capacity)
    if (away := outliers(state)) is not None:
        lying = ((unit, away[unit]) for unit, _ in counts)
        yield gauge("outliers", "Patients outside their specialty's wards.", "unit", lying)


def _emergency(state: State) -> Iterator[GaugeMetricFamily]:
    if (now := emergency(state, state)) is None:
        return
    yield single("emergency_patients", "Patients in the emergency department.", now.patients)
    yield single("emergency_boarders", "Those of them who wait for a bed.", now.boarders)
    if now.boarders is not None:
        longest = now.longest_boarding_seconds or 0
        yield single("emergency_longest_boarding_seconds", "The longest such wait.", longest)


def _plan(state: State) -> Iterator[GaugeMetricFamily]:
    zone, plan = state.site.zone, state.wards.plan
    if not plan or plan.date != local_day(state.clock, zone):
        return
    advised = dict.fromkeys(Levers.model_fields, 0)
    done, made = dict(advised), made_at(plan, zone)
    for (_, lever), count in advised_actions(plan).items():
        advised[lever] += count
    for response in state.responses.values():
        if response.plan == made and response.lever in done:
            done[response.lever] += response.done
    yield single("advised_removals", "Patients that today's plan removes.", plan.remove)
    yield gauge("plan_advised", "Patients or beds in the latest plan.", "lever", advised.items())
    yield gauge("plan_done", "Those of them that staff recorded as done.", "lever", done.items())


def _forecast(state: State) -> Iterator[GaugeMetricFamily]:
    zone = state.site.zone
    today = local_day(state.clock, zone)
    if (forecast := latest_forecast(state)) is None:
        return
    outlooks = {"": forecast.total, **forecast.units}
    if state.site.waitlist:  # its list keeps that ward full on purpose
        outlooks.pop(state.site.waitlist.unit, None)
    nights = [
        (unit, str((night.date - today).days), night)
        for unit, outlook in islice(outlooks.items(), MAX_NAMES)
        for night in (outlook.nights if outlook else ())
        if night.date >= today
    ]
    yield gauge(
        "forecast_census",
        "The median forecast of a midnight's census; of all units, without a unit.",
        "unit nights_ahead",
        ((unit, ahead, night.p50) for unit, ahead, night in nights),
    )
    yield gauge(
        "crowding_probability",
        "The chance of passing the safe level, or else the usual; of all units, without a unit.",
        "unit nights_ahead",
        ((unit, ahead, night.p_crowded) for unit, ahead, night in nights),
    )
    hours = forecast.total.hours if forecast.total else ()
    coming = [hour for hour in hours if hour.time.timestamp() > state.clock]
    yield gauge(
        "forecast_hourly_census",
        "The median forecast of all units at each coming hour.",
        "hours_ahead",
        ((str(ahead), hour.p50) for ahead, hour in enumerate(coming, 1)),
    )
    if coming and coming[0].admissions is not None:
        by_midnight = [h for h in coming if local_day(int(h.time.timestamp()) - 1, zone) == today]
        for flow in ("admissions", "discharges"):
            expected = round(sum(getattr(hour, flow) for hour in by_midnight), 1)
            yield single(f"expected_{flow}", f"The {flow} still expected by midnight.", expected)


def _waitlist(state: State) -> Iterator[GaugeMetricFamily]:
    known = state.site.waitlist.classes if state.site.waitlist else {}
    names = list(islice({**known, **state.waitlist.queues}, MAX_NAMES))
    queues = [(name, state.waitlist.queues.get(name, {}).values()) for name in names]
    yield gauge(
        "waitlist_patients",
        "Patients on the waitlist.",
        "patient_class",
        ((name, len(queue)) for name, queue in queues),
    )
    yield gauge(
        "waitlist_longest_wait_seconds",
        "How long the first on the list has waited.",
        "patient_class",
        ((name, state.clock - next(iter(queue)).joined if queue else 0) for name, queue in queues),
    )
    joined = [listing.joined for _, queue in queues for listing in queue]
    ward, zone = state.site.waitlist, state.site.zone
    limits = {
        str(weeks): long_wait_before(local_day(state.clock, zone), weeks, zone)
        for weeks in (ward.long_wait_weeks if ward else LONG_WAIT_WEEKS)
    }
    yield gauge(
        "waitlist_long_waiters",
        "Patients who have waited over so many weeks.",
        "over_weeks",
        ((weeks, sum(at < limit for at in joined)) for weeks, limit in limits.items() if names),
    )


def _clinic(state: State) -> Iterator[GaugeMetricFamily]:
    if state.site.clinic is None:
        return
    waiting: Counter[tuple[str, str]] = Counter()
    for session in state.clinic.sessions.values():
        waiting[session.provider, "booked"] += len(session.booked_queue)
        waiting[session.provider, "walk_in"] += len(session.walk_in_queue)
    queues = (
        (provider, kind, waiting[provider, kind])
        for provider in islice(state.site.clinic.providers, MAX_NAMES)
        for kind in ("booked", "walk_in")
    )
    yield gauge("clinic_queue_patients", "Patients waiting to be seen.", "provider kind", queues)
    yield single("clinic_ledger", "Fees less costs of all closed sessions.", state.clinic.ledger)
