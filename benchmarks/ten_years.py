"""Restart time and memory of each service with one year in the log, and with ten.

    python -m benchmarks.ten_years [DIR]

Simulating the years takes minutes; DIR keeps them for another run. It needs Linux and Mosquitto.
"""

import re
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from bus_schemas.site.agents import ROLES
from tests.support import rig
from tests.support.sites import reference
from wardtwin.home import Home
from wardtwin.services.runs import Run, simulate

# Policies that need no model keep the processes small, which makes the ratio a harder test.
LIGHT = {"admitter": "threshold", "delay": "class_average", "planner": "threshold"}
WORKING_EVENTS = 12_000  # past the next snapshot


def import_seconds():
    began = time.perf_counter()
    code = "import wardtwin.cli, wardtwin.services, wardtwin.telling"
    subprocess.run([sys.executable, "-c", code], env=rig.environment(), check=True)
    return time.perf_counter() - began


def restart(home, broker):
    """Seconds from launching each service until it is at work, and its peak memory in MB."""
    options = ("--data", home.path, "--broker", broker, "--port", 0)
    seconds, services = {}, {}
    with ExitStack() as stack, home.log() as log:
        head = log.head
        for name in (*ROLES, "twin"):
            began = time.perf_counter()
            more = ("--speed", "max") if name == "twin" else ()
            services[name] = stack.enter_context(rig.Service("serve", name, *options, *more))
            services[name].says("Ctrl-C")
            if name == "twin":  # until the agents, too, have caught up and answered
                rig.wait_for(lambda: next(log.bodies(head, types=["action.settled"]), None))
            seconds[name] = time.perf_counter() - began
        rig.wait_for(lambda: log.head > head + WORKING_EVENTS)
        return seconds, {name: peak_megabytes(each.process.pid) for name, each in services.items()}


def peak_megabytes(pid):
    return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def main():
    with TemporaryDirectory() as scratch, rig.mosquitto(scratch) as broker:
        memory = {}
        for years in (1, 10):
            home = Home(Path(sys.argv[1] if sys.argv[1:] else scratch) / f"{years}-years")
            events = simulate(home, Run(reference(agents=LIGHT), days=365 * years)).seq
            imports = min(import_seconds() for _ in range(3))
            seconds, memory[years] = restart(home, broker)
            size = home.log_path.stat().st_size / 1e6
            print(f"{years} years: {events:,} events, {size:,.0f} MB; imports {imports:.1f} s")
            for name, taken in seconds.items():
                growth = memory[years][name] / memory[1][name] - 1
                print(
                    f"  {name:<9} restart {taken - imports:.1f} s beyond imports (target: under 5),"
                    f" {memory[years][name]:.0f} MB, {growth:+.0%} (target: within 20%)",
                    flush=True,
                )


if __name__ == "__main__":
    main()
