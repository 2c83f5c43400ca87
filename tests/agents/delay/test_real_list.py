"""The predictor on real lists, whose pace it takes from the log."""

from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pytest

import wardtwin
from agents.delay import methods
from agents.delay.chances import chance_on_joining, chances_on_list
from agents.delay.long_waits import long_waits
from agents.delay.rollouts import POLICY
from agents.delay.self_check import ORDERED, ClassCheck, weighed
from bus_schemas.errors import BadInput
from bus_schemas.site import Site
from tests.agents.delay.wards import fixed, ward_state
from tests.support.hospitals import command
from tests.support.lists import FIRST_DAY, InventedList, Patient, final_state, played
from twin.fit.list_pace import ListPast, steady_since
from twin.fit.list_record import ListRecord

CASES = Path(__file__).parents[2] / "cases"


def theatre(operations=None, beds=None, arrivals_per_day=1.0):
    pool = {"beds": beds, "operations_per_weekday": operations}
    classes = {"all": fixed(1, arrivals_per_day)}
    return Site(waitlist={"unit": "ward", "pools": {"beds": pool}, "classes": classes})


def clockwork(days=200, wait=50):
    """One joins and one is admitted every day."""
    return [
        Patient("all", day, *((day + wait, True) if day + wait < days else ()))
        for day in range(-wait, days)
    ]


def test_the_theatre_list_gets_its_real_waits_under_a_site_file_of_beds(tmp_path):
    hospital = wardtwin.Hospital(tmp_path / "data", site=CASES / "theatre-list.toml")
    hospital.load(waitlist=CASES / "theatre-list.csv")
    for name, lately in (("P2", 14), ("P3", 14), ("P4", 125)):
        (row,) = hospital.waits(name).itertuples()
        assert row.wait_days_p50 == pytest.approx(lately, rel=0.2) and row.method != "site"
        assert row.recent_wait_days == pytest.approx(lately, abs=0.1)
    over = hospital.long_waits(over_weeks=12, target=10, by="2027-06-30")
    assert len(over) == 13 and 1 <= over.extra_a_week[0] <= over.extra_to_be_sure[0] <= 6
    text = command("waits", "--long", "--data", tmp_path / "data")
    assert text.startswith("Waiting over 18 weeks: 0 on 2026-12-30")


@pytest.mark.parametrize(
    ("site", "method"),
    [(None, "shared_pace"), (theatre([1] * 7), "site"), (theatre([3] * 7), "shared_pace")],
)
def test_a_stated_pace_holds_unless_the_log_refutes_it(site, method):
    chance = chance_on_joining(final_state(clockwork(), site), "all")
    assert chance.method == method and chance.wait_days.p50 == pytest.approx(51, abs=0.5)


def test_todays_list_alone_refutes_a_site_file_with_empty_beds_or_a_wrong_pace():
    waiting = {"all": list(range(90, 0, -3))}
    for site, why in ((theatre(beds=14), "beds are empty"), (theatre([9] * 7), "patients wait 81")):
        chance = chance_on_joining(ward_state(site, {"all": [0.5]}, waiting, "real"), "all")
        assert chance.p_admit is None and why in chance.reason


def test_a_fall_in_theatre_time_lengthens_the_wait_before_any_ended_wait_shows_it():
    invented = InventedList({"all": 2.85}, targets={"all": 0}, backlog=300, removals_a_day=0)
    invented.days, invented.pace_from = 182, (140, 0.6)
    state = final_state(invented.patients(1))
    expected = len(state.waitlist.queues["all"]) / (12 / 7)
    chance = chance_on_joining(state, "all")
    assert chance.wait_days.p10 < expected < chance.wait_days.p90
    assert chance.wait_days.p50 == pytest.approx(expected, rel=0.1)
    assert chance.beside_recent.endswith("the wait is longer.")


def test_last_years_closure_is_expected_again():
    invented = InventedList({"all": 2.85}, targets={"all": 0}, closed=(3, 4), days=364)
    record = ListRecord.of(final_state(invented.patients(1)))
    monday = FIRST_DAY + timedelta(364)
    learnt = ListPast(record, Site(), monday).learnt({"list": ["all"]})
    weeks = learnt.days("list", monday, 35).operations.reshape(-1, 5, 7).sum(axis=2)
    assert list(np.median(weeks, axis=0)) == [20, 20, 0, 0, 20]


def test_a_quiet_fortnight_is_no_change_of_pace():
    assert steady_since(np.array([20] * 20 + [16] * 6)) == 20
    assert steady_since(np.array([20] * 22 + [4, 6, 20, 20])) == 0


