"""What a hospital's words for locations, classes, routes, specialties and statuses mean."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache, partial
from typing import TypeVar, get_args

from bus_schemas.messages import facts as kinds
from bus_schemas.messages.intake import WordKind
from bus_schemas.messages.wards import Route
from bus_schemas.site import Site
from bus_schemas.site.intake import Status

T = TypeVar("T")
Words = dict[WordKind, Counter[str]]

MAX_WORDS = 2000  # of each kind
UNNAMED_PROVIDER = "clinic"
INPATIENT = frozenset({"", "i", "ip", "imp", "acute", "nonac", "inpatient", "in-patient"})
EMERGENCY = frozenset({"e", "emer", "emergency", "ed", "er"})
# The NHS's admission methods, HL7's table 0007, FHIR's ActPriority and admit source, and plain
# words. The first to match counts.
_ROUTES: list[tuple[Route, str]] = [
    ("elective", r"^1[1-3]\b"),
    ("emergency", r"^2[1-58a-d]\b"),
    ("other", r"^(3[12]|8[1-3])\b"),
    ("unknown", r"^9[89]\b|^(unk|unknown|not known|not applicable)$"),
    ("elective", r"\b(non|not)\W?(urgent|emer)"),
    ("emergency", r"\b(non|not|un)\W?(elect|planned|scheduled)|^(e|a|u|s|em|ur|ed|er|emd|a&e)$"),
    ("elective", r"^elect"),
    ("emergency", r"emer|urgent|accident|^(acute|stat|asap|trauma)\b"),
    ("elective", r"^(r|c|el)$|elect|planned|routine|^scheduled|^booked|waiting list"),
    ("waitlist", r"^waitlist$"),
    ("other", r"^(l|n|other|born|hosp-trans)$|^matern|newborn|birth|^labou?r|^transfer"),
]
# HL7's table 0278, FHIR's AppointmentStatus, and plain words, in small letters without spaces.
_STATUS_WORDS: dict[Status, str] = {
    "booked": "booked pending overbook scheduled rescheduled confirmed",
    "arrived": "arrived checkedin waiting",
    "seen": "started complete completed fulfilled",
    "no_show": "noshow dna",
    "cancelled": "cancelled canceled dc discontinued",
    "entered_in_error": "deleted blocked enteredinerror",
    "waitlisted": "waitlist waitlisted proposed",
}
_STATUSES = {word: status for status, words in _STATUS_WORDS.items() for word in words.split()}
_UNTIL_MAPPED: dict[WordKind, str] = {
    "routes": "the route is other",
    "statuses": "the status is booked",
}
MAX_WORDS_NAMED = 20
SELDOM_A_BED = re.compile(
    r"^(ed|er|a&e|emergency|emergency (department|room))$|discharge lounge", re.IGNORECASE
)


def words_in(facts: Iterable[kinds.Fact]) -> Words:
    """How often the facts use each word."""
    words: Words = {kind: Counter() for kind in get_args(WordKind)}
    locations, classes, routes = words["locations"], words["classes"], words["routes"]
    specialties = words["specialties"]
    for fact in facts:
        if isinstance(fact, kinds.Stay | kinds.Movement):
            locations[fact.location] += 1
            classes[fact.patient_class] += 1
            routes[fact.route] += 1
            specialties[fact.specialty] += 1
            if isinstance(fact, kinds.Stay):
                for _, location in fact.moves[1:]:
                    locations[location] += 1
            elif fact.prior_location:
                locations[fact.prior_location] += 1
        elif isinstance(fact, kinds.Appointment):
            words["providers"][fact.provider] += 1
            words["statuses"][fact.status_word] += 1
        elif isinstance(fact, kinds.Listing):
            classes[fact.patient_class] += 1
        elif isinstance(fact, kinds.Placement | kinds.AdmissionBooking):
            locations[fact.location] += 1
            specialties[fact.specialty] += 1
        elif isinstance(fact, kinds.EmergencyAttendance):
            specialties[fact.specialty] += 1
        elif isinstance(fact, kinds.Sighting | kinds.Headcount | kinds.Capacity):
            locations[fact.location] += 1
    for counts in words.values():
        del counts[""]
    return words


def known_route(word: str, site: Site) -> Route | None:
    """The route that the site file or a usual code list gives a word, if any."""
    return _folded(site.intake.routes).get(word.casefold()) or _usual_route(word.casefold())


def known_status(word: str, site: Site) -> Status | None:
    """The status of an appointment that the site file or a usual code list gives a word."""
    usual = _STATUSES.get(re.sub(r"[\W_]", "", word.casefold()))
    return _folded(site.intake.statuses).get(word.casefold(), usual)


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
        self._specialties = _folded({name: name for name in site.groups} | intake.specialties)
        self._kept = {name.casefold() for name in intake.bed_kept_in}
        self.route, self.bed_of = cache(self._route), cache(self._bed_of)
        self.specialty = cache(self._specialty)
        self.status = cache(partial(known_status, site=site))

    def names(self, kind: WordKind, word: str) -> bool:
        """Whether the site file has the word, or it means an inpatient anywhere."""
        known: Mapping[WordKind, Iterable[str]] = {
            "locations": self._kept | self._locations.keys(),
            "classes": INPATIENT | self._classes.keys(),
            "routes": self._routes,
            "providers": self._providers,
            "specialties": self._specialties,
        }
        return bool(self.status(word)) if kind == "statuses" else word.casefold() in known[kind]

    def not_understood(self, words: Words) -> list[str]:
        """A line for the routes, and one for the statuses, that have no known meaning."""
        lines = []
        for kind, meaning in _UNTIL_MAPPED.items():
            counts = words[kind].most_common()
            named = [f"{word} ({n:,})" for word, n in counts if not self.understands(kind, word)]
            if named:
                listed = ", ".join(named[:MAX_WORDS_NAMED]) + ", ..." * (
                    len(named) > MAX_WORDS_NAMED
                )
                lines.append(
                    f"Not understood, so {meaning} until mapped in intake.{kind}: {listed}"
                )
        return lines

    def understands(self, kind: WordKind, word: str) -> bool:
        """False for a route or a status that neither the site file nor a usual code list has."""
        if kind == "routes":
            return known_route(word, self.site) is not None
        return kind != "statuses" or self.status(word) is not None

    def is_emergency(self, patient_class: str) -> bool:
        """Whether the class is the emergency department's, and the site counts it as no bed."""
        return patient_class.casefold() in EMERGENCY and not self.is_bed(patient_class)

    def is_for_a_bed(self, patient_class: str, route: str) -> bool:
        """Whether a pre-admission of this class and route is a planned admission to a bed."""
        is_inpatient = self.is_bed(patient_class) or patient_class.casefold() in ("p", "prenc")
        return is_inpatient and self.route(route) != "emergency"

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
        return (known_route(word, self.site) or "other") if word else "unknown"

    def _specialty(self, word: str) -> str | None:
        return self._specialties.get(word.casefold(), self._spelt("specialties", word)) or None

    def _spelt(self, kind: WordKind, word: str) -> str:
        return self._met.get(kind, {}).get(word.casefold(), word)


@lru_cache(MAX_WORDS)
def _usual_route(word: str) -> Route | None:
    return next((route for route, pattern in _ROUTES if re.search(pattern, word)), None)


def _folded(meanings: Mapping[str, T]) -> dict[str, T]:
    return {word.casefold(): meaning for word, meaning in meanings.items()}
