"""The parts of FHIR resources that are read. Everything else is dropped as it is parsed."""

from collections.abc import Container
from typing import Any

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel


class Element(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, coerce_numbers_to_str=True, frozen=True)


class Coding(Element):
    code: str = ""
    display: str = ""


class Concept(Element):
    coding: tuple[Coding, ...] = ()
    text: str = ""

    @property
    def first(self) -> Coding:
        return self.coding[0] if self.coding else Coding()

    def code_among(self, known: Container[str]) -> str:
        """The first code that is known, else the first. The order of codings means nothing."""
        return next((each.code for each in self.coding if each.code in known), self.first.code)

    @property
    def words(self) -> list[str]:
        """Each coding's display and code, and then the text."""
        said = [word for each in self.coding for word in (each.display, each.code)]
        return [word for word in (*said, self.text) if word]


class Identifier(Element):
    value: str = ""
    use: str = ""
    system: str = ""
    type: Concept = Concept()


class Reference(Element):
    reference: str = ""
    display: str = ""
    type: str = ""
    identifier: Identifier = Identifier()

    @property
    def id(self) -> str:
        """The bare id, without a server, a type or a version. A search has none."""
        path = "" if "?" in self.reference else self.reference.partition("/_history/")[0]
        return path.rpartition("/")[2].rpartition(":")[2]


class Period(Element):
    start: str = ""
    end: str = ""


class Meta(Element):
    last_updated: str = ""


class Resource(Element):
    id: str = ""
    meta: Meta = Meta()
    status: str = ""
    identifier: tuple[Identifier, ...] = ()
    contained: tuple[dict[str, Any], ...] = ()

    @property
    def number(self) -> str:
        """What the hospital calls it: a visit number if one is marked, else the likeliest."""
        given = [each for each in self.identifier if each.value.strip()]
        given.sort(key=lambda each: each.use not in ("official", "usual"))
        given.sort(key=lambda each: (each.use == "old", each.type.code_among({"VN"}) != "VN"))
        return given[0].value if given else self.id


class Location(Resource):
    name: str = ""
    physical_type: Concept = Concept()
    part_of: Reference = Reference()


class PatientLink(Element):
    other: Reference = Reference()
    type: str = ""


class FhirPatient(Resource):
    """A Patient. The date of birth only gives the age band of an emergency visit."""

    birth_date: str = ""
    link: tuple[PatientLink, ...] = ()


class Whereabouts(Element):
    location: Reference = Reference()
    status: str = ""
    physical_type: Concept = Concept()
    period: Period = Period()


class ClassPeriod(Element):
    class_: Coding = Field(default=Coding(), alias="class")
    period: Period = Period()


class Extension(Element):
    url: str = ""
    value_codeable_concept: Concept = Concept()


class Hospitalization(Element):
    admit_source: Concept = Concept()
    discharge_disposition: Concept = Concept()
    extension: tuple[Extension, ...] = ()


class Encounter(Resource, ClassPeriod):
    class_history: tuple[ClassPeriod, ...] = ()
    priority: Concept = Concept()
    service_type: Concept = Concept()
    subject: Reference = Reference()
    location: tuple[Whereabouts, ...] = ()
    hospitalization: Hospitalization = Hospitalization()
    part_of: Reference = Reference()
    extension: tuple[Extension, ...] = ()


class Participant(Element):
    actor: Reference = Reference()


class FhirAppointment(Resource):
    """An Appointment."""

    start: str = ""
    created: str = ""
    appointment_type: Concept = Concept()
    participant: tuple[Participant, ...] = ()
