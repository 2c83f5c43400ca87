"""The closed-loop benchmark's wards and planners, against the twin's own."""

from functools import partial

import numpy as np
import pytest

from agents.planner.history import COLUMNS, last_complete_day, unit_histories
from benchmarks import planner_closed_loop as loop
from benchmarks.fast_wards import FastWard, Patients
from bus_schemas.messages.configuration import AgentSetup, Configured
from bus_schemas.site.file import changed
from replay.unlogged import run_unlogged
from twin.calendar import DAY, instant
from twin.state import Draft, State

DAYS, SEED = 56, 3


@pytest.mark.parametrize("policy", ["bed_count", "paper"])
def test_the_stand_in_plays_the_same_days_as_the_twin(policy, monkeypatch):
    tight = {"general_medicine": {"beds": 190}, "general_surgery": {"beds": 102}}
    planning = {"postpone_cost": 0.0, "transfer_cost": 4}
    site = changed(loop.SITE, {"clinic": False, "waitlist": False, "wards": tight})
    site = changed(site, {"planning": planning})
    monkeypatch.setattr(loop, "SITE", site)
    monkeypatch.setattr(loop, "BEDS", {unit: ward.beds for unit, ward in site.wards.items()})

    state, opens = State(), instant(site.start, site.zone)
    agents = {"planner": AgentSetup(policy=policy)}
    state.record(
        Draft(Configured(site=site, origin="simulated", mode="live", agents=agents), opens)
    )
    for _ in run_unlogged(state, SEED, opens + DAYS * DAY):
        pass
    twins = unit_histories(state, last_complete_day(state))

    rule = partial(loop.by_bed_count, site.planning) if policy == "bed_count" else loop.by_paper
    wards = {
        unit: FastWard(Patients(site, unit, SEED, site.start, DAYS + 7)) for unit in site.wards
    }
    for day in range(1, DAYS):
        for unit, levers in rule(wards, day, since=0).items():
            wards[unit].carry_out(day, levers)

    for unit, ward in wards.items():
        ours, theirs = ward.history(DAYS), twins[unit]
        for column in set(COLUMNS) - {"at_huddle"}:
            np.testing.assert_array_equal(ours[column], theirs[column], f"{unit} {column}")
        np.testing.assert_array_equal(ours.by_nights, theirs.by_nights)
    for lever in ("early", "postponed", "returned", *["sent_away"] * (policy == "bed_count")):
        assert sum(history[lever].sum() for history in twins.values()) > 0, lever
