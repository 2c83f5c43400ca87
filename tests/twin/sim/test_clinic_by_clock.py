"""A clinic whose visits vary in length: the twin, its arrays, its replay and its fit."""

from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

import wardtwin
from agents.admitter.flat import admitting_below
from agents.admitter.rules import rules_of
from agents.admitter.sessions import ledgers
from bus_schemas.messages.clinic import Closed, Tally
from tests.support.scored import card_of, mean_ledger, played
from tests.support.sites import small
from twin.calendar import DAY
from twin.model.visit_lengths import SeenPatient, visit_lengths
from twin.sim.opening import opening_state, run_by_staff
from twin.state.visits import TimedVisit, tally_by_clock

CASES = Path(__file__).parents[2] / "cases"
DEMAND = {
    "visit_minutes": {"mean": 27, "sd": 12},
    "punctuality": {"mean_minutes": -5, "sd_minutes": 15},
}
SITE = small(wards=False, waitlist=False, clinic={"demand": DEMAND})


@pytest.fixture(scope="module")
def events():
    state = opening_state(SITE, 1)
    return list(run_by_staff(state, 1, state.clock + 120 * DAY))


def test_the_tally_by_hand():
    minutes = [("booked", 0, 15, 60), ("walk_in", 30, 60, 75), ("booked", 210, 225, 255)]
    visits = [TimedVisit(kind, *(60 * each for each in times)) for kind, *times in minutes]
    visits.append(TimedVisit("walk_in", 60 * 210, 60 * 255))  # it lasts the usual 27 minutes
    assert tally_by_clock(visits, 2, 0, SITE.clinic, "provider_a") == Tally(
        booked_visits=2,
        walk_in_visits=1,
        walk_in_overtime=1,
        idle_slots=5.5,
        booked_wait=1,
        walk_in_wait=2.5,
        turned_away=2,
        overtime_slots=1.4,
    )


def test_visits_follow_each_other_with_the_stated_lengths(events):
    first = [e for e in events if e.type.startswith("clinic.visit_") and e.data.session.hour == 8]
    assert all(a.type != b.type for a, b in pairwise(first))
    minutes = np.array([(b.at - a.at) / 60 for a, b in zip(first[::2], first[1::2], strict=True)])
    assert (minutes.mean(), minutes.std()) == pytest.approx((27, 12), abs=1.2)


def test_the_arrays_that_the_hdqn_learns_from_give_the_twins_ledger(events):
    twin = np.array([event.data.ledger for event in events if isinstance(event.data, Closed)])
    arrays = ledgers(rules_of(SITE), 3000, admitting_below(3), 1)
    assert abs(twin.mean() - arrays.mean()) < 2.5 * twin.std() / np.sqrt(len(twin))


def test_a_run_resumes_in_the_middle_of_a_visit(events):
    state, resumed = opening_state(SITE, 1), []
    for until in range(state.clock + 8 * 3600, state.clock + 20 * 3600, 1700):
        resumed += run_by_staff(state := state.copy(), 1, until)
    assert resumed == events[: len(resumed)] and sum(e.type == Closed.TYPE for e in resumed) == 2


def test_the_replay_of_staff_is_what_happened(tmp_path):
    home = played(tmp_path, SITE, "shadow", 8)
    staff = card_of(home).admitter.estimated.staff
    assert staff.basis == "observed" and staff.ledger == pytest.approx(mean_ledger(home))


def test_a_length_is_known_if_the_next_patient_was_kept_waiting():
    seen = [(0, 0, 0), (300, None, 900), (1000, 2400, 2400), (4000, None, 4000)]
    lengths = visit_lengths(SeenPatient(str(n), *times) for n, times in enumerate(seen))
    assert lengths == {"0": (900, True), "1": (1500, False), "2": (1600, False)}


def test_the_uneven_clinic_gets_a_gain_and_its_visit_length(tmp_path):
    hospital = wardtwin.Hospital(tmp_path, site=CASES / "uneven-clinic.toml")
    rows = (CASES / "uneven-clinic.csv").read_text().splitlines()
    early = [row for row in rows[1:] if row.split(",")[2] < "2026-10-13"]
    (tmp_path / "early.csv").write_text("\n".join([rows[0], *early]))
    hospital.load(appointments=tmp_path / "early.csv")
    score = card_of(hospital.home).admitter
    assert (
        score.estimated.gain.low < score.estimated.gain.high and "by the clock" in score.notes[-1]
    )
    assert hospital.fit().site.clinic.demand.visit_minutes.mean == pytest.approx(18, abs=2)
