"""One forecast, whoever asks and whatever has happened since."""

import json
from datetime import date, time

import numpy as np
import pandas as pd
import pytest

import wardtwin
from agents.planner.advice import for_the_log
from bus_schemas.errors import BadInput
from bus_schemas.messages.planning import Forecast
from tests.support.hospitals import command
from tests.support.logs import events
from tests.support.sites import small
from wardtwin.api.forecast import make_forecast, run_backtest
from wardtwin.dashboard.following import LogFollower
from wardtwin.dashboard.moment import Moment
from wardtwin.home import Home
from wardtwin.services.runs import Run, simulate

SITE = small(clinic=False, agents={"planner": "bed_count"})
FIRST, CUT, END = (pd.Timestamp(at) for at in ("2025-01-01", "2025-02-12 16:00", "2025-03-01"))


def extract(folder, as_of):
    """What an invented hospital's systems held at a moment, loaded."""
    draw, count = np.random.default_rng(2), 700

    def days(lengths):
        return pd.to_timedelta(np.ceil(lengths * 1440), "min")

    def known(times):
        return times.where(times < as_of)

    came = pd.Series(FIRST + days(draw.uniform(-15, 70, count)))
    moved = came + days(draw.uniform(0.2, 1.5, count))
    left, arrived = (
        moved + days(draw.gamma(2, 1, count)),
        came - days(draw.uniform(0.1, 0.5, count)),
    )
    ids, ward = pd.Series(range(count)), pd.Series(draw.choice(["east", "west"], count))
    is_booked, booked, is_in = ids % 4 == 0, came - pd.Timedelta(days=9), came < as_of
    stays = {"id": ids, "admitted": came, "discharged": known(left), "ward": "AMU"}
    stays["route"] = np.where(is_booked, "elective", "emergency")
    visits = {"id": ids, "arrived": arrived, "left": known(came)}
    bookings = {"id": ids, "booked": booked, "planned": came.dt.date, "ward": "AMU"}
    moves = pd.concat(
        pd.DataFrame({"id": ids, "ward": unit, "entered": entered, "left": known(ended)})
        for unit, entered, ended in (("AMU", came, moved), (ward, moved, left))
    )
    outcome = np.where(is_in, "admitted", "")
    hospital = wardtwin.Hospital(folder, timezone="Europe/London")
    hospital.load(
        stays=pd.DataFrame(stays)[is_in],
        transfers=moves[moves.entered < as_of],
        emergency=pd.DataFrame(visits | {"outcome": outcome})[~is_booked & (arrived < as_of)],
        bookings=pd.DataFrame(bookings | {"outcome": outcome})[is_booked & (booked < as_of)],
        since=FIRST.date(),
        as_of=as_of,
    )
    return hospital


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return extract(tmp_path_factory.mktemp("whole"), END)


def test_a_past_moment_of_a_whole_log_equals_an_extract_cut_there(whole, tmp_path):
    cut, _ = make_forecast(extract(tmp_path, CUT).home)
    then, _ = make_forecast(whole.home, at=CUT)
    assert then.made_at.replace(tzinfo=None) == CUT and {"emergency", "bookings"} < set(then.uses)
    assert cut.model_dump(exclude={"warnings"}) == then.model_dump(exclude={"warnings"})


def test_the_backtest_scores_the_forecast_that_was_shown(whole):
    shown = [
        whole.forecast(f"2025-02-{day} 16:00").query("unit == 'all units'") for day in (12, 13)
    ]
    found = run_backtest(whole.home, None, "16:00", date(2025, 2, 12), date(2025, 2, 13))
    assert found.total["p50"].tolist() == pd.concat(shown).p50.tolist()
    census = whole.census().groupby("date").occupied.sum()
    misses = [abs(each.p50.iloc[0] - census[each.date.iloc[0]]) for each in shown]
    assert found.hours["16:00"].total.mae == np.mean(misses)


def test_the_command_the_page_the_api_and_the_agent_give_one_figure(tmp_path):
    home = Home(tmp_path)
    simulate(home, Run(SITE, days=3))
    made = [event.data.forecast for event in events(home, "action.occupancy_planned")]
    logged = [each for each in made if each.made_at.time() == time(8, 30)][-2]
    at = f"{logged.made_at:%Y-%m-%d %H:%M}"
    printed = command("forecast", "--at", at, "--json", "--data", home.path)
    assert for_the_log(Forecast.model_validate(json.loads(printed))) == logged
    assert logged.total.hours and not any(each.hours for each in logged.units.values())

    frame = wardtwin.Hospital(home.path).forecast(at).query("unit == 'all units'")
    assert frame["mean"].tolist() == [night.mean for night in logged.total.nights]
    moment = Moment(LogFollower(home), int(logged.made_at.timestamp()), bool)
    page = moment.view.refresh().result().view
    assert page.planner.fans[0].nights == list(logged.total.nights)


def test_a_simulated_hospital_has_a_forecast_from_its_first_minute(tmp_path):
    hospital = wardtwin.Hospital(tmp_path)
    simulate(hospital.home, Run(SITE, days=0))
    ahead, past = make_forecast(hospital.home)
    assert len(past.census) == 1  # the weeks that stand in for a history are never charted
    assert ahead.total.now == len(hospital.home.state().wards.stays)
    assert ahead.total.nights[0].parts.to_come > 0


def test_the_text_opens_with_the_answer_and_says_when_it_was_made(whole):
    _, answer, made, *rest = command("forecast", "--at", CUT, "--data", whole.home.path).split("\n")
    assert answer.startswith("Expect ") and "on Wednesday night" in answer
    assert made.startswith("Made from Wednesday 2025-02-12 16:00")
    assert any("now in the emergency department" in line for line in rest)


@pytest.mark.parametrize(
    ("at", "cause"),
    [("2025-03-09", "ends earlier, at 2025-03-01"), ("2025-01-05", "10 more"), ("noon", "--at")],
)
def test_a_moment_with_no_forecast_is_refused_with_its_cause(whole, at, cause):
    with pytest.raises(BadInput, match=cause):
        whole.forecast(at)
