"""What holds for every hospital, checked from its events alone, apart from the fold."""

from collections import Counter
from datetime import date
from hashlib import sha256

from hypothesis import given, settings
from hypothesis import strategies as st

from bus_schemas.site import Site
from tests.support.sites import reference
from twin.calendar import DAY
from twin.sim.opening import opening_state, run_by_staff

durations = st.one_of(
    st.builds(dict, mean_days=st.floats(0.1, 3), sd_days=st.floats(0.1, 3)),
    st.builds(dict, shape=st.sampled_from(["fixed", "exponential"]), mean_days=st.just(1.0)),
    st.just({"shape": "histogram", "edges_days": [0, 1, 4], "counts": [2, 1]}),
)
pools = st.builds(
    dict,
    beds=st.integers(0, 6),
    rule=st.sampled_from(["turns", "priority", "first_come"]),
    hold=st.booleans(),
    first_come_above_empty=st.sampled_from([None, 0, 2]),
)
classes = st.builds(
    dict,
    pool=st.sampled_from(["a", "b"]),
    arrivals_per_day=st.floats(0, 4),
    stay=durations,
    deadline_days=st.one_of(st.sampled_from([0, 1, 2.5, "none"]), durations),
)
routes = st.builds(
    dict, per_weekday=st.lists(st.floats(0, 6), min_size=7, max_size=7), stay=durations
)


@st.composite
def sites(draw):
    clinic = reference().clinic.model_dump(exclude_none=True) | {
        "providers": {name: {} for name in draw(st.sampled_from(["", "p", "pq"]))},
        "slots": draw(st.integers(1, 5)),
        "open_days": draw(st.sampled_from([[], ["sun"], ["fri", "sat", "sun", "mon"]])),
        "booking_horizon_days": draw(st.integers(1, 3)),
        "staff_admit_below": draw(st.integers(0, 9)),
        "cancel_notice_slots": draw(st.integers(0, 3)),
    }
    return Site(
        # Each of these weeks has a change of the clocks in one of the zones.
        start=draw(st.sampled_from([date(2026, 3, 27), date(2026, 10, 23), date(2026, 9, 4)])),
        timezone=draw(st.sampled_from(["Europe/London", "America/Santiago", "Asia/Kolkata"])),
        clinic=clinic,
        waitlist={
            "unit": "list",
            "referral_share": draw(st.floats(0, 1)),
            "pools": {"a": draw(pools), "b": draw(pools)},
            "classes": {name: draw(classes) for name in "xyz"},
        },
        wards={"ward": {"beds": 5, "emergency": draw(routes), "elective": draw(routes)}},
    )


# For each type of event: where its patient may have been, and where they are afterwards.
MOVES = {
    "waitlist.joined": ({None}, "list"),
    "waitlist.left": ({"list"}, "gone"),
    "ward.admitted": ({None, "list"}, "bed"),
    "ward.discharged": ({"bed"}, "gone"),
    "clinic.booked": ({None}, "booked"),
    "clinic.cancelled": ({"booked"}, "gone"),
    "clinic.no_show": ({"booked"}, "gone"),
    "clinic.arrived": ({"booked"}, "clinic"),
    "clinic.walk_in": ({None}, "clinic"),
    "clinic.admitted": ({"clinic"}, "clinic"),
    "clinic.turned_away": ({"clinic"}, "gone"),
    "clinic.visit_started": ({"clinic"}, "gone"),
}


@settings(max_examples=40)
@given(sites(), st.integers(0, 2**32))
def test_nobody_is_lost_or_in_two_places_and_no_bed_holds_two(site, seed):
    state = opening_state(site, seed)
    place = dict.fromkeys(state.wards.stays, "bed")
    place |= {subject: "list" for queue in state.waitlist.queues.values() for subject in queue}
    session_of = {
        subject: (session.provider, session.starts)
        for session in state.clinic.sessions.values()
        for subject in session.expected
    }
    place |= dict.fromkeys(session_of, "booked")
    bed_of, last, days = dict(state.wards.beds.get("list", {})), state.clock, []
    for event in run_by_staff(state, seed, state.clock + 8 * DAY):
        assert event.at >= last
        last, data = event.at, event.data
        if event.type in MOVES:
            before, after = MOVES[event.type]
            assert place.get(event.subject) in before
            place[event.subject] = after
        if event.type in ("clinic.booked", "clinic.walk_in"):
            session_of[event.subject] = (data.provider, int(data.session.timestamp()))
        elif event.type == "clinic.closed":
            session = (data.provider, int(data.session.timestamp()))
            assert {place[who] for who in session_of if session_of[who] == session} <= {"gone"}
        elif event.type == "ward.admitted" and data.unit == "list":
            assert data.bed not in bed_of.values()
            bed_of[event.subject] = data.bed
            taken = Counter(bed.split("-")[0] for bed in bed_of.values())
            assert all(taken[name] <= pool.beds for name, pool in site.waitlist.pools.items())
        elif event.type == "ward.discharged":
            bed_of.pop(event.subject, None)
        elif event.type == "census.taken":
            assert data.occupied == list(place.values()).count("bed")
            days.append((data.date - site.start).days)
    assert days == list(range(len(days))) and len(days) >= 7
    assert {who for who in place if place[who] == "bed"} == set(state.wards.stays)
    listed = {subject for queue in state.waitlist.queues.values() for subject in queue}
    assert {who for who in place if place[who] == "list"} == listed


@settings(max_examples=25)
@given(sites(), st.integers(0, 2**32), st.data())
def test_a_run_resumes_from_its_state_after_any_instant(site, seed, data):
    state = opening_state(site, seed)
    end, resumed = state.clock + 5 * DAY, state.copy()
    whole = list(run_by_staff(state, seed, end))
    instants = st.sampled_from([event.at for event in whole])
    pieces = []
    for stop in [*sorted(data.draw(st.lists(instants, min_size=8, max_size=8))), end]:
        resumed = resumed.copy()
        pieces += run_by_staff(resumed, seed, stop)
    assert [event.encode() for event in pieces] == [event.encode() for event in whole]
    assert resumed.dump() == state.dump()


def test_two_staff_rules_meet_the_same_patients():
    def arrivals(admit_below):
        site = reference(wards=False, clinic={"staff_admit_below": admit_below})
        state = opening_state(site, 3)
        events = list(run_by_staff(state, 3, state.clock + 3 * DAY))
        kinds = ("clinic.walk_in", "clinic.arrived", "clinic.cancelled", "waitlist.joined")
        return [(e.type, e.subject, e.at) for e in events if e.type in kinds], state.clinic.ledger

    (strict, strict_ledger), (lax, lax_ledger) = arrivals(0), arrivals(5)
    assert strict == lax
    assert strict_ledger != lax_ledger


def test_the_reference_wards_have_the_events_that_they_had_in_the_first_release():
    site = reference(
        clinic=False,
        waitlist=False,
        timezone="Europe/London",
        start="2026-03-25",
        planning={"huddle_time": "08:30"},
    )
    state = opening_state(site, 1)
    events = run_by_staff(state, 1, state.clock + 7 * DAY)
    text = "".join(event.encode() for event in events if event.type.startswith("ward."))
    assert sha256(text.encode()).hexdigest()[:16] == "45fa3e3233e861d3"  # from 0.1.0
