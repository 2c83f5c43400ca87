"""The district hospital as history, and then night by night for two weeks, against its truth."""

import time
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.nightly import FRONT_DOOR, TABLES, District
from wardtwin.home import Home

SINCE, HISTORY_ENDS, NIGHTS, WINDOW_DAYS = date(2024, 6, 1), date(2026, 11, 30), 14, 30


def main() -> None:
    last = HISTORY_ENDS + timedelta(NIGHTS)
    district = District(last)
    with TemporaryDirectory() as folder:
        home = Home(Path(folder) / "data")
        stays = district.load(home, SINCE, HISTORY_ENDS).new
        began, withdrawn = time.process_time(), 0
        for night in range(1, NIGHTS + 1):
            day = HISTORY_ENDS + timedelta(night)
            summary = district.load(home, day - timedelta(WINDOW_DAYS), day, TABLES | FRONT_DOOR)
            withdrawn += summary.withdrawn
        seconds = (time.process_time() - began) / NIGHTS
        wrong = district.wrong_nights(home, SINCE, last)
    print(f"{stays:,} records of history; a night takes {seconds:.1f} s of CPU with its export")
    print(f"{len(wrong)} of {(last - SINCE).days + 1} nights are wrong in some ward")
    print(f"{withdrawn} stays were withdrawn, and none was deleted")
    assert not wrong and not withdrawn


if __name__ == "__main__":
    main()
