"""How many sites one Mosquitto can carry, from the CPU time that three of them cost it."""

from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from replay.runner import BEAT_SECONDS
from tests.support.rig import Service, messages, mosquitto

DAYS, SITES, HEADROOM = 14, 3, 0.5


def main():
    with TemporaryDirectory() as name, mosquitto(name) as url, ExitStack() as stack:
        folder, twins = Path(name), []
        (broker,) = [child for child in psutil.Process().children() if child.name() == "mosquitto"]
        for number in range(SITES):
            site = folder / f"{number}.toml"
            site.write_text(f'extends = "reference"\nname = "site{number}"')
            options = ("--data", folder / str(number), "--site", site, "--seed", number)
            lockstep = ("--days", DAYS, "--speed", "max", "--port", 0, "--broker", url)
            twins.append(stack.enter_context(Service("up", *options, *lockstep)))
        assert [twin.wait() for twin in twins] == [0] * SITES
        busy_seconds = sum(broker.cpu_times()[:2])
        logs = [messages(folder / str(number)) for number in range(SITES)]
    rate = sum(map(len, logs)) / busy_seconds
    busiest = max(max(Counter(event["time"][:16] for event in log).values()) for log in logs)
    load = busiest / 60 + 1 / BEAT_SECONDS
    print(f"Mosquitto carries {rate:,.0f} events a second of its CPU, each to three agents")
    print(f"a site in real time: {load:.1f} a second in its busiest minute, heartbeats included")
    print(f"sites on one broker at {HEADROOM:.0%} of a core: {HEADROOM * rate / load:,.0f}")


if __name__ == "__main__":
    main()
