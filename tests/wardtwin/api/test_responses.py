"""Responses to advice, from Python, the command line and the page's API."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, timedelta

import pytest

import wardtwin
from bus_schemas.messages.responses import Responded
from replay.log.history import history_of
from tests.support.hospitals import BEDS, LAST_DAY, command, invented_stays
from tests.support.pages import served
from tests.support.scored import played
from tests.support.sites import small
from twin.history.responses import done_before
from twin.state import Draft, State
from twin.state.fold.responses import REMEMBERED_RESPONSES
from wardtwin.intake.retention import prune
from wardtwin.intake.write_queue import WriteQueue

pytestmark = pytest.mark.xdist_group("api")
LEVER, STAFF = "transfers", "not enough staff"
MIDNIGHT = datetime(2025, 5, 1, tzinfo=UTC)


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    hospital = wardtwin.Hospital(tmp_path_factory.mktemp("crowded"))
    hospital.load(stays=invented_stays(), capacity=BEDS.assign(beds=5), as_of=LAST_DAY.date())
    return hospital


@pytest.fixture
def full(crowded, tmp_path):
    return wardtwin.Hospital(shutil.copytree(crowded.home.path, tmp_path / "data"))


def head(hospital):
    with hospital.log as log:
        return log.head


def test_a_response_is_to_the_plan_that_was_shown_and_can_be_corrected(full):
    shown = full.plan()
    advised = shown.set_index("unit")[LEVER]["medical"]
    assert advised > 1
    assert full.respond("medical", LEVER, "done").done.tolist() == [advised]
    words = ("Medical", LEVER, "Partly", "--done", 1, "--reason", "Not enough staff")
    told = json.loads(command("respond", *words, "--data", full.home.path, "--json"))
    assert full.responses().to_numpy().tolist() == [
        [MIDNIGHT, "medical", LEVER, advised, "partly", 1, STAFF]
    ]
    assert told["advised"] == advised and full.plan().equals(shown)
    assert f"1 of {advised}" in command("responses", "--data", full.home.path)

    logged = head(full)
    full.respond("medical", LEVER, "partly", 1, STAFF)
    assert head(full) == logged
    full.respond("medical", LEVER, "withdrawn")
    assert full.responses().empty and not full.home.state().responses


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"outcome": "declined"}, "give a reason from"),
        ({"outcome": "declined", "reason": "Mrs Smith fell"}, "give a reason from [^M]*$"),
        ({"outcome": "done", "reason": STAFF}, "only with partly"),
        ({"outcome": "partly"}, "how many"),
        ({"outcome": "partly", "done": 99}, "how many"),
        ({"outcome": "done", "done": 1}, "use partly"),
        ({"outcome": "maybe"}, "one of done"),
        ({"outcome": "done", "plan": "2025-06-01"}, "the data ends before then"),
        ({"outcome": "done", "plan": "2025-01-02"}, "there is no plan"),
    ],
)
def test_a_wrong_response_is_refused(crowded, given, message):
    logged = head(crowded)
    with pytest.raises(wardtwin.BadInput, match=message):
        crowded.respond("medical", LEVER, **given)
    assert head(crowded) == logged


def test_a_running_twin_logs_the_response_to_a_logged_plan(tmp_path):
    site = small(agents={"planner": "default"}, wards={"general_surgery": {"beds": 5}})
    home = played(tmp_path, site, "shadow", 2)
    plan = home.state().wards.plan
    with home.sequencer() as sequencer, ThreadPoolExecutor(1) as pool:
        asked = pool.submit(wardtwin.Hospital(tmp_path).respond, "general_surgery", LEVER, "done")
        queue = WriteQueue(home, sequencer)
        while not asked.done():
            queue(sequencer.commit)
        (response,) = sequencer.state.responses.values()
    assert asked.result().done.tolist() == [plan.units["general_surgery"].transfers]
    assert response.plan == plan.forecast.made_at


def test_what_was_done_outlives_a_prune_and_counts_for_the_rest_of_that_day(full):
    full.respond("medical", LEVER, "partly", 1, plan="2025-04-01")
    full.respond("medical", LEVER, "partly", 1)
    prune(full.home, date(2025, 2, 1))
    at = int(MIDNIGHT.timestamp())
    with full.log as log:
        for responses in (log.state().responses, history_of(log).responses):
            assert len(responses) == 2
            done = [done_before(responses, at + hours * 3600, UTC) for hours in (0, 12, 25)]
            assert done == [{}, {("medical", LEVER): 1}, {}]


def test_the_state_keeps_the_responses_to_the_latest_plans():
    state = State()
    for days in (*range(1, REMEMBERED_RESPONSES + 1), 0):
        plan = MIDNIGHT + timedelta(days)
        said = Responded(plan=plan, unit="a", lever=LEVER, advised=1, outcome="done", done=1)
        state.record(Draft(said, 0))
    assert len(state.responses) == REMEMBERED_RESPONSES
    assert min(each.plan for each in state.copy().responses.values()) == MIDNIGHT + timedelta(1)


def test_writing_from_the_page_needs_its_own_token_and_the_page_s_own_site(full):
    form = {"unit": "medical", "lever": LEVER, "outcome": "declined", "reason": STAFF}
    secret, logged = full.home.secret, head(full)
    token = {"X-Response-Token": secret("responses.token")}
    with served(full.home) as client:

        def status(headers, **more):
            return client.post("/api/responses", json=form | more, headers=headers).status_code

        for headers in (
            {},
            {"X-Response-Token": secret("web.token")},
            {"X-Response-Token": secret("patients.token")},
            token | {"Sec-Fetch-Site": "cross-site"},
            token | {"Sec-Fetch-Site": "same-site"},
            token | {"Origin": "https://elsewhere.example"},
            token | {"Origin": "null"},
        ):
            assert status(headers) == 403
        assert "access-control-allow-origin" not in client.options("/api/responses").headers
        assert status(token, note="x" * 5000) == 413
        for wrong in ({"note": "x"}, {"reason": "x"}, {"advised": 99}, {"plan": "9999-12-31"}):
            assert status(token, **wrong) == 422
        assert head(full) == logged

        behind_a_proxy = {"Origin": "https://beds.example", "Sec-Fetch-Site": "same-origin"}
        assert status(token | behind_a_proxy, plan="2025-05-01T00:00") == 200
        listed = client.get("/api/responses").json()
    assert [each["reason"] for each in listed["responses"]] == [STAFF]
    assert STAFF in listed["reasons"]
