"""How soon the district's page is usable, and what 50 open pages cost a decision.

The district is ../shared/cases/district.py, with two and a half years in its log. The argument, if
there is one, is a data directory that holds it up to 2026-12-01. A copy of it spares the import.
"""

import os
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory
from threading import Event, Thread

import httpx

from benchmarks.forecast_wards import import_district
from replay.log.history import history_of
from tests.support import pages, rig
from wardtwin.home import Home

PAGES = 50
PHASE_SECONDS = 45
PAST_MOMENTS = ("2025-01-15T08:30", "2025-09-02T12:00", "2026-07-01T16:00")
QUESTIONS = ["census.taken", "huddle.called"]


def district(folder, ready):
    """The data directory, with the caches that its first reader leaves."""
    if ready:
        shutil.copytree(ready, folder / "data")
    else:
        import_district(folder, "2024-06-01")
    with Home(folder / "data").sequencer() as sequencer:
        sequencer.log.snapshots.save(sequencer.state)
        began = time.perf_counter()
        history_of(sequencer.log)
        seconds = time.perf_counter() - began
        print(f"{sequencer.state.seq:,} events; the history's first pass takes {seconds:.0f} s")
    return folder / "data"


def opening(browser, data):
    """Seconds until the top is drawn: just as the dashboard starts, again, and at past moments."""
    with rig.Service("serve", "dashboard", "--data", data, "--port", 0) as dashboard:
        page, seconds = browser.new_page(), []
        url = pages.address(dashboard)
        for query in ("", "", *(f"?at={moment}" for moment in PAST_MOMENTS)):
            began = time.perf_counter()
            page.goto(f"{url}/{query}")
            page.wait_for_selector("#occupied")
            seconds.append(time.perf_counter() - began)
        page.close()
        dashboard.interrupt()
    return seconds[0], seconds[1], max(seconds[2:])


def watch(client, stop, views):
    """Follow the stream, as an open page does."""
    with client.stream("GET", "/api/stream?brief=true") as stream:
        for chunk in stream.iter_raw():
            if chunk.startswith((b"data", b"event: aged")):
                views.append(None)
            if stop.is_set():
                return


def score(client):
    with suppress(httpx.HTTPError):  # the twin may stop before it is done
        client.get("/api/scorecard")


def decisions(data, broker):
    """Milliseconds from a meeting or midnight to its plan, with no page open and with many."""
    later, views, began = data.parent / "later", [], Home(data).state().seq
    script = [sys.executable, rig.SHARED / "cases/district.py", later]
    subprocess.run([*script, "--since", "2026-12-01", "--as-of", "2026-12-31"], check=True)
    feeds = [f"--feed={kind}={later / kind}.csv" for kind in ("stays", "transfers", "emergency")]
    options = ("--speed", 20_000, "--deadline", 10, "--port", 0, "--broker", broker)
    with rig.Service("up", "--data", data, *feeds, *options) as twin, Home(data).log() as log:
        limits = httpx.Limits(max_connections=None)
        client = httpx.Client(base_url=pages.address(twin), timeout=None, limits=limits)
        first = rig.wait_for(lambda: next(latencies(log, began, log.head), None) and log.head)
        os.nice(19)  # real viewers have processors of their own
        time.sleep(PHASE_SECONDS)
        second, stop = log.head, Event()
        # The pages share one scorecard. Its first pass over the log is the most that they cost.
        Thread(target=score, args=(client,), daemon=True).start()
        viewers = [Thread(target=watch, args=(client, stop, views)) for _ in range(PAGES)]
        for viewer in viewers:
            viewer.start()
        time.sleep(PHASE_SECONDS)
        stop.set()
        sides = [list(latencies(log, *span)) for span in ((first, second), (second, log.head))]
        for viewer in viewers:
            viewer.join()
        twin.interrupt()
    return sides, len(views)


def latencies(log, after, through):
    asked = {}
    for event in log.events(after, through, [*QUESTIONS, "action.occupancy_planned"]):
        if event.type in QUESTIONS:
            asked[event.id] = log.received(event.seq)
        elif event.cause in asked:
            yield 1000 * (log.received(event.seq) - asked[event.cause])


def main(ready=None):
    with TemporaryDirectory() as folder:
        data = district(Path(folder), ready)
        with pages.chromium() as browser:
            cold, warm, past = map(
                median, zip(*(opening(browser, data) for _ in range(3)), strict=True)
            )
        print(
            f"usable after {cold:.2f} s just as the dashboard starts, and then after {warm:.2f} s"
        )
        print(f"the slowest of {len(PAST_MOMENTS)} past moments after {past:.2f} s", flush=True)
        with rig.mosquitto(folder) as broker:
            sides, views = decisions(data, broker)
    for count, each in zip((0, PAGES), sides, strict=True):
        print(
            f"question to plan with {count} pages open: median {median(each):.0f} ms, "
            f"90th percentile {quantiles(each, n=10)[-1]:.0f} ms, of {len(each)}"
        )
    print(f"views delivered: {views:,}")


if __name__ == "__main__":
    main(*sys.argv[1:])
