"""Two years of a real hospital, over the bus."""

import csv
import json
from collections import Counter

from tests.support.rig import messages, shared, wardtwin


def stream(feed, data, broker):
    options = ("--speed", "max", "--port", 0, "--broker", broker)
    wardtwin("up", "--mode", "shadow", "--feed", feed, "--data", data, *options)
    return messages(data)


def plans(events):
    return {e["data"]["date"]: e["data"] for e in events if e["type"] == "action.occupancy_planned"}


def test_hdhi_in_shadow_mode(tmp_path, mosquitto):
    feed = shared("data/stays/hdhi-stays.csv")
    events = stream(feed, tmp_path / "whole", mosquitto)

    census = json.loads(wardtwin("census", "--json", "--data", tmp_path / "whole").stdout)
    by_date = {day["date"]: (day["occupied"], day["complete"]) for day in census}
    with shared("data/census/hdhi-census.csv").open() as file:
        expected = {row["date"]: (int(row["census"]), True) for row in csv.DictReader(file)}
    assert len(expected) == 700
    assert {date: by_date[date] for date in expected} == expected
    partial = [day for day in census if not "2017-04-21" <= day["date"] <= "2019-03-31"]
    assert len(partial) > 40 and not any(day["complete"] for day in partial)

    advice = plans(events)
    acts = Counter(plan["remove"] > 0 for plan in advice.values())
    assert len(advice) >= 300 and acts[True] and acts[False]
    outcomes = {e["data"]["outcome"] for e in events if e["type"] == "action.settled"}
    assert outcomes == {"shadowed"}
    assert "S00001" not in json.dumps(events)

    header, *rows = feed.read_text().splitlines()
    cut = tmp_path / "cut.csv"
    cut.write_text("\n".join([header, *(row for row in rows if row.split(",")[1] < "2017-11-01")]))
    earlier = plans(stream(cut, tmp_path / "cut", mosquitto))
    assert earlier
    assert earlier == {date: plan for date, plan in advice.items() if date <= "2017-11-01"}
