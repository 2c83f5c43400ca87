"""Imports: all or nothing, overlapping, undone, and mapped."""

import csv
from datetime import date

import pytest

from bus_schemas.errors import BadInput
from bus_schemas.site.file import read_site
from replay.log.history import standing_imports
from tests.support.logs import bodies, events, recorded
from tests.support.reading import at
from tests.support.real_data import census, day, load, site, state, steady, timelines
from tests.support.rig import shared
from twin.model.capacity import beds_on
from wardtwin.home import Home
from wardtwin.intake.importing import Files, import_files
from wardtwin.intake.pseudonyms import pseudonyms_of
from wardtwin.intake.work import Remap, Undo
from wardtwin.intake.write_queue import submit

WARDS = """id,admitted,discharged,unit,route
1,2024-01-01 10:00,2024-01-03 10:00,North 1,X1
2,2024-01-01 11:00,2024-01-04 10:00,NORTH 2,elective
3,2024-01-01 12:00,2024-01-02 10:00,Maternity,X1
4,2024-01-02 12:00,2024-01-03 10:00,north 1,X1
"""
WAITLIST = {
    "unit": "neuro",
    "pools": {"all": {"beds": 2}},
    "classes": {
        "routine": {
            "pool": "all",
            "arrivals_per_day": 0.2,
            "deadline_days": 30,
            "stay": {"mean_days": 5, "sd_days": 2},
        }
    },
}


def test_hdhi_gives_its_published_census(home):
    import_files(home, "stays", Files([shared("data/stays/hdhi-stays.csv")], site()))
    with shared("data/census/hdhi-census.csv").open() as file:
        expected = {date.fromisoformat(r["date"]): int(r["census"]) for r in csv.DictReader(file)}
    complete = census(home, complete=True)
    assert {each: complete[each] for each in expected} == expected
    assert date(2017, 4, 21) <= min(complete) and max(complete) == date(2019, 3, 31)


def test_mimic_gives_the_same_stays_from_its_table_and_from_fhir(tmp_path):
    table, fhir = Home(tmp_path / "table"), Home(tmp_path / "fhir")
    zone = {"timezone": "America/New_York"}
    admissions = shared("data/stays/mimic-iv-demo/admissions.csv.gz")
    assert import_files(table, "stays", Files([admissions], site(**zone))).new == 275
    assert sum(census(table).values()) == 1874

    classes = dict.fromkeys(["EMER", "OBSENC", "AMB", "SS"], True)
    encounters = [shared("data/fhir/mimic-iv-demo/MimicEncounter.ndjson.gz")]
    unmapped = import_files(fhir, "fhir", Files(encounters, site(**zone)), dry_run=True)
    assert sum(unmapped.left_out.values()) == 275
    assert unmapped.new == 0 and "these 119 are not taken for visits" in unmapped.notes[0]
    assert any("class EMER" in cause for cause in unmapped.left_out)
    import_files(fhir, "fhir", Files(encounters, site(intake={"classes": classes}, **zone)))

    def stays(home):
        known = timelines(events(home, "ward.admitted", "ward.discharged")).values()
        return sorted((steps[0][1], steps[-1][1], len(steps)) for steps in known)

    assert stays(fhir) == stays(table)
    assert sum(census(fhir).values()) == 1874


def test_an_overlapping_extract_adds_only_what_is_new_or_corrected(home, tmp_path):
    load(home, "stays", steady(range(30), as_of=29))
    before = bodies(home)
    assert load(home, "stays", steady(range(30), as_of=29)).number is None
    assert bodies(home) == before

    tomorrow = steady(range(20, 31), as_of=30).replace(f"V20x0,{day(20)}", f"V20x0,{day(19)}")
    summary = load(home, "stays", tomorrow)
    assert (summary.new, summary.changed, summary.known) == (20, 21, 179)
    added = [event.type for event in events(home)[len(before) :]]
    assert added.count("ward.admitted") == added.count("ward.discharged") == 20
    assert added.count("timeline.corrected") == added.count("census.restated") == 1
    assert census(home) == {day(n): [20, 35, 45][n] if n < 3 else 50 + (n == 19) for n in range(30)}


def test_an_older_extract_reopens_no_stay(home):
    load(home, "stays", steady(range(30), as_of=29))
    whole = census(home)
    load(home, "stays", steady(range(20), as_of=19))
    assert census(home) == whole


