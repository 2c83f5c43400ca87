"""Late, repeated, out-of-order and cancelling messages end as the tidy sequence does."""

import random
from itertools import permutations

import pytest

from bus_schemas.messages.facts import Movement
from tests.support.emap import EMAP, doubled, emap
from tests.support.logs import events
from tests.support.reading import at
from tests.support.real_data import census, live, site, state, timelines
from wardtwin.home import Home
from wardtwin.intake.new_facts import KEPT_WHOLE
from wardtwin.intake.store.records import Records


@pytest.mark.parametrize("name", EMAP)
def test_each_emap_sequence_in_any_order_and_doubled(home, name):
    """`benchmarks.emap_orders` plays every order."""
    orders = list(permutations(emap(name)))
    orders = orders[:1] + random.Random(1).sample(orders, 60)
    assert doubled(home, orders) == [EMAP[name]] * len(orders)
    assert not state(home).wards.stays


def test_by_default_an_emergency_patient_is_in_a_bed_only_as_an_inpatient(home):
    with live(home, site()) as feed:
        for fact in emap("Moves"):
            feed.send(fact)
    (timeline,) = timelines(events(home)).values()
    assert timeline == [("admitted", *EMAP["Moves"][5][1:]), EMAP["Moves"][6]]


def said(kind, when, recorded=None, location="North", visit=1, **more):
    instants = {
        k: at(f"2024-01-{v}") if k in ("admitted", "discharged") else v for k, v in more.items()
    }
    happened, written = at(f"2024-01-{when}"), at(f"2024-01-{recorded or when}")
    return Movement(f"{visit:032x}", kind, happened, written, location, **instants)


ADMIT, DISCHARGE = said("admit", "01T10:00"), said("discharge", "03T10:00")
IN, OUT = ("admitted", "01-01 10:00", "North"), ("discharged", "01-03 10:00", "North")
CASES = {
    "a cancelled admission": ([ADMIT, said("cancel_admit", "01T10:00", "02T09:00")], None),
    "an update does not revive it": (
        [ADMIT, said("cancel_admit", "02T09:00"), said("update", "03T09:00", admitted="01T10:00")],
        None,
    ),
    "a cancelled discharge": ([ADMIT, DISCHARGE, said("cancel_discharge", "03T11:00")], [IN]),
    "a discharge entered again": (
        [ADMIT, said("discharge", "02T10:00"), said("cancel_discharge", "02T11:00"), DISCHARGE],
        [IN, OUT],
    ),
    "a cancellation that names no time takes the last transfer": (
        [
            ADMIT,
            said("transfer", "01T12:00", location="South"),
            said("transfer", "01T14:00", location="East"),
            said("cancel_transfer", "01T15:00", location="South"),
        ],
        [IN, ("transferred", "01-01 12:00", "South")],
    ),
    "an update corrects both times": (
        [
            said("admit", "01T11:00"),
            said("discharge", "02T10:00"),
            said("update", "04T10:00", admitted="01T10:00", discharged="03T10:00"),
        ],
        [IN, OUT],
    ),
    "a planned discharge is none": (
        [ADMIT, said("update", "02T10:00", discharged="05T10:00")],
        [IN],
    ),
    "a discharge alone tells of the admission": (
        [said("discharge", "03T10:00", admitted="01T10:00")],
        [IN, OUT],
    ),
    "a pre-admission takes no bed": ([said("pre_admit", "01T10:00")], None),
    "turning outpatient frees the bed": (
        [ADMIT, said("reclass", "03T10:00", patient_class="O")],
        [IN, OUT],
    ),
    "the bed is kept during recovery": (
        [ADMIT, said("transfer", "02T10:00", location="pacu"), DISCHARGE],
        [IN, OUT],
    ),
    "one visit number for two stays": (
        [ADMIT, DISCHARGE, said("admit", "05T10:00")],
        [IN, OUT, ("admitted", "01-05 10:00", "North")],
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_what_messages_mean_in_every_order(home, case):
    messages, expected = CASES[case]
    orders = list(permutations(messages))
    with live(home, site()) as feed:
        for number, order in enumerate(orders):
            for fact in order:
                feed.send(fact._replace(visit=f"{number:032x}"))
    assert list(timelines(events(home)).values()) == ([expected] * len(orders) if expected else [])


def tidy_fortnight(chance):
    """Stays with transfers, and mistakes that are cancelled a little later."""
    messages = []
    for visit in range(40):
        now = at("2024-01-01T00:00") + chance.randrange(10 * 86_400)
        for kind in ["admit", *["transfer"] * chance.randrange(3), "discharge"]:
            fact = Movement(f"{visit:032x}", kind, now, now + 60, chance.choice("ABC"))
            if chance.random() < 0.3:
                messages += [fact, fact._replace(kind=f"cancel_{kind}", recorded=now + 600)]
                now += 700 + chance.randrange(86_400)
                fact = fact._replace(at=now, recorded=now + 60)
            if kind != "discharge" or chance.random() < 0.8:
                messages.append(fact)
            now += 700 + chance.randrange(86_400)
    return sorted(messages, key=lambda fact: fact.recorded)


@pytest.mark.parametrize("seed", range(3))
def test_any_order_gives_the_same_beds_census_and_flows(tmp_path, seed):
    chance = random.Random(seed)
    tidy = tidy_fortnight(chance)
    messy = [tidy[0], *chance.sample(tidy * 2, 2 * len(tidy))]
    ends = []
    for name, messages in (("tidy", tidy), ("messy", messy)):
        home = Home(tmp_path / name)
        with live(home, site()) as feed:
            for fact in messages:
                feed.send(fact)
        end = state(home)
        flows = {
            (date, unit): (each.occupied, each.admissions, each.discharges)
            for date, day in end.census.days.items()
            for unit, each in day.units.items()
            if each.occupied or each.admissions or each.discharges
        }
        ends.append((end.wards.stays, census(home), flows, timelines(events(home))))
    assert ends[0] == ends[1]
    assert len(ends[0][1]) > 10 and ends[0][0]
    assert events(home, "census.restated") and events(home, "timeline.corrected")


def test_routine_updates_do_not_pile_up(home):
    updates = [
        said("update", f"02T{n % 24:02}:{n // 24:02}", admitted="01T10:00") for n in range(120)
    ]
    with live(home, site()) as feed:
        for fact in (ADMIT, *updates):
            feed.send(fact)
    with home.log() as log:
        (record,) = Records(log.db).load([ADMIT.visit])
    kept = [each.fact for each in record.said]
    assert len(kept) <= KEPT_WHOLE and {ADMIT, updates[0], updates[-1]} <= set(kept)
