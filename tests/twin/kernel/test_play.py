"""The kernel against the SimPy ward, patient by patient."""

from datetime import date, time
from zoneinfo import ZoneInfo

from hypothesis import given, settings
from hypothesis import strategies as st

from bus_schemas.messages.configuration import Configured
from bus_schemas.messages.waitlist import Joined, Left
from bus_schemas.messages.wards import Admitted, Discharged
from bus_schemas.site import Site
from bus_schemas.site.file import changed, reference_site
from twin.calendar import DAY, instant
from twin.draws import number_of
from twin.kernel.compiled import NEVER
from twin.kernel.play import play
from twin.sim.opening import opening_state, run_by_staff
from twin.state import Draft, State


def by_simpy(state, seed, until):
    """Each patient's class, joining, end of listing, admission, use of a turn and discharge."""
    rows = {
        subject: [stay.patient_class, stay.admitted, stay.admitted, True, False, NEVER]
        for subject, stay in state.wards.stays.items()
    }
    for name in state.waitlist.queues:
        for subject, joined in state.waitlist.joined(name):
            rows[subject] = [name, joined, NEVER, False, False, NEVER]
    for event in run_by_staff(state, seed, until):
        match event.data:
            case Joined(patient_class=name):
                rows[event.subject] = [name, event.at, NEVER, False, False, NEVER]
            case Left():
                rows[event.subject][2] = event.at
            case Admitted(by_turn=by_turn):
                rows[event.subject][2:5] = event.at, True, by_turn
            case Discharged():
                rows[event.subject][5] = event.at
    return {number_of(subject): row for subject, row in rows.items()}


def by_kernel(state, seed, until):
    names = list(state.site.waitlist.classes)
    return {
        number: [names[patient_class], *rest]
        for patient_class, number, _, *rest in zip(
            *(column.tolist() for column in play(state, seed, until)), strict=True
        )
    }


def configure(state, site, at):
    state.record(Draft(Configured(site=site, origin="simulated", mode="shadow"), at))
    return state


@st.composite
def wards(draw, unit_days):
    """Wards whose stays last a few `unit_days`."""
    days = st.sampled_from([1, 2, 3, 7]).map(lambda count: count * unit_days)
    durations = st.one_of(
        st.fixed_dictionaries(
            {"shape": st.sampled_from(["gamma", "lognormal"]), "mean_days": days, "sd_days": days}
        ),
        st.fixed_dictionaries(
            {"shape": st.sampled_from(["exponential", "fixed"]), "mean_days": days}
        ),
        days.map(
            lambda d: {
                "shape": "histogram",
                "edges_days": [0, d, 2 * d, 3 * d],
                "counts": [2, 0, 1],
            }
        ),
    )
    pools = st.fixed_dictionaries(
        {
            "beds": st.sampled_from([3, 1, 6, 0]),
            "rule": st.sampled_from(["turns", "turns", "priority", "first_come"]),
            "hold": st.booleans(),
            "first_come_above_empty": st.sampled_from([None, 0, 1, 3]),
        }
    )
    theatres = st.fixed_dictionaries(
        {
            "beds": st.sampled_from([None, 6, 2]),
            "rule": st.sampled_from(["turns", "priority", "first_come", "targets"]),
            "hold": st.booleans(),
            "operations_per_weekday": st.sampled_from([[1.5, 0, 2, 0, 1, 0, 0], [1] * 7]),
            "notice_days": st.sampled_from([0, 3]),
            "out_of_turn_share": st.sampled_from([0.5, 0]),
        }
    )
    pools = st.one_of(pools, theatres) if unit_days >= 1 else pools
    classes = st.fixed_dictionaries(
        {
            "pool": st.sampled_from(["one", "one", "one", "two"]),
            "arrivals_per_day": st.sampled_from([0.7, 0.2, 0.4, 0]).map(lambda r: r / unit_days),
            "stay": durations,
            "target_days": days,
            "deadline_days": st.one_of(days, durations, st.sampled_from([0, "none"])),
        }
    )
    return {
        "unit": "ward",
        "pools": {name: draw(pools) for name in ("one", "two")},
        "classes": {name: draw(classes) for name in "abcd"},
    }


def check_from_empty_and_after_a_change(before, after, seed, seconds, begins):
    """The second leg meets other beds, stays and deadlines than its patients began under."""
    start, state = date(2026, 3, 1), State()  # the clocks change on the 29th
    now = instant(start, ZoneInfo("Europe/London"), begins)
    for ward in (before, None, after):
        if ward:
            configure(state, Site(timezone="Europe/London", start=start, waitlist=ward), now)
        now += seconds
        assert by_kernel(state, seed, now) == by_simpy(state, seed, now)


@settings(max_examples=80)
@given(wards(1.0), wards(1.0), st.integers(0, 2**32))
def test_the_kernel_and_the_simpy_ward_agree(before, after, seed):
    check_from_empty_and_after_a_change(before, after, seed, 30 * DAY, time(0))


@settings(max_examples=10)
@given(wards(8 / DAY), wards(8 / DAY), st.integers(0, 2**32))
def test_they_agree_when_much_happens_in_the_same_second(before, after, seed):
    check_from_empty_and_after_a_change(before, after, seed, 300, time(23, 40))


def test_they_agree_on_the_reference_ward_with_its_referrals():
    state = opening_state(changed(reference_site(), {"wards": False}), seed=3)
    until = state.clock + 12 * DAY
    assert by_kernel(state, 3, until) == by_simpy(state, 3, until)
