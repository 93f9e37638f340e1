"""Looking after a SQLite file, as the outboxes and a site's history both must."""

import sqlite3
import time
from pathlib import Path

_MOST_TO_REWRITE = 200_000_000
"""Bytes. More would take minutes on a memory card, and twice its size in free room."""


class Claim:
    """One process's hold on a file. The system lets go of it when the process dies."""

    def __init__(self, path: Path) -> None:
        """Raises BlockingIOError if it is taken."""
        self.path = path
        # SQLite's own locking, which works on every system, on an empty file that is never written.
        self._lock = sqlite3.connect(path.with_suffix(".lock"), timeout=0, check_same_thread=False)
        try:
            self._lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        except sqlite3.Error as error:
            self.release()
            if "locked" in str(error):
                raise BlockingIOError from None
            raise

    def release(self) -> None:
        self._lock.close()


def is_deleted(path: Path, inode: int) -> bool:
    """Whether an open file has lost its name. SQLite would write on, into nothing."""
    try:
        return path.stat().st_ino != inode
    except (FileNotFoundError, NotADirectoryError):
        return True


def is_damage(error: Exception) -> bool:
    """Whether the file itself is spoilt. A full disk or a lock, which pass, are subclasses."""
    spoilt_schema = str(error).startswith(("no such ", "unsupported file format", "table events"))
    return type(error) in (sqlite3.DatabaseError, UnicodeDecodeError) or spoilt_schema


def move_aside(path: Path) -> Path:
    """Rename a damaged file, with SQLite's files beside it, so that it is kept but not used."""
    kept = path.with_name(f"{path.name}.damaged-{time.time_ns()}")
    for ending in ("-wal", "-shm", ""):
        if (part := Path(f"{path}{ending}")).exists():
            part.rename(f"{kept}{ending}")
    return kept


def used_bytes(db: sqlite3.Connection) -> int:
    """What a database's rows take, without the free room in its file."""
    names = ("page_count", "freelist_count", "page_size")
    pages, free, size = (db.execute(f"PRAGMA {name}").fetchone()[0] for name in names)
    return (pages - free) * size


def rewrite_if_small(db: sqlite3.Connection) -> None:
    """SQLite overwrites a removed row, but not a copy that it left in a page when it moved it."""
    if used_bytes(db) <= _MOST_TO_REWRITE:
        db.execute("VACUUM")
