"""One receiver's undelivered events: on disk, and in memory for as long as the disk fails."""

import logging
import sqlite3
import time
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from lpr.runtime.errors import DataError
from lpr.runtime.events.outbox_file import Entry, OutboxFile
from lpr.runtime.events.outbox_folder import claim_orphans, claim_outbox
from lpr.runtime.events.sqlite_files import Claim, is_damage, move_aside
from lpr.runtime.io.faults import Fault, Losses

_LOCK_WAIT = 0.1
"""Seconds. A camera may be waiting, so memory is better than a longer wait."""
_DISK_ERRORS = (sqlite3.Error, OSError, UnicodeDecodeError)
log = logging.getLogger(__name__)


class Outbox:
    """An event stays until it is removed. No fault of the disk raises. Not for several threads.

    Every change is noted in memory and then saved. What cannot be saved stays noted, is laid over
    what the file says, and is saved by a later call.
    """

    def __init__(self, path: Path, max_unsaved: int, losses: Losses) -> None:
        self.path = self._first = path
        self._max_unsaved, self._losses = max_unsaved, losses
        self._fault = Fault(str(path), "events are held in memory meanwhile")
        self._claim: Claim | None = None
        self._file: OutboxFile | None = None
        self._unsaved: dict[int, Entry] = {}
        self._removed: set[int] = set()
        self._damaged: list[Path] = []
        """Files that were moved aside, and whose events have yet to be copied."""
        self._last_number, self._closed = 0, False
        try:
            with self._disk(refuse_newer=True):
                self._adopt_orphans(self._open())
        except DataError:
            self._let_go()
            raise
        self.save()

    def add(self, event: str) -> Entry:
        # Numbered by the clock, so that the order holds across files, and without one.
        self._last_number = max(self._last_number + 1, time.time_ns() // 1000)
        entry = Entry(self._last_number, data := event.encode(), zlib.crc32(data))
        if len(self._unsaved) >= self._max_unsaved:
            self.save()
        if len(self._unsaved) < self._max_unsaved:
            self._unsaved[entry.number] = entry
            self._save_unless_faulty()
        else:
            self._losses.add(f"events not stored in {self.path}")
        return entry

    def remove(self, entry: Entry) -> None:
        self._unsaved.pop(entry.number, None)
        self._removed.add(entry.number)
        self._save_unless_faulty()

    def set_aside(self, entry: Entry, refusal: str) -> None:
        self._unsaved[entry.number] = entry._replace(refusal=refusal)
        self._save_unless_faulty()

    def first_waiting(self, after: int = 0) -> Entry | None:
        """The oldest event, of those with a higher number than `after`."""
        found = [e for e in self._unsaved.values() if e.number > after and not e.refusal]
        with self._disk():
            while self._file and (entry := self._file.first_waiting(after)):
                if (after := entry.number) not in self._removed and after not in self._unsaved:
                    found.append(entry)
                    break
        return min(found, default=None)

    def save(self) -> None:
        """Bring the file up to date, and first replace it if it is deleted or damaged."""
        if self._closed:
            return
        with self._disk():
            if self._file and self._file.is_deleted():
                log.warning("%s was deleted, and is made again", self.path)
                held = {entry.number: entry for entry in self._file.readable_entries()}
                self._unsaved = held | self._unsaved
                self._let_go()
            file = self._file or self._open()
            while self._damaged:
                self._salvage(self._damaged[-1], file)
                self._damaged.pop()
            if self._unsaved or self._removed:
                file.update(self._unsaved.values(), self._removed)
                self._unsaved, self._removed = {}, set()
            self._fault.clear()

    @property
    def is_faulty(self) -> bool:
        return self._fault.cause is not None

    @property
    def problem(self) -> str | None:
        return self._fault.cause and f"its outbox: {self._fault.cause}"

    @property
    def unsaved(self) -> int:
        """How many events are only in memory."""
        return len(self._unsaved)

    def close(self) -> Counter[str | None]:
        """Returns what stays on disk: how many events have each refusal, with None for waiting."""
        self.save()
        self._losses.add(f"events not stored in {self.path}", len(self._unsaved))
        kept: Counter[str | None] = Counter()
        with suppress(*_DISK_ERRORS):
            kept.update(self._file.counts() if self._file else {})
        self._let_go()
        self._unsaved, self._closed = {}, True
        return kept

    def _save_unless_faulty(self) -> None:
        """A faulty disk is left to calls of `save`, so that no camera waits on it."""
        if not self.is_faulty:
            self.save()

    def _open(self) -> OutboxFile:
        self._let_go()
        self._claim = claim_outbox(self._first)
        self.path = self._claim.path
        self._file = OutboxFile(self.path, _LOCK_WAIT)
        self._file.check()
        self._last_number = max(self._last_number, self._file.last_number())
        return self._file

    def _let_go(self) -> None:
        if self._file:
            self._file.close()
        if self._claim:
            self._claim.release()
        self._file = self._claim = None

    def _adopt_orphans(self, file: OutboxFile) -> None:
        """Take over the events of other processes that have ended."""
        for path in claim_orphans(self._first):
            try:
                with closing(OutboxFile(path, _LOCK_WAIT)) as orphan:
                    orphan.check()
                    file.update(orphan.entries())
                path.unlink()
            except _DISK_ERRORS as error:
                log.warning("%s: %s; its events stay there", path, error)

    def _salvage(self, damaged: Path, file: OutboxFile) -> None:
        try:
            old = OutboxFile(damaged, _LOCK_WAIT)
        except _DISK_ERRORS as error:
            if is_damage(error):
                return
            raise
        with closing(old):
            file.update(old.readable_entries())

    @contextmanager
    def _disk(self, refuse_newer: bool = False) -> Iterator[None]:
        try:
            yield
        except (*_DISK_ERRORS, DataError) as error:
            if isinstance(error, DataError) and refuse_newer:
                raise
            self._fault.begin(error)
            if is_damage(error) and self._claim:
                if self._file:
                    self._file.close()
                    self._file = None
                with suppress(OSError):
                    self._damaged.append(kept := move_aside(self.path))
                    log.warning("the damaged outbox is kept as %s; what can be read is sent", kept)
                    self._losses.add("damaged outboxes")
