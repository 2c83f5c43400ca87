"""Messages a second on one MLLP connection, each acknowledged after the twin's commit."""

import time
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support import rig
from tests.support.hl7_feed import adt, send

VISITS = 1000


def feed() -> list[str]:
    """An admission every ten minutes, with a move after a day and a discharge after three."""
    first, timed = datetime(2024, 3, 1, tzinfo=UTC), []
    for visit in range(VISITS):
        for event, days in (("A01", 0), ("A02", 1), ("A03", 3)):
            at = first + timedelta(days, minutes=10 * visit)
            ward = f"Ward {(visit + bool(days)) % 12}"
            timed.append((at, adt(event, visit, f"{at:%Y%m%d%H%M}", ward)))
    return [text for _, text in sorted(timed)]


def rate(data: Path, *commands: list[str]) -> float:
    """Run the commands, of which the last one listens, and send it the feed."""
    messages = feed()
    with ExitStack() as stack:
        for command in commands:
            service = stack.enter_context(rig.Service(*command, "--data", data, "--port", 0))
            service.says("Ctrl-C")
        address = service.says(r"HL7: +(\S+:\d+)")[1]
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
        measured = rate(Path(folder), ["up", "--hl7-port", "0"])
        print(f"up --hl7-port: {measured:.0f} messages/s (target: 200 or more)")
    with TemporaryDirectory() as folder, rig.mosquitto(folder) as url:
        twin = ["serve", "twin", "--live-feed", "--broker", url]
        listener = ["serve", "hl7", "--hl7-port", "0", "--broker", url]
        measured = rate(Path(folder) / "data", twin, listener)
        print(f"serve hl7, on Mosquitto: {measured:.0f} messages/s (target: 200 or more)")


if __name__ == "__main__":
    main()
