from datetime import UTC, datetime, timedelta

import pytest

from bus_schemas.messages.intake import CensusWithdrawn, ClockSetBack
from bus_schemas.messages.planning import (
    Forecast,
    Grounds,
    Levers,
    Night,
    OccupancyPlanned,
    Outlook,
)
from bus_schemas.messages.responses import Responded
from bus_schemas.messages.wards import CensusRestated, CensusTaken
from bus_schemas.site import Site
from tests.support.scored import FIRST_DAY, Script

CROWDED_ABOVE = 150


def on(day):
    return FIRST_DAY + timedelta(day)


def census(kind, day, level, **more):
    return kind(date=on(day), occupied=level, units={"ward": level}, basis="beds", **more)


def plan(day, guess, remove):
    nights = [
        Night(
            date=on(night),
            mean=guess(night),
            sd=2,
            p10=guess(night) - 2,
            p50=guess(night),
            p90=guess(night) + 2,
            crowded_above=CROWDED_ABOVE,
            p_crowded=guess(night) > CROWDED_ABOVE,
        )
        for night in range(day + 1, day + 8)
    ]
    outlook = Outlook(measure="beds", last_census=0, band_starts=(1, 2, 3), nights=nights)
    return OccupancyPlanned(
        date=on(day + 1),
        remove=remove,
        units={"ward": Levers(early_discharges=remove)},
        grounds={"ward": Grounds(advice="", reason="", risk_without=0.75, risk_with=0.25)},
        forecast=Forecast(after=on(day), total=outlook, units={"ward": outlook}),
    )


def rising(days, too_high_by, mode="shadow", remove=0, partial=()):
    """The census is 100 on day 0, and rises by one a day. Forecasts begin after six weeks."""
    script = Script(Site(), mode, planner="threshold")
    for day in range(days):
        taken = script.add(
            day + 1, census(CensusTaken, day, 100 + day, complete=day not in partial)
        )
        if day >= 41:
            script.answer(taken, plan(day, lambda night: 100 + night + too_high_by, remove))
    return script


def test_errors_stand_beside_the_baselines():
    score = rising(140, 1).card().planner
    by_days = {each.days: each.errors for each in score.total.ahead}
    assert by_days[3].forecasts == 140 - 41 - 3
    assert (by_days[3].forecast, by_days[3].coverage) == (1, 1)
    assert by_days[3].baselines == {"today": 3, "last_week": 7, "six_week_mean": 24.5}
    assert (score.verdict, score.total.best_baseline) == ("better", "today")
    assert score.total.recent.forecasts == 28 * 7


def test_a_poor_forecast_is_called_worse_and_its_false_alarms_are_counted():
    score = rising(140, 6).card().planner
    assert (score.verdict, score.total.errors.coverage) == ("worse", 0)
    tonight = score.total.ahead[0]
    assert dict(tonight.warnings) == {"nights": 98, "crowded": 89, "warned": 89, "unmet": 6}
    assert (tonight.by_last_census.warned, tonight.by_last_census.unmet) == (88, 0)


def test_a_few_weeks_are_not_enough_evidence():
    score = rising(70, 0).card().planner
    assert (score.verdict, score.total.gain) == ("not_enough_evidence", None)


def test_nights_count_as_last_restated_and_only_if_complete():
    script = rising(50, 0, partial={49})
    script.add(50, census(CensusRestated, 45, 155))
    script.add(50, CensusWithdrawn(date=on(46)))
    score = script.card().planner
    assert [(night.date, night.actual) for night in score.nights] == [
        (on(day), 155 if day == 45 else 100 + day) for day in (42, 43, 44, 45, 47, 48)
    ]
    # The baseline for day 47 is day 46 as it was known at the time.
    assert score.total.ahead[0].errors.baselines["today"] == pytest.approx((5 + 11) / 6)


def test_what_a_plan_would_have_averted_is_only_an_estimate():
    score = rising(60, 0, remove=2).card().planner
    assert dict(score.advice) == {"unit_days": 18, "patients": 36, "crowded": 9}
    assert [row.value for row in score.rows if row.basis == "estimate"] == ["9.0"]


def test_a_forecast_is_not_blamed_for_a_census_that_its_plan_changed():
    score = rising(140, 6, "live", remove=2).card().planner
    assert (score.verdict, score.carried_out) == ("not_enough_evidence", True)
    assert "changed the census" in score.notes[0]
    assert not any(row.measure.startswith("False alarms among") for row in score.rows)


def test_not_enough_evidence_says_how_much_longer():
    score = rising(70, 0).card().planner
    assert score.days_to_verdict == 42 and score.summary.endswith("in about 6 weeks.")
    assert rising(70 + 42, 0).card().planner.total.gain is not None


def test_the_chance_of_a_crowded_night_stands_beside_a_simple_rule():
    """Day 51 is the first to be crowded. The forecast says so of days 45 to 50 too."""
    tonight = rising(60, 6).card().planner.total.ahead[0]
    assert (tonight.brier.forecast, tonight.brier.simple_rule) == pytest.approx((6 / 18, 1 / 18))


def test_responses_are_counted_as_last_corrected_beside_their_nights():
    script = rising(60, 0, remove=2)

    def respond(day, outcome, done=0, reason=None):
        action = {"unit": "ward", "lever": "early_discharges", "advised": 2}
        made = datetime.fromtimestamp(script.at(day), UTC)
        script.add(60, Responded(plan=made, outcome=outcome, done=done, reason=reason, **action))

    respond(45, "declined", reason="other")
    respond(45, "done", 2)
    respond(52, "partly", 1, "came too late")
    respond(53, "declined", reason="came too late")
    respond(54, "done", 2)
    respond(54, "withdrawn")
    score = script.card().planner
    assert list(dict(score.uptake.total).values()) == [1, 1, 1, 16, 6, 3]
    assert score.uptake.reasons == {"came too late": 2}
    nights = {kind: (each.nights, each.crowded) for kind, each in score.uptake.nights.items()}
    assert nights == {"done": (1, 0), "partly": (1, 1), "declined": (1, 1), "unanswered": (15, 7)}
    assert any("not cause and effect" in note for note in score.notes)


def test_plans_after_the_clock_was_set_back_are_void():
    script = rising(60, 0, remove=2)
    script.add(50, ClockSetBack())
    score = script.card().planner
    assert (score.nights[-1].date, score.answers.asked, score.answers.advised) == (on(50), 50, 9)
    script.answer(script.add(50, census(CensusTaken, 49, 149)), plan(49, lambda _: 7, 0))
    score = script.card().planner
    assert (score.nights[-1].p50, score.answers.asked, score.answers.advised) == (7, 50, 9)