def test_undo_restores_what_was_known_before(home):
    load(home, "stays", steady(range(30), as_of=29))
    before = census(home), census(home, complete=True), state(home).wards.stays
    load(home, "stays", steady(range(25, 40), per_day=25))
    assert census(home) != before[0]
    submit(home, Undo())
    assert (census(home), census(home, complete=True), state(home).wards.stays) == before

    load(home, "stays", steady(range(25, 40)))
    assert census(home, complete=True) == {day(n): 50 for n in range(14, 40)}
    submit(home, Undo())
    submit(home, Undo())
    assert not census(home) and not timelines(events(home)) and not state(home).census.days
    with home.log() as log:
        assert not standing_imports(log)
    with pytest.raises(BadInput, match="no import to undo"):
        submit(home, Undo())


def test_a_dry_run_reports_the_same_and_changes_nothing(home):
    assert load(home, "stays", WARDS, dry_run=True).new == 4
    assert not home.path.exists()
    load(home, "stays", steady(range(5)))
    before = bodies(home)
    rehearsed = load(home, "stays", WARDS, dry_run=True)
    assert bodies(home) == before
    done = load(home, "stays", WARDS)
    assert rehearsed == done.model_copy(update={"dry_run": True})


def test_a_refused_import_leaves_nothing(home):
    load(home, "stays", WARDS)
    before = bodies(home)
    names = "\n".join(f"{n},2024-01-01,,Patient {n}" for n in range(10, 2100))
    with pytest.raises(BadInput, match="over 2,000 locations"):
        load(home, "stays", f"id,admitted,discharged,unit\n{names}")
    with pytest.raises(BadInput, match="timezone"):
        load(home, "stays", steady(range(3)), timezone="Asia/Kolkata")
    (home.path / "secrets" / "pseudonym.key").unlink()
    with pytest.raises(BadInput, match="put back the key"):
        load(home, "stays", WARDS)
    assert bodies(home) == before


def test_real_data_does_not_go_into_a_simulated_log(tmp_path):
    with pytest.raises(BadInput, match="holds a simulated hospital"):
        load(recorded(tmp_path), "stays", WARDS)


def test_the_starter_file_maps_groups_and_excludes(home):
    starter = load(home, "stays", WARDS).starter_file
    assert state(home).census.days[day(1)].units.keys() == {"North 1", "NORTH 2", "Maternity"}
    text, before = starter.read_text(), timelines(events(home))
    assert "\nname =" not in text  # the first import has fixed it
    assert '"North 1" = "North 1" # 2' in text and 'X1 = "other" # 3' in text
    submit(home, Remap(site=read_site(starter)))
    assert timelines(events(home)) == before

    for old, new in [("North 1", '"north"'), ("NORTH 2", '"north"'), ("Maternity", "false")]:
        text = text.replace(f'= "{old}"', f"= {new}")
    starter.write_text(text.replace('= "other"', '= "emergency"'))
    submit(home, Remap(site=read_site(starter)))
    assert census(home) == {day(0): 2, day(1): 3, day(2): 1, day(3): 0}
    north = state(home).census.days[day(0)].units["north"]
    assert (north.occupied, north.admissions, north.electives) == (2, 2, 1)

    later = load(home, "stays", WARDS + "5,2024-01-04 12:00,,Annexe,X1")
    assert later.new_words == [("locations", "Annexe")] and later.starter_file is None
    assert later.left_out == {"no location counts as a bed (intake.locations)": 1}


def test_transfers_move_a_stay_within_its_bounds(home):
    load(home, "stays", "id,admitted,discharged\n1,2024-01-01 10:00,2024-01-04 10:00")
    rows = """id,unit,entered,left
1,ED,2024-01-01 06:00,2024-01-01 09:00
1,ICU,2024-01-01 09:00,2024-01-02 09:00
1,North,2024-01-02 09:00,2024-01-04 10:05
2,ED,2024-01-02 06:00,2024-01-02 09:00
2,North,2024-01-02 09:00,
"""
    load(home, "transfers", rows)
    assert list(timelines(events(home)).values()) == [
        [
            ("admitted", "01-01 10:00", "ICU"),
            ("transferred", "01-02 09:00", "North"),
            ("discharged", "01-04 10:00", "North"),
        ],
        [("admitted", "01-02 09:00", "North")],
    ]


def test_a_reported_census_comes_first_and_missing_days_stay_missing(home):
    load(home, "stays", steady(range(5)))
    counted = census(home)
    load(home, "census", "date,A,B\n2023-12-30,3,4\n2024-01-02,30,\n2024-01-20,5,6\n")
    assert census(home) == counted | {day(-2): 7, day(1): 30, day(19): 11}
    assert state(home).census.days[day(1)].missing == ("B",)
    assert load(home, "census", "date,A,B\n2024-01-20,5,7\n").changed == 1
    assert census(home)[day(19)] == 12
    submit(home, Undo())
    submit(home, Undo())
    assert census(home) == counted


