"""How a site is doing: for people and monitors as JSON, and for Prometheus."""

import shutil
import threading
import time
from collections.abc import Iterator
from typing import Any

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from lpr.runtime.events.delivery import ReceiverStatus
from lpr.serve.site.retention import folder_bytes
from lpr.serve.site.site import Site

LEAST_FREE_BYTES = 200_000_000
"""With less the disk is about to fill: this is a day or two of a busy gate's pictures."""
_COUNT_SECONDS = 1.0
"""The outboxes are counted at most this often, whoever asks."""
_PRIVATE = ("problem", "address")
"""These may name a host, a path or a list's cell, and are only for those who have the token."""
_GAUGES = {
    "cameras": {"ok": "1 while it is up", "picture_age_seconds": "Since its latest picture"},
    "receivers": {
        "ok": "0 while it takes no event, or some are set aside",
        "waiting": "Events in its outbox",
        "set_aside": "Events that it refused",
    },
    "lists": {"ok": "0 while its file is broken", "plates": "Plates in it, whatever their dates"},
}
_DISK_GAUGES = {
    "ok": "0 while the disk is nearly full, or the history cannot be written",
    "free_bytes": "On the data folder's disk",
    "used_bytes": "By the history and the outboxes",
    "unsaved": "Events that wait in memory for the history",
}


class Health:
    def __init__(self, site: Site) -> None:
        self._site, self._lock = site, threading.Lock()
        self._counted: tuple[float, list[ReceiverStatus]] | None = None

    def report(self, private: bool) -> dict[str, Any]:
        """Each part has `ok`, and if `private` a `problem` that says why not."""

        def shown(part: dict[str, Any]) -> dict[str, Any]:
            kept = {key: value for key, value in part.items() if private or key not in _PRIVATE}
            return {"ok": not part["problem"]} | kept

        lists = {
            each.name: {"plates": len(each.permits), "deny": each.deny, "problem": each.problem}
            for each in self._site.lists.lists
        }
        groups = {"cameras": self._cameras(), "receivers": self._receivers(), "lists": lists}
        disk = self._disk()
        parts = [disk, *(part for group in groups.values() for part in group.values())]
        return {
            "status": "degraded" if any(part["problem"] for part in parts) else "ok",
            **{key: {n: shown(part) for n, part in group.items()} for key, group in groups.items()},
            "disk": shown(disk),
            "lost": sum(self._site.losses.values()),
        }

    def collect(self) -> Iterator[Metric]:
        """As a collector for Prometheus. Labels are names from the site file."""
        report = self.report(private=False)
        for group, gauges in _GAUGES.items():
            label = group.removesuffix("s")
            for key, meaning in gauges.items():
                gauge = GaugeMetricFamily(f"lpr_{label}_{key}", meaning, labels=[label])
                for name, part in report[group].items():
                    if part[key] is not None:
                        gauge.add_metric([name], part[key])
                yield gauge
        for key, meaning in _DISK_GAUGES.items():
            yield GaugeMetricFamily(f"lpr_disk_{key}", meaning, report["disk"][key])
        for key, meaning, counts in (
            ("looks", "Frames looked at", self._site.watcher.looks),
            ("events", "Plates reported", self._site.events),
        ):
            counter = CounterMetricFamily(f"lpr_camera_{key}", meaning, labels=["camera"])
            for name, count in counts.items():
                counter.add_metric([name], count)
            yield counter
        yield CounterMetricFamily(
            "lpr_lost", "Events and pictures not kept or sent", report["lost"]
        )

    def _cameras(self) -> dict[str, dict[str, Any]]:
        cameras = {}
        for source in self._site.settings.sources:
            status = self._site.watcher.status(source.name)
            state, seen = status.state, status.picture_time
            problem = None if state == "up" else status.reason or "it has sent no picture yet"
            if not source.live:
                problem = self._site.unreadable.get(source.name)
                state = "ended" if state == "down" and not problem else state
            age = None if seen is None else round(max(time.time() - seen, 0), 1)
            cameras[source.name] = {"state": state, "picture_age_seconds": age, "problem": problem}
        return cameras

    def _receivers(self) -> dict[str, dict[str, Any]]:
        with self._lock:
            if not self._counted or time.monotonic() > self._counted[0] + _COUNT_SECONDS:
                statuses = self._site.watcher.deliveries.statuses()
                self._counted = time.monotonic(), statuses
            statuses = self._counted[1]
        receivers = {}
        for status in statuses:
            refused = f"it refused {status.set_aside} events; lpr-outbox --resend sends them again"
            number = next(
                n for n, each in enumerate(self._site.settings.send, 1) if each is status.given
            )
            receivers[f"send[{number}]"] = {
                "address": status.name,
                "waiting": status.waiting,
                "set_aside": status.set_aside,
                "problem": status.problem or (refused if status.set_aside else None),
            }
        return receivers

    def _disk(self) -> dict[str, Any]:
        site, free, problem = self._site, 0, None
        try:
            free = shutil.disk_usage(site.settings.data).free
        except OSError as error:
            problem = f"the data folder cannot be reached: {error.strerror}"
        if cause := site.recorder.problem:
            problem = f"the history cannot be written: {cause}"
        elif cause := site.retention.problem:
            problem = f"old events cannot be cleared: {cause}"
        elif not problem and free < LEAST_FREE_BYTES:
            problem = f"only {free // 10**6} MB are free; lower keep_gb, or make room"
        return {
            "free_bytes": free,
            "used_bytes": folder_bytes(site.settings.data),
            "unsaved": site.recorder.unsaved,
            "problem": problem,
        }
