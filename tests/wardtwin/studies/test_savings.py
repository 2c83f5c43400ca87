"""The estimate of what the plans would save, from an import."""

import pytest

import wardtwin
from agents.policy import quietly
from bus_schemas.site import Site
from tests.support.rig import ROOT
from wardtwin.studies import savings


@pytest.mark.parametrize("group", [None, "general"])
def test_it_says_when_the_saving_needs_groups_that_the_plans_lack(tmp_path, monkeypatch, group):
    monkeypatch.setattr(savings, "RUNS", 2)
    wards = {"Medical": {"beds": 84, "group": group}, "Surgical": {"beds": 46, "group": group}}
    hospital = wardtwin.Hospital(tmp_path, site=Site(timezone="Europe/London", wards=wards))
    hospital.load(stays=ROOT / "examples/extract/stays.csv", as_of="2026-03-04")
    estimate = savings.fitted_savings(hospital.home, quietly)
    assert ("import remap --site" in estimate.sentence()) == (group is None)
