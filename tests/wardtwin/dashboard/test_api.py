"""The JSON API, over logs that are made for each case."""

import asyncio
import json
import re
from datetime import UTC, date, datetime, timedelta
from itertools import islice

import pytest

from bus_schemas.messages.actions import Lapsed
from bus_schemas.messages.configuration import AgentSetup, Configured
from bus_schemas.messages.emergency import EmergencyArrived, EmergencyDecided, EmergencyLeft
from bus_schemas.messages.intake import FeedHeard, FeedQuiet
from bus_schemas.messages.waitlist import Joined
from bus_schemas.messages.wards import Admitted, CensusTaken, Discharged
from bus_schemas.site import Site
from tests.support.hospitals import command
from tests.support.pages import served
from tests.support.rig import wait_for
from tests.support.sites import queue
from twin.calendar import DAY
from twin.state import Draft
from wardtwin.dashboard.routes import STATIC
from wardtwin.dashboard.shared import Shared
from wardtwin.home import Home

NOON = datetime(2025, 3, 3, 12, tzinfo=UTC)
AT = int(NOON.timestamp())
IN_BED, LISTED = "a" * 32, "b" * 32


def real(home, site, *drafts):
    """A client of the dashboard of a real hospital with these events."""
    agents = {"planner": AgentSetup(policy="threshold")}
    with home.sequencer() as sequencer:
        sequencer.record(
            Draft(Configured(site=site, origin="real", mode="shadow", agents=agents), AT)
        )
        for draft in drafts:
            sequencer.record(draft)
        sequencer.commit()
    return served(home)


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path)


@pytest.fixture
def client(home):
    with real(
        home,
        queue(beds=1, arrivals_per_day=0.1, mean_days=5),
        Draft(Admitted(unit="ward", patient_class="all", bed="bay 7"), AT + 60, IN_BED),
        Draft(Joined(patient_class="all"), AT + 120, LISTED),
    ) as client:
        yield client


def test_real_patients_are_behind_a_token_of_their_own(client, home):
    described = client.get("/openapi.json").json()["paths"]
    assert [path for path in described if set(described[path]) != {"get"}] == ["/api/responses"]
    paths = []
    for path in described.keys() - {"/api/stream"}:
        table = [
            p["schema"] for p in described[path]["get"].get("parameters", []) if p["in"] == "path"
        ]
        names = re.findall(r'"(\w+)"', "".join(re.findall(r'"enum": (\[.*?\])', json.dumps(table))))
        paths += [path.format(table=name) for name in names or [""]]
    assert len(paths) == 18

    for path in paths:
        for token in ("", home.secret("web.token")):
            answer = client.get(f"{path}?patient_class=all", headers={"X-Patient-Token": token})
            assert answer.status_code == (403 if "/patients/" in path else 200), answer.text
            assert not re.search(f"{IN_BED}|{LISTED}|bay 7", answer.text)
        if "/patients/" in path:
            answer = client.get(path, headers={"X-Patient-Token": home.secret("patients.token")})
            assert (IN_BED if "stays" in path else LISTED) in answer.text


def test_an_erased_patient_leaves_the_page_at_every_moment(client, home):
    client.headers["X-Patient-Token"] = home.secret("patients.token")
    paths = ("/api/patients/stays", "/api/patients/stays?at=2025-03-03T12:01:30")
    assert all(IN_BED in client.get(path).text for path in paths)
    command("log", "erase", IN_BED, "--data", home.path)
    for answer in map(client.get, paths):
        assert answer.status_code in (200, 404) and IN_BED not in answer.text


def test_a_pruned_day_is_not_shown_as_empty(home):
    stay = Draft(Admitted(unit="ward"), AT, IN_BED), Draft(Discharged(unit="ward"), AT + 60, IN_BED)
    with real(home, Site(), *stay, Draft(Admitted(unit="ward"), AT + 3 * 86_400, LISTED)) as client:
        command("log", "prune", "--before", "2025-03-05", "--data", home.path)
        assert "pruned" in client.get("/api/view?at=2025-03-03T12:00").json()["detail"]
        assert client.get("/api/view?at=2025-03-06T12:00").json()["beds"]["total"]["occupied"] == 1


def test_moments_and_questions_that_cannot_be_answered_say_why(client):
    def occupied(at):
        return client.get("/api/view", params={"at": at}).json()["beds"]["total"]["occupied"]

    assert (occupied("2025-03-03T12:00"), occupied("2025-03-03T13:01:30+01:00")) == (0, 1)
    assert occupied("9999-12-31T23:59") == 1
    assert client.get("/api/view?at=0001-01-01T00:00").json() == {
        "detail": "the data begins later, on 2025-03-03"
    }
    assert client.get("/api/view?at=yesterday").status_code == 422
    assert client.get("/api/estimate?patient_class=all&within_days=nan").status_code == 422
    unknown = client.get("/api/estimate?patient_class=other").json()
    assert unknown["p_admit"] is None and "no such class" in unknown["reason"]


def test_a_quiet_feed_and_a_silent_agent_show(home):
    census = CensusTaken(date=date(2025, 3, 3), occupied=0, units={})
    quiet = Draft(FeedHeard(), AT), Draft(FeedQuiet(since=NOON), AT + 7200)
    lapse = Draft(census, AT + 43_200), Draft(Lapsed(agent="planner"), AT + 43_200, cause="twin-4")
    with real(home, Site(), *quiet, *lapse) as client:
        view = client.get("/api/view").json()
    assert (view["feed"]["stale"], view["feed"]["last_heard"]) == (True, "2025-03-03T12:00:00Z")
    assert (view["agents"][0]["state"], view["agents"][0]["missed"]) == ("silent", 1)
    assert view["planner"]["advice"]["missing"] == "the planner did not answer in time"
    assert view["beds"] is view["clinic"] is view["waitlist"] is None


