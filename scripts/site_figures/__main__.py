"""A site's figures: its start and searches with a million events, then a soak of two lanes, with
the time from each car's first frame to the relay's request while someone searches and the list
of residents is edited.

    python scripts/site_figures --minutes 10

It needs what the tests need, and a gigabyte of disk. The status is 1 if a figure misses its target.
"""

import argparse
import os
import re
import shutil
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parents[2] / "tests"))

import stored
import street
from servers import Broker, Relay, RtspCamera, megabytes, wait_for
from sites import RunningSite

from lpr import PlateReader
from lpr.runtime.io.tables import format_table

RELAY_MS, SEARCH_MS, START_SECONDS, MEMORY_MB, LIST_SECONDS = 500, 200, 3, 250, 2
FLAT_MB = 5
"""By which the last quarter of the soak may exceed the second. The first is for warming up."""
_REPEATS, _TYPING_SECONDS, _MISSED_AFTER = 10, 0.2, 5
_RESIDENTS, _EDIT_SECONDS = 2000, 10
_EXIT_RATE = street.RATE - 1
"""The lanes drift against each other, so that their cars sometimes come at once."""


def prepare(work: Path, events: int) -> tuple[Path, list[str]]:
    """What is slow to make is made once for each --work folder."""
    numbers = street.legible_numbers(PlateReader(threads=1))
    clip, history = work / f"{'-'.join(numbers)}.h264", work / f"{events}.sqlite"
    for path, make, what in ((clip, street.encode, numbers), (history, stored.fill, events)):
        if not path.exists():
            (partial := work / "partial").unlink(missing_ok=True)
            make(partial, what)
            partial.rename(path)
    shutil.rmtree(folder := work / "site", ignore_errors=True)
    (folder / "data").mkdir(parents=True)
    shutil.copy(history, folder / "data/history.sqlite")
    plates = [*numbers, *(f"V{n}" for n in range(_RESIDENTS - len(numbers)))]
    (folder / "residents.csv").write_text(
        "plate,name,unit,valid_until\n" + "".join(map(resident, plates))
    )
    return clip, numbers


def resident(plate: str) -> str:
    return f"{plate},A resident's name,A-12-3,2999-12-31\n"


def timed(work) -> float:
    began = time.monotonic()
    work()
    return time.monotonic() - began


def start_seconds(site: RunningSite) -> float:
    """From launching the process to the answer of a search."""
    return timed(lambda: site.start().events())


def search_times(site: RunningSite) -> dict[str, list[float]]:
    return {
        name: [1000 * timed(lambda path=path: site.get(f"/v1/{path}")) for _ in range(_REPEATS)]
        for name, path in stored.searches().items()
    }


def search_on(site: RunningSite, done: threading.Event) -> None:
    """Each search in turn, then all else that the pages ask for, and an export of an hour."""
    while not done.is_set():
        for path in stored.searches().values():
            site.get(f"/v1/{path}")
            time.sleep(_TYPING_SECONDS)
        hour_ago = time.strftime("%Y-%m-%dT%H:%M", time.localtime(time.time() - 3600))
        pictures = [
            f"events/{e['id']}/{kind}"
            for e in site.events("limit=5")
            for kind in ("picture", "crop")
        ]
        for path in ("site", "cameras/entry/picture", f"events.csv?since={hour_ago}", *pictures):
            site.fetch(f"/v1/{path}")
        site.get("/health")


def edit_on(site: RunningSite, file: Path, done: threading.Event) -> list[float]:
    """Adds a row now and then. Returns the seconds until each was in force."""
    seconds = []

    def is_taken_up():
        return site.get("/health")["lists"]["residents"]["plates"] > _RESIDENTS + len(seconds)

    while not done.wait(_EDIT_SECONDS):
        file.write_text(file.read_text() + resident(f"VA{len(seconds)}"))
        seconds.append(timed(lambda: wait_for(is_taken_up)))
    return seconds


def cpu_seconds(site: RunningSite) -> float:
    return float(re.search(rb"\nprocess_cpu_seconds_total (\S+)", site.fetch("/metrics")[1])[1])


