"""Small HL7 feeds that once gave phantom or missing patients, and what each trigger event does."""

import re
from itertools import permutations

import pytest

from tests.support.episodes import Episodes, adt, erasable, load_case, load_hl7
from tests.support.hl7_feed import message, siu
from tests.support.real_data import census, load, site, state
from wardtwin.home import Home
from wardtwin.intake.summary import summary_lines
from wardtwin.intake.work import Remap, Undo
from wardtwin.intake.write_queue import submit

IN, OUT = ("admitted", "05-01 10:00", "Elm"), ("discharged", "05-04 10:00", "Elm")
ADMIT, DISCHARGE = adt("A01", "011000"), adt("A03", "041000")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (
            "two-moves-one-minute",
            [("admitted", "05-01 10:00", "ASH"), ("transferred", "05-01 14:00", "ELM")],
        ),
        ("double-a01", [("admitted", "05-01 10:00", "ELM")]),
        ("a08-class", [("admitted", "05-01 14:00", "ELM"), ("discharged", "05-04 10:00", "ELM")]),
        (
            "a13-new-ward",
            [("admitted", "05-01 10:00", "ELM"), ("transferred", "05-02 10:00", "OAK")],
        ),
        ("msh7-offset", [("admitted", "05-02 06:30", "ELM")]),
    ],
)
def test_a_small_case(home, name, expected):
    load_case(home, "hl7", f"hl7/{name}.hl7")
    assert Episodes(home)["V1"] == expected


def test_a_null_opens_the_visit_again_until_its_patient_has_another(home):
    summary = load_case(home, "hl7", "hl7/a08-clears-discharge.hl7")
    assert list(census(home).values()) == [1, 1, 1]
    assert Episodes(home)["V1"][1][1] == "05-04 10:00" and summary.overlaps == 1


def test_the_cause_is_that_of_the_admission_which_stands(home):
    summary = load_case(home, "hl7", "hl7/readmit-after-a11.hl7")
    assert summary.left_out == {"class E does not count as in a bed (intake.classes)": 1}


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("many") / "data")
    summary = load_case(home, "hl7", "hl7/many-cases.hl7", timezone="America/New_York")
    return home, summary, Episodes(home)


def test_many_cases_of_stays(many):
    _, summary, episodes = many
    whole = [("admitted", "03-01 08:00", "4N"), ("discharged", "03-04 08:00", "4N")]
    assert [episodes[visit] for visit in ("A50-new", "A42-new", "mix-visit")] == [whole] * 3
    assert episodes["A07-new"] == [whole[0], ("discharged", "03-02 08:00", "4N")]
    none = "A50-old A42-old A07-old mix-acct A23 A14 A05-control MSH11-T MSH11-D"
    assert [visit for visit in none.split() if episodes[visit]] == []
    assert episodes["zone"] == [("admitted", "03-01 21:00", "4N")]
    routes = [episodes.steps(f"route-{each}")[0][2]["route"] for each in ("nonurgent", "1")]
    assert routes == ["elective", "emergency"]
    assert summary.unread == {
        f"a {mode} message by MSH-11 (reading.hl7.processing_ids)": 1
        for mode in ("training", "debugging")
    }


def test_many_cases_of_appointments(many):
    _, summary, episodes = many

    def kinds(number):
        return [step[0] for step in episodes.steps(number, scope="appointment")]

    assert kinds("s-bare") == kinds("s-dc") == ["clinic.booked", "clinic.cancelled"]
    assert kinds("s-wait") == []
    assert kinds("s-ok") == ["clinic.booked", "clinic.arrived", "clinic.visit_started"]
    assert any(
        line.endswith("intake.statuses: SCH (1), ARR (1), COMP (1)")
        for line in summary_lines(summary)
    )


def test_many_cases_of_erasure(many):
    visits = ["A34-visit", "A40-visit", "rep-visit"]
    found = [erasable(many[0], number, visits) for number in ("M34", "M40", "M55", "E777")]
    assert found == [["A34-visit"], ["A40-visit"], ["rep-visit"], ["rep-visit"]]


