"""The scorecard on imported history, and as a log grows."""

from datetime import date, timedelta

import pandas as pd
import pytest

import wardtwin
from replay.log_forecast import forecast_of_log
from replay.scorecard import Scorer
from replay.scorecard.log_scorer import LogScorer
from replay.scorecard.look_back import LENGTH, _first_day
from tests.support.hospitals import BEDS, invented_stays
from tests.support.scored import card_of, played
from tests.support.sites import small
from wardtwin.api.scorecard import score_log

SINCE, CUT = date(2025, 4, 10), pd.Timestamp("2025-04-20")
THEATRE_LIST = """
agents.delay = "last_to_enter"
[waitlist]
unit = "ward"
pools.theatre.operations_per_weekday = [1, 1, 1, 1, 1, 1, 1]
classes.all = { pool = "theatre", arrivals_per_day = 1, stay = { mean_days = 1, sd_days = 1 } }
"""


def extract(folder, taken):
    """The hospital as an extract from the beginning of a day would show it."""
    stays, hospital = invented_stays(), wardtwin.Hospital(folder)
    stays = stays[stays.admitted < taken]
    stays = stays.assign(discharged=stays.discharged.where(stays.discharged < taken))
    hospital.load(stays=stays, capacity=BEDS, as_of=taken.date() - timedelta(1))
    return hospital


def test_the_planner_is_scored_on_what_a_user_would_have_been_told_then(tmp_path):
    then, now = extract(tmp_path / "a", CUT), extract(tmp_path / "b", pd.Timestamp("2025-05-01"))
    with now.log as log:
        scorer = LogScorer(now.home.models, SINCE)
        card = scorer.card(log)
    (scored,) = (night for night in card.planner.nights if night.date == CUT.date())
    with then.log as log:
        shown = forecast_of_log(log, log.state(), int(CUT.timestamp())).forecast.total.nights[0]
    assert (scored.p10, scored.p50, scored.p90) == (shown.p10, shown.p50, shown.p90)
    assert scored.actual == now.census().query("date == @CUT").occupied.sum()
    assert card.since == SINCE and card.planner.answers.on_history >= 21
    assert "asked afterwards" in card.notes[0] and card.planner.uptake is None

    now.load(capacity=BEDS.assign(beds=5))
    with now.log as log:
        assert {night.crowded_above for night in scorer.card(log).planner.nights} == {9}


def test_the_delay_predictor_is_asked_knowing_only_the_past(tmp_path):
    """One joins each day. They wait 2 days at first, and 9 from the 40th on."""
    joined = pd.date_range("2025-01-01 09:00", periods=60)
    admitted = joined + pd.to_timedelta([2] * 40 + [9] * 20, "D")
    listings = pd.DataFrame({"id": range(60), "joined": joined, "admitted": admitted})
    site = tmp_path / "site.toml"
    site.write_text(THEATRE_LIST)
    hospital = wardtwin.Hospital(tmp_path / "data", site=site)
    hospital.load(waitlist=listings.assign(patient_class="all"))
    score = score_log(hospital.home).delay
    assert score.answers.on_history == 60
    # Nine had joined before the first long wait ended, and each was told 7 days too few.
    assert score.waits.error_days * score.waits.admissions == pytest.approx(9 * 7, abs=1)


def test_a_growing_log_is_read_once_and_gives_the_scorecard_of_a_whole_pass(tmp_path, monkeypatch):
    site = small(waitlist=False, agents={"planner": "default"})
    home = played(tmp_path, site, "shadow", 2)
    scorer, seen, see = LogScorer(home.models), [], Scorer.see
    with monkeypatch.context() as patch:
        patch.setattr(Scorer, "see", lambda self, event: (seen.append(event.seq), see(self, event)))
        for days in (2, 4):
            with played(tmp_path, site, "shadow", days).log() as log:
                card = scorer.card(log)
    assert seen == sorted(set(seen))
    assert card == card_of(home) and card.planner.total and card.admitter.sessions


def test_nightly_imports_seldom_move_the_first_day():
    first = date(2025, 1, 1)
    days = [_first_day(first, first + timedelta(n)) for n in (0, 729, 730)]
    assert days == [first - LENGTH, first - LENGTH, first]
