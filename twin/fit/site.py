"""All of a site's settings, fitted to a range of days."""

from datetime import date

from bus_schemas.site.layout import WAYS_IN
from bus_schemas.site.wards import Ward
from twin.calendar import ONE_DAY
from twin.fit.calibration import calibrate
from twin.fit.clinic import fit_clinic
from twin.fit.data import MIN_DAYS, Data
from twin.fit.groups import grouped_wards
from twin.fit.seen import SeenWards
from twin.fit.settings import Settings
from twin.fit.waitlist import fit_waitlist, waitlist_unit
from twin.fit.wards import fit_wards

LATEST_START = date(2200, 1, 1)
OF_WARDS = {"wards", "groups", "demand", "push_back", "emergency", "bookings"}
MODEL_TABLES = {"clinic", "waitlist", "planning", *OF_WARDS}
NOT_KEPT = {"start", "change", "fitted"}


def fit_settings(data: Data, since: date, through: date) -> Settings:
    """What the data cannot show stays as the given site has it, or is marked as missing."""
    site, records, settings = data.site, data.records, Settings()
    settings.keep(
        (), site.model_dump(include={"name", "timezone", "country", "start"}, exclude_none=True)
    )
    settings.keep((), site.model_dump(include={"clinic", "waitlist"}, exclude_none=True))
    settings.keep((), site.model_dump(include=OF_WARDS, exclude_defaults=True))
    if data.state.origin == "real":
        settings.assumed(("start",), min(through + ONE_DAY, LATEST_START))

    if sessions := data.sessions(since, through):
        fit_clinic(settings, data.attendances, sessions, data.timed_clinic)
        if data.timed_clinic and not records.notes.has_refusals:
            settings.notes.append(
                "No walk-in was refused. If refusals go unrecorded, the fitted rate is too low."
            )

    stayed = data.period(data.stay_days, since, through)
    unit = waitlist_unit(records, site.waitlist)
    if records.listings and (listed := data.period(data.list_days, since, through)):
        fit_waitlist(settings, listed, stayed or listed, records, site, unit)
    elif records.listings:
        settings.notes.append(
            f"The waitlist is not fitted: that needs {MIN_DAYS} days of past listings, "
            "with their outcomes."
        )
    if "waitlist" not in settings.usable():
        unit = None

    if unit:
        settings.drop(("wards", unit))
    units = [
        u for u in dict.fromkeys([*site.wards, *sorted(set(records.spells.unit))]) if u != unit
    ]
    beds = {name: _write_beds(settings, data, name) for name in units}
    seen = SeenWards.of(records, stayed, beds, unit) if stayed else None
    demand = fit_wards(settings, seen, site) if seen and len(seen.stays) else None
    _mark_missing(settings, units, set(seen.covered.unit) if seen and demand else set())
    if doubted := int(records.spells.doubted.sum()):
        settings.notes.append(
            f"{doubted:,} stays count as admissions only: they are implausibly long, or their "
            "discharge was guessed."
        )
    settings.keep((), site.model_dump(include={"planning"}))
    others = site.model_dump(exclude={*MODEL_TABLES, *NOT_KEPT}, exclude_defaults=True)
    settings.keep((), others)
    if seen and demand and "wards" in settings.usable():
        calibrate(settings, seen, demand)
    return settings


def _write_beds(settings: Settings, data: Data, unit: str) -> dict[date, int]:
    """Write a ward's logged beds, and return all that is known of them by day."""
    key, ward = ("wards", unit), data.site.wards.get(unit) or Ward()
    logged = data.state.census.capacity.get(unit, {})
    for day, beds in logged.items():
        if day == date.min:
            settings.assumed((*key, "beds"), beds, "as logged")
        else:
            settings.assumed((*key, "beds_from", str(day)), beds, "as logged")
    known = ({} if ward.beds is None else {date.min: ward.beds}) | ward.beds_from | logged
    if known and date.min not in known:
        known[date.min] = known[min(known)]
        settings.assumed((*key, "beds"), known[date.min], "as on the first day that is known")
    return known


def _mark_missing(settings: Settings, units: list[str], fitted: set[str]) -> None:
    """A ward is left out if it neither has patients of its own nor lends its beds."""
    lending = grouped_wards(settings)
    for unit in units:
        key = ("wards", unit)
        settings.missing((*key, "beds"), "plans and what-if studies need it")
        used = settings.has(*((*key, name) for name in (*WAYS_IN, "group")))
        if not (used or unit in fitted | lending):
            settings.missing((*key, "emergency"), "no admission on enough covered days", key)