def test_capacity_adds_up_grouped_locations_and_can_be_undone(home):
    grouped = site(intake={"locations": {"N1": "north", "N2": "north"}})
    rows = "date,unit,beds\n2024-01-01,N1,10\n2024-01-01,N2,12\n2024-02-01,N2,8"
    load(home, "census", "date,N1,N2\n2024-01-01,80.1%,90.3%", site=grouped)
    assert load(home, "capacity", rows).restated_days == 0
    assert census(home) == {day(0): 85.2}
    assert [beds_on(state(home), "north", day(n)) for n in (0, 40)] == [22, 18]
    submit(home, Undo())
    assert beds_on(state(home), "north", day(40)) is None


def test_only_a_later_waitlist_asks_the_predictor(home):
    ward = site(waitlist=WAITLIST, agents={"planner": "off", "delay": "class_average"})
    header = "id,class,joined,admitted\n"
    load(
        home,
        "waitlist",
        header + "a,Routine,2024-01-01,2024-01-05\nb,routine,2024-01-06,",
        site=ward,
    )
    assert not events(home, "action.settled")
    load(home, "waitlist", header + "b,routine,2024-01-06,2024-01-07\nc,routine,2024-01-07,")
    (settled,) = events(home, "action.settled")
    assert [settled.subject] == list(state(home).waitlist.queues["routine"])

    summary = load(home, "waitlist", header + "d,routine,2024-01-09,")
    assert "1 earlier listings are not on this list" in summary.remarks[0]
    assert len(state(home).waitlist.queues["routine"]) == 1
    with pytest.raises(BadInput, match="no class urgent: the site file's are routine"):
        load(home, "waitlist", header + "e,urgent,2024-01-09,")


def test_appointments_with_dates_only_carry_earlier_attendance(home):
    rows = """appointment id,patient id,booked,appointment date,status
1,p,2024-01-01 09:00,2024-01-02,no show
2,p,2024-01-02 09:00,2024-01-03,attended
3,p,2024-01-04 16:00,2024-01-04,attended
"""
    load(home, "appointments", rows)
    traits = [event.data.traits for event in events(home, "clinic.booked")]
    assert [(t["earlier_kept"], t["earlier_missed"]) for t in traits] == [(0, 0), (0, 0), (1, 1)]
    assert len(events(home, "clinic.closed")) == 3 and not state(home).clinic.sessions
    assert {"times", "providers"} <= set(events(home, "import.finished")[0].data.lacks)

    load(
        home,
        "appointments",
        rows.replace("no show", "attended") + "4,q,2024-01-01,2024-01-03,no show",
    )
    outcomes = [steps[-1][0] for steps in timelines(events(home)).values()]
    assert outcomes == ["visit_started"] * 3 + ["no_show"]
    assert len(events(home, "clinic.closed")) == 3 and not state(home).clinic.sessions


def test_a_waitlist_keeps_its_rows_order_and_is_as_of_its_day(home):
    rows = "\n".join(f"{number},routine,2024-01-04" for number in range(8))
    load(home, "waitlist", f"id,class,joined\n{rows}")
    load(home, "waitlist", f"id,class,joined\n{rows}", as_of=day(6))
    listings = [pseudonyms_of(home).of("listing", str(number)) for number in range(8)]
    assert list(state(home).waitlist.queues["routine"]) == listings
    assert state(home).clock == at("2024-01-08T00:00")


def test_a_waitlist_with_discharges_gives_stays_unless_the_ward_has_its_own(home, tmp_path):
    rows = "id,class,joined,admitted,discharged\na,routine,2024-01-01,2024-01-02,"
    load(home, "waitlist", rows)
    ((subject, stay),) = state(home).wards.stays.items()
    assert (stay.route, stay.patient_class) == ("waitlist", "routine")
    assert subject == events(home, "waitlist.joined")[0].subject

    both = Home(tmp_path / "both")
    ward = site(waitlist=WAITLIST, agents={"planner": "off", "delay": "off"})
    load(both, "stays", "id,unit,admitted,discharged\nV1,Neuro,2024-01-02,", site=ward)
    assert "left out" in load(both, "waitlist", rows).remarks[0]
    assert state(both).wards.occupied() == {"neuro": 1}


def test_the_quick_way_for_large_extracts_writes_the_same_log(tmp_path, monkeypatch):
    usual, quick = Home(tmp_path / "usual"), Home(tmp_path / "quick")
    (quick.folder("secrets") / "pseudonym.key").write_text(usual.secret("pseudonym.key"))
    rows = WARDS + "5,2024-03-30 12:00,2024-04-02 12:00,Süd\\2,X1"
    load(usual, "stays", rows, timezone="Europe/London")
    monkeypatch.setattr("wardtwin.intake.loading.BULK_FACTS", 0)
    load(quick, "stays", rows, timezone="Europe/London")
    assert bodies(quick) == bodies(usual)
