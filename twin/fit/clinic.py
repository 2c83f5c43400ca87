"""Fitting the clinic. Its layout and its prices cannot be fitted, only its demand and timing."""

from collections.abc import Collection, Sequence

from bus_schemas.site.clinic import Clinic, ClinicCosts, Demand
from twin.estimates import Estimate
from twin.fit.clinic_timing import fit_timing, mean_visit
from twin.fit.demand import SeenDemand, settable
from twin.fit.settings import Key, Settings
from twin.history.clinic import Attendance, SessionName

CLINIC = ("clinic",)
_LAYOUT = ("providers", "open_days", "session_starts", "slots", "slot_minutes")
_AMONG = {
    "booked_share": "slots",
    "cancel_share": "bookings",
    "no_show_share": "bookings",
    "early_share": "patients who came",
    "late_share": "patients who came",
}


def fit_clinic(
    settings: Settings,
    attendances: Sequence[Attendance],
    sessions: Collection[SessionName],
    clinic: Clinic | None,
) -> None:
    """`clinic` is given if the data has its slots.

    Providers share one demand, unless they were given their own or clearly differ.
    """
    shared = set(sessions)
    cap = clinic.demand.max_walk_ins_per_slot if clinic else 0
    usual = SeenDemand(attendances, shared, clinic, cap).estimates()
    usual_visit = mean_visit(attendances, shared, clinic) if clinic else None
    for name, provider in clinic.providers.items() if clinic else ():
        assert clinic
        if not (own := {session for session in sessions if session[0] == name}):
            continue
        given = provider.demand
        seen = SeenDemand(attendances, own, clinic, given.max_walk_ins_per_slot if given else cap)
        pairs: list[tuple[Estimate | None, Estimate | None]] = [
            (mean_visit(attendances, own, clinic), usual_visit),
            *((each, usual[figure]) for figure, each in seen.estimates().items()),
        ]
        if given or any(_differ(*pair) for pair in pairs):
            key = (*CLINIC, "providers", name)
            if not given:
                settings.keep((*key, "demand"), clinic.demand.model_dump(exclude_none=True))
            _demand(settings, (*key, "demand"), seen)
            fit_timing(settings, (*key, "demand"), attendances, own, clinic)
            shared -= own
    _demand(settings, (*CLINIC, "demand"), SeenDemand(attendances, shared, clinic, cap))
    if clinic:
        fit_timing(settings, (*CLINIC, "demand"), attendances, shared, clinic)
    if (*CLINIC, "slots") not in settings.lines:
        _mark_missing(settings)


def _demand(settings: Settings, key: Key, seen: SeenDemand) -> None:
    for name, estimate in seen.estimates().items():
        some, among = seen.counts[name]
        of = f"of {among:,} {_AMONG[name]}" if name in _AMONG else f"in {among:,} slots"
        settings.fitted((*key, name), settable(estimate.value), [estimate], f"{some:,} {of}")
    cap = (*key, "max_walk_ins_per_slot")
    if cap in settings.lines and settings.lines[cap].value < seen.walk_in_cap:
        settings.fitted(cap, seen.walk_in_cap, [], "the most seen")


def _differ(own: Estimate | None, usual: Estimate | None) -> bool:
    return bool(own and usual and (own.low > usual.high or own.high < usual.low))


def _mark_missing(settings: Settings) -> None:
    for name in _LAYOUT:
        settings.missing((*CLINIC, name), "how the sessions are laid out", CLINIC)
    for table, section, note in (
        ("demand", Demand, "it needs appointments with times, in the sessions of a clinic"),
        ("costs", ClinicCosts, "a price of your own"),
    ):
        for name, field in section.model_fields.items():
            if field.is_required():
                settings.missing((*CLINIC, table, name), note, CLINIC)