def test_mapped_statuses_reach_back(home):
    times = ("202405010900", "Sch"), ("202405020955", "Arr"), ("202405021010", "Comp")
    load_hl7(home, *(siu("S14", 1, at, "202405021000", word) for at, word in times))
    statuses = {"sch": "booked", "arr": "arrived", "comp": "seen"}
    submit(home, Remap(site=site(intake={"statuses": statuses})))
    (timeline,) = Episodes(home).timelines.values()
    assert [step[0] for step in timeline] == ["booked", "arrived", "visit_started"]


def test_a_site_can_take_training_messages(home):
    settings = site(reading={"hl7": {"processing_ids": ["P", "T"]}})
    load_hl7(home, ADMIT.replace("|P|", "|T|"), site=settings)
    assert Episodes(home)["V1"] == [IN]


def by_account(event, when, account, *more):
    return adt(event, when, "", "Elm", *more, account=account)


def person(event, when, *segments):
    return message(f"ADT^{event}", f"202405{when}", *segments)


# Each has its messages, and the stay of every visit number that has one.
EVENTS = {
    "a number is changed twice": (
        [
            adt("A01", "011000", "V8"),
            adt("A50", "021000", "V9", "Elm", "MRG|M1||||V8"),
            adt("A50", "021000", "V1", "Elm", "MRG|M1||||V9"),
            DISCHARGE,
        ],
        {"V1": [IN, OUT]},
    ),
    "a number is changed back": (
        [
            ADMIT,
            adt("A50", "021000", "V2", "Elm", "MRG|M1||||V1"),
            adt("A50", "031000", "V1", "Elm", "MRG|M1||||V2"),
        ],
        {"V1": [IN]},
    ),
    "a duplicate is cancelled and then merged": (
        [
            ADMIT,
            adt("A01", "011005", "V2", "Oak"),
            adt("A11", "011005", "V2", recorded="011100"),
            adt("A42", "021000", "V1", "Elm", "MRG|M1||||V2"),
        ],
        {"V1": [IN]},
    ),
    "a merged visit is cancelled whole": (
        [
            adt("A01", "011000", "V2"),
            adt("A01", "011005"),
            adt("A42", "021000", "V1", "Elm", "MRG|M1||||V2"),
            adt("A11", "031000"),
        ],
        {},
    ),
    "a retired number is given to somebody else": (
        [
            adt("A01", "011000", "V2"),
            adt("A50", "011100", "V1", "Elm", "MRG|M1||||V2"),
            adt("A01", "021000", "V2", "Oak", patient="M2"),
        ],
        {"V1": [IN], "V2": [("admitted", "05-02 10:00", "Oak")]},
    ),
    **{
        f"an {event} changes the account": (
            [
                by_account("A01", "011000", "A1"),
                by_account(event, "021000", "A2", "MRG|M1||A1"),
                by_account("A03", "041000", "A2"),
            ],
            {"A2": [IN, OUT]},
        )
        for event in ("A35", "A36", "A41", "A44", "A49")
    },
    "an account has two visits": (
        [
            adt("A01", "011000", account="A1"),
            by_account("A03", "041000", "A1"),
            adt("A01", "061000", "V2", account="A1"),
        ],
        {"V1": [IN, OUT], "V2": [("admitted", "05-06 10:00", "Elm")]},
    ),
    "an account has the digits of another patient's visit": (
        [
            adt("A01", "011000", account="V2"),
            adt("A01", "011000", "V2", patient="M2"),
            by_account("A03", "041000", "V2"),
        ],
        {"V1": [IN, OUT], "V2": [IN]},
    ),
    "a deletion long after the discharge only clears the sender's files": (
        [ADMIT, DISCHARGE, adt("A23", "041000").replace("202405", "202408")],
        {"V1": [IN, OUT]},
    ),
    "an A18 may merge only accounts": (
        [by_account("A01", "011000", "A1"), by_account("A18", "021000", "A2", "MRG|||A1")],
        {"A2": [IN]},
    ),
    "a person is deleted": ([ADMIT, person("A29", "021000", "PID|1||M1")], {}),
    "a record is deleted after it was merged": (
        [
            ADMIT,
            person("A40", "021000", "PID|1||M2", "MRG|M1"),
            person("A29", "031000", "PID|1||M1"),
        ],
        {"V1": [IN]},
    ),
    "a cancelled pre-admission stays out of a bed": (
        [adt("A38", "011100"), adt("A08", "021000", pv1={44: "202405011000"})],
        {},
    ),
    "an update makes an outpatient": (
        [ADMIT, adt("A08", "041000", pv1={2: "O"}), adt("A08", "051000", pv1={2: "O"})],
        {"V1": [IN, OUT]},
    ),
    "an A07 needs no class": ([ADMIT, adt("A07", "041000", pv1={2: ""})], {"V1": [IN, OUT]}),
    "an update without a class changes none": (
        [ADMIT, adt("A08", "021000", ward="Oak", pv1={2: "N"})],
        {"V1": [IN]},
    ),
    "a null clears an A03 too": (
        [ADMIT, DISCHARGE, adt("A08", "041100", pv1={45: '""'})],
        {"V1": [IN]},
    ),
    "leave and tracking keep the bed": (
        [ADMIT, adt("A21", "021000", ward=""), adt("A09", "031000", ward="X-ray")],
        {"V1": [IN]},
    ),
    "a patient returns from leave to another ward": (
        [ADMIT, adt("A21", "021000"), adt("A22", "031000", ward="Oak", pv1={6: "Elm"})],
        {"V1": [IN, ("transferred", "05-03 10:00", "Oak")]},
    ),
    "a return to the same ward, or to none, is no move": (
        [ADMIT, adt("A22", "021000"), adt("A22", "031000", ward="")],
        {"V1": [IN]},
    ),
    "a return is cancelled": (
        [ADMIT, adt("A22", "021000", ward="Oak"), adt("A53", "021100", ward="Oak")],
        {"V1": [IN]},
    ),
    "a move is cancelled after a leave": (
        [
            ADMIT,
            adt("A02", "021000", ward="Oak"),
            adt("A22", "031000", ward="Oak"),
            adt("A12", "031100"),
        ],
        {"V1": [IN]},
    ),
    "there and back in one minute": (
        [
            ADMIT,
            adt("A02", "021000", ward="Oak", pv1={6: "Elm"}),
            adt("A02", "021000", pv1={6: "Oak"}),
        ],
        {"V1": [IN]},
    ),
    "the second of two moves in one minute is cancelled": (
        [
            ADMIT,
            adt("A02", "021000", ward="Oak", pv1={6: "Elm"}),
            adt("A02", "021000", ward="Ash", pv1={6: "Oak"}),
            adt("A12", "021000", ward="Oak", recorded="021005"),
        ],
        {"V1": [IN, ("transferred", "05-02 10:00", "Oak")]},
    ),
    "the header orders one minute's admission, cancellation and admission": (
        [
            adt("A01", "011000", ward="Oak", sent="01100010"),
            adt("A11", "011000", ward="Oak", sent="01100020"),
            adt("A01", "011000", sent="01100030"),
        ],
        {"V1": [IN]},
    ),
    "two records of one person are merged while both have a bed": (
        [
            ADMIT,
            adt("A01", "041000", "V2", "Oak", patient="M2"),
            person("A40", "051000", "PID|1||M2", "MRG|M1"),
        ],
        {
            "V1": [IN, OUT, ("doubted", "05-04 10:00")],
            "V2": [("admitted", "05-04 10:00", "Oak")],
        },
    ),
}


