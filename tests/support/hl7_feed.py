"""HL7 messages made from a simulated hospital, and a client that sends them."""

from datetime import datetime, timedelta

import hl7
from hl7.client import MLLPClient

SURNAME, RECORD_PREFIX, VISIT_PREFIX = "Quillfeather", "MRN77", "VIS88"
ROUTES = {"emergency": "E", "elective": "C"}
ADT = {"ward.admitted": "A01", "ward.transferred": "A02", "ward.discharged": "A03"}
SIU = {
    "clinic.booked": ("S12", "Booked"),
    "clinic.walk_in": ("S12", "Arrived"),
    "clinic.arrived": ("S14", "Arrived"),
    "clinic.visit_started": ("S14", "Started"),
    "clinic.cancelled": ("S15", "Cancelled"),
    "clinic.turned_away": ("S15", "Cancelled"),
    "clinic.no_show": ("S26", "Noshow"),
}


def segment(name, fields):
    return "|".join([name, *(fields.get(n, "") for n in range(1, max(fields) + 1))])


def message(kind, sent, *segments, control_id="1"):
    header = f"MSH|^~\\&|PAS|GENERAL|WARDTWIN||{sent}||{kind}|{control_id}|P|2.5"
    return "\r".join([header, *segments]) + "\r"


def patient(number):
    return segment("PID", {1: "1", 3: f"{RECORD_PREFIX}{number}^^^PAS^MR", 5: f"{SURNAME}^Ada"})


def adt(event, visit, at, unit="North", *, fields=None, control_id="1"):
    """An ADT message. `at` is an HL7 time, and `fields` replaces some of PV1 by number."""
    pv1 = {1: "1", 2: "I", 3: unit, 19: f"{VISIT_PREFIX}{visit}"} | (fields or {})
    segments = segment("EVN", {1: event, 2: at, 6: at}), patient(visit), segment("PV1", pv1)
    return message(f"ADT^{event}", at, *segments, control_id=control_id)


def siu(event, number, at, starts, status="Booked", provider="P1", walk_in=False, control_id="1"):
    kind = "WALKIN" if walk_in else "ROUTINE"
    sch = segment("SCH", {2: f"{VISIT_PREFIX}{number}", 7: kind, 11: f"^^^{starts}", 25: status})
    segments = sch, patient(number), segment("AIP", {1: "1", 3: provider})
    return message(f"SIU^{event}", at, *segments, control_id=control_id)


def hl7_messages(events, site):
    """HL7 messages for the stays and clinic visits of an exported log (`rig.messages`).

    A walk-in is an appointment of the kind WALKIN that is made as arrived, and cancelled if it is
    turned away. Every message carries a name and numbers that must never be stored.
    """
    numbers, visits = {}, {}
    for event in events:
        kind, data = event["type"], event["data"]
        if kind not in ADT and kind not in SIU:
            continue
        number = numbers.setdefault(event["subject"], len(numbers) + 1)
        at, control_id = _stamp(datetime.fromisoformat(event["time"])), str(event["seq"])
        if kind in ADT:
            route = data.get("route", "")
            fields = {4: ROUTES.get(route, route)}
            yield adt(ADT[kind], number, at, data["unit"], fields=fields, control_id=control_id)
            continue
        if kind == "clinic.booked":
            starts = datetime.fromisoformat(data["session"]) + data["slot"] * _slot(site)
            visits[number] = _stamp(starts), False
        starts, walk_in = visits.setdefault(number, (at, True))
        name, status = SIU[kind]
        yield siu(name, number, at, starts, status, data["provider"], walk_in, control_id)


def send(address, messages):
    """Send each message with python-hl7's client, on one connection; return the MSA segments."""
    host, port = address.split(":")
    with MLLPClient(host, int(port)) as client:
        answers = [client.send_message(text) for text in messages]
    return [verdict(answer) for answer in answers]


def verdict(frame):
    """An acknowledgement's code, control id and any text."""
    return tuple(map(str, hl7.parse(frame.decode().strip("\x0b\x1c\r")).segment("MSA")[1:]))


def _slot(site):
    return timedelta(minutes=site.clinic.slot_minutes)


def _stamp(moment):
    return f"{moment:%Y%m%d%H%M%S%z}"
