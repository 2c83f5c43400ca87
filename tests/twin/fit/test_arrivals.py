"""The demand model finds what was put into invented counts, and nothing that was not."""

from datetime import date, timedelta

import numpy as np
import pytest
from scipy.signal import lfilter

from twin.fit.arrivals import fit_arrivals

MONDAY = date(2024, 1, 1)
WEEK = np.array([110, 100, 100, 100, 70, 50, 120])  # this hospital rests on Saturday


def counts(days, factor=1.0, seed=1):
    return np.random.default_rng(seed).poisson(np.resize(WEEK, days) * factor).astype(float)


def test_steady_counts_get_no_level_season_or_trend():
    model = fit_arrivals(MONDAY, counts(900))
    assert model.level.sd == 0
    assert model.usual(MONDAY + timedelta(910), 364) == pytest.approx(np.tile(WEEK, 52), rel=0.03)


def test_a_wandering_level_is_found_followed_and_forgotten():
    level = lfilter([0.2 * 0.19**0.5], [1, -0.9], np.random.default_rng(2).normal(size=500))
    seen = counts(500, np.exp(level))
    model = fit_arrivals(MONDAY, seen)
    drawn = level.std(), np.corrcoef(level[1:], level[:-1])[0, 1]
    assert (model.level.sd, model.level.persistence) == pytest.approx(drawn, abs=0.03)
    day = MONDAY + timedelta(500)
    busy = model.seen(day - timedelta(14), 1.5 * model.usual(day - timedelta(14), 14))
    factors = busy.daily(day, 200).mean / model.usual(day, 200)
    assert factors[0] > 1.35 and factors[-1] == pytest.approx(1, abs=0.01)


def test_a_season_needs_a_year_and_a_half_and_a_trend_stops():
    days = np.arange(1100)
    seen = counts(1100, np.exp(0.2 * np.cos(2 * np.pi * days / 365.25) + 0.1 * days / 365.25))
    model = fit_arrivals(MONDAY, seen)

    def mean(year, month):
        return model.usual(date(year, month, 1), 28).mean()

    assert mean(2030, 1) / mean(2030, 7) == pytest.approx(np.exp(0.39), rel=0.04)
    assert mean(2027, 7) / mean(2026, 7) == pytest.approx(np.exp(0.1), rel=0.02)
    assert mean(2040, 7) == pytest.approx(mean(2028, 7), rel=0.01)
    assert model.season(12).argmax() in (0, 11)
    assert (fit_arrivals(MONDAY, seen[:400]).season(12) == 1).all()


def test_a_first_holiday_is_taken_for_the_learned_day_of_rest_and_its_eve_for_that_days():
    wednesday = MONDAY + timedelta(142)
    model = fit_arrivals(MONDAY, counts(140), {wednesday: "a feast"})
    assert model.usual(wednesday - timedelta(2), 4) == pytest.approx([110, 70, 50, 100], rel=0.08)


def test_unknown_days_are_not_zeros_and_hours_follow_the_weekday():
    table = np.zeros((70, 24))
    table[:, 9], table[5::7, 9], table[5::7, 20] = 30, 0, 30
    table[20:40] = np.nan
    ahead = fit_arrivals(MONDAY, table).hourly(MONDAY + timedelta(70), 7).mean
    assert (ahead[0, 9], ahead[5, 20], ahead.sum()) == pytest.approx((30, 30, 210), rel=0.02)


def test_no_arrivals_at_all_give_none():
    assert fit_arrivals(MONDAY, np.zeros(30)).daily(MONDAY, 7).quantile(0.9).sum() == 0