def delays(arrivals, relay: Relay) -> list[float]:
    """In milliseconds, and infinite for a car that opened nothing."""
    calls = [(call.path.partition("=")[2], call.time) for call in relay.calls]
    return [
        min(
            (
                1000 * (at - came)
                for car, at in calls
                if car == text and 0 < at - came < _MISSED_AFTER
            ),
            default=np.inf,
        )
        for text, came in arrivals
    ]


def measure(work: Path, events: int, minutes: float) -> bool:
    clip, numbers = prepare(work, events)
    with ExitStack() as stack:
        enter = stack.enter_context
        entry, way_out = (
            enter(street.Street(clip, numbers)),
            enter(street.Street(clip, numbers, _EXIT_RATE)),
        )
        cameras = [enter(RtspCamera(each.url)) for each in (entry, way_out)]
        relay, broker = enter(Relay()), enter(Broker(work / "site"))
        (file := work / "site/site.toml").write_text(f"""
            cameras.entry = {{ url = "{cameras[0].url}", role = "entry" }}
            cameras.exit = {{ url = "{cameras[1].url}", role = "exit" }}
            lists.residents.file = "residents.csv"
            [[send]]
            url = "{relay.url}?car={{text}}"
            cameras = ["entry"]
            only = "match"
            method = "GET"
            [[send]]
            url = "{broker.url}"
        """)
        site, starts = RunningSite(file), []
        stack.callback(site.kill)
        for _ in range(3):
            if starts:
                site.kill()
            starts.append(start_seconds(site))
        site.wait_until_up()
        searches = search_times(site)
        people, done = enter(ThreadPoolExecutor()), threading.Event()
        stack.callback(done.set)
        searcher = people.submit(search_on, site, done)
        editor = people.submit(edit_on, site, work / "site/residents.csv", done)
        first, memory = len(entry.arrivals), []
        began, cpu_before = time.monotonic(), cpu_seconds(site)
        for _ in range(round(60 * minutes)):
            memory.append(megabytes(site.process))
            time.sleep(1)
        arrivals = entry.arrivals[first:]
        cores = (cpu_seconds(site) - cpu_before) / (time.monotonic() - began)
        time.sleep(_MISSED_AFTER)
        done.set()
        searcher.result()  # which raises what a search raised
        edits = editor.result()
        peak, status = megabytes(site.process, "VmHWM"), site.stop()
    print("".join(site.log), file=sys.stderr)
    print(f"The site used {cores:.2f} cores; the load average was {os.getloadavg()[0]:.1f}")
    return report(starts, searches, delays(arrivals, relay), edits, memory, peak) and status == 0


def report(starts, searches, waits, edits, memory, peak) -> bool:
    rows = [(name, f"{np.median(ms):.0f}", f"{max(ms):.0f}") for name, ms in searches.items()]
    print(format_table(("Search", "Median ms", "Slowest"), rows))
    p50, p95, longest = np.percentile(waits, [50, 95, 100], method="higher")
    quarters = [round(np.median(part)) for part in np.array_split(memory, 4)]
    slowest, missed = max(map(max, searches.values())), waits.count(np.inf)
    relay = f"p50 {p50:.0f}, p95 {p95:.0f}, longest {longest:.0f} ms"
    checks = {
        f"Slowest search: {slowest:.0f} ms": slowest < SEARCH_MS,
        f"Starts: {', '.join(f'{s:.2f}' for s in starts)} s": max(starts) < START_SECONDS,
        f"To the relay, of {len(waits)} cars: {relay}": p95 < RELAY_MS,
        f"Cars that opened nothing: {missed}": not missed,
        f"Slowest of {len(edits)} edits of the list: {max(edits):.2f} s": max(edits) < LIST_SECONDS,
        f"Peak memory: {peak} MB": peak < MEMORY_MB,
        f"Median MB of each quarter: {quarters}": quarters[3] <= quarters[1] + FLAT_MB,
    }
    for line, passed in checks.items():
        print(line, "" if passed else "(missed)")
    return all(checks.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10, help="The length of the soak.")
    parser.add_argument("--events", type=int, default=1_000_000, help="Stored before the start.")
    parser.add_argument("--work", type=Path, help="A folder that keeps the clip and the history.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        (work := (options.work or Path(temporary)).absolute()).mkdir(parents=True, exist_ok=True)
        sys.exit(0 if measure(work, options.events, options.minutes) else 1)


if __name__ == "__main__":
    main()
