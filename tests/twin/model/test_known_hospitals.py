"""The model of the wards against queueing theory and plain arithmetic, played by the kernel."""

import re
from datetime import date, timedelta

import numpy as np
import pytest

from bus_schemas.errors import BadInput
from bus_schemas.site import Site
from bus_schemas.site.file import changed, read_site
from tests.support.rig import ROOT
from tests.support.sites import erlang_b, erlang_c
from twin.calendar import DAY
from twin.kernel.hospital import HospitalKernel
from twin.model.demand import DemandCalendar, level_factors
from twin.model.holidays import country_of
from twin.model.network import NEVER, WardNetwork
from twin.sim.opening import opening_state, run_by_staff


def exponential(days):
    return {"shape": "exponential", "mean_days": days}


def fixed(days):
    return {"shape": "fixed", "mean_days": days}


def route(per_day, stay, **more):
    return {"per_weekday": [per_day] * 7, "stay": stay, **more}


def played(site, days, seed=1, **changes):
    return HospitalKernel(changed(site, changes), site.start, days).play(seed)


def test_a_jackson_networks_means():
    outside, stays = np.array([8, 1, 2]), np.array([0.5, 3, 4])
    moves = np.array([[0, 0.1, 0.6], [0, 0, 0.8], [0.05, 0.1, 0.1]])
    wards = {
        name: {"emergency": route(rate, exponential(days), next=dict(zip("abc", row, strict=True)))}
        for name, rate, days, row in zip("abc", outside.tolist(), stays, moves, strict=True)
    }
    means = np.linalg.solve(np.eye(3) - moves.T, outside) * stays
    census = played(Site(wards=wards), 20_000).census
    print(f"means {census.mean(0).round(2)} for {means.round(2)}")
    assert census.mean(0) == pytest.approx(means, rel=0.02)
    assert census.var(0) == pytest.approx(means, rel=0.06)  # each is Poisson
    assert np.abs(np.corrcoef(census.T) - np.eye(3)).max() < 0.04  # and they are independent


def test_electives_are_cancelled_as_erlang_b_says():
    ward = {"beds": 6, "group": "g", "elective": route(20, {"mean_days": 0.25, "sd_days": 0.1})}
    result = played(Site(wards={"w": ward}), 5000)
    print(f"lost {result.cancellations.mean() / 20:.4f} for {erlang_b(6, 5):.4f}")
    assert result.cancellations.mean() / 20 == pytest.approx(erlang_b(6, 5), abs=0.005)


def test_emergencies_board_as_erlang_c_says_in_wards_that_share_their_beds():
    wards = {"a": {"beds": 2, "group": "g"}, "b": {"beds": 4, "group": "g"}}
    site = Site(wards=wards, groups={"g": {"emergency": route(20, exponential(0.2))}})
    result, delayed = played(site, 20_000), erlang_c(6, 4)
    boarded = (result.stays.admitted > result.stays.decided).mean()
    print(
        f"boarded {boarded:.4f} for {delayed:.4f}; hours a day {result.boarding_hours.mean():.2f}"
    )
    assert boarded == pytest.approx(delayed, abs=0.01)
    assert result.boarding_hours.mean() == pytest.approx(24 * 20 * delayed / (30 - 20), rel=0.05)


TWO_WARDS = Site(
    wards={
        "AMU": {"emergency": route(10, fixed(1), next={"W1": 1})},
        "W1": {"transferred": {"stay": fixed(3)}},
    }
)


@pytest.mark.parametrize(
    ("stay_days", "beds"), [(0, (10, 30)), (-1, (10, 20)), (0.5, (10, 35)), (-3.5, (5, 0))]
)
def test_days_come_off_the_whole_stay_and_not_off_each_spell(stay_days, beds):
    census = played(TWO_WARDS, 4000, change={"stay_days": stay_days}).census
    assert census.mean(0) == pytest.approx(beds, abs=0.4)


def test_the_time_at_a_stop_is_part_of_the_stay():
    emergency = route(10, exponential(4), via=[{"unit": "AMU", "stay": fixed(1)}])
    census = played(Site(wards={"AMU": {}, "W": {"emergency": emergency}}), 8000).census
    at_stop = 40 * (1 - np.exp(-1 / 4))
    assert census.mean(0) == pytest.approx([at_stop, 40 - at_stop], rel=0.02)


GROUPS = Site(
    wards={name: {"beds": 15, "group": name[0]} for name in ("m1", "m2", "s1")},
    groups={"m": {"emergency": route(4, exponential(5)), "overflow": ["s"]}},
)


def test_a_closed_ward_is_empty_on_just_those_nights_and_its_patients_lie_elsewhere():
    first, last = GROUPS.start + timedelta(100), GROUPS.start + timedelta(199)
    roomy = {"s1": {"beds": 100}}
    usual = played(GROUPS, 300, wards=roomy)
    closed = played(
        GROUPS, 300, wards=roomy, change={"close": ["m1"], "from": first, "through": last}
    )
    assert np.flatnonzero(closed.census[:, 0] == 0).tolist() == list(range(100, 200))
    assert (closed.census.sum(1) == usual.census.sum(1)).all()
    assert (closed.outliers[:, 2] == closed.census[:, 2]).all()
    assert closed.outliers[100:200].sum(1).mean() > 4 > usual.outliers.sum(1).mean()


