"""`wardtwin fit` on real data, and the site file that it writes."""

import json
import re
import tomllib
from datetime import date, timedelta

import pytest

from bus_schemas.errors import BadInput
from bus_schemas.site import Site
from bus_schemas.site.file import read_site, site_from
from tests.support import rig
from tests.support.extracts import imported, rows_of
from tests.support.fits import staff_run
from tests.support.scored import played
from tests.support.sites import queue, small
from twin.fit.fitting import fit
from wardtwin.home import Home
from wardtwin.intake.importing import Files, import_files
from wardtwin.intake.retention import prune
from wardtwin.reports.fit import fit_report, write_site

START = date(2024, 1, 1)
WARD = {
    "emergency": {"per_weekday": [6] * 7, "stay": {"mean_days": 4, "sd_days": 3}},
    "discharge_chance": [1, 1, 1, 1, 1, 1, 0.2],
}


def fit_of(home, **options):
    with home.log() as log:
        return fit(log.events(), log.state(), **options)


def table(site, days, *prefixes):
    rows = rows_of(staff_run(site, 1, days)[0], prefixes, timedelta(minutes=30))
    return [row for row in rows if row.keys() & {"joined", "admitted", "starts"}]


@pytest.fixture(scope="module")
def stays():
    return table(Site(start=START, wards={"w": WARD}), 120, "ward.")


def setting(result, *key):
    return next(each for each in result.settings if each.key == key)


def test_hdhi_gives_a_site_that_runs_and_swings_as_far_as_the_hospital(tmp_path):
    data, out = tmp_path / "data", tmp_path / "hdhi.toml"
    import_files(Home(data), "stays", Files([rig.shared("data/stays/hdhi-stays.csv")]))
    options = ("--data", data, "--out", out, "--through", "2018-07-31", "--json")
    check = json.loads(rig.wardtwin("fit", *options).stdout)["check"]
    found = {each["measure"]: each for each in check["comparisons"]}
    lines = rig.shared("data/census/hdhi-census.csv").read_text().splitlines()[1:]
    held_back = [int(line.split(",")[1]) for line in lines if line >= "2018-08-01"]
    assert found["mean census"]["real"] == pytest.approx(sum(held_back) / len(held_back))
    assert found["mean nights in a bed"]["agrees"]
    swing = found["swing of the census about its weekday means"]
    assert 0.8 < swing["expected"]["value"] / swing["real"] < 1.25
    assert len(check["origins"]) == 3
    assert "times as far" in (tmp_path / "hdhi-report.html").read_text()
    site = read_site(out)
    assert (site.clinic, site.waitlist, site.wards["hospital"].beds) == (None, None, None)
    assert played(tmp_path / "twin", site, "live", 3).log().state().wards.stays


def test_dates_alone_give_the_stay_and_the_slow_day_and_assume_the_hours(stays, tmp_path):
    rows = [row | {k: row[k][:10] for k in ("admitted", "discharged") if k in row} for row in stays]
    result = fit_of(imported(tmp_path, "stays", rows))
    assert 4 in setting(result, "wards", "w", "emergency", "stay").intervals[0]
    assert 0.2 in setting(result, "wards", "w", "discharge_chance").intervals[6]
    assert setting(result, "wards", "w", "emergency", "hours").basis == "assumed"
    assert result.site.wards["w"].discharge_hours is None
    assert result.since > START  # the opening ramp
    assert result.since < result.check.fitted_through < result.through == result.check.through
    assert sum(not each.agrees for each in result.check.comparisons) <= 1


def test_held_back_days_have_no_effect_on_the_fit(stays, tmp_path):
    later = [row for row in stays if row["admitted"] >= "2024-04-01"]
    doubled = stays + [row | {"id": f"x{row['id']}"} for row in later]
    plain, busier = (
        fit_of(imported(tmp_path / name, "stays", rows), through=date(2024, 3, 31))
        for name, rows in (("plain", stays), ("busier", doubled))
    )
    assert plain.site == busier.site.model_copy(update={"fitted": plain.site.fitted})
    assert not any("Admissions were" in note for note in plain.notes)
    assert any("Admissions were" in note for note in busier.notes)


def test_lost_discharges_are_kept_out_of_the_stay(stays, tmp_path):
    rows = [row | {"discharged": ""} if 100 <= n < 110 else row for n, row in enumerate(stays)]
    result = fit_of(imported(tmp_path, "stays", rows, Site(intake={"longest_stay_days": 40})))
    assert 4 in setting(result, "wards", "w", "emergency", "stay").intervals[0]
    assert any(note.startswith("10 stays count as admissions only") for note in result.notes)
    assert result.site.intake.longest_stay_days == 40