def test_it_gives_way_to_a_rule_that_did_better_and_corrects_its_intervals():
    waited = np.random.default_rng(1).normal(30, 5, 300)
    told = np.tile([45.0, 50, 55], (300, len(methods.METHODS), 1))
    told[:, methods.METHODS.index("class_average")] = 28, 30, 32
    check = ClassCheck(told, waited, np.zeros(300, bool), np.arange(100.0, 700, 2), np.ones(300))
    evidence = check.evidence(methods.METHODS)
    assert not evidence.keeps_site and weighed(ORDERED, evidence) == {"class_average": 1}
    half = np.hypot(2, 30 * check.correction({"class_average": 1}).margin)
    assert half == pytest.approx(np.quantile(abs(waited - 30), 0.8), rel=0.1)
    told[:, methods.METHODS.index("class_average")] = 23, 30, 37
    narrowed = 7 * check.correction({"class_average": 1}).narrowing
    assert narrowed == pytest.approx(np.quantile(abs(waited - 30), 0.8), rel=0.1)


def test_the_passed_over_get_no_number_and_hold_nobody_up():
    forgotten = [Patient("all", day) for day in range(-90, -70)]
    state = final_state(forgotten + clockwork())
    listed, outlook = chances_on_list(state), long_waits(state, [18])
    assert (outlook.counts[-1].patients, outlook.remedies[0].extra_a_week) == (20, 0)
    assert all("passed over" in each.chance.reason for each in listed[:20])
    assert [round(each.chance.wait_days.p50) for each in listed[20:23]] == [1, 2, 3]


def test_an_answer_does_not_depend_on_what_was_asked_before():
    answers = []
    for state, event in played(InventedList(days=70, backlog=30).patients(2)):
        if event.type == "waitlist.joined" and state.seq % 40 == 0:
            answers.append((state.copy(), event, POLICY.decide(state, event, None)))
    methods._remembered.clear()
    state, event, action = answers[-1]
    assert action.method and POLICY.decide(state, event, None) == action


def test_long_waits_and_their_remedy_by_arithmetic():
    """140 wait, nobody joins, and one is admitted each day."""
    state = ward_state(theatre([1] * 7, arrivals_per_day=0), waiting={"all": [200] * 140})
    today = date(1970, 1, 1) + timedelta(1000)
    found = long_waits(state, [18], target=20, by=today + timedelta(40))
    assert [each.patients for each in found.counts[:3]] == [140, 140 - 35, 140 - 65]
    assert found.remedies[0].extra_a_week in (14, 15)  # 41 days, and 79 more operations
    assert "waits for beds" in long_waits(ward_state(theatre(beds=0)), [1]).remedies[0].reason
    with pytest.raises(BadInput, match="give a day after"):
        long_waits(state, by=today)


def test_a_long_wait_is_counted_in_calendar_days_across_a_change_of_the_clocks(tmp_path):
    hospital = wardtwin.Hospital(tmp_path / "data", timezone="Europe/London")
    joined = [date(2025, 12, 1) - timedelta(days) for days in (127, 126, 126, 0)]
    rows = [f"L{n},hip,{day}" for n, day in enumerate(joined)]
    (path := tmp_path / "list.csv").write_text("\n".join(["id,class,joined", *rows]))
    hospital.load(waitlist=path)
    assert hospital.long_waits(over_weeks=18).patients[0] == 1


def test_a_lists_operations_are_those_that_it_has_whichever_method_is_played():
    """Sixteen a week, and about two urgent ones for whom there is always room."""
    rates = {"soon": 0.3, "middle": 1.9, "routine": 0.9}
    queued = InventedList(rates, (0, 8, 0, 8, 0, 0, 0), "shares", backlog=100, days=600)
    urgent = InventedList({"urgent": 0.3}, (0, 9, 0, 9, 0, 0, 0), backlog=0, days=600)
    outlook = long_waits(final_state(queued.patients(1) + urgent.patients(2)))
    assert "own pace" in outlook.notes[0] and outlook.operations_a_week == pytest.approx(18, 0.05)


def test_a_listing_that_is_corrected_or_undone_takes_its_outcome_with_it(tmp_path):
    hospital, path = wardtwin.Hospital(tmp_path / "data", timezone="UTC"), tmp_path / "list.csv"
    for admitted in (FIRST_DAY + timedelta(9), FIRST_DAY + timedelta(4)):
        path.write_text(f"id,class,joined,admitted,left\nL1,hip,{FIRST_DAY},{admitted},\n")
        hospital.load(waitlist=path, as_of="2023-02-01")
    with hospital.log as log:
        assert [end.waited_seconds for end in log.state().waitlist.outcomes["hip"]] == [4 * 86_400]


def test_a_prune_keeps_the_pace_and_no_date_of_those_it_removed(tmp_path):
    def day(number):
        return "" if number is None else FIRST_DAY + timedelta(number)

    rows = [f"L{n},all,{day(p.joined)},{day(p.ended)}," for n, p in enumerate(clockwork(120, 20))]
    (tmp_path / "list.csv").write_text("\n".join(["id,class,joined,admitted,left", *rows]))
    hospital = wardtwin.Hospital(tmp_path / "data", timezone="UTC")
    hospital.load(waitlist=tmp_path / "list.csv")
    command("log", "prune", "--before", day(60), "--data", tmp_path / "data")
    with hospital.log as log:
        dated = [end for end in log.state().waitlist.outcomes["all"] if end.joined]
    assert len(dated) == 60
    assert hospital.waits("all").wait_days_p50[0] == pytest.approx(21, abs=0.5)
