"""Messages a second on one MLLP connection, each acknowledged after the twin's commit."""

import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from tests import rig
from tests.hl7_feed import adt, send

VISITS = 2000


def feed() -> list[str]:
    """An admission every ten minutes, with a move after a day and a discharge after three."""
    first, timed = datetime(2024, 3, 1, tzinfo=UTC), []
    for visit in range(VISITS):
        for event, days in (("A01", 0), ("A02", 1), ("A03", 3)):
            at = first + timedelta(days, minutes=10 * visit)
            ward = f"Ward {(visit + bool(days)) % 12}"
            timed.append((at, adt(event, visit, f"{at:%Y%m%d%H%M}", ward)))
    return [text for _, text in sorted(timed)]


def rate(folder: Path, *options: str) -> float:
    messages, data = feed(), folder / "data"
    with rig.Service("up", "--data", data, "--port", 0, "--hl7-port", 0, *options) as twin:
        address = twin.says(r"HL7: +(\S+:\d+)")[1]
        answers = send(address, messages[:1])
        began = time.perf_counter()
        answers += send(address, messages[1:])
        seconds = time.perf_counter() - began
    assert {answer[0] for answer in answers} == {"AA"}
    # The twin has been killed, so this counts only what was on disk when it was acknowledged.
    assert sum(event["type"] == "ward.discharged" for event in rig.messages(data)) == VISITS
    return (len(messages) - 1) / seconds


def main() -> None:
    with TemporaryDirectory() as folder:
        print(f"embedded broker: {rate(Path(folder)):.0f} messages/s (target: 200 or more)")
    with TemporaryDirectory() as folder, rig.mosquitto(folder) as url:
        measured = rate(Path(folder), "--broker", url)
        print(f"Mosquitto: {measured:.0f} messages/s (target: 200 or more)")


if __name__ == "__main__":
    main()
