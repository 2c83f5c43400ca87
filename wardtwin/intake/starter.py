"""The starter site file, which lists the hospital's words for the user to map, group or exclude."""

from contextlib import suppress
from pathlib import Path

import tomlkit

from bus_schemas.messages.intake import WordKind
from bus_schemas.site import Site
from wardtwin.intake.vocabulary import SELDOM_A_BED, Vocabulary, Words

_ADVICE: dict[WordKind, str] = {
    "locations": "The unit of each location. Give several the same unit to group them, or false.",
    "classes": "Whether a patient of each class is in a bed.",
    "routes": "emergency, elective, waitlist or other.",
    "providers": "The name of each provider in [clinic.providers], or false to leave one out.",
    "specialties": "The name of each specialty. Give several one name to group them, or false.",
    "statuses": "booked, arrived, seen, no_show, cancelled, entered_in_error or waitlisted.",
}


def starter_text(site: Site, words: Words, *, has_classes: bool) -> str:
    """The site, with the present meaning and the count of each word. Using it changes nothing."""
    document = tomlkit.document()
    document.add(tomlkit.comment("Edit this, then run: wardtwin import remap --site THIS_FILE"))
    settings = site.model_dump(mode="json", exclude_defaults=True, exclude_none=True)
    intake = settings.pop("intake", {})
    settings = {"timezone": site.timezone} | settings
    for key in settings.keys() & {"name", "timezone"}:
        settings[key] = tomlkit.item(settings[key]).comment("fixed by the first import")
    document.update(settings)
    section, vocabulary = tomlkit.table(), Vocabulary(site, {})
    section.update({key: value for key, value in intake.items() if key not in _ADVICE})
    for kind, advice in _ADVICE.items():
        table = tomlkit.table()
        table.add(tomlkit.comment(advice))
        table.update(intake.get(kind, {}))
        listed = {word.casefold() for word in table}
        for word, count in words[kind].most_common():
            if word.casefold() in listed or (kind == "locations" and vocabulary.keeps_bed(word)):
                continue
            listed.add(word.casefold())
            meaning = tomlkit.item(_meaning(vocabulary, kind, word, has_classes) or False)
            doubt = ": is this a bed?" if kind == "locations" and SELDOM_A_BED.search(word) else ""
            doubt += "" if vocabulary.understands(kind, word) else ": not understood"
            table.add(word, meaning.comment(f"{count:,}{doubt}"))
        if listed:
            section.add(kind, table)
    document.add("intake", section)
    return tomlkit.dumps(document)


def set_timezone(path: Path, timezone: str) -> None:
    """Put the log's time zone in a starter file that has another. One that is no TOML is left."""
    with suppress(ValueError, OSError):
        document = tomlkit.parse(path.read_text(encoding="utf-8"))
        if document.get("timezone", timezone) != timezone:
            document["timezone"] = timezone
            path.write_text(tomlkit.dumps(document), encoding="utf-8")


def _meaning(words: Vocabulary, kind: WordKind, word: str, has_classes: bool) -> str | bool | None:
    match kind:
        case "locations":
            return words.bed_of(word, "" if has_classes else None)
        case "classes":
            return words.is_bed(word)
        case "routes":
            return words.route(word)
        case "providers":
            return words.provider(word)
        case "specialties":
            return words.specialty(word)
        case "statuses":
            return words.status(word) or "booked"
