from collections import Counter
from datetime import UTC, datetime

import numpy as np
import pytest

from bus_schemas.messages import clinic as events
from bus_schemas.messages.configuration import Configured
from bus_schemas.messages.intake import Corrected, Step
from tests.support.clinics import clinic_site
from twin.history.clinic import ClinicHistory
from twin.sim.clinic_draws import ClinicDraws
from twin.sim.clinic_traits import PROFILE_SHARES, PROFILES, absence_chance
from twin.state import Draft, State

SITE = clinic_site()
WHERE = {"provider": "a", "session": datetime(2026, 1, 5, 8, tzinfo=UTC)}
SEEN = [
    events.Booked(slot=1, **WHERE),
    events.Arrived(**WHERE),
    events.VisitStarted(slot=3, kind="booked", **WHERE),
]
REFUSED = [events.WalkIn(**WHERE), events.TurnedAway(**WHERE)]
WAITING = [events.WalkIn(**WHERE), events.WalkInAdmitted(slot=2, **WHERE)]


def state_after(*histories):
    state = State()
    state.record(Draft(Configured(site=SITE, origin="real", mode="shadow"), 0))
    for number, history in enumerate(histories):
        for data in history:
            state.record(Draft(data, 0, f"{number:016x}"))
    return state


@pytest.mark.parametrize("history", [SEEN, SEEN[:1], SEEN[:2], REFUSED, REFUSED[:1], WAITING])
@pytest.mark.parametrize("others", [[], [SEEN, REFUSED, WAITING]])
def test_taking_a_patient_back_leaves_no_trace(others, history):
    state = state_after(*others, history)
    state.clinic.take_back(f"{len(others):016x}", history, SITE.clinic)
    assert state.clinic == state_after(*others).clinic


def test_a_correction_replaces_a_patients_history():
    def steps(history):
        return [Step(type=data.TYPE, time=WHERE["session"], data=data) for data in history]

    missed = [SEEN[0], events.NoShow(**WHERE)]
    log = [*missed, Corrected(was=steps(missed), now=steps(SEEN))]
    numbered = [State().number(Draft(data, 0, "0" * 16)) for data in log]
    assert [each.ending for each in ClinicHistory.of(numbered[:2]).attendances()] == ["no_show"]
    assert [each.ending for each in ClinicHistory.of(numbered).attendances()] == ["came"]


@pytest.mark.parametrize("no_show_share", [0, 0.0587, 0.6, 0.89])
def test_traits_leave_the_share_of_absences_as_the_site_gives_it(no_show_share):
    demand = clinic_site(demand={"no_show_share": no_show_share}).clinic.demand
    chances = np.array([absence_chance(demand, profile) for profile in PROFILES])
    assert chances @ PROFILE_SHARES == pytest.approx(demand.absent_share)
    assert 0 <= chances.min() < chances.max() <= 1 + 1e-12


def test_simulated_traits_bear_on_attendance():
    draws = ClinicDraws(SITE.clinic, "a", seed=1)
    subjects = [f"{number:016x}" for number in range(20_000)]
    fates = Counter(draws.fate(subject) for subject in subjects)
    assert fates["cancels"] / len(subjects) == pytest.approx(0.1059, abs=0.007)
    assert fates["absent"] / len(subjects) == pytest.approx(0.0587, abs=0.005)
    missed_twice = [draws.fate(s) for s in subjects if draws.traits(s)["earlier_missed"] == 2]
    assert np.isin(missed_twice, ["cancels", "absent"]).mean() == pytest.approx(0.45, abs=0.04)
