import json
import re

from tests.support import rig
from tests.support.scored import played
from tests.support.sites import small


def test_the_table_the_json_and_the_report_tell_the_same(tmp_path):
    hostile = "</script><b>class"
    patients = {"pool": "shared", "arrivals_per_day": 2, "deadline_days": 3}
    site = small(
        agents={"planner": "default"},
        waitlist={"classes": {hostile: patients | {"stay": {"mean_days": 1, "sd_days": 1}}}},
    )
    home, report = played(tmp_path / "data", site, "shadow", 21), tmp_path / "card.html"
    text = rig.wardtwin("scorecard", "--data", home.path).stdout
    options = ("--data", home.path, "--json", "--report", report)
    card, page = json.loads(rig.wardtwin("scorecard", *options).stdout), report.read_text()
    body = page[page.index("<main>") :]
    assert card["admitter"]["estimated"]["gain"]["value"] > 0
    assert card["planner"]["verdict"] == "not_enough_evidence"
    assert hostile in card["delay"]["classes"]
    for role in ("admitter", "delay", "planner"):
        assert card[role]["summary"] in text
        for row in card[role]["rows"]:
            assert row["value"] in text and row["value"] in body
    assert "simulated" in text and "Estimated by a model" in text
    assert text.startswith("Bed planner. Not enough evidence")
    assert re.search("estimated gain .* prices.* turns away more walk-ins", text)
    assert hostile not in body
    assert body.count('class="plotly-graph-div"') == 4
    assert not re.search(r"<(script|link|img)[^>]* (src|href)=", body)
