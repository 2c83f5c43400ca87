"""The hospital's state as Prometheus gauges."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice

from prometheus_client.core import GaugeMetricFamily

from twin.calendar import local_day
from twin.model.capacity import beds_on
from twin.state import State
from wardtwin.dashboard.occupancy import in_beds, is_complete, last_census, latest_forecast

MAX_NAMES = 200  # of units, classes or providers; a feed could invent any number

Sample = tuple[*tuple[str, ...], float | None]


def gauge(name: str, meaning: str, labels: str, samples: Iterable[Sample]) -> GaugeMetricFamily:
    """Each sample is its labels and then its value. An unknown value is left out."""
    family = GaugeMetricFamily(f"wardtwin_{name}", meaning, labels=labels.split())
    for *names, value in samples:
        if value is not None:
            family.add_metric(names, value)
    return family


def single(name: str, meaning: str, value: float | None) -> GaugeMetricFamily:
    return gauge(name, meaning, "", [(value,)])


def gauges_of(state: State) -> list[GaugeMetricFamily]:
    return [*_premises(state), *_beds(state), *_forecast(state), *_waitlist(state), *_clinic(state)]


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


def _forecast(state: State) -> Iterator[GaugeMetricFamily]:
    today, plan = local_day(state.clock, state.site.zone), state.wards.plan
    if plan and plan.date == today:
        yield single("advised_removals", "Patients that today's plan removes.", plan.remove)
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
