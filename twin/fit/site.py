"""All of a site's settings, fitted to a range of days."""

from datetime import date

from twin.calendar import ONE_DAY
from twin.fit.clinic import fit_clinic
from twin.fit.data import MIN_DAYS, Data
from twin.fit.settings import Settings
from twin.fit.waitlist import fit_waitlist, waitlist_unit
from twin.fit.wards import WardFitter
from twin.history.episodes import Spell

LATEST_START = date(2200, 1, 1)
MODEL_TABLES = {"clinic", "waitlist", "wards", "planning"}


def fit_settings(data: Data, since: date, through: date) -> Settings:
    """What the data cannot show stays as the given site has it, or is marked as missing."""
    site, records, settings = data.site, data.records, Settings()
    settings.keep((), site.model_dump(include={"name", "timezone", "start"}))
    settings.keep((), site.model_dump(include=MODEL_TABLES - {"planning"}, exclude_none=True))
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
        fit_waitlist(settings, listed, stayed or listed, records, site.waitlist, unit)
    elif records.listings:
        settings.notes.append(
            f"The waitlist is not fitted: that needs {MIN_DAYS} days of past listings, "
            "with their outcomes."
        )
    if "waitlist" not in settings.usable():
        unit = None

    units: dict[str, list[Spell]] = {name: [] for name in site.wards}
    for spell in records.spells.rows():
        if spell.unit != unit:
            units.setdefault(spell.unit, []).append(spell)
    if unit:
        settings.drop(("wards", unit))
    wards = WardFitter(settings, stayed, units, site.planning) if stayed else None
    for name in (name for name in units if name != unit):
        key = ("wards", name)
        for day, beds in data.state.census.capacity.get(name, {}).items():
            settings.assumed((*key, "beds_from", str(day)), beds, "as logged")
        if not settings.has((*key, "beds_from")):
            settings.missing((*key, "beds"), "plans and what-if studies need it")
        if wards:
            wards.fit(name)
        if not settings.has((*key, "emergency"), (*key, "elective")):
            settings.missing((*key, "emergency"), "no admission on enough covered days", key)
    if doubted := int(records.spells.doubted.sum()):
        settings.notes.append(
            f"{doubted:,} stays count as admissions only: they are implausibly long, or their "
            "discharge was guessed."
        )
    settings.keep((), site.model_dump(include={"planning"}))
    settings.keep((), site.model_dump(exclude={*MODEL_TABLES, "start"}, exclude_defaults=True))
    return settings
