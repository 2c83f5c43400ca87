"""Random connected hospitals, small and short of beds, and the fates of their patients."""

from datetime import date, timedelta

from hypothesis import strategies as st

from bus_schemas.site import Site
from twin.model.network import NEVER

WARDS = ["a", "b", "c", "d", "e"]
LENGTHS = [
    {"mean_days": 1.2, "sd_days": 1},
    {"shape": "fixed", "mean_days": 0.5},
    {"shape": "lognormal", "mean_days": 0.3, "sd_days": 0.3},
    {"shape": "histogram", "edges_days": [0, 1, 4], "counts": [2, 1]},
]
WARD_HOURS = [0] * 9 + [1, 3, 2, 2, 1] + [0] * 10


@st.composite
def hospitals(draw):
    """Each example comes from one drawn seed, so that every feature is often on at once."""
    pick = draw(st.randoms(use_true_random=True))

    def maybe(value, chance=0.6):
        return value if pick.random() < chance else None

    def spell():
        onward = pick.sample(["a", "b", "c", "G"], pick.randint(0, 2))
        return {
            "stay": pick.choice(LENGTHS),
            "onward_stay": maybe(pick.choice(LENGTHS)),
            "next": {name: pick.choice([0.2, 0.4]) for name in onward},
            "waiting_counts": pick.random() < 0.4,
        }

    def route(most):
        stops = pick.sample(["d", "e", "H"], pick.randint(0, 2))
        return spell() | {
            "per_weekday": [pick.uniform(0, most) for _ in range(7)],
            "season": maybe([0.5, 1.5, 1]),
            "via": [{"unit": unit, "share": 0.7, "stay": pick.choice(LENGTHS)} for unit in stops],
        }

    def home():
        return {
            "emergency": route(2),
            "elective": maybe(route(2)),
            "transferred": maybe(spell()),
            "discharge_chance": pick.choice([[1] * 7, [0.9, 1, 1, 1, 1, 0.4, 0]]),
            "discharge_hours": maybe(WARD_HOURS),
        }

    # Each of these weeks has a change of the clocks in one of the zones, and the first has Easter.
    start = pick.choice([date(2026, 3, 27), date(2026, 10, 23), date(2026, 9, 4)])
    groups = {"a": "G", "b": pick.choice(["G", "B"]), "c": maybe("C", 0.8), "d": "H", "e": "H"}
    wards = {
        name: (home() if name in "abc" else {})
        | {
            "beds": pick.randint(0 if name in "de" else 2, 6),
            "beds_from": maybe({start + timedelta(3): pick.randint(0, 6)}, 0.3) or {},
            "escalation_beds": pick.choice([0, 0, 2]),
            "group": groups[name],
        }
        for name in WARDS
    }
    pattern = {"level_sd": 0.2, "daily_sd": 0.1, "holiday": 0.5}
    change = {
        "stay_days": pick.choice([0, -0.7, 0.5]),
        "emergency_demand": 1.2,
        "close": pick.choice([[], ["a"], ["e"]]),
        "open": maybe({"new": {"beds": 2, "like": pick.choice("bc")}}) or {},
        "from": maybe(start + timedelta(2)),
        "through": maybe(start + timedelta(6)),
    }
    visits = {"per_weekday": [2] * 7, "stay": LENGTHS[2]}
    return Site(
        start=start,
        timezone=pick.choice(["Europe/London", "America/Santiago", "Asia/Kolkata"]),
        wards=wards,
        groups={
            "G": home() | {"overflow": ["H", ["c", "b"]], "elective_overflow_steps": 1},
            "H": {},
        },
        emergency=maybe({"to_decision": LENGTHS[2], "not_admitted": maybe(visits)}),
        bookings=maybe({"min_days": 1, "max_days": 4, "withdrawn_share": 0.2}),
        demand=maybe({"emergency": pattern, "elective": pattern, "holidays_like": "Sun"}) or {},
        push_back=maybe({"usual_census": 14, "discharges": 1, "admissions": 0.5}, 0.4),
        change=maybe(change) or {},
        planning={
            "escalate_after_hours": pick.choice([0, 4]),
            "readmitted_share": 0.5,
            "early_discharge_cap_share": 1,
            "postpone_cap_share": 1,
            "postpone_min_days": 1,
            "postpone_max_days": 3,
        },
    )


def fates_in_events(events):
    """By patient, each ward with the instant of entering it, and how and when the stay ended."""
    fates = {}
    for event in events:
        if event.type in ("ward.admitted", "ward.transferred"):
            step = event.data.unit
        elif event.type == "ward.discharged":
            step = event.data.lever or "home"
        elif event.type == "booking.cancelled" and event.data.reason == "no_bed":
            step = "cancelled"
        else:
            continue
        fates.setdefault(event.subject, []).append((step, event.at))
    return fates


def fates_in_result(result, after):
    """The same from the kernel, of what happened after an instant."""
    steps = [(spell.stay, result.units[spell.unit], spell.began) for spell in result.spells]
    for row, stay in enumerate(result.stays):
        if stay.cancelled:
            steps.append((row, "cancelled", stay.decided))
        elif stay.discharged != NEVER:
            end = (
                "early_discharge"
                if stay.sent_early
                else "transfer_out"
                if stay.sent_away
                else "home"
            )
            steps.append((row, end, stay.discharged))
    fates = {}
    for row, step, at in steps:
        if at > after:
            fates.setdefault(f"{result.stays.number[row]:016x}", []).append((step, int(at)))
    return fates
