"""The CPU time and memory of `scorecard` and `fit`, as the log grows."""

import os
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support import rig
from tests.support.scored import played
from tests.support.sites import reference

DAYS = (60, 240)
SITE = reference(agents={"delay": "class_average", "planner": "threshold"})


def cost(*arguments):
    with subprocess.Popen(
        rig.command(*arguments), stdout=subprocess.DEVNULL, env=rig.environment()
    ) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return f"{usage.ru_utime + usage.ru_stime:.1f} s and {usage.ru_maxrss / 1024:.0f} MB"


def main():
    print("The reference hospital in shadow mode. Target: no faster growth than the log's")
    with TemporaryDirectory() as name:
        data, out = Path(name, "data"), Path(name, "site.toml")
        for days in DAYS:
            with played(data, SITE, "shadow", days).log() as log:
                events = log.head
            scorecard, fit = (
                cost("scorecard", "--data", data),
                cost("fit", "--data", data, "--out", out),
            )
            print(f"{days} days, {events:,} events: scorecard {scorecard}; fit {fit}")


if __name__ == "__main__":
    main()
