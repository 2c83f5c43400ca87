"""UCLH Emap's ADT sequences, and the timelines that they describe."""

from tests.support.logs import events
from tests.support.reading import read
from tests.support.real_data import live, site, timelines
from tests.support.rig import shared

SAMPLES = {"reading": {"hl7": {"processing_ids": ["P", "T"]}}}
CHAIR, FIVE, FOUR = (
    ("ED", "UCHED RAT CHAIR RAT-CHAIR"),
    ("ED", "NON COVID MAJORS 05 05-NON COVID MAJORS"),
    ("ED", "NON COVID MAJORS 04 04-NON COVID MAJORS"),
)
EMAP = {
    "CancelAdmit": [
        ("admitted", "02-11 13:00", *CHAIR),
        ("transferred", "02-11 14:00", *FIVE),
        ("discharged", "02-11 15:00", "ED"),
    ],
    "CancelTransfer": [
        ("admitted", "02-11 11:00", *CHAIR),
        ("transferred", "02-11 12:00", *FIVE),
        ("transferred", "02-11 13:00", *FOUR),
        ("discharged", "02-11 14:00", "ED"),
    ],
    "Moves": [
        ("admitted", "02-11 11:00", *CHAIR),
        ("transferred", "02-11 12:00", *FIVE),
        ("transferred", "02-11 13:00", *FOUR),
        ("transferred", "02-11 14:00", *FIVE),
        ("transferred", "02-11 15:00", *FOUR),
        ("transferred", "02-11 16:00", "EAU", "UCH T00 EAU BY02 BY02-08"),
        ("discharged", "02-11 17:00", "EAU"),
    ],
}


def emap(name):
    """Its facts, without the one patient whom they all share."""
    paths = sorted(shared(f"data/hl7/emap/{name}").iterdir())
    return [fact._replace(patient=None) for fact in read("hl7", *paths, site=SAMPLES).facts]


def doubled(home, orders):
    """Send each order as a visit of its own, every message twice; return the logged timelines."""
    with live(home, site(intake={"classes": {"E": True}})) as feed:
        for number, order in enumerate(orders):
            for fact in order:
                feed.send(fact._replace(visit=f"{number:032x}"))
                feed.send(fact._replace(visit=f"{number:032x}"))
    return list(timelines(events(home)).values())
