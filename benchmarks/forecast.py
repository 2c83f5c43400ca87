"""The forecast's backtest on nine real hospitals, through the commands that a user would run."""

import json
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from typing import Any

from tests.support.rig import SHARED, wardtwin


def backtest(kind: str, file: str) -> Any:
    with TemporaryDirectory() as folder:
        data = Path(folder) / "data"
        wardtwin("import", kind, SHARED / "data" / file, "--data", data)
        return json.loads(wardtwin("forecast", "--backtest", "--json", "--data", data).stdout)


def row(name: str, score: Any) -> str:
    errors = "".join(f"{error:14.2f}" for error in score["baselines"].values())
    return f"{name:<14}{score['mae']:9.2f}{errors}{score['coverage_80']:10.3f}"


def main() -> None:
    print(f"{'':<14}{'forecast':>9}{'today':>14}{'last week':>14}{'six weeks':>14}{'coverage':>10}")
    stays = backtest("stays", "stays/hdhi-stays.csv")
    print(row("HDHI, stays", stays))
    print(row("HDHI, census", backtest("census", "census/hdhi-census.csv")))
    singapore = backtest("census", "census/singapore-occupancy.csv")["units"]
    for name, score in singapore.items():
        print(row(name, score))

    scores = singapore.values()
    share = mean(each["mae"] / each["baselines"]["six_week_mean"] for each in scores)
    wins = sum(each["mae"] < min(each["baselines"].values()) for each in scores)
    coverage = [each["coverage_80"] for each in (stays, *scores)]
    print(f"HDHI from stays: {stays['mae']:.2f} beds (target: at most 9.9)")
    print(f"Singapore: {share:.3f} of the six-week mean's error (target: at most 0.78)")
    print(f"Singapore: beats the best baseline at {wins} of {len(scores)} (target: all)")
    print(f"Coverage: {min(coverage):.3f} to {max(coverage):.3f} (target: 0.72 to 0.88)")


if __name__ == "__main__":
    main()