def test_a_new_ward_shares_the_patients_of_the_ward_that_it_is_like():
    result = played(GROUPS, 1000, change={"open": {"m3": {"beds": 15, "like": "m1"}}})
    assert result.units[-1] == "m3" and result.outliers.sum() == 0
    assert result.census[:, -1].mean() == pytest.approx(20 / 3, abs=0.7)


def test_an_escalation_bed_is_for_those_who_have_boarded_long_enough():
    ward = {"beds": 0, "escalation_beds": 100, "group": "g", "emergency": route(10, fixed(1))}
    stays = played(Site(wards={"w": ward | {"elective": route(1, fixed(1))}}), 30).stays
    waits = (stays.admitted - stays.decided)[stays.admitted != NEVER]
    assert set(waits) == {4 * 3600} and (stays.cancelled == stays.elective).all()


def test_two_full_wards_swap_the_patients_who_wait_for_each_others_beds():
    wards = {
        here: {"beds": 1, "group": here, "elective": route(50, exponential(1), next={there: 0.9})}
        for here, there in ("ab", "ba")
    }
    result = played(Site(wards=wards), 2000)
    assert (result.spells.began > result.midnights[-20]).sum() > 5


def test_a_hospital_with_no_bed_at_all_keeps_running():
    site = Site(wards={"w": {"beds": 0, "group": "g", "emergency": route(5, fixed(1))}})
    result, state = played(site, 20), opening_state(site, 1)
    list(run_by_staff(state, 1, state.clock + 20 * DAY))
    assert result.boarders[-1] == len(state.emergency) > 150 and not result.census.any()


def test_push_back_narrows_the_swing_and_keeps_the_mean():
    site = Site(wards={"w": {"emergency": route(40, exponential(5))}})
    free = played(site, 10_000).census
    for key in ("discharges", "admissions"):
        held = played(site, 10_000, push_back={"usual_census": 200, key: 1}).census
        assert held.mean() == pytest.approx(200, rel=0.01)
        # Twice the pull towards the mean halves the variance, but it acts only once a day.
        assert held.var() / free.var() == pytest.approx(0.55, abs=0.08)


def test_season_trend_and_holidays_multiply_the_weekdays_rate():
    pattern = {
        "season": [2] + [1] * 11,
        "trend": {"per_year": 0.1, "since": date(2024, 1, 1), "through": date(2025, 12, 31)},
        "holiday": 0.5,
    }
    site = Site(
        timezone="Asia/Singapore",
        wards={"w": {"emergency": {"per_weekday": [1, 2, 3, 4, 5, 6, 7], "stay": fixed(1)}}},
        demand={"emergency": pattern, "holidays_like": "Sun", "holiday_eves_like": "Sat"},
    )

    def rate(*day):
        return DemandCalendar(WardNetwork(site), date(*day), 1).rates[0, 0]

    assert country_of(site) == "SG" and country_of(Site()) is None
    assert rate(2030, 6, 25) == 2  # a Tuesday, long after the trend
    assert rate(2026, 1, 13) == 2 * 2
    assert (rate(2026, 12, 24), rate(2026, 12, 25)) == (6, 7 * 0.5)
    assert rate(2020, 6, 23) == pytest.approx(2 / 1.1**2, rel=1e-3)


def test_the_level_wanders_as_stated_and_depends_only_on_seed_and_date():
    site = Site(demand={"emergency": {"level_sd": 0.2}, "level_memory": 0.9})
    factors = level_factors(site, 3, site.start, 50_000)
    level = np.log(factors[:, 0])
    assert (factors[:, 1] == 1).all() and factors[:, 0].mean() == pytest.approx(1, abs=0.01)
    assert level.std() == pytest.approx(0.2, rel=0.03)
    assert np.corrcoef(level[1:], level[:-1])[0, 1] == pytest.approx(0.9, abs=0.01)
    assert (level_factors(site, 3, site.start + timedelta(77), 5) == factors[77:82]).all()

    known = changed(site, {"demand": {"level_known": {"day": site.start, "z": 2}}})
    ahead = np.log([level_factors(known, seed, site.start, 8)[:, 0] for seed in range(400)])
    assert (ahead.mean(0) + 0.02) / 0.2 == pytest.approx(2 * 0.9 ** np.arange(8), abs=0.12)


def test_the_examples_of_the_manual_run(tmp_path):
    page = (ROOT / "docs" / "hospital.md").read_text()
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL))
    (tmp_path / "site.toml").write_text(blocks["toml"])
    result = HospitalKernel(read_site(tmp_path / "site.toml"), date(2026, 7, 1), 62).play(1)
    oak = result.census[:, result.units.index("oak")]
    assert oak[:31].all() and not oak[-10:].any()
    names = {}
    exec(blocks["python"], names)
    assert names["result"].census.shape == (31, 4)


def test_a_route_that_all_but_never_ends_is_refused():
    site = Site(wards={"w": {"emergency": route(1, fixed(1), next={"w": 0.9999})}})
    with pytest.raises(
        BadInput, match=r"wards\.w\.emergency\.next: its patients move 10,000 times"
    ):
        played(site, 1)


@pytest.mark.parametrize("wards", [{}, {"w": {"beds": 5}}])
def test_a_site_with_no_admissions_stays_empty(wards):
    assert played(Site(wards=wards), 3).census.tolist() == [[0] * len(wards)] * 3
