import pytest

from bus_schemas.errors import BadInput
from bus_schemas.site import Site
from bus_schemas.site.file import built_in_text, read_site, reference_site


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        path = tmp_path / "site.toml"
        path.write_text(text, encoding=encoding)
        return read_site(path)

    return read


def test_the_printed_reference_site_reads_back(read):
    assert read(built_in_text()) == reference_site()
    assert read(built_in_text().replace("\n", "\r\n"), "utf-8-sig") == reference_site()


def test_a_site_survives_the_log():
    site = reference_site()
    assert Site.model_validate_json(site.model_dump_json(exclude_none=True)) == site


def test_extending_changes_only_what_is_named(read):
    site = read('extends = "reference"\nclinic = false\nwaitlist.pools.glioma.beds = 6')
    assert site.clinic is None
    assert site.waitlist.beds == 41
    assert site.waitlist.classes == reference_site().waitlist.classes


def test_a_site_of_its_own_borrows_no_unit(read):
    site = read("[wards.east]\nbeds = 20")
    assert (site.clinic, site.waitlist, site.wards["east"].emergency) == (None, None, None)


def test_a_new_shape_replaces_the_whole_distribution(read):
    site = read(
        'extends = "reference"\n'
        'waitlist.classes.glioma.stay = { shape = "exponential", mean_days = 3 }'
    )
    assert site.waitlist.classes["glioma"].stay.sd_days is None


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("clinic.slot_minuts = 20", "slot_minuts: is not a setting; did you mean 'slot_minutes'"),
        ("waitlist.pools.glioma.Beds = 2", "glioma.Beds: is not a setting; did you mean 'beds'"),
        ("waitlist.classes.glioma.stay.mean = 2", "did you mean 'mean_days'"),
        ("waitlist.pools.glioma.beds = -1", "glioma.beds: .* greater than or equal to 0"),
        ("waitlist.pools.glioma.beds = true", "glioma.beds: .*integer"),
        ("waitlist.classes.glioma.pool = 'icu'", "classes.glioma.pool is 'icu': use one of glioma"),
        ("waitlist.classes.new.pool = 'glioma'", "classes.new.stay: is missing; add it"),
        ("planning.safe_share = 85", "safe_share: is a share, so at most 1"),
        ("wards.general_surgery.elective.per_weekday = 11", "per_weekday: is a list"),
        ("timezone = 'London'", "timezone: 'London' is not a time zone"),
        ("name = 'a/#'", "name: it names MQTT topics"),
        ("clinic.demand.late_share = 0.99", "early_share and late_share must add up"),
        ("clinic = [", "is not TOML"),
    ],
)
def test_an_error_names_the_key_and_the_fix(read, line, message):
    with pytest.raises(BadInput, match=message):
        read(f'extends = "reference"\n{line}')


def test_a_missing_or_huge_file_is_named(read, tmp_path):
    with pytest.raises(BadInput, match=r"cannot read .*nowhere"):
        read_site(tmp_path / "nowhere.toml")
    with pytest.raises(BadInput, match="the limit of a site file"):
        read("#" * 600_000)


@pytest.mark.parametrize(
    "text",
    [
        "a." * 20_000 + "a = 1",
        '"a" . ' * 6000 + "a = 1",
        "[" + "'a'." * 10_000 + "a]",
        "x = { " + "a." * 20_000 + "a = 1 }",
    ],
    ids=["bare", "quoted", "table", "inline"],
)
def test_a_key_of_very_many_parts_is_refused_before_it_is_parsed(tmp_path, text):
    (tmp_path / "site.toml").write_text(text)
    with pytest.raises(BadInput, match="at most 20 parts"):
        read_site(tmp_path / "site.toml")
