"""How soon the page is usable with a year in the log, and what 50 open pages cost a decision."""

import os
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory
from threading import Event, Thread

import httpx

from tests.support import pages, rig
from tests.support.sites import reference
from wardtwin.home import Home
from wardtwin.services.runs import Run, simulate

PAGES = 50
PHASE_SECONDS = 6
PHASES = 8


def a_year(data):
    """Quick agents write most of it, which makes no difference to the number of events."""
    quick = {"admitter": "threshold", "delay": "class_average", "planner": "threshold"}
    simulate(Home(data), Run(reference(agents=quick), days=362))
    return simulate(Home(data), Run(reference(), days=365))


def opening(browser, data):
    """Seconds until the top is drawn, from a dashboard that has served nothing yet."""
    with rig.Service("serve", "dashboard", "--data", data, "--port", 0) as dashboard:
        url, page, seconds = pages.address(dashboard), browser.new_page(), []
        for query in ("", "?at=2026-07-01T10:00"):
            began = time.perf_counter()
            page.goto(f"{url}/{query}")
            page.wait_for_selector("#occupied")
            seconds.append(time.perf_counter() - began)
        page.close()
        dashboard.interrupt()
        return seconds


def watch(client, stop, views):
    """Ask for what an open page asks for, as often."""
    with client.stream("GET", "/api/stream") as stream:
        Thread(target=client.get, args=("/api/scorecard",), daemon=True).start()
        for count, _ in enumerate(line for line in stream.iter_lines() if line.startswith("data")):
            views.append(count)
            if stop.is_set():
                return
            if count % 5 == 0:
                client.get("/api/waitlist").raise_for_status()


def decisions(data, broker):
    """Milliseconds from a slot to its settled action, with no page open and with many, in turns."""
    phases, views = [], []
    options = ("--speed", 40_000, "--port", 0, "--broker", broker)
    with rig.Service("up", "--data", data, *options) as twin, Home(data).log() as log:
        limits = httpx.Limits(max_connections=None)
        client = httpx.Client(base_url=pages.address(twin), timeout=None, limits=limits)
        client.get("/api/waitlist")  # so that neither side pays for loading the kernel
        twin.says("planner  ")
        os.nice(19)  # real viewers have processors of their own
        for phase in range(PHASES):
            stop, first = Event(), log.head
            with ExitStack() as stack:
                for _ in range(PAGES * (phase % 2)):
                    viewer = Thread(target=watch, args=(client, stop, views))
                    viewer.start()
                    stack.callback(viewer.join)
                time.sleep(PHASE_SECONDS)
                stop.set()
                phases.append(list(latencies(log, first, log.head)))
            if phase % 2:
                client.get("/api/scorecard")  # what the pages began must not slow the other side
        twin.interrupt()
    return [[ms for phase in phases[side::2] for ms in phase] for side in (0, 1)], len(views)


def latencies(log, after, through):
    asked = {}
    for event in log.events(after, through, ["clinic.slot_opened", "action.slot_decided"]):
        if event.type == "clinic.slot_opened":
            asked[event.id] = log.received(event.seq)
        elif event.cause in asked:
            yield 1000 * (log.received(event.seq) - asked[event.cause])


def main():
    with TemporaryDirectory() as folder:
        data = Path(folder) / "data"
        print(f"a year: {a_year(data).seq:,} events")
        with pages.chromium() as browser:
            now, past = zip(*(opening(browser, data) for _ in range(3)), strict=True)
        print(f"the first page is usable after {median(now):.2f} s (target 1)")
        print(f"a past moment after {median(past):.2f} s")
        with rig.mosquitto(folder) as broker:
            sides, views = decisions(data, broker)
    for count, each in zip((0, PAGES), sides, strict=True):
        print(
            f"slot to settled action with {count} pages open: median {median(each):.1f} ms, 95th "
            f"percentile {quantiles(each, n=20)[-1]:.1f} ms, of {len(each)} (target: the same)"
        )
    print(f"views delivered: {views:,}")


if __name__ == "__main__":
    main()