def test_a_reported_census_with_a_gap_has_no_total(home):
    units = {"east": 92.0, "west": 92.5}
    census = CensusTaken(
        date=NOON.date(), occupied=92.25, units=units, basis="percent", missing=("north",)
    )
    with real(home, Site(), Draft(census, AT + 43_200)) as client:
        beds = client.get("/api/view").json()["beds"]
        assert client.get("/api/tables/units.csv").text.count('"percent"') == 2
    assert (beds["measure"], beds["census_of"], beds["total"]) == ("percent", "2025-03-03", None)
    assert [unit["level"] for unit in beds["units"]] == ["above_safe", "room"]


def test_nobody_waits_for_a_bed_only_if_the_data_ever_shows_someone_waiting(tmp_path):
    def boarders(waited):
        earlier = (
            Draft(EmergencyArrived(), AT, IN_BED),
            Draft(EmergencyDecided(), AT + 60, IN_BED),
            Draft(EmergencyLeft(outcome="admitted"), AT + 60 + waited, IN_BED),
        )
        now = Draft(EmergencyArrived(), AT + 3 * DAY, LISTED)
        with real(Home(tmp_path / str(waited)), Site(), *earlier, now) as client:
            return client.get("/api/view").json()["emergency"]["boarders"]

    assert (boarders(0), boarders(3600)) == (None, 0)


def test_the_flows_are_those_of_the_day_though_no_census_was_taken(home):
    stay = Draft(Admitted(unit="a"), AT + 5, IN_BED), Draft(Discharged(unit="a"), AT + 60, IN_BED)
    with real(home, Site(), *stay, Draft(Admitted(unit="a"), AT + DAY + 60, LISTED)) as client:
        for query, flows in (("", (1, 0)), ("?at=2025-03-03T15:10", (1, 1))):
            (unit,) = client.get(f"/api/view{query}").json()["beds"]["units"]
            assert (unit["admitted_today"], unit["discharged_today"]) == flows


def test_a_past_month_without_patients_has_nobody_in_a_bed(home):
    stay = Draft(Admitted(unit="a"), AT, IN_BED), Draft(Discharged(unit="a"), AT + 60, IN_BED)
    with real(home, Site(), *stay, Draft(Admitted(unit="a"), AT + 90 * DAY, LISTED)) as client:
        assert client.get("/api/view?at=2025-05-01T08:00").json()["beds"]["total"]["occupied"] == 0


def test_a_look_back_before_the_data_is_complete_points_to_where_it_is(home):
    days = [NOON.date() + timedelta(n) for n in range(4)]
    censuses = (
        Draft(CensusTaken(date=day, occupied=0, units={}, complete=n > 1), AT + 43_200 + n * DAY)
        for n, day in enumerate(days)
    )
    with real(home, Site(), *censuses) as client:
        view = client.get("/api/view?at=2025-03-04T08:00").json()
    feed = view["feed"]
    assert (feed["last_complete_day"], feed["next_complete_day"]) == (None, "2025-03-05")
    assert view["planner"]["missing"] == "the data covers this time only in part"


def test_viewers_share_one_computation_which_waits_for_the_first():
    rounds = []

    async def fifty(shared):
        return set(await asyncio.gather(*(shared.get() for _ in range(50))))

    def compute():
        rounds.append(None)
        return len(rounds)

    lasting, brief = Shared(compute, 3600), Shared(compute, 0)
    assert not rounds
    assert asyncio.run(fifty(lasting)) == asyncio.run(fifty(lasting)) == {1}
    wait_for(lambda: brief.refresh().result() > 2)


def test_imported_history_gets_the_forecast_of_the_command(home, tmp_path):
    days = [NOON.date() + timedelta(n) for n in range(120)]
    rows = [f"{day},{100 + 3 * day.weekday() + day.day % 5}" for day in days]
    (tmp_path / "census.csv").write_text("\n".join(["date,occupied", *rows]))
    command("import", "census", tmp_path / "census.csv", "--data", home.path)
    with served(home) as client:
        planner = client.get("/api/view").json()["planner"]
    expected = json.loads(command("forecast", "--json", "--data", home.path))
    assert planner["fans"][0]["nights"] == expected["total"]["nights"]
    assert planner["advice"]["units"] and not planner["advice"]["logged"]


def test_a_brief_stream_does_not_repeat_a_view(client):
    with client.stream("GET", "/api/stream?brief=true") as stream:
        first, kind, second = islice(filter(None, stream.iter_lines()), 3)
    assert json.loads(first.removeprefix("data:"))["beds"] and kind == "event: aged"
    assert len(second) < 100 and json.loads(second.removeprefix("data:"))["twin_running"]


def test_an_empty_table_has_its_header(client):
    assert client.get("/api/tables/providers.csv").text.startswith('\ufeff"provider","session",')
    assert client.get("/api/tables/forecast.csv").text.startswith('\ufeff"date","unit",')


def test_the_page_loads_every_module_at_once_whatever_its_address(client):
    page = client.get("/?at=tuesday").text
    assert set(re.findall(r'static/(\w+\.js)"', page)) == {js.name for js in STATIC.glob("*.js")}
