"""The rule for `--site`: what the file sets holds, and the rest is as logged."""

import pytest

from bus_schemas.site import Site
from bus_schemas.site.file import reference_site
from twin.state import State
from wardtwin import BadInput, Hospital
from wardtwin.api.census import census_rows
from wardtwin.api.directory import under_site

pytestmark = pytest.mark.xdist_group("api")


def test_a_file_with_one_setting_changes_that_alone():
    logged = State(site=reference_site())
    site = under_site(logged, Site.model_validate({"planning": {"postpone_cost": 77}})).site
    assert site.planning.postpone_cost == 77
    assert site.model_copy(update={"planning": logged.site.planning}) == logged.site
    assert logged.site == reference_site()


def test_a_waitlist_replaces_the_logged_one_with_all_its_pools():
    ward = reference_site().waitlist.model_dump(exclude_none=True)
    ward["pools"] = {"one": {"beds": 41}}
    for each in ward["classes"].values():
        each["pool"] = "one"
    given = Site.model_validate({"timezone": "Asia/Tokyo", "waitlist": ward})
    site = under_site(State(site=reference_site()), given).site
    assert site.waitlist == given.waitlist
    assert (site.timezone, site.wards) == (reference_site().timezone, reference_site().wards)


def test_waits_and_plan_answer_under_the_file_and_leave_the_log(simulated, tmp_path):
    site = tmp_path / "site.toml"
    site.write_text('extends = "reference"\nwaitlist.pools.glioma.beds = 12\n')
    before = simulated.waits("glioma").p_admit.item()
    assert Hospital(simulated.home.path, site=site).waits("glioma").p_admit.item() > before + 0.2
    site.write_text("wards.general_medicine.beds = 77")
    trial = Hospital(simulated.home.path, site=site)
    assert trial.waits("glioma").p_admit.item() == before
    assert set(trial.forecast().query("unit == 'general_medicine'").capacity) == {77}


def test_an_empty_table_keeps_its_columns_and_types(hospital, tmp_path):
    empty = Hospital(tmp_path)
    with pytest.raises(BadInput, match="there is no log"):
        empty.census()
    with empty.home.sequencer():
        pass
    assert empty.census().empty and empty.census().dtypes.equals(hospital.census().dtypes)
    census_rows([]).write(tmp_path / "census.csv")
    assert (tmp_path / "census.csv").read_text(
        "utf-8-sig"
    ) == '"date","unit","occupied","complete"\n'
