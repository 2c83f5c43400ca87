import pytest

from bus_schemas.messages.actions import Declined
from bus_schemas.messages.intake import Corrected, Placed, Step
from bus_schemas.messages.waitlist import DelayPredicted, Joined, Left, Percentiles
from bus_schemas.messages.wards import Admitted
from bus_schemas.site.file import changed
from tests.support.logs import events
from tests.support.scored import Script, card_of, played
from tests.support.sites import queue
from twin.calendar import DAY

JOINED, PLACED, LEFT = (kind(patient_class="all") for kind in (Joined, Placed, Left))


def said(chance):
    return DelayPredicted(p_admit=chance, wait_days=Percentiles(p10=1, p50=3, p90=4))


def waitlist(days, chance_of, deadline=20, ends=None):
    """One joins each day. The even get a bed after 2 days, and the odd leave after 20."""
    script = Script(queue(1, 1, 1, deadline), delay="class_average")
    ends = ends or (lambda patient: (20, LEFT) if patient % 2 else (2, PLACED))
    for day in range(days):
        for patient in range(day):
            if patient + ends(patient)[0] == day:
                script.add(day, ends(patient)[1], patient)
        script.answer(script.add(day, JOINED, day), chance_of(day))
    return script


def test_listings_are_chosen_by_age_so_that_quick_admissions_do_not_flatter():
    score = waitlist(30, lambda _: said(0.5)).card().delay
    assert (score.predictor.patients, score.too_young) == (10, 20)
    assert score.overall.admitted.value == 0.5
    assert (score.predictor.brier, score.predictor.auc) == (0.25, 0.5)
    assert (score.predictor.wait_error_days, score.predictor.coverage) == (1, 1)
    assert score.verdict == "not_enough_evidence"


def test_nothing_is_scored_before_the_first_deadline():
    score = waitlist(15, lambda _: said(0.5)).card().delay
    assert (score.predictor, score.too_young) == (None, 15)
    assert score.summary.startswith("Not enough evidence")


@pytest.mark.parametrize(
    ("even", "odd", "verdict", "auc"), [(0.9, 0.1, "better", 1), (0.1, 0.9, "worse", 0)]
)
def test_the_verdict_is_against_the_class_average(even, odd, verdict, auc):
    score = waitlist(150, lambda patient: said(odd if patient % 2 else even)).card().delay
    assert (score.verdict, score.predictor.auc) == (verdict, auc)
    assert {(round(b.predicted, 6), b.admitted.value) for b in score.bins} == {(even, 1), (odd, 0)}


def test_without_a_deadline_a_listing_is_ripe_once_nearly_all_of_that_age_have_ended():
    score = waitlist(60, lambda _: said(0.5), "none").card().delay
    assert (score.predictor.patients, score.overall.admitted.value) == (40, 0.5)


def test_a_bed_after_the_deadline_is_not_a_bed_in_time():
    score = waitlist(40, lambda _: said(0.5), 5, lambda _: (8, PLACED)).card().delay
    assert (score.predictor.patients, score.overall.admitted.value) == (35, 0)


def test_corrections_change_the_outcomes():
    script = waitlist(30, lambda _: said(0.5))

    def steps(patient):
        own = [e for e in script.events if e.subject == f"{patient:016x}" and "waitlist" in e.type]
        return tuple(Step(type=e.type, time=e.time, data=e.data) for e in own)

    placed = Step(type=Placed.TYPE, time=steps(1)[1].time, data=PLACED)
    script.add(29, Corrected(was=steps(1), now=(steps(1)[0], placed)), 1)
    script.add(29, Corrected(was=steps(3), now=()), 3)
    overall = script.card().delay.overall
    assert (overall.listings, overall.admitted.value) == (9, 6 / 9)


def test_declined_questions_are_counted_by_reason():
    answers = (
        waitlist(5, lambda n: said(0.5) if n else Declined(reason="no idea")).card().delay.answers
    )
    assert (answers.asked, answers.advised, answers.declined) == (5, 4, {"no idea": 1})


def test_in_a_simulated_ward_the_share_admitted_is_that_of_the_log(tmp_path):
    home = played(
        tmp_path, changed(queue(3, 1, 5, 10), {"agents": {"delay": "queue_length"}}), "shadow", 90
    )
    score = card_of(home).delay
    last = events(home)[-1].at
    ripe = {e.subject for e in events(home, DelayPredicted.TYPE) if e.at <= last - 10 * DAY}
    admitted = ripe & {event.subject for event in events(home, Admitted.TYPE)}
    assert 0 < len(admitted) < len(ripe) == score.overall.listings
    assert score.overall.admitted.value == len(admitted) / len(ripe)
