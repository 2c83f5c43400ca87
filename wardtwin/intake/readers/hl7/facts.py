"""What an ADT or SIU message says. Only the fields named here are ever looked at."""

from collections.abc import Iterator

from bus_schemas.errors import Refusal
from bus_schemas.messages.facts import (
    MAX_WORD_CHARACTERS,
    Appointment,
    Attendance,
    Merge,
    MergeKind,
    Movement,
    MovementKind,
    Renumbering,
    Series,
)
from bus_schemas.messages.intake import MAX_REPORTED_FACTS
from bus_schemas.site import Site
from wardtwin.intake.pseudonyms import Pseudonyms
from wardtwin.intake.readers.ages import band_at
from wardtwin.intake.readers.hl7.fields import Fields
from wardtwin.intake.readers.hl7.message import Hl7Message
from wardtwin.intake.readers.record_numbers import as_other, patient_in, record_number
from wardtwin.intake.readers.sheets import header_key
from wardtwin.intake.vocabulary import EMERGENCY, known_route, known_status

Hl7Fact = Movement | Appointment | Merge | Renumbering
MOVEMENTS: dict[str, MovementKind] = {
    "A01": "admit",
    "A02": "transfer",
    "A03": "discharge",
    "A04": "admit",
    "A05": "pre_admit",
    "A06": "reclass",
    "A07": "reclass",
    "A08": "update",
    "A11": "cancel_admit",
    "A12": "cancel_transfer",
    "A13": "cancel_discharge",
    "A14": "pre_admit",
    "A17": "transfer",
    "A22": "return",
    "A23": "delete",
    "A27": "cancel_pre_admit",
    "A38": "cancel_pre_admit",
    "A53": "cancel_return",
}
SCHEDULING: dict[str, Attendance] = {
    "S12": "booked",
    "S13": "booked",
    "S14": "booked",
    "S15": "cancelled",
    "S16": "cancelled",
    "S17": "entered_in_error",
    "S26": "no_show",
}
# Events whose MRG segments retire a patient's number, retire a visit's, or move a visit.
PATIENT_MERGES = ("A18", "A30", "A34", "A36", "A39", "A40", "A43", "A46", "A47", "A48")
VISIT_MERGES = ("A35", "A41", "A42", "A49", "A50", "A51")
VISIT_MOVES = ("A44", "A45")
LINKS: dict[str, MergeKind] = {"A24": "link", "A37": "unlink", "A29": "delete"}
_ADT = (*MOVEMENTS, *PATIENT_MERGES, *VISIT_MERGES, *VISIT_MOVES, *LINKS)
USED_TYPES = frozenset((*(f"ADT^{e}" for e in _ADT), *(f"SIU^{e}" for e in SCHEDULING)))

_PRIOR = {"PV1-19": "MRG-5", "PID-18": "MRG-3", "PV1-50": "MRG-6"}
_STARTS = ("TQ1-7", "SCH-11.4", "AIS-4", "AIP-6", "AIL-6", "AIG-8")
_CLASS_AFTER = {"ADT^A06": "I", "ADT^A07": "O"}
_PROCESSING = {"P": "production", "T": "training", "D": "debugging"}  # table 0103


def why_unused(message: Hl7Message, site: Site) -> str | None:
    """Why a sound message gives no facts, or `None` if it is to be read."""
    if message.type not in USED_TYPES:
        return f"{message.type} is of no use"
    mode = message.header.text(11).upper()
    if mode in _PROCESSING and mode not in site.reading.hl7.processing_ids:
        return f"a {_PROCESSING[mode]} message by MSH-11 (reading.hl7.processing_ids)"
    return None


