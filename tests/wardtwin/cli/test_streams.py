"""Output to a stream that is not UTF-8."""

import json

from tests.support import rig

WARD = "Oddział 病棟"
SITE = f"""
agents.planner = "threshold"
[wards."{WARD}"]
beds = 2
emergency = {{ per_weekday = [9, 9, 9, 9, 9, 9, 9], stay = {{ mean_days = 3, sd_days = 1 }} }}
"""


def test_a_name_that_the_stream_cannot_hold_stops_nothing(tmp_path):
    (tmp_path / "site.toml").write_text(SITE, encoding="utf-8")
    data, legacy = ("--data", tmp_path / "ł"), {"PYTHONIOENCODING": "cp1252"}
    run = rig.wardtwin("simulate", "--site", tmp_path / "site.toml", "--days", 1, *data, env=legacy)
    assert "\\u0142" in run.stdout
    (night,) = json.loads(rig.wardtwin("census", "--json", *data, env=legacy).stdout)
    assert list(night["units"]) == [WARD]
