"""The usual words for routes of admission."""

import pytest

from bus_schemas.site import Site
from tests.support.episodes import Episodes
from tests.support.real_data import load, state
from wardtwin.intake.summary import summary_lines
from wardtwin.intake.vocabulary import known_route

ROUTES = {
    "elective": "11,12,13,R,C,Non-urgent,not urgent,NON EMERGENCY,Elective urgent,Planned",
    "emergency": "21,22,23,24,25,28,2A,2b,2C,2D,21.0,21 - A&E,E,emd,Non-elective,Unscheduled",
    "other": "31,32,81,82,83,L,Newborn",
    "unknown": "98,99",
    None: "1,2,26,210,X1",
}


@pytest.mark.parametrize("route", ROUTES)
def test_the_usual_codes_and_words(route):
    words = ROUTES[route].split(",")
    assert {word: known_route(word, Site()) for word in words} == dict.fromkeys(words, route)


def test_the_first_import_names_a_route_that_it_does_not_understand(home):
    rows = (f"V{n},2024-05-01,2024-05-02,{word}" for n, word in enumerate(["21", "X1", "X1", "31"]))
    summary = load(home, "stays", "\n".join(["id,admitted,discharged,admission method", *rows]))
    assert Episodes(home).steps("V0")[0][2]["route"] == "emergency"
    assert [line for line in summary_lines(summary) if "understood" in line] == [
        "Not understood, so the route is other until mapped in intake.routes: X1 (2)"
    ]


@pytest.mark.parametrize("code", ["21", "21.0", "21,00", "2.10E+01"])
def test_a_code_that_a_spreadsheet_saved_as_a_number_is_the_same_route(home, code):
    load(home, "stays", f"id;admitted;admission method\nV1;2024-05-01;{code}")
    assert [stay.route for stay in state(home).wards.stays.values()] == ["emergency"]
