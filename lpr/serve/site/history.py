"""A site's history, kept usable: its file is made again if it is deleted or damaged."""

import json
import logging
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from itertools import chain, islice
from pathlib import Path

from lpr.runtime.errors import DataError
from lpr.runtime.events.sqlite_files import Claim, is_damage, is_deleted, move_aside
from lpr.runtime.io.faults import Losses, cause_of
from lpr.serve.site import records
from lpr.serve.site.history_file import CORRECTED, open_to_read, open_to_write

_Salvaged = tuple[records.Record, str | None]
"""An event, and its correction."""

_SALVAGE_BATCH = 50
"""Events copied at a time, between which new ones are stored."""
_LONGEST_GAP = 100_000
"""Unreadable events in a row, after which the rest of a damaged file is given up."""
log = logging.getLogger(__name__)


class HistoryError(Exception):
    """The file cannot be used just now."""


class History:
    """Threads may share one. A fault of the disk raises HistoryError, and clears by itself."""

    def __init__(self, folder: Path, losses: Losses) -> None:
        """Raises DataError if another site has the folder, or its history is of a newer format."""
        self.path, self._losses = folder / "history.sqlite", losses
        self._lock = threading.RLock()
        self._claim: Claim | None = None
        self._db: sqlite3.Connection | None = None
        self._inode, self._closed = 0, False
        self._to_copy: Iterator[_Salvaged] = iter(())
        self._batch: list[_Salvaged] = []
        """The next of them, which stay here until they are stored."""
        try:
            self._open()
        except BlockingIOError:
            raise DataError(
                f"{folder} is in use by another site; stop that, or choose another"
            ) from None
        except (PermissionError, FileExistsError, NotADirectoryError) as error:
            raise DataError(
                f"{folder}: {error.strerror}; choose a folder that can be written"
            ) from None
        except DataError:
            self.close()
            raise
        except (sqlite3.Error, OSError):
            pass  # the barrier must work even so, and the first write meets the same fault

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """One transaction, which is on disk when the block ends."""
        with self._lock, self._guard():
            if self._closed:
                raise HistoryError("the site is stopping")
            if self._db and is_deleted(self.path, self._inode):
                log.warning("%s was deleted, and begins again", self.path)
                self._let_go()
                for ending in ("-wal", "-shm"):
                    Path(f"{self.path}{ending}").unlink(missing_ok=True)
            with self._db or self._open() as db:
                yield db

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        if not self._db:
            with self.writing():  # which opens the file, or says why it cannot
                pass
        with self._guard(), closing(open_to_read(self.path)) as db:
            yield db

    def compact(self) -> bool:
        """Leave nothing of removed events in the write-ahead log. False if a reader needs it."""
        with self.writing() as db:
            return not db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]

    def damaged_files(self) -> list[Path]:
        return sorted(self.path.parent.glob("*.sqlite.damaged-*"))

    def salvage(self) -> bool:
        """Copy some events from a damaged file. Returns whether there were any left to copy."""
        with self._lock:
            self._batch = self._batch or list(islice(self._to_copy, _SALVAGE_BATCH))
            with self.writing() as db:
                for record, correction in self._batch:
                    with suppress(ValueError, TypeError, KeyError):
                        records.add(db, record)
                        if correction is not None:
                            records.correct(db, record.event["id"], correction)
            copied, self._batch = self._batch, []
            return bool(copied)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._let_go()

    def _open(self) -> sqlite3.Connection:
        self._let_go()
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._claim = Claim(self.path)
        self._db = open_to_write(self.path)
        self._inode = self.path.stat().st_ino
        return self._db

    def _let_go(self) -> None:
        if self._db:
            self._db.close()
        if self._claim:
            self._claim.release()
        self._db = self._claim = None

    @contextmanager
    def _guard(self) -> Iterator[None]:
        inode = self._inode
        try:
            yield
        except (sqlite3.Error, OSError, DataError) as error:
            with self._lock, suppress(sqlite3.Error, OSError):
                # Another thread may have met the same damage, and replaced the file already.
                if is_damage(error) and self._claim and inode == self._inode:
                    self._replace()
            raise HistoryError(cause_of(error)) from error

    def _replace(self) -> None:
        self._let_go()
        kept = move_aside(self.path)
        log.warning("the damaged history is kept as %s; what can be read is copied", kept)
        self._losses.add("damaged histories")
        self._open()
        self._to_copy = chain(self._to_copy, _readable(open_to_read(kept)))


def _readable(db: sqlite3.Connection) -> Iterator[_Salvaged]:
    """Each event is asked for alone, so that damage costs only those that it touches."""
    with closing(db):
        number = failures = 0
        while failures < _LONGEST_GAP:
            number += 1
            try:
                query = "SELECT * FROM events WHERE number >= ? ORDER BY number LIMIT 1"
                if not (row := db.execute(query, (number,)).fetchone()):
                    return
                number, failures, pictures = max(row["number"], number), 0, ()
                with suppress(sqlite3.Error):
                    query = "SELECT crop, frame FROM pictures WHERE number = ?"
                    pictures = db.execute(query, (number,)).fetchone() or ()
                record = records.Record(json.loads(row["json"]), row["role"], *pictures)
                yield record, row["plate"] if row["trust"] == CORRECTED else None
            except (sqlite3.Error, ValueError, TypeError, IndexError):
                failures += 1
