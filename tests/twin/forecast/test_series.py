"""The forecast from a census alone, its distribution, and its backtest."""

from datetime import timedelta

import numpy as np
import pytest
from scipy.stats import binom, nbinom, poisson

from bus_schemas.errors import BadInput
from bus_schemas.site import Site
from tests.support.censuses import MONDAY, reported, swinging
from twin.forecast.backtest import backtest
from twin.forecast.counts import CensusDistribution
from twin.forecast.holidays import holiday_effect
from twin.forecast.levels import NoForecast
from twin.forecast.scoring import baselines
from twin.forecast.site import forecast
from twin.history.recent import recent_history
from twin.model.holidays import is_holiday, public_holidays

WEEKLY = (6, 4, 0, -3, -12, -3, 8)


def nights(census, site=None):
    return forecast(reported({"a": census}, site)[0]).forecast.total.nights


def tried(census):
    state, _ = reported({"a": census})
    return backtest(state, recent_history(state))


def test_a_weekly_pattern_is_forecast_on_its_own_days():
    ahead = nights(swinging(200, sd=0, week=WEEKLY))
    assert [night.mean for night in ahead] == pytest.approx(100 + np.roll(WEEKLY, -4), abs=0.2)


def test_it_follows_a_drift():
    census = swinging(500, sd=3)
    census[-60:] += 40
    assert [night.mean for night in nights(census)] == pytest.approx([140] * 7, abs=7)


def test_it_learns_what_holidays_do():
    days = [MONDAY + timedelta(day) for day in range(721)]  # through 2025-12-21
    census = swinging(len(days), sd=3) - [20 * is_holiday("US", day) for day in days]
    ahead = [night.mean for night in nights(census, Site(country="US"))]
    assert 12 < ahead[2] - ahead[3] <= 20  # Christmas Day, drawn towards no effect


def test_a_new_site_gets_wider_intervals_from_fourteen_days():
    with pytest.raises(NoForecast, match="has 13, so 1 more"):
        nights(swinging(13))
    widths = [
        np.mean([night.sd for seed in range(8) for night in nights(swinging(days, seed=seed))])
        for days in (14, 140)
    ]
    assert widths[0] > 1.15 * widths[1]


@pytest.mark.parametrize("counts", [poisson(1.3), binom(6, 0.4), nbinom(2, 0.4)])
def test_a_small_ward_has_a_distribution_over_whole_patients(counts):
    mean, sd, level = (np.array([each]) for each in (counts.mean(), counts.std(), 2.0))
    few = CensusDistribution(mean, sd, np.array([np.inf]))
    assert [few.quantile(share)[0] for share in (0.1, 0.5, 0.9)] == [*counts.ppf([0.1, 0.5, 0.9])]
    assert few.above(level) == pytest.approx(counts.sf(2))
    nearly_full = CensusDistribution(60 - mean, sd, np.array([60.0]))
    assert nearly_full.quantile(0.9) == 60 - counts.ppf(0.1)
    assert nearly_full.above(60 - level) == pytest.approx(counts.cdf(1))


@pytest.mark.parametrize("mean", [0.3, 1, 1.5, 5, 5.2, 12.9, 19])
@pytest.mark.parametrize("sd", [0.5, 0.6, 0.9, 1.2])
def test_a_steady_small_ward_keeps_its_mean_and_variance(mean, sd):
    levels = np.arange(60.0)
    census = CensusDistribution(mean + 0 * levels, sd + 0 * levels, np.inf + levels)
    chances = -np.diff(census.above(levels), prepend=1)
    assert chances @ levels == pytest.approx(mean, abs=0.01)
    assert chances @ (levels - mean) ** 2 == pytest.approx(sd**2, abs=0.02)


def test_a_ward_that_has_no_time_left_to_change_is_nearly_sure():
    census = CensusDistribution(np.array([23.0, 5]), np.array([0.25] * 2), np.array([24, np.inf]))
    assert census.above(np.array([22, 5])) == pytest.approx([0.97, 0.03], abs=0.005)


def test_missing_days_are_not_zeros_and_intervals_still_hold():
    census = swinging(300, week=WEEKLY)
    census[np.random.default_rng(1).random(300) < 0.2] = np.nan
    census[130:190] = np.nan
    found = tried(census).overall
    assert found.mae < min(found.baselines.values())
    assert 0.72 < found.coverage_80 < 0.9


def test_a_backtest_cannot_see_the_future():
    census = swinging(60)
    before, after = (tried(each).total for each in (census, census + 50 * (np.arange(60) >= 50)))
    is_blind = before["night"] - before["ahead"] < MONDAY.toordinal() + 50
    assert is_blind.any() and ((before["p50"] == after["p50"]) == is_blind).all()


def test_a_backtest_says_how_much_history_it_needs():
    with pytest.raises(NoForecast, match="21 complete days"):
        tried(swinging(20))
    assert tried(swinging(24)).overall.origins == 7


def test_baselines():
    found = baselines(np.arange(50.0))
    assert found["today"].tolist() == [49] * 7
    assert found["last_week"].tolist() == [43, 44, 45, 46, 47, 48, 49]
    assert found["six_week_mean"][0] == np.mean([8, 15, 22, 29, 36, 43])


def test_a_backtest_names_the_date_that_leaves_nothing_to_score():
    state, _ = reported({"a": swinging(40)})

    def between(since, through):
        days = (None if n is None else MONDAY + timedelta(n) for n in (since, through))
        return backtest(state, recent_history(state), (), *days).overall

    for since, through, cause in (
        (34, None, "--from 2024-02-04 is too late.*give 2024-02-03 or earlier"),
        (None, 13, "--through 2024-01-14 is too early.*give 2024-01-15 or later"),
        (30, 29, "is before --from"),
    ):
        with pytest.raises(BadInput, match=cause):
            between(since, through)
    assert between(33, None).origins == 7
    assert between(None, 14).last == MONDAY + timedelta(13)


def test_a_long_history_is_backtested_on_its_last_days(monkeypatch):
    monkeypatch.setattr("twin.forecast.backtest.DEFAULT_DAYS", 8)
    found = tried(swinging(90)).overall
    assert (found.origins, found.last) == (8, MONDAY + timedelta(88))


def test_holidays_that_do_nothing_are_not_learnt_from_the_noise_around_them():
    holidays = public_holidays("US", 2024) | public_holidays("US", 2025)
    census = np.column_stack([swinging(700, seed=seed) for seed in range(6)])
    effect = holiday_effect(census, MONDAY + timedelta(699), holidays)
    assert np.abs(effect).mean() < 0.02 * census.std()


@pytest.mark.parametrize("corridor", [0, 5])
def test_a_hospital_that_has_never_passed_its_beds_is_not_forecast_to(corridor):
    filling = np.append(np.full(53, 20.0), [22, 24, 26, 28, 30, 32, 34])
    wards = {"full": np.full(60, 30.0), "b": filling + corridor, "c": filling - corridor}
    site = Site(wards={"full": {"beds": 30}, "b": {"beds": 35}, "c": {"beds": 35}})
    ahead = forecast(reported(wards, site)[0]).forecast
    assert max(each.p90 for each in (*ahead.total.nights, *ahead.total.hours)) == 100
    assert ahead.total.nights[0].elsewhere is not None
    assert (max(night.p90 for night in ahead.units["b"].nights) > 35) == bool(corridor)