@pytest.mark.parametrize("case", EVENTS)
def test_what_an_event_does_in_every_order(home, case):
    """Each order is played under numbers of its own, one message after the other."""
    messages, expected = EVENTS[case]
    orders = list(permutations(messages))

    def numbered(text, order):
        return re.sub(r"\b([VMA]\d)\b", rf"\1x{order}", text)

    for turn in range(len(messages)):
        load_hl7(home, *(numbered(order[turn], n) for n, order in enumerate(orders)))
    episodes = Episodes(home)
    for n in range(len(orders)):
        assert {visit: episodes[numbered(visit, n)] for visit in expected} == expected
    assert len(episodes.timelines) == len(orders) * len(expected)


def test_undoing_a_change_of_number_brings_the_old_one_back(home):
    load_hl7(home, ADMIT)
    load_hl7(home, adt("A50", "021000", "V2", "Elm", "MRG|M1||||V1"), adt("A03", "041000", "V2"))
    assert not state(home).wards.stays
    submit(home, Undo())
    assert Episodes(home).timelines == {Episodes(home).subject("V1"): [IN]}
    assert len(state(home).wards.stays) == 1


@pytest.mark.parametrize(
    ("event", "pid", "mrg", "erased"),
    [
        ("A40", "M1^^^H^PI~77^^^X^PE", "MRG|88^^^X^PE~M2^^^H^PI", ["V1", "V2"]),
        ("A47", "M1^^^H^PI~77^^^X^PE", "MRG|M2^^^X^PE", ["V1"]),
        ("A46", "M1", "MRG||||M2", ["V1"]),
        ("A48", "M1", "MRG||M2", ["V1"]),
    ],
)
def test_only_a_number_of_the_record_numbers_type_joins_two_patients(home, event, pid, mrg, erased):
    other = adt("A01", "011000", "V2", patient="M2")
    load_hl7(home, ADMIT, other, person(event, "021000", f"PID|1||{pid}", mrg))
    assert erasable(home, "M1", ["V1", "V2"]) == erased


