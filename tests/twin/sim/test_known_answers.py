"""The simulator against queueing theory and an independent prototype."""

from collections import defaultdict

import numpy as np
import pytest

from bus_schemas.site import Site
from tests.support.sites import erlang_b, erlang_c, queue, reference
from twin.calendar import DAY
from twin.sim.opening import opening_state, run_by_staff


def waits(site, seed, days, margin_days=100):
    """By class, each listing's wait in days, or NaN if it left without a bed."""
    state = opening_state(site, seed)
    end, joined, found = state.clock + days * DAY, {}, defaultdict(list)
    for event in run_by_staff(state, seed, end):
        if event.type == "waitlist.joined" and event.at < end - margin_days * DAY:
            joined[event.subject] = event.at
        elif event.type in ("ward.admitted", "waitlist.left") and event.subject in joined:
            wait = (event.at - joined.pop(event.subject)) / DAY
            found[event.data.patient_class].append(
                wait if event.type == "ward.admitted" else np.nan
            )
    assert not joined, "everybody who is counted has an outcome"
    return {name: np.array(each) for name, each in found.items()}


def test_a_ward_with_no_deadline_agrees_with_erlang_c():
    beds, rate, stay = 6, 20.0, 0.2
    wait = waits(queue(beds, rate, stay), seed=1, days=2500, margin_days=5)["all"]
    delayed = erlang_c(beds, rate * stay)
    print(f"delayed {(wait > 0).mean():.4f} for {delayed:.4f}; mean wait {wait.mean():.4f}")
    assert (wait > 0).mean() == pytest.approx(delayed, abs=0.02)
    assert wait.mean() == pytest.approx(delayed / (beds / stay - rate), rel=0.15)


def test_a_ward_where_nobody_waits_agrees_with_erlang_b():
    beds, rate, stay = 6, 20.0, 0.25
    wait = waits(queue(beds, rate, stay, deadline_days=0), seed=1, days=1500, margin_days=1)["all"]
    print(f"lost {np.isnan(wait).mean():.4f} for {erlang_b(beds, rate * stay):.4f}")
    assert np.isnan(wait).mean() == pytest.approx(erlang_b(beds, rate * stay), abs=0.01)
    assert np.nanmax(wait) == 0


PROTOTYPE = {  # per cent admitted, and their mean wait in days
    "glioma": (30.7, 28.5),
    "cranial": (35.2, 43.2),
    "spinal": (100.0, 0.2),
    "asapc": (62.3, 89.1),
    "routine": (62.4, 89.1),
}


def test_the_ward_reproduces_the_prototype():
    site = reference(clinic=False, wards=False, waitlist={"referral_share": 0})
    runs = [waits(site, seed, days=2500) for seed in range(8)]
    for name, (admitted, mean_wait) in PROTOTYPE.items():
        wait = np.concatenate([run[name] for run in runs])
        print(f"{name}: {100 * np.isfinite(wait).mean():.1f}%, {np.nanmean(wait):.2f} days")
        assert 100 * np.isfinite(wait).mean() == pytest.approx(admitted, abs=2)
        assert np.nanmean(wait) == pytest.approx(mean_wait, abs=1.5)


def test_admissions_follow_the_weekday_and_the_hour():
    hours = [0] * 24
    hours[9], hours[20] = 3, 1
    route = {
        "per_weekday": [40, 0, 0, 0, 0, 0, 10],
        "hours": hours,
        "stay": {"mean_days": 1, "sd_days": 1},
    }
    state = opening_state(Site(wards={"ward": {"emergency": route}}), 1)
    events = run_by_staff(state, 1, state.clock + 700 * DAY)
    times = [event.time for event in events if event.type == "ward.admitted"]
    weekdays = np.bincount([time.weekday() for time in times], minlength=7) / 100
    assert weekdays == pytest.approx([40, 0, 0, 0, 0, 0, 10], rel=0.1)
    assert {time.hour for time in times} == {9, 20}
    assert np.mean([time.hour == 9 for time in times]) == pytest.approx(0.75, abs=0.02)


def test_referrals_take_their_share_of_an_unchanged_rate():
    site = reference(wards=False, clinic={"providers": {"provider_c": False, "provider_d": False}})
    state = opening_state(site, 1)
    seen, joined = set(), []
    for event in run_by_staff(state, 1, state.clock + 280 * DAY):
        if event.type == "clinic.visit_started":
            seen.add(event.subject)
        elif event.type == "waitlist.joined":
            joined.append(event.data.referral)
            assert event.data.referral in seen or event.data.referral is None
    assert len(joined) / 280 == pytest.approx(5.3, rel=0.08)
    assert np.mean([referral is not None for referral in joined]) == pytest.approx(0.2, abs=0.035)
