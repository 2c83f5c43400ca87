"""The parts of FHIR resources that are read. Everything else is dropped as it is parsed."""

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel


class Element(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, coerce_numbers_to_str=True, frozen=True)


class Coding(Element):
    code: str = ""
    display: str = ""


class Concept(Element):
    coding: tuple[Coding, ...] = ()

    @property
    def first(self) -> Coding:
        return self.coding[0] if self.coding else Coding()


class Identifier(Element):
    value: str = ""
    use: str = ""
    type: Concept = Concept()


class Reference(Element):
    reference: str = ""
    display: str = ""

    @property
    def id(self) -> str:
        """The bare id, without a server, a type or a version."""
        return self.reference.partition("/_history/")[0].rpartition("/")[2].rpartition(":")[2]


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

    @property
    def number(self) -> str:
        """What the hospital calls it: a visit number if one is marked, else the likeliest."""
        given = [each for each in self.identifier if each.value.strip()]
        given.sort(key=lambda i: (i.type.first.code != "VN", i.use not in ("official", "usual")))
        return given[0].value if given else self.id


class Location(Resource):
    name: str = ""
    physical_type: Concept = Concept()
    part_of: Reference = Reference()


class Whereabouts(Element):
    location: Reference = Reference()
    status: str = ""
    physical_type: Concept = Concept()
    period: Period = Period()


class ClassPeriod(Element):
    class_: Coding = Field(default=Coding(), alias="class")
    period: Period = Period()


class Hospitalization(Element):
    admit_source: Concept = Concept()


class Encounter(Resource, ClassPeriod):
    class_history: tuple[ClassPeriod, ...] = ()
    priority: Concept = Concept()
    subject: Reference = Reference()
    location: tuple[Whereabouts, ...] = ()
    hospitalization: Hospitalization = Hospitalization()
    part_of: Reference = Reference()


class Participant(Element):
    actor: Reference = Reference()


class FhirAppointment(Resource):
    """An Appointment."""

    start: str = ""
    created: str = ""
    appointment_type: Concept = Concept()
    participant: tuple[Participant, ...] = ()

    def actor(self, *kinds: str) -> str:
        """The id of the first participant of the first of these kinds that takes part."""
        actors = [each.actor for each in self.participant]
        return next((a.id for kind in kinds for a in actors if f"{kind}/" in a.reference), "")
