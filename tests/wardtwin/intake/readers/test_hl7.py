import pytest

from bus_schemas.errors import BadInput
from bus_schemas.messages.facts import Appointment, Merge, Movement
from tests.support import rig
from tests.support.emap import SAMPLES
from tests.support.hl7_feed import (
    RECORD_PREFIX,
    SURNAME,
    VISIT_PREFIX,
    adt,
    message,
    patient,
    segment,
    siu,
)
from tests.support.reading import KEY, at, read

ADMIT = adt("A01", 1, "202403051430", "A\\T\\E&1.2&ISO^4^B", fields={4: "E"})
VISIT, PATIENT = KEY.of("visit", f"{VISIT_PREFIX}1"), KEY.of("patient", f"{RECORD_PREFIX}1")
WHEN = at("2024-03-05T14:30")
SERIES = ("MR", "PAS", False)


@pytest.mark.parametrize(
    "text",
    [
        ADMIT,
        "\ufeff" + ADMIT.replace("\r", "\r\n\r\n"),
        f"FHS|^~\\&\rBHS|^~\\&\r{ADMIT}BTS|1\rFTS|1\r",
        f"\x0b{ADMIT}\x1c\r",
        ADMIT.replace("|", "#").replace("^", "!"),
        ADMIT.replace("^~\\&", "^~\\&#"),
        ADMIT.replace("ADT^A01", "ADT"),
        ADMIT.replace("202403051430", "2024-03-05T14:30"),
        ADMIT.replace("202403051430", "20240305160000.25+0130"),
        ADMIT.replace("Ada", "Zoë").encode("latin-1"),
    ],
    ids=range(10),
)
def test_every_way_of_writing_gives_the_same_movement(read_text, text):
    movement = Movement(VISIT, "admit", WHEN, WHEN, "A&E", "4 B", "E", "I", PATIENT, sent=WHEN)
    movement = movement._replace(series=SERIES, control=KEY.of_message("1"))
    assert read_text("hl7", text).facts == [movement]


@pytest.mark.parametrize(
    ("event", "evn", "hour"),
    [
        ("A01", {2: "2024030504", 6: "2024030501"}, 1),
        ("A01", {2: "2024030504"}, 2),
        ("A03", {2: "2024030504", 6: '""'}, 3),
        ("A02", {2: "2024030504"}, 4),
        ("A02", {2: "20240305"}, 5),
        ("A02", {1: "A02"}, 5),
    ],
)
def test_when_it_happened_comes_before_when_it_was_recorded(read_text, event, evn, hour):
    pv1 = segment("PV1", {19: "1", 44: "2024030502", 45: "2024030503"})
    text = message(f"ADT^{event}", "2024030505", segment("EVN", evn), pv1)
    assert read_text("hl7", text).facts[0].at == at(f"2024-03-05T0{hour}:00")


@pytest.mark.parametrize(("offset", "utc"), [("+0100", "00:30"), ("+0000", "01:30")])
def test_the_header_settles_a_repeated_hour(read_text, offset, utc):
    text = adt("A02", 1, "202410270130").replace("202410270130", f"202410270131{offset}", 1)
    (movement,) = read_text("hl7", text, site={"timezone": "Europe/London"}).facts
    assert movement.at == at(f"2024-10-27T{utc}")


def test_the_headers_offset_holds_unless_the_sender_keeps_the_sites_clock(read_text):
    def admitted(offset):
        text = adt("A08", 1, "202404021200", fields={44: "202403301200"})
        text = text.replace("202404021200", f"202404021200{offset}", 1)
        return read_text("hl7", text, site={"timezone": "Europe/London"}).facts[0].admitted

    assert admitted("-0330") == at("2024-03-30T15:30")
    assert admitted("+0100") == at("2024-03-30T12:00")  # before summer time began


def in_character_set(name, ward):
    return adt("A01", 1, "202403051430", ward).replace("|P|2.5", f"|P|2.5||||||{name}")


def test_each_message_names_its_own_character_set(read_text):
    wards = {
        ("8859/1", "latin-1"): "Süd",
        ("8859/5", "iso8859-5"): "Терапия",
        ("UNICODE UTF-8", "utf-8"): "Słoneczna",
        ("Windows-1252", "cp1252"): "Cœur",
        ("~ISO IR87", "iso2022_jp"): "東病棟",
        ("BIG-5", "big5"): "四樓",  # the first character ends in the byte of a bar
        ("ASCII", "utf-8"): "Nörd",
    }
    feed = b"".join(in_character_set(n, w).encode(codec) for (n, codec), w in wards.items())
    feed += in_character_set("8859/1", "S\\XFC\\d").encode()
    assert [each.location for each in read_text("hl7", feed).facts] == [*wards.values(), "Süd"]