def facts_in(message: Hl7Message, site: Site, pseudonyms: Pseudonyms) -> list[Hl7Fact]:
    """The message's facts: none if it is of no use. A bad message raises `Refusal`."""
    if not message.type:
        raise Refusal("missing", "no message type in MSH-9")
    if message.type == "ADT":
        raise Refusal("missing", "no event in MSH-9 or EVN-1")
    message.require_whole()
    if why_unused(message, site):
        return []
    event = message.type[4:]
    groups = message.patients()
    if len(groups) > MAX_REPORTED_FACTS:
        raise Refusal("too_large", f"over {MAX_REPORTED_FACTS} merges in one message")
    patients = [Fields(message, site, pseudonyms, segments) for segments in groups]
    first = patients[0]
    if event in SCHEDULING:
        return [_appointment(first, SCHEDULING[event])]
    if event in LINKS:
        return [_link(first, patients[-1], LINKS[event])]
    if event == "A17":
        if len(patients) < 2:
            raise Refusal("missing", "a swap needs a second PID and PV1")
        return [_movement(each, "transfer") for each in patients[:2]]
    if event in MOVEMENTS:
        renumbered = _renumberings(first) if MOVEMENTS[event] == "reclass" else ()
        return [_movement(first, MOVEMENTS[event]), *renumbered]
    return list(dict.fromkeys(fact for each in patients for fact in _merged(each, event)))


def _movement(fields: Fields, kind: MovementKind) -> Movement:
    places = fields.site.reading.hl7.visit_number
    numbers = [fields.text(place) for place in places]
    if not any(numbers):
        raise Refusal("missing", f"no visit number in {' or '.join(places)}")
    visit, *accounts = (fields.pseudonyms.of("visit", each) for each in numbers if each)
    own = {"admit": ["PV1-44"], "discharge": ["PV1-45"]}.get(kind, [])
    at = fields.when("EVN-6", *own, "EVN-2", "MSH-7").at
    recorded = fields.instant("EVN-2", "MSH-7") or at
    patient, other_numbers, series = _patient(fields)
    patient_class = fields.word("PV1-2") or _CLASS_AFTER.get(fields.message.type, "")
    born = fields.text("PID-7") if patient_class.casefold() in EMERGENCY else ""
    control_id = "" if kind == "update" else fields.message.header.text(10)
    return Movement(
        visit,
        kind,
        at,
        recorded,
        location=fields.word("PV1-3"),
        bed=f"{fields.word('PV1-3.2')} {fields.word('PV1-3.3')}".strip()[:MAX_WORD_CHARACTERS],
        route=_route(fields),
        patient_class=patient_class,
        patient=patient,
        prior_location=fields.word("PV1-6"),
        admitted=fields.instant("PV1-44"),
        discharged=fields.instant("PV1-45"),
        sent=fields.instant("MSH-7") or recorded,
        clears_discharge=kind == "update" and fields.is_null("PV1-45"),
        account=next((each for each in accounts if each != visit), None),
        by_account=not numbers[0],
        specialty=fields.word("PV1-10"),
        planned=_planned(fields, kind),
        age_band=band_at(born, at, fields.site.zone),
        other_numbers=other_numbers,
        series=series,
        control=fields.pseudonyms.of_message(control_id) if control_id else "",
    )


def _route(fields: Fields) -> str:
    """PV1-4's code, or its text where only that has a known meaning."""
    code = fields.word("PV1-4")
    if code and known_route(code, fields.site):
        return code
    text = fields.word("PV1-4.2")
    return text if not code or known_route(text, fields.site) else code


def _planned(fields: Fields, kind: MovementKind) -> int | None:
    if kind == "pre_admit":
        return fields.instant("PV2-8", "EVN-3")
    return fields.instant("PV2-8") if kind == "update" else None


def _patient(fields: Fields) -> tuple[str | None, tuple[str, ...], Series | None]:
    """The record number, the others, and its series. PID-2 has a series of its own."""
    external = (e._replace(authority=e.authority or "PID-2") for e in fields.numbers("PID-2"))
    numbers = [*fields.numbers("PID-3"), *external]
    own = record_number(numbers)
    return *patient_in(numbers, fields.pseudonyms), own.series if own else None


def _recorded(fields: Fields) -> int:
    return fields.when("EVN-2", "MSH-7", "EVN-6").at


def _merged(fields: Fields, event: str) -> Iterator[Hl7Fact]:
    """What one MRG segment says. Whatever the event, numbers that differ have been changed."""
    renumbered = list(_renumberings(fields))
    if event == "A45" and fields.text("MRG-5"):  # its account may keep other visits
        renumbered = [each for each in renumbered if not each.of_account]
    yield from renumbered
    if event in PATIENT_MERGES:
        if not renumbered or fields.text("MRG-1", "MRG-4", "MRG-2"):  # an A18 may be an account's
            yield from _patient_merge(fields)
    elif event in VISIT_MOVES:
        yield _reassignment(fields)
    elif not renumbered and not fields.text(*_PRIOR.values()):
        raise Refusal("missing", f"no prior number in {', '.join(sorted(_PRIOR.values()))}")


