"""A large import's quicker way of logging writes what the usual way does."""

import pytest

from tests.support.real_data import load, site
from wardtwin.home import Home
from wardtwin.intake import loading


@pytest.mark.parametrize("zone", ["UTC", "Europe/London", "Australia/Lord_Howe"])
def test_the_same_bytes_on_days_when_the_clocks_change(tmp_path, monkeypatch, zone):
    days = ("03-30", "03-31", "04-01", "04-06", "04-07")
    times = [
        f"2024-{day} {clock}" for day in days for clock in ("00:00:00", "03:07:09", "23:59:59")
    ]
    rows = "\n".join(["id,admitted,discharged", *(f"{t},{t},2024-04-08 10:00" for t in times)])
    (key := tmp_path / "key").write_text("k" * 32)
    monkeypatch.setenv("WARDTWIN_KEY_FILE", str(key))
    logs = []
    for least in (0, 1000):
        monkeypatch.setattr(loading, "BULK_FACTS", least)
        load(home := Home(tmp_path / str(least)), "stays", rows, site=site(timezone=zone))
        with home.log() as log:
            logs.append(list(log.bodies()))
    assert logs[0] == logs[1] and len(logs[0]) > 2 * len(times)