def test_an_a12_takes_back_a_move_that_only_an_extract_had(home):
    load(home, "stays", "id,ward,admitted,discharged\nV1,Oak,2024-05-01 10:00,")
    load_hl7(home, adt("A12", "021000", ward="Elm", recorded="021200"))
    assert Episodes(home)["V1"][-1] == ("transferred", "05-02 12:00", "Elm")


def with_ids(*messages, ids=None):
    """The messages with these control ids, or each with its own."""
    pairs = zip(messages, ids or range(len(messages)), strict=True)
    return [text.replace("|1|P|", f"|C{control_id}|P|") for text, control_id in pairs]


# What comes first, the event with its time and ward, its cancellation, and the stay with and
# without the event.
CANCELLED = [
    ([], "A01", "011000", "Elm", "A11", [IN], []),
    ([ADMIT], "A02", "021000", "Oak", "A12", [IN, ("transferred", "05-02 10:00", "Oak")], [IN]),
    ([ADMIT], "A03", "041000", "Elm", "A13", [IN, OUT], [IN]),
]


@pytest.mark.parametrize("case", CANCELLED, ids=lambda case: case[4])
@pytest.mark.parametrize(("minute", "is_named"), [("00", True), ("30", True), ("30", False)])
@pytest.mark.parametrize("is_live", [False, True])
def test_an_event_entered_again_as_it_is_cancelled_stands(home, case, minute, is_named, is_live):
    first, event, at, ward, cancel, stay, _ = case
    now = at[:4] + minute
    messages = with_ids(
        *first,
        adt(event, at, ward=ward),
        adt(cancel, at if is_named else now, recorded=now),
        adt(event, at, ward=ward, recorded=now),
    )
    for part in zip(messages) if is_live else [messages]:
        load_hl7(home, *part)
    assert Episodes(home)["V1"] == stay
    load_hl7(home, *messages)
    assert Episodes(home)["V1"] == stay


@pytest.mark.parametrize("case", CANCELLED, ids=lambda case: case[4])
@pytest.mark.parametrize(("minute", "has_same_id"), [("00", False), ("30", True), ("45", True)])
def test_a_resend_of_a_cancelled_event_stays_cancelled(home, case, minute, has_same_id):
    first, event, at, ward, cancel, _, stay = case
    again = adt(event, at, ward=ward, recorded=at[:4] + minute)
    messages = adt(event, at, ward=ward), adt(cancel, at, recorded=at[:4] + "30"), again
    load_hl7(home, *first, *with_ids(*messages, ids="aba" if has_same_id else "abc"))
    assert Episodes(home)["V1"] == stay


def test_a_resent_cancellation_spares_the_second_entry(home):
    cancel, again = (adt(event, "011000", recorded="011100") for event in ("A11", "A01"))
    resent = adt("A11", "011000", recorded="011100", sent="011200")
    load_hl7(home, *with_ids(ADMIT, cancel, again, resent, DISCHARGE, ids="abcbd"))
    assert Episodes(home)["V1"] == [IN, OUT]


def test_a_cancellation_that_overtakes_its_move_spares_the_move_before(home):
    moves = adt("A02", "021000", ward="Oak"), adt("A02", "031000", ward="Ash")
    load_hl7(home, *with_ids(ADMIT, moves[0], adt("A12", "031000", ward="Oak"), moves[1]))
    assert Episodes(home)["V1"] == [IN, ("transferred", "05-02 10:00", "Oak")]
