"""A connected hospital that cannot be played is refused in a line that names the key."""

from pathlib import Path

import pytest

from bus_schemas.errors import BadInput
from bus_schemas.site.file import built_in_site, changed, read_site, reference_site
from tests.support.rig import ROOT


def onward(**shares):
    return {"emergency": {"next": shares}}


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        (
            {"wards": {"general_surgery": onward(general_medicine=0.7, general_surgery=0.5)}},
            "wards.general_surgery.emergency.next: the shares add up to 1.2",
        ),
        (
            {
                "wards": {
                    "general_surgery": onward(general_medicine=1),
                    "general_medicine": onward(general_surgery=1),
                }
            },
            "wards.general_medicine.emergency.next: nobody who moves to 'general_surgery' ever",
        ),
        (
            {"wards": {"general_surgery": onward(general_medicin=0.1)}},
            "next: 'general_medicin' is not a group or a ward; did you mean 'general_medicine'?",
        ),
        (
            {"wards": {"general_surgery": onward(rehab=0.1), "rehab": {"beds": 5}}},
            "wards.general_surgery.emergency.next: 'rehab' has no stay",
        ),
        ({"groups": {"g": {}}}, "groups.g: it has no ward"),
        (
            {"groups": {"g": {"wards": ["general_surgery"], "overflow": ["h"]}}},
            "groups.g.overflow: 'h' is not a group or a ward",
        ),
        ({"country": "Atlantis"}, "country: no public holidays are known for 'Atlantis'"),
        ({"country": "GB-XYZ"}, "country: no public holidays are known for 'GB-XYZ'"),
        ({"change": {"close": ["Ward 7"]}}, "change.close: 'Ward 7' is not a ward"),
        (
            {"change": {"close": ["general_surgery"]}},
            "change.close: the patients of 'general_surgery' have nowhere to go",
        ),
        ({"change": {"open": {"new": {"beds": 1, "like": "x"}}}}, "change.open.new.like: 'x'"),
        ({"change": {"form": "2026-01-01"}}, "change.form: is not a setting; did you mean 'from'?"),
    ],
)
def test_the_refusal_names_the_key(changes, said):
    with pytest.raises(BadInput) as refusal:
        changed(reference_site(), changes)
    assert said in str(refusal.value) and "\n" not in str(refusal.value)


def test_one_ward_to_close_needs_no_list():
    site = changed(built_in_site("general"), {"change": {"close": "general_surgery"}})
    assert site.change.close == ("general_surgery",)


def test_the_general_hospital_is_found_by_name_and_can_be_extended(tmp_path):
    (tmp_path / "site.toml").write_text('extends = "general"\nwards.assessment.beds = 40')
    assert read_site(Path("general")).clinic == reference_site().clinic
    assert read_site(tmp_path / "site.toml").wards["assessment"].group == "assessment"


def test_the_large_example_has_600_beds():
    site = read_site(ROOT / "examples/hospitals/600-beds.toml")
    assert sum(ward.beds for ward in site.wards.values()) == 600