def _patient_merge(fields: Fields) -> Iterator[Merge]:
    """The retired number is the one of the record number's type, where MRG has several.

    One of another type or field is no record number, and may equal that of somebody else.
    """
    own, prior = fields.numbers("PID-3"), fields.numbers("MRG-1")
    new = record_number(own or fields.numbers("PID-2", "PID-4"))
    retired = prior or fields.numbers("MRG-4", "MRG-2")
    if not (new and retired):
        raise Refusal("missing", "a merge needs record numbers in both MRG-1 and PID-3")
    alike = [each for each in retired if each.is_like(new)]
    old = record_number([e for e in alike if e[1:] == new[1:]] or alike or retired)
    assert old
    if old.value == new.value:
        return
    pseudonyms, is_other = fields.pseudonyms, not alike or (own and not prior)
    gone = as_other(old.value, pseudonyms) if is_other else pseudonyms.of("patient", old.value)
    patient = pseudonyms.of("patient", new.value)
    recorded = fields.instant("EVN-2", "MSH-7")
    yield Merge(gone, patient, "merge", recorded, _patient(fields)[1], new.series)


def _renumberings(fields: Fields) -> Iterator[Renumbering]:
    for index, place in enumerate(fields.site.reading.hl7.visit_number):
        old, new = fields.text(_PRIOR[place]) if place in _PRIOR else "", fields.text(place)
        if old and new and old != new:
            retired, visit = (fields.pseudonyms.of("visit", each) for each in (old, new))
            yield Renumbering(retired, visit, _recorded(fields), of_account=index > 0)


def _reassignment(fields: Fields) -> Movement:
    """A visit, or every visit of an account, belongs to the patient in PID-3."""
    places = fields.site.reading.hl7.visit_number
    numbers = [fields.text(place, _PRIOR.get(place, place)) for place in places]
    patient, other_numbers, series = _patient(fields)
    if not (any(numbers) and patient):
        raise Refusal("missing", "a move needs PID-3, and a number in MRG-5 or MRG-3")
    visit, at = fields.pseudonyms.of("visit", next(filter(None, numbers))), _recorded(fields)
    moved = Movement(visit, "reassign", at, at, patient=patient, other_numbers=other_numbers)
    sent = fields.instant("MSH-7") or at
    return moved._replace(sent=sent, by_account=not numbers[0], series=series)


def _link(first: Fields, last: Fields, kind: MergeKind) -> Merge:
    (one, _, first_series), (other, _, series) = _patient(first), _patient(last)
    if not (one and other) or (first is last) != (kind == "delete"):
        count = "one PID" if kind == "delete" else "each of two PIDs"
        raise Refusal("missing", f"no record number in PID-3 of {count}")
    is_alike = series and first_series and series[0] == first_series[0]
    return Merge(one, other, kind, _recorded(first), series=series if is_alike else None)


def _appointment(fields: Fields, status: Attendance) -> Appointment:
    """Only a new booking must say when the appointment is."""
    if not (number := fields.text("SCH-2", "SCH-1")):
        raise Refusal("missing", "no appointment number in SCH-2 or SCH-1")
    word = fields.word("SCH-25", "AIS-10") if status == "booked" else ""
    meaning = known_status(word, fields.site)
    recorded = fields.when("EVN-6", "EVN-2", "MSH-7")
    is_new = fields.message.type == "SIU^S12" and meaning != "waitlisted"
    undated = not (is_new or fields.text(*_STARTS))
    starts = recorded if undated else fields.when(*_STARTS)
    patient, other_numbers, series = _patient(fields)
    return Appointment(
        fields.pseudonyms.of("appointment", number),
        status if meaning is None or meaning == "waitlisted" else meaning,
        starts.at,
        provider=fields.word("AIP-3", "PV1-7", "AIL-3"),
        walk_in="walkin" in (header_key(fields.text("SCH-7")), header_key(fields.text("SCH-8"))),
        dates_only=not starts.timed,
        recorded=recorded.at,
        patient=patient,
        status_word=word,
        undated=undated,
        other_numbers=other_numbers,
        series=series,
    )
