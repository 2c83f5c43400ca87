"""The no-show model on the public appointments of Vitória, through the commands that users run."""

import json
from tempfile import TemporaryDirectory

from tests.support.rig import shared, wardtwin


def main():
    with TemporaryDirectory() as data:
        wardtwin("import", "appointments", shared("data/appointments/vitoria.zip"), "--data", data)
        done = wardtwin("train", "no-show", "--test-from", "2016-06-01", "--data", data, "--json")
    found = json.loads(done.stdout)
    print(f"traits: {', '.join(found['traits'])}")
    for kind, score in found["validation"].items():
        print(f"validation, {kind}: AUC {score['auc']:.4f}, Brier {score['brier']:.4f}")
    for part in ("test", "test_without_same_day", "baseline"):
        score = found[part]
        print(f"{part}: {score['bookings']:,}, AUC {score['auc']:.4f}, Brier {score['brier']:.4f}")
    print(f"the winner is {found['winner']}; the targets are AUC 0.73 and Brier 0.136 in the test")


if __name__ == "__main__":
    main()
