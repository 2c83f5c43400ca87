"""What a hospital's words for locations, classes, routes and providers mean."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache
from typing import TypeVar, get_args

from bus_schemas.messages import facts as kinds
from bus_schemas.messages.intake import WordKind
from bus_schemas.messages.wards import Route
from bus_schemas.site import Site

T = TypeVar("T")
Words = dict[WordKind, Counter[str]]

MAX_WORDS = 2000  # of each kind
UNNAMED_PROVIDER = "clinic"
INPATIENT = frozenset({"", "i", "ip", "imp", "acute", "nonac", "inpatient", "in-patient"})
# HL7's table 0007, FHIR's ActPriority, and plain words. The first to match counts.
_ROUTES: dict[Route, re.Pattern[str]] = {
    "emergency": re.compile(r"^(e|a|u|em|ur|ed|er)$|emer|urgent|accident|non.?elective|unplanned"),
    "elective": re.compile(r"^(r|c|el)$|elect|planned|routine|^scheduled|waiting list"),
    "waitlist": re.compile(r"^waitlist$"),
}
SELDOM_A_BED = re.compile(
    r"^(ed|er|a&e|emergency|emergency (department|room))$|discharge lounge", re.IGNORECASE
)


def words_in(facts: Iterable[kinds.Fact]) -> Words:
    """How often the facts use each word."""
    words: Words = {kind: Counter() for kind in get_args(WordKind)}
    locations, classes, routes = words["locations"], words["classes"], words["routes"]
    for fact in facts:
        if isinstance(fact, kinds.Stay | kinds.Movement):
            locations[fact.location] += 1
            classes[fact.patient_class] += 1
            routes[fact.route] += 1
            if isinstance(fact, kinds.Stay):
                for _, location in fact.moves[1:]:
                    locations[location] += 1
            elif fact.prior_location:
                locations[fact.prior_location] += 1
        elif isinstance(fact, kinds.Appointment):
            words["providers"][fact.provider] += 1
        elif isinstance(fact, kinds.Listing):
            classes[fact.patient_class] += 1
        elif not isinstance(fact, kinds.Merge | kinds.Absence):
            locations[fact.location] += 1
    for counts in words.values():
        del counts[""]
    return words


class Vocabulary:
    """The site file's meanings, over the defaults. `met` holds the spelling first seen."""

    def __init__(self, site: Site, met: Mapping[WordKind, Mapping[str, str]]) -> None:
        self.site, intake, self._met = site, site.intake, met
        units = [*site.wards, *([site.waitlist.unit] if site.waitlist else [])]
        providers = site.clinic.providers if site.clinic else ()
        self._locations = _folded({name: name for name in units} | intake.locations)
        self._providers = _folded({name: name for name in providers} | intake.providers)
        self._listed = _folded({n: n for n in (site.waitlist.classes if site.waitlist else ())})
        self._classes = dict.fromkeys(self._listed, True) | _folded(intake.classes)
        self._routes = _folded(intake.routes)
        self._kept = {name.casefold() for name in intake.bed_kept_in}
        self.route, self.bed_of = cache(self._route), cache(self._bed_of)

    def names(self, kind: WordKind, word: str) -> bool:
        """Whether the site file has the word, or it means an inpatient anywhere."""
        known: Mapping[WordKind, Iterable[str]] = {
            "locations": self._kept | self._locations.keys(),
            "classes": INPATIENT | self._classes.keys(),
            "routes": self._routes,
            "providers": self._providers,
        }
        return word.casefold() in known[kind]

    def unit(self, location: str) -> str | None:
        """A location's unit, or `None` if the site file excludes it."""
        if not location:
            return self.site.intake.default_unit
        return self._locations.get(location.casefold(), self._spelt("locations", location)) or None

    def provider(self, word: str) -> str | None:
        if not word:
            return UNNAMED_PROVIDER
        return self._providers.get(word.casefold(), self._spelt("providers", word)) or None

    def is_bed(self, patient_class: str) -> bool:
        return self._classes.get(patient_class.casefold(), patient_class.casefold() in INPATIENT)

    def keeps_bed(self, location: str) -> bool:
        return location.casefold() in self._kept and location.casefold() not in self._locations

    def waitlist_class(self, word: str) -> str | None:
        """The site's name for a class of its waitlist."""
        return self._listed.get(word.casefold())

    def listing_class(self, word: str) -> str:
        return self.waitlist_class(word) or self._spelt("classes", word) or "all"

    def _bed_of(self, location: str, patient_class: str | None) -> str | None:
        """The unit in which such a patient has a bed. Where no class is known, the name decides."""
        if patient_class is None:
            seldom = SELDOM_A_BED.search(location) and not self.names("locations", location)
            return None if seldom else self.unit(location)
        if not self.is_bed(patient_class):
            return None
        if not location and self.site.waitlist and self.waitlist_class(patient_class):
            return self.site.waitlist.unit
        return self.unit(location)

    def _route(self, word: str) -> Route:
        if not word:
            return "unknown"
        word = word.casefold()
        guesses = (route for route, pattern in _ROUTES.items() if pattern.search(word))
        return self._routes.get(word) or next(guesses, "other")

    def _spelt(self, kind: WordKind, word: str) -> str:
        return self._met.get(kind, {}).get(word.casefold(), word)


def _folded(meanings: Mapping[str, T]) -> dict[str, T]:
    return {word.casefold(): meaning for word, meaning in meanings.items()}
