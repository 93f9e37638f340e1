"""An outbox's SQLite file. Every method may raise sqlite3.Error; `outbox.py` copes with that."""

import json
import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from lpr.runtime.errors import DataError
from lpr.runtime.events.event import as_of_now
from lpr.runtime.events.sqlite_files import is_deleted, rewrite_if_small, used_bytes

FORMAT_VERSION = 2
_MIGRATIONS = (
    ("CREATE TABLE IF NOT EXISTS events (id INTEGER PRIMARY KEY AUTOINCREMENT, json TEXT)",),
    (
        "ALTER TABLE events ADD COLUMN checksum INTEGER",
        "ALTER TABLE events ADD COLUMN refusal TEXT",
        "CREATE INDEX waiting ON events (id) WHERE refusal IS NULL",
    ),
)
"""The statements that lead from each version to the next, from an empty file on."""
_SELECT = "SELECT id, CAST(json AS BLOB), checksum, refusal FROM events"
_FREE_PAGES = 64
"""Fewer are not worth rewriting a file for."""


class Entry(NamedTuple):
    number: int
    """Its place in the queue."""
    data: bytes
    """The event, as JSON."""
    checksum: int | None
    """None in format 1."""
    refusal: str | None = None
    """Why it is set aside. None while it waits to be sent."""

    def event(self) -> dict[str, Any] | None:
        """As of now, or None if damaged: a flipped bit may leave valid JSON, of another plate."""
        with suppress(ValueError, TypeError, KeyError):
            intact = self.checksum in (None, zlib.crc32(self.data))
            if intact and isinstance(event := json.loads(self.data), dict):
                return as_of_now(event)
        return None


class OutboxFile:
    def __init__(self, path: Path, lock_wait: float) -> None:
        """`lock_wait` is how many seconds a call may wait for another process."""
        self.path = path
        path.touch(mode=0o600)
        self._inode = path.stat().st_ino
        self._db = sqlite3.connect(path, timeout=lock_wait, check_same_thread=False)
        self._db.text_factory = lambda raw: raw.decode(errors="replace")
        try:
            if self._version() > FORMAT_VERSION:
                raise DataError(f"{path}: this outbox is from a newer lpr-edge")
            if not self._version():  # only a new file can be made to shrink as it empties
                self._db.execute("PRAGMA auto_vacuum = FULL")
            self._db.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON"
            )
            if self._version() < FORMAT_VERSION:
                self._migrate()
        except Exception:
            self._db.close()
            raise

    def check(self) -> None:
        """A flipped bit in an index or a row's number raises nothing, but hides events."""
        if (found := self._db.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
            raise sqlite3.DatabaseError(" ".join(found.split()))
        self.first_waiting(after=0)  # which fails if a column's name is spoilt

    def is_deleted(self) -> bool:
        return is_deleted(self.path, self._inode)

    def update(self, entries: Iterable[Entry], remove: Iterable[int] = ()) -> None:
        """All of it is on disk when this returns, or none of it."""
        with self._db:
            self._db.executemany(
                "INSERT OR REPLACE INTO events VALUES (?, CAST(? AS TEXT), ?, ?)", entries
            )
            self._db.executemany("DELETE FROM events WHERE id = ?", ((n,) for n in remove))

    def first_waiting(self, after: int) -> Entry | None:
        query = f"{_SELECT} WHERE refusal IS NULL AND id > ? ORDER BY id LIMIT 1"
        row = self._db.execute(query, (after,)).fetchone()
        return Entry(*row) if row else None

    def last_number(self) -> int:
        return self._db.execute("SELECT max(id) FROM events").fetchone()[0] or 0

    def entries(self) -> Iterator[Entry]:
        return (Entry(*row) for row in self._db.execute(f"{_SELECT} ORDER BY id"))

    def entries_after(self, number: int, count: int) -> list[Entry]:
        query = f"{_SELECT} WHERE id > ? ORDER BY id LIMIT ?"
        return [Entry(*row) for row in self._db.execute(query, (number, count))]

    def readable_entries(self) -> Iterator[Entry]:
        """Those on either side of any damage. Some may come twice."""
        for order in ("ASC", "DESC"):
            with suppress(sqlite3.DatabaseError):
                yield from (Entry(*r) for r in self._db.execute(f"{_SELECT} ORDER BY id {order}"))
                return

    def counts(self) -> dict[str | None, int]:
        """How many events have each refusal. Those under None are waiting."""
        return dict(self._db.execute("SELECT refusal, count(*) FROM events GROUP BY refusal"))

    def requeue(self) -> int:
        """Let the events that were set aside wait again. Returns how many."""
        with self._db:
            return self._db.execute(
                "UPDATE events SET refusal = NULL WHERE refusal NOTNULL"
            ).rowcount

    def used_bytes(self) -> int:
        return used_bytes(self._db)

    def rewrite_if_small(self) -> None:
        rewrite_if_small(self._db)

    def compact(self) -> None:
        """Leave nothing of removed events on the disk, and give their room back."""
        if self._db.execute("PRAGMA freelist_count").fetchone()[0] > _FREE_PAGES:
            self._db.executescript("PRAGMA auto_vacuum = FULL; VACUUM")  # once, for an older file
        self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()

    def close(self) -> None:
        self._db.close()

    def _version(self) -> int:
        return self._db.execute("PRAGMA user_version").fetchone()[0]

    def _migrate(self) -> None:
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            for statements in _MIGRATIONS[self._version() :]:
                for statement in statements:
                    self._db.execute(statement)
            self._db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
