"""Keeping a site's data to `keep_days` and `keep_gb`, and erasing one plate from it."""

import logging
import math
import sqlite3
import threading
import time
from contextlib import suppress
from pathlib import Path

from lpr.runtime.errors import DataError
from lpr.runtime.events import outbox_pruning
from lpr.runtime.events.sqlite_files import rewrite_if_small, used_bytes
from lpr.runtime.io.faults import Fault, Losses, cause_of
from lpr.serve.site import records
from lpr.serve.site.history import History, HistoryError

SWEEP_SECONDS = 5.0
_OUTBOX_SHARE = 0.5
"""Of `keep_gb`, so that a receiver that stays down cannot push out the whole history."""
_FILL = 0.97
"""Of `keep_gb`. The rest is for the events that come before the next sweep."""
_BATCH = 50
"""The most events removed at a time, between which new ones are stored."""
_PAUSE_SECONDS = 0.01
_OUTBOX_ERRORS = (sqlite3.Error, OSError, DataError)
log = logging.getLogger(__name__)


class Retention:
    """The oldest events go first, each with its pictures."""

    def __init__(self, history: History, days: float, gigabytes: float, losses: Losses) -> None:
        self._history, self._folder, self._losses = history, history.path.parent, losses
        self._seconds, self._bytes = days * 24 * 3600, gigabytes * 1e9 * _FILL
        self._fault = Fault("clearing old events", "they are kept meanwhile")
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="retention", daemon=True)

    @property
    def problem(self) -> str | None:
        return self._fault.cause

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        self._stopping.set()
        if self._thread.is_alive():
            self._thread.join()

    def sweep(self) -> None:
        """A fault of the outboxes does not keep the history from being cleared, nor the reverse."""
        before, causes = time.time() - self._seconds, []
        for step in (self._prune_outboxes, self._prune_damaged_files, self._prune_history):
            try:
                step(before)
            except (HistoryError, *_OUTBOX_ERRORS) as error:
                causes.append(error)
        if causes:
            self._fault.begin(causes[0])
        else:
            self._fault.clear()

    def erase(self, plate: str) -> int:
        """From the history and the outboxes. Returns how many events the history had."""
        self._salvage()
        # The history goes last: it says which visits are the plate's, if this has to be repeated.
        with self._history.writing() as db:
            count, vehicles = records.erase(db, plate)
            try:
                outbox_pruning.erase(self._folder, plate, vehicles)
            except _OUTBOX_ERRORS as error:
                raise HistoryError(f"an outbox: {cause_of(error)}") from error
        with self._history.writing() as db:
            rewrite_if_small(db)
        if not self._history.compact():
            raise HistoryError(
                "the plate is removed, but cannot be overwritten while a backup runs"
            )
        return count

    def _run(self) -> None:
        while not self._stopping.is_set():
            self.sweep()
            self._stopping.wait(SWEEP_SECONDS)

    def _salvage(self) -> None:
        while not self._stopping.is_set() and self._history.salvage():
            time.sleep(_PAUSE_SECONDS)

    def _prune_outboxes(self, before: float) -> None:
        if count := outbox_pruning.prune(self._folder, before, _OUTBOX_SHARE * self._bytes):
            log.warning("%d events were never delivered, and are past keep_days or keep_gb", count)
            self._losses.add("undelivered events past keep_days or keep_gb", count)

    def _prune_damaged_files(self, before: float) -> None:
        for path in self._history.damaged_files():
            if path.stat().st_mtime < before:
                path.unlink()

    def _prune_history(self, before: float) -> None:
        self._salvage()
        others = set(self._folder.glob("history.sqlite*")) | set(self._history.damaged_files())
        room = self._bytes - folder_bytes(self._folder, but=others)
        while not self._stopping.is_set() and self._remove_some(before, room):
            time.sleep(_PAUSE_SECONDS)
        self._history.compact()

    def _remove_some(self, before: float, room: float) -> int:
        with self._history.writing() as db:
            count = records.remove_oldest(db, _BATCH, before)
            while count < _BATCH and used_bytes(db) > room:
                if not records.remove_oldest(db, 1, math.inf):
                    break
                count += 1
            return count


def folder_bytes(folder: Path, but: set[Path] | None = None) -> int:
    """Of the site's own files. The folder may hold others, which no event should make way for."""
    total = 0
    for path in {*folder.glob("*.sqlite*"), *folder.glob("list-*")} - (but or set()):
        with suppress(OSError):  # SQLite's own files come and go
            total += path.stat().st_size
    return total
