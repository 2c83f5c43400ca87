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
PHASE_SECONDS = 60
PAST_MOMENTS = ("2025-01-15T08:30", "2025-09-02T12:00", "2026-07-01T16:00")
# Seconds from the navigation to the first frame with figures. Playwright's own waits look only
# every half second.
DRAWN = """() => new Promise((resolve) => {
  const look = () => document.querySelector("#occupied")
    ? setTimeout(() => resolve(performance.now() / 1000))
    : requestAnimationFrame(look);
  requestAnimationFrame(look);
})"""
QUESTIONS = ["census.taken", "huddle.called"]


def district(folder, ready):
    """The data directory as the import leaves it. One that is ready may need its caches again."""
    if ready:
        shutil.copytree(ready, folder / "data")
        with Home(folder / "data").sequencer() as sequencer:
            history_of(sequencer.log)
    else:
        import_district(folder, "2024-06-01")
    with Home(folder / "data").log() as log:
        began = time.perf_counter()
        history_of(log)
        print(f"{log.head:,} events; the history is read in {time.perf_counter() - began:.2f} s")
    return folder / "data"


def opening(browser, data):
    """Seconds until the top is drawn: just as the dashboard starts, again, and at past moments."""
    with rig.Service("serve", "dashboard", "--data", data, "--port", 0) as dashboard:
        page, seconds = browser.new_page(), []
        url = pages.address(dashboard)
        for query in ("", "", *(f"?at={moment}" for moment in PAST_MOMENTS)):
            page.goto(f"{url}/{query}", wait_until="commit")
            seconds.append(page.evaluate(DRAWN))
        page.close()
        dashboard.interrupt()
    return seconds[0], seconds[1], max(seconds[2:])


def watch(client, stop, views):
    """Follow the stream, as an open page does."""
    os.nice(19)  # of this thread, on Linux: real viewers have processors of their own
    with client.stream("GET", "/api/stream?brief=true") as stream:
        for chunk in stream.iter_raw():
            if chunk.startswith((b"data", b"event: aged")):
                views.append(None)
            if stop.is_set():
                return


def score(client):
    with suppress(httpx.HTTPError):  # the twin may stop before it is done
        client.get("/api/scorecard")


def later_feeds(folder):
    """The options that play the district's next month."""
    script = [sys.executable, rig.SHARED / "cases/district.py", folder]
    subprocess.run([*script, "--since", "2026-12-01", "--as-of", "2026-12-31"], check=True)
    return [f"--feed={kind}={folder / kind}.csv" for kind in ("stays", "transfers", "emergency")]


def decisions(original, feeds, open_pages):
    """Milliseconds from each meeting or midnight to its plan, and how many views were sent.

    It plays a copy, so that every call times the same decisions.
    """
    with TemporaryDirectory() as folder, rig.mosquitto(folder) as broker:
        data, views, stop = shutil.copytree(original, Path(folder, "data")), [], Event()
        os.sync()  # or the twin's commits would wait for the copy to reach the disk
        options = ("--speed", 20_000, "--deadline", 10, "--port", 0, "--broker", broker)
        with Home(data).log() as log:
            began = log.head
        with rig.Service("up", "--data", data, *feeds, *options) as twin, Home(data).log() as log:
            limits = httpx.Limits(max_connections=None)
            client = httpx.Client(base_url=pages.address(twin), timeout=None, limits=limits)
            rig.wait_for(lambda: next(latencies(log, began, log.head), None))
            viewers = [Thread(target=watch, args=(client, stop, views)) for _ in range(open_pages)]
            for viewer in viewers:
                viewer.start()
            if viewers:  # they share one scorecard, whose first pass is the most that they cost
                Thread(target=score, args=(client,), daemon=True).start()
            time.sleep(PHASE_SECONDS)
            stop.set()
            taken = list(latencies(log, began, log.head))[1:]
            for viewer in viewers:
                viewer.join()
            twin.interrupt()
    return taken, len(views)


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
        feeds = later_feeds(Path(folder, "later"))
        for open_pages in (0, PAGES, 0):  # the two without pages show how far chance moves a figure
            taken, views = decisions(data, feeds, open_pages)
            print(
                f"question to plan with {open_pages} pages open: median {median(taken):.0f} ms, "
                f"90th percentile {quantiles(taken, n=10)[-1]:.0f} ms, of {len(taken)}; "
                f"{views:,} views delivered",
                flush=True,
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
