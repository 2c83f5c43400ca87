from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest

from agents.planner.backtest import backtest, baselines, score, trials
from agents.planner.history import COLUMNS, CensusTable, NoForecast, unknown_days
from agents.planner.projection import Underway, left_alone, project
from agents.planner.rehearsal import rehearsed
from agents.planner.survival import from_occupants
from benchmarks.fast_wards import FastWard, Patients
from bus_schemas.messages.planning import Levers
from bus_schemas.site.file import reference_site
from bus_schemas.site.wards import Planning
from tests.support.censuses import MONDAY, reported, swinging

WEEKLY = (6, 4, 0, -3, -12, -3, 8)
UNIT, WARM_UP = "general_surgery", 56


def history(census):
    table = unknown_days(len(census))
    table[:, 0] = census
    return CensusTable(MONDAY + timedelta(len(census) - 1), table)


@pytest.fixture(scope="module")
def patients():
    return Patients(reference_site(), UNIT, 5, MONDAY, 600)


def test_a_weekly_pattern_is_forecast_on_its_own_days():
    census = swinging(200, sd=0, week=WEEKLY)
    ahead = project(history(census), Planning())
    assert ahead.mean == pytest.approx(100 + np.roll(WEEKLY, -(200 % 7)), abs=0.2)


def test_it_follows_a_drift():
    census = swinging(500, sd=3)
    census[-60:] += 40
    assert project(history(census), Planning()).mean == pytest.approx([140] * 7, abs=7)


def test_missing_days_are_not_zeros_and_intervals_still_hold():
    census = swinging(450, week=WEEKLY)
    census[np.random.default_rng(1).random(450) < 0.2] = np.nan
    census[200:260] = np.nan
    found = score([trials(history(census), Planning())])
    assert found.mae < min(found.baselines.values())
    assert 0.72 < found.coverage_80 < 0.9


def test_a_backtest_cannot_see_the_future():
    census = swinging(90)
    changed = np.concatenate([census[:75], census[75:] + 50])
    before, after = (trials(history(each), Planning()) for each in (census, changed))
    assert before.days[0] == MONDAY + timedelta(60)
    assert (before.percentiles[:, :15] == after.percentiles[:, :15]).all()
    assert (before.percentiles[:, 15] != after.percentiles[:, 15]).all()


def test_a_backtest_says_how_much_history_it_needs():
    with pytest.raises(NoForecast, match="49 complete days"):
        backtest(reported({"a": swinging(48)})[0])
    assert backtest(reported({"a": swinging(49)})[0]).overall.origins == 7


def test_baselines():
    found = baselines(np.arange(50.0))
    assert found["today"].tolist() == [49] * 7
    assert found["last_week"].tolist() == [43, 44, 45, 46, 47, 48, 49]
    assert found["six_week_mean"][0] == np.mean([8, 15, 22, 29, 36, 43])


def test_who_is_in_the_beds_tells_when_they_leave():
    arrivals = np.random.default_rng(0).poisson(20, 142).astype(float)
    arrivals[-2] = 80
    by_nights = np.zeros((140, 15))
    for earlier in range(3):  # everybody stays three nights
        by_nights[:, earlier] = arrivals[2 - earlier : 142 - earlier]
    tonight, tomorrow, *_ = from_occupants(by_nights)[-1]
    assert tonight - tomorrow == pytest.approx(80 - 22, abs=8)


def test_its_own_removals_are_not_taken_for_the_hospitals_nature(patients):
    alone, steered = FastWard(patients), FastWard(patients)
    for day in range(200, 500):
        steered.carry_out(day, Levers(early_discharges=2, postponements=2, transfers=2))
    truth, seen = (
        ward.history(500, WARM_UP).through(MONDAY + timedelta(499)) for ward in (alone, steered)
    )
    assert (truth["occupied"] - seen["occupied"])[-280:].mean() > 8
    assert (truth["occupied"] - left_alone(seen, Planning()))[-280:].mean() == pytest.approx(
        0, abs=2.5
    )

    ahead = project(seen, Planning(), steered.underway(500))
    really_listed = project(truth, Planning()).flows.electives
    assert ahead.flows.electives == pytest.approx(really_listed, abs=0.7)
    assert ahead.mean[-1] > seen["occupied"][-28:].mean() + 3


def test_flows_add_up_to_the_change_of_census(patients):
    ahead = project(FastWard(patients).history(497, WARM_UP), Planning())
    ward = reference_site().wards[UNIT]
    rates = np.add(ward.emergency.per_weekday, ward.elective.per_weekday)
    assert ahead.flows.admissions == pytest.approx(rates, abs=3.5)
    net = ahead.flows.admissions - ahead.flows.discharges
    assert ahead.history["occupied"][-1] + net.cumsum() == pytest.approx(ahead.mean)


def test_a_full_morning_raises_and_narrows_the_forecast(patients):
    past = FastWard(patients).history(500, WARM_UP)
    night = project(past, Planning())
    census = past["occupied"][-1]
    full, quiet = (project(past, Planning(), Underway(at_huddle=census + n)) for n in (14, 4))
    assert full.mean[0] - quiet.mean[0] == pytest.approx(9, abs=3)
    assert full.sd[0] < night.sd[0]


def test_a_rehearsal_looks_like_the_simulated_ward(patients):
    real = FastWard(patients).history(595, WARM_UP)
    first_days = replace(real, last=real.last - timedelta(3), table=real.table[-7:-3])
    made_up = rehearsed(first_days, reference_site(), UNIT).table[:-18]
    made_up = made_up[len(made_up) % 7 :]
    for column in ("occupied", "electives", "discharges", "day_cases"):
        ours, theirs = (
            table[:, COLUMNS.index(column)].reshape(-1, 7).mean(0)
            for table in (made_up, real.table)
        )
        assert ours == pytest.approx(theirs, rel=0.06, abs=2), column