@pytest.mark.parametrize(
    ("name", "codec"),
    [("", "cp1252"), ("UNICODE UTF-8", "cp1252"), ("8859/1", "cp1252"), ("X", "utf-8")],
)
def test_a_ward_that_cannot_be_decoded_names_the_setting(read_text, name, codec):
    text = in_character_set(name, "Cœur").encode(codec)
    batch = read_text("hl7", text)
    (cause,) = batch.left_out
    assert not batch.facts and cause.startswith("PV1-3 is not") and "reading.hl7.encoding" in cause
    site = {"reading": {"hl7": {"encoding": codec, "ignore_msh_18": True}}}
    assert read_text("hl7", text, site=site).facts[0].location == "Cœur"


def test_the_site_says_where_the_visit_number_is(read_text):
    site = {"reading": {"hl7": {"visit_number": ["PV1-50"]}}}
    text = adt("A01", 1, "202403051430", fields={50: "CSN9"})
    assert read_text("hl7", text, site=site).facts[0].visit == KEY.of("visit", "CSN9")


def test_a_swap_a_merge_and_a_walk_in(read_text):
    first, second = (segment("PV1", {3: unit, 19: unit}) for unit in ("North", "South"))
    swap = message("ADT^A17", "202403051430", patient(1), first, patient(2), second)
    merge = message("ADT^A40", "202403051430", patient(1), "MRG|OLD^^^PAS")
    walk_in = siu("S12", 1, "202403051430", "202403051430", "Arrived", walk_in=True)
    one, other, merged, came = read_text("hl7", swap + merge + walk_in).facts
    assert (one.location, one.patient, other.location) == ("North", PATIENT, "South")
    assert other.visit == KEY.of("visit", "South")
    assert merged == Merge(KEY.of("patient", "OLD"), PATIENT, "merge", WHEN, series=SERIES)
    number = KEY.of("appointment", f"{VISIT_PREFIX}1")
    assert came == Appointment(
        number, "arrived", WHEN, "P1", True, recorded=WHEN, patient=PATIENT, status_word="Arrived"
    )._replace(series=SERIES)


def test_bad_messages_are_counted_by_cause_and_never_quoted(read_text):
    batch = read_text(
        "hl7",
        adt("A01", 1, "202403051430", fields={19: ""})
        + adt("A01", 1, "")
        + adt("A01", 1, SURNAME)
        + adt("A01", 1, "202402301430")
        + message(SURNAME, "202403051430")
        + message("ORU^R01", "202403051430", patient(1))
        + ADMIT,
    )
    assert (batch.read, len(batch.facts)) == (7, 1)
    assert batch.left_out == {
        "no visit number in PV1-19 or PID-18": 1,
        "no time in EVN-6, PV1-44, EVN-2, MSH-7": 1,
        "EVN-6 is not a time like 202403051430": 2,
        "no message type in MSH-9": 1,
        "ORU^R01 is of no use": 1,
    }
    assert not any(secret in repr(batch) for secret in (SURNAME, RECORD_PREFIX, VISIT_PREFIX))


def test_a_file_of_something_else_or_an_oversize_message_is_refused(read_text):
    with pytest.raises(BadInput, match="no HL7 message"):
        read_text("hl7", "id,admitted\n")
    with pytest.raises(BadInput, match="over the limit"):
        read_text("hl7", ADMIT + f"OBX|{'x' * 1_000_000}\r" * 10)


@pytest.mark.parametrize(
    ("pattern", "messages", "unused"),
    [
        ("emap/*/*", 37, {}),
        ("microsoft/*.hl7", 41, {"ADT^A60": 1}),
        ("simhospital/*.out", 1013, {"ORU^R01": 610, "MDM^T02": 2}),
    ],
)
def test_public_messages_are_all_read_but_for_unused_types(pattern, messages, unused):
    batch = read("hl7", *rig.shared("data/hl7").glob(pattern), site=SAMPLES)
    assert batch.read == messages
    assert batch.left_out == {f"{name} is of no use": count for name, count in unused.items()}
    assert len(batch.facts) >= messages - sum(unused.values())
