"""The default delay predictor, scored from the exported log of 900 simulated days."""

import json
import subprocess
from datetime import datetime
from tempfile import TemporaryDirectory

from agents.delay.scores import score
from bus_schemas.site.file import reference_site
from tests.support.rig import command, environment
from twin.calendar import DAY

DAYS = 900


def listings(data):
    """Each listing's events by type, and the log's last instant."""
    found = {}
    export = command("log", "export", "--data", data)
    with subprocess.Popen(export, stdout=subprocess.PIPE, env=environment()) as process:
        for message in map(json.loads, process.stdout):
            if message["type"] == "waitlist.joined" or message.get("subject") in found:
                found.setdefault(message["subject"], {})[message["type"]] = message
    return found.values(), instant(message)


def instant(message):
    return datetime.fromisoformat(message["time"]).timestamp()


def main():
    with TemporaryDirectory() as data:
        simulate = command("simulate", "--days", DAYS, "--data", data)
        subprocess.run(simulate, env=environment(), check=True)
        found, ends = listings(data)
    classes, rows = reference_site().waitlist.classes, []
    for events in found:
        joined, admitted = events["waitlist.joined"], events.get("ward.admitted")
        if instant(joined) + classes[joined["data"]["patient_class"]].deadline_days * DAY <= ends:
            said = events["action.delay_predicted"]["data"]
            waited = (instant(admitted or events["waitlist.left"]) - instant(joined)) / DAY
            percentiles = [said["wait_days"][key] for key in ("p10", "p50", "p90")]
            rows.append((said["p_admit"], percentiles, admitted is not None, waited))
    scores = score(*zip(*rows, strict=True))
    print(f"{scores.patients:,} listings; Brier score {scores.brier:.3f}")
    print(f"AUC: {scores.auc:.3f} (target 0.78 or more)")
    print(f"calibration error: {scores.calibration_error:.3f} (target 0.03 or less)")
    print(f"mean wait error: {scores.wait_error_days:.2f} days (target 0.6 or less)")
    print(f"the 80% interval covers {scores.coverage:.1%} of waits above zero (target 72 to 86%)")


if __name__ == "__main__":
    main()
