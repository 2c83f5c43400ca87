import pytest

from bus_schemas.errors import BadInput
from bus_schemas.site import Site
from tests.support.rig import ROOT
from tests.support.sites import reference
from wardtwin.studies import Scenario
from wardtwin.studies.titles import title_of


def applied(*settings):
    return Scenario.from_settings(settings).applied_to(reference())


@pytest.mark.parametrize(("text", "beds"), [("6", 6), ("+2", 6), ("-1", 3), ("+50%", 6)])
def test_a_value_is_absolute_or_relative(text, beds):
    assert applied(f"waitlist.pools.glioma.beds={text}").waitlist.pools["glioma"].beds == beds


@pytest.mark.parametrize(
    ("settings", "title"),
    [
        (["change.stay_days=-0.5"], "With stays 0.5 days shorter"),
        (
            ["change.emergency_demand=+10%", "change.stay_days=1"],
            "With 10% more emergencies and stays 1 day longer",
        ),
        (["waitlist.pools.glioma.beds=6"], "waitlist.pools.glioma.beds=6"),
    ],
)
def test_a_change_is_titled_in_words(settings, title):
    assert title_of(Scenario.from_settings(settings), reference()) == title


def test_a_star_reaches_every_ward_and_a_change_every_weekday():
    site = applied("wards.*.emergency.per_weekday=+10%")
    for name, ward in reference().wards.items():
        expected = [1.1 * rate for rate in ward.emergency.per_weekday]
        assert site.wards[name].emergency.per_weekday == pytest.approx(expected)


def test_a_star_skips_what_lacks_the_table_and_reaches_a_specialtys_patients():
    route = {"per_weekday": [10] * 7, "stay": {"mean_days": 2, "sd_days": 1}}
    site = Site(
        wards={"a": {"emergency": route, "beds": 5}, "b": {"elective": route}, "c": {"group": "G"}},
        groups={"G": {"emergency": route}},
    )
    settings = ["wards.*.emergency.per_weekday=+50%", "wards.*.beds=+1"]
    new = Scenario.from_settings(settings).applied_to(site)
    assert [new.wards["a"].emergency.per_weekday[0], new.groups["G"].emergency.per_weekday[0]] == [
        15,
        15,
    ]
    assert (new.wards["a"].beds, new.wards["b"], new.wards["c"]) == (
        6,
        site.wards["b"],
        site.wards["c"],
    )
    with pytest.raises(BadInput, match="belong to a specialty; change groups"):
        Scenario.from_settings(["wards.c.discharge_chance=-10%"]).applied_to(site)


def test_a_change_counts_from_nothing_on_any_site():
    change = applied("change.stay_days=-0.5", "change.emergency_demand=+10%").change
    assert (change.stay_days, change.emergency_demand) == (-0.5, pytest.approx(1.1))


def test_a_word_needs_no_quotes():
    assert (
        applied("waitlist.pools.shared.rule=priority").waitlist.pools["shared"].rule == "priority"
    )


def test_ranges_multiply():
    settings = ["waitlist.pools.glioma.beds=4..6", "waitlist.referral_share=0..0.2:0.1"]
    swept = Scenario.from_settings(settings).swept()
    assert len(swept) == 9
    assert swept[-1].name == "waitlist.pools.glioma.beds=6, waitlist.referral_share=0.2"
    assert swept[-1].applied_to(reference()).waitlist.beds == 41


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/*.toml")), ids=lambda path: path.stem)
def test_each_example_is_a_scenario_of_the_reference_hospital(path):
    scenario = Scenario.read(path)
    assert scenario.applied_to(reference()) != reference() or path.stem == "agents-on"
    assert scenario.changes


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("waitlist.pools.shared.hlod=false", "did you mean 'hold'"),
        ("waitlst.pools.shared.hold=false", "did you mean 'waitlist'"),
        ("waitlist.pools.glioam.beds=6", "did you mean 'glioma'"),
        ("wards.general_medecine.beds=+2", "did you mean 'general_medicine'"),
        ("waitlist.pools.glioma.bed=+2", "did you mean 'beds'"),
        ("waitlist.pools.shared.rule=+2", "has no number to change"),
        ("waitlist.pools.glioma.beds=-9", "greater than or equal to 0"),
        ("waitlist.pools.glioma.beds=9..4", "LOW..HIGH"),
        ("waitlist.pools.glioma.beds=1..99999999", "more than 200 scenarios"),
        ("change.stay_days=-10%", "give days"),
        ("change.close=general_surgery", "nowhere to go"),
        ("wards.*.transferred.stay.mean_days=+1", "matches nothing"),
        ("hold", "key=value"),
    ],
)
def test_a_mistake_is_named(setting, message):
    with pytest.raises(BadInput, match=message):
        [each.applied_to(reference()) for each in Scenario.from_settings([setting]).swept()]
