"""Whatever each night's table lists, a day that is called complete has the true census."""

import pytest

from bus_schemas.messages.facts import Movement
from replay.log.history import daily_census
from tests.support.reading import at
from tests.support.real_data import census, day, live, load, site, state
from wardtwin.intake.pseudonyms import pseudonyms_of
from wardtwin.intake.summary import summary_lines
from wardtwin.intake.work import Undo
from wardtwin.intake.write_queue import submit

LAST = 20  # the history's last day
STAYS = [
    (f"V{came}x{each}", came, came + (1, 2, 3, 4, 9)[each % 5], ("Elm", "Oak")[each % 2])
    for came in range(-9, 45)
    for each in range(10)
]


def extract(home, night, pick=lambda came, left, ward: True, stays=STAYS, **options):
    lines = [
        f"{name},{ward},{day(came)} 10:00,{f'{day(left)} 09:00' * (left <= night)}"
        for name, came, left, ward in stays
        if came <= night and pick(came, left, ward)
    ]
    text = "\n".join(["id,ward,admitted,discharged", *lines])
    return load(home, "stays", text, as_of=day(night), **options)


def history(home, stays=STAYS, **options):
    extract(home, LAST, stays=stays, since=day(0), **options)


def later_days(home, stays=STAYS):
    """Why each day after the history is not complete. Those that are must be true."""
    with home.log() as log:
        days = [each for each in daily_census(log) if each.date > day(LAST)]
    for each in days:
        true = sum(day(came) <= each.date < day(left) for _, came, left, _ in stays)
        assert each.occupied == true or not each.complete
    return [each.why_incomplete for each in days]


def window(night):
    return lambda came, left, ward: came > night - 5


def changes(night):
    return lambda came, left, ward: night in (came, left)


NIGHTLY = {
    "recent admissions": (lambda n: [window(n)], "unseen"),
    "the day's admissions": (lambda n: [lambda came, left, ward: came == n], "unseen"),
    "one ward": (lambda n: [lambda came, left, ward: left >= n and ward == "Elm"], "unseen"),
    "one ward's changes": (lambda n: [lambda c, t, ward: n in (c, t) and ward == "Elm"], "unseen"),
    "discharges": (lambda n: [lambda came, left, ward: left == n], "discharges"),
    "changes": (lambda n: [changes(n)], None),
    "admissions, then discharges": (
        lambda n: [lambda came, left, ward: came == n, lambda came, left, ward: left == n],
        None,
    ),
    "each ward": (
        lambda n: [lambda c, t, ward, w=w: t >= n and ward == w for w in ("Elm", "Oak")],
        None,
    ),
}


@pytest.mark.parametrize("kind", NIGHTLY)
def test_a_complete_day_is_true(home, kind):
    picks, why = NIGHTLY[kind]
    history(home)
    for night in (21, 22):
        for pick in picks(night):
            extract(home, night, pick)
    assert later_days(home) == [why, why]


def test_the_summary_has_the_remedy_which_mends_the_days_until_it_is_undone(home):
    history(home)
    lines = "\n".join(summary_lines(extract(home, 21, window(21))))
    assert "10 who count as in a bed may have left, the first on 2024-01-22" in lines
    assert "1 not complete: it counts patients who may have left" in lines
    assert len(state(home).wards.stays) == 40, "no discharge is invented"
    extract(home, 22, lambda came, left, ward: left >= 21)
    assert later_days(home) == [None, None]
    submit(home, Undo())
    assert later_days(home) == ["unseen"]


def test_a_bed_list_brings_those_on_it_back_into_sight(home):
    stays = [*STAYS, ("long", 2, 99, "Elm")]
    history(home, stays)
    extract(home, 21, lambda came, left, ward: came > 10, stays)
    assert later_days(home, stays) == ["unseen"]
    in_bed = [name for name, came, left, _ in stays if came <= 21 < left]
    load(home, "bed list", "\n".join(["id", *in_bed]), as_of=day(21))
    assert later_days(home, stays) == [None]


@pytest.mark.parametrize(("lost", "why"), [(1, None), (2, "unseen")])
def test_one_percent_may_be_out_of_sight(home, lost, why):
    stays = [(f"{name}x{n}", *rest) for name, *rest in STAYS[150:] for n in range(3)]
    stays += [(f"long{each}", 2, 99, "Elm") for each in range(lost)]
    history(home, stays)
    extract(home, 21, lambda came, left, ward: came > 10, stays)
    assert later_days(home, stays) == [why]


def test_a_missed_night_of_changes_counts_until_its_file_comes(home):
    history(home)
    extract(home, 22, changes(22))
    assert later_days(home)[-1] == "unseen"
    extract(home, 21, changes(21))
    assert later_days(home) == [None, None]


def test_an_extract_that_ends_late_in_the_evening_has_seen_that_days_discharges(home):
    rows = [
        f"{n},{ward},{day(came)} 10:00,{f'{day(left)} 09:00' * (left <= LAST)}"
        for n, came, left, ward in STAYS
        if came <= LAST
    ]
    load(
        home,
        "stays",
        "\n".join(["id,ward,admitted,discharged", *rows, f"late,Elm,{day(LAST)} 23:00,"]),
    )
    summary = extract(home, 21, lambda came, left, ward: left == 21)
    assert not any("may have left" in remark for remark in summary.remarks)


def test_a_small_wards_discharges_lack_those_in_a_bed_too(home):
    stays = [each for each in STAYS if each[0][-1] in "14"]
    history(home, stays)
    for night in (21, 22):
        extract(home, night, lambda came, left, ward, n=night: left == n, stays)
    assert later_days(home, stays) == ["discharges"] * 2


def test_the_planner_is_asked_once_the_last_wards_file_is_in(home):
    history(home, site=site(agents={}))
    extract(home, 21, lambda came, left, ward: left >= 21 and ward == "Elm")
    extract(home, 21, lambda came, left, ward: left >= 21 and ward == "Oak")
    with home.log() as log:
        taken = [e.data for e in log.events(types=["census.taken"]) if e.data.date == day(21)]
    assert [each.complete for each in taken] == [False, True]


@pytest.mark.parametrize(("begins", "last"), [(21, None), (24, "unseen")])
def test_a_feed_that_begins_after_a_gap_never_hears_of_those_who_left_in_it(home, begins, last):
    history(home)
    with live(
        home, site(intake={"stale_after_minutes": 2000}), wall=f"{day(begins)}T00:00"
    ) as feed:
        for night in range(begins, 41):
            feed.wall = at(f"{day(night)}T12:00")
            moves = [
                Movement(pseudonyms_of(home).of("visit", name), kind, when, when, ward, "", "I")
                for name, came, left, ward in STAYS
                for kind, on, hour in (("discharge", left, "09"), ("admit", came, "10"))
                if on == night and (when := at(f"{day(on)}T{hour}:00"))
            ]
            feed.send(*moves)
    assert max(census(home)) == day(39)
    with home.log() as log:
        assert daily_census(log)[-1].why_incomplete == last
