"""The admitter's score from extracts of appointments."""

from datetime import date, datetime, timedelta

import pytest

from tests.support import rig
from tests.support.extracts import imported, rows_of
from tests.support.logs import events
from tests.support.scored import card_of, played
from tests.support.sites import small

SITE = small(wards=False, waitlist=False, start=date(2025, 1, 6), intake={"late_after_minutes": 0})


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    return played(tmp_path_factory.mktemp("simulated"), SITE, "shadow", 19)


@pytest.fixture
def rows(simulated):
    return rows_of(events(simulated), "clinic.", timedelta(minutes=30))


def score_of(folder, rows, site=SITE, **options):
    return card_of(imported(folder, "appointments", rows, site, **options)).admitter


def test_a_full_extract_gives_the_gain_of_the_hospital_it_came_from(simulated, rows, tmp_path):
    real, truth = score_of(tmp_path, rows), card_of(simulated).admitter
    assert (real.verdict, real.estimated) == (truth.verdict, truth.estimated)
    assert real.agreement.same_decision == truth.agreement.same_decision
    assert real.agreement.asked_again == real.agreement.slots  # history asks no agent
    assert {row.basis for row in real.rows if "same" in row.measure} == {"estimate"}


def test_a_corrected_extract_scores_as_if_it_had_been_right(simulated, rows, tmp_path):
    first = next(row for row in rows if row.get("status") == "seen" and row["walk_in"] == "no")
    wrong = [
        row | {"status": "no_show", "arrived": "", "seen": ""} if row is first else row
        for row in rows
    ]
    truth = card_of(simulated).admitter.estimated
    assert score_of(tmp_path, wrong).estimated.staff.ledger != truth.staff.ledger
    assert score_of(tmp_path, rows).estimated == truth


def test_an_undone_import_leaves_nothing_and_can_be_made_again(simulated, rows, tmp_path):
    home = imported(tmp_path, "appointments", rows, SITE)
    rig.wardtwin("import", "undo", "--data", home.path)
    assert card_of(home).admitter.sessions == 0
    assert score_of(tmp_path, rows).estimated == card_of(simulated).admitter.estimated


def test_what_the_data_lacks_is_named_and_there_is_no_figure(rows, tmp_path):
    seen_only = [row for row in rows if row.get("status") != "turned_away"]
    dates_only = [row | {"starts": row["starts"][:10]} for row in rows]
    times = ("booked", "arrived", "seen", "cancelled")
    cases = {
        "refused walk-ins": score_of(tmp_path / "a", seen_only),
        "providers": score_of(tmp_path / "b", rows, without=["provider"]),
        "times of appointments": score_of(tmp_path / "c", dates_only, without=times),
        "times of arrivals": score_of(tmp_path / "d", rows, without=["seen"]),
        "[clinic]": score_of(tmp_path / "e", rows, site=None),
    }
    for lacking, score in cases.items():
        assert (score.verdict, score.estimated, score.agreement) == ("not_scored", None, None)
        assert lacking in score.summary
        assert any(lacking in each for each in score.missing)


def test_real_visits_that_leave_their_slots_are_replayed_by_the_clock(rows, tmp_path):
    def hurried(row):
        if row.get("status") != "seen" or row["walk_in"] == "no":
            return row
        return row | {
            "seen": (datetime.fromisoformat(row["seen"]) - timedelta(seconds=1)).isoformat()
        }

    score = score_of(tmp_path, [hurried(row) for row in rows])
    assert score.estimated.staff.basis == "estimate" and score.estimated.gain
    assert "by the clock" in score.notes[-1]


def test_a_clinic_whose_patients_often_have_no_outcome_gets_no_figure(rows, tmp_path):
    unfinished = [
        row | {"status": "arrived", "seen": ""}
        if row.get("status") == "seen" and index % 2
        else row
        for index, row in enumerate(rows)
    ]
    score = score_of(tmp_path, unfinished)
    assert (score.verdict, score.estimated) == ("not_scored", None)
    assert "no visit or refusal" in score.summary