def test_any_name_stays_a_name_and_a_rare_unit_borrows_only_from_its_own_hospital(stays, tmp_path):
    names = {300: 'a"]\\ <script>x = 1 #', 301: "shape"}
    rows = [row | {"unit": names.get(index, "w")} for index, row in enumerate(stays)]
    result = fit_of(imported(tmp_path, "stays", rows))
    assert site_from(tomllib.loads(result.text), "the file") == result.site
    assert result.site.wards.keys() == {"w", *names.values()}
    stay = setting(result, "wards", "shape", "emergency", "stay")
    assert (stay.basis, stay.value["mean_days"]) == ("assumed", pytest.approx(4, abs=0.5))
    filled = tomllib.loads(result.text.replace("# beds = ?", "beds = 7"))
    assert [ward["beds"] for ward in filled["wards"].values()] == [7, 7, 7]
    fit_report(result).write(tmp_path / "report.html")
    assert "<script>x" not in (tmp_path / "report.html").read_text()


def test_every_number_of_a_simulated_site_is_marked_and_reads_back(tmp_path):
    result = fit_of(played(tmp_path, small(), "shadow", 16))
    assert site_from(tomllib.loads(result.text), "the file") == result.site
    assert result.site.clinic.costs == small().clinic.costs
    assert list(result.site.waitlist.classes) == list(small().waitlist.classes)
    model = result.text[result.text.index("[clinic]") : result.text.index("[agents]")]
    unmarked = re.sub(r"(# (fitted|assumed).*\n(#  .*\n)*.*)|(.*  # (fitted|assumed).*)", "", model)
    assert "=" not in unmarked


def test_a_waitlist_with_its_stays_becomes_a_ward(tmp_path):
    site = queue(6, 2, 4, 10).model_copy(update={"start": START})
    rows = [row for row in table(site, 200, "waitlist.", "ward.") if "joined" in row]
    result = fit_of(imported(tmp_path, "waitlist", rows, without=["unit", "route"]))
    assert 2 in setting(result, "waitlist", "classes", "all", "arrivals_per_day").intervals[0]
    assert 4 in setting(result, "waitlist", "classes", "all", "stay").intervals[0]
    assert (result.site.waitlist.beds, result.site.wards) == (6, {})
    assert result.site.waitlist.classes["all"].deadline_days == 10


def test_a_list_without_stays_is_fitted_as_far_as_it_goes(tmp_path):
    rows = table(queue(6, 2, 4, 10).model_copy(update={"start": START}), 60, "waitlist.", "ward.")
    rows = [row for row in rows if "joined" in row]
    result = fit_of(imported(tmp_path, "waitlist", rows, without=["unit", "route", "discharged"]))
    assert result.site.waitlist is None
    assert "\n# arrivals_per_day = " in result.text
    assert "It lacks unit, pools.beds.beds, classes.all.stay" in result.notes[0]


def test_todays_list_alone_says_nothing_about_arrivals(tmp_path):
    rows = [{"id": n, "joined": START + timedelta(n), "class": "all"} for n in range(60)]
    with pytest.raises(BadInput, match="nothing to fit"):
        fit_of(imported(tmp_path, "waitlist", rows))


def test_appointments_without_a_clinic_give_shares_and_no_prices(tmp_path):
    rows = table(small(start=START, wards=False, waitlist=False), 28, "clinic.")
    result = fit_of(imported(tmp_path, "appointments", rows))
    assert 0.1059 in setting(result, "clinic", "demand", "cancel_share").intervals[0]
    assert result.site.clinic is None
    assert "# booked_fee = ?" in result.text


def test_pruned_days_are_left_out(stays, tmp_path):
    home = imported(tmp_path, "stays", stays)
    whole = fit_of(home, since=date(2024, 4, 1))
    prune(home, date(2024, 4, 1))
    assert fit_of(home).site == whole.site


def test_an_edited_site_file_is_not_lost(stays, tmp_path):
    result, out = fit_of(imported(tmp_path, "stays", stays[:300])), tmp_path / "site.toml"
    out.write_text("# my beds")
    assert write_site(result, out).read_text() == "# my beds"
    assert write_site(result, out) is None
    with pytest.raises(BadInput, match="cannot write"):
        write_site(result, tmp_path / "nowhere" / "site.toml")
