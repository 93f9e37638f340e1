"""The history's SQLite file: its format, and how it is opened.

Pictures are in the file too. So an event is stored, and erased, whole or not at all.
"""

import sqlite3
from pathlib import Path

from lpr.runtime.errors import DataError

FORMAT_VERSION = 1
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE events (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    time INTEGER NOT NULL,      -- milliseconds since the epoch
    camera TEXT NOT NULL,
    role TEXT,                  -- the camera's, at that time
    vehicle TEXT NOT NULL,
    plate TEXT NOT NULL,        -- as corrected, or else as read; empty for "no plate"
    trust INTEGER NOT NULL,     -- 0 unsure, 1 sure, 2 corrected or confirmed by a person
    passage INTEGER NOT NULL,   -- 1 on the most trusted event of a vehicle in a lane
    texts TEXT NOT NULL,        -- the read, and any correction after a space
    json TEXT NOT NULL          -- the event, which never changes
);
CREATE INDEX by_time ON events (time, number, texts);
CREATE INDEX by_camera ON events (camera, time, number, texts);
CREATE INDEX by_plate ON events (plate, time);
CREATE INDEX by_vehicle ON events (vehicle);
CREATE INDEX corrected ON events (number) WHERE trust = 2;
CREATE TABLE pictures (
    number INTEGER PRIMARY KEY REFERENCES events ON DELETE CASCADE,
    crop BLOB NOT NULL,         -- JPEG
    frame BLOB NOT NULL         -- JPEG
);
CREATE TABLE inside (           -- plates whose latest passage is an entry, with that entry
    number INTEGER PRIMARY KEY REFERENCES events ON DELETE CASCADE,
    plate TEXT NOT NULL UNIQUE
);
CREATE TABLE periods (          -- which of them a search need look into
    start INTEGER PRIMARY KEY,  -- a multiple of PERIOD
    folded TEXT NOT NULL,       -- as `texts`, with look-alikes made one
    texts TEXT NOT NULL         -- those of all its events
);
CREATE TABLE camera_events (
    time INTEGER NOT NULL,
    camera TEXT NOT NULL,
    type TEXT NOT NULL,
    reason TEXT NOT NULL,
    PRIMARY KEY (camera, time, type)
);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""
PERIOD = 1_200_000
"""Twenty minutes, in milliseconds."""
UNSURE, SURE, CORRECTED = range(3)
_LOCK_WAIT = 2.0
"""Seconds. No camera waits on this file."""
_CACHE_KB = 256
"""The system caches the file anyway, and each connection's own cache would stay in the process."""
_LOG_PAGES = 250
"""The write-ahead log is emptied into the file when it has this many: about a megabyte."""


def open_to_write(path: Path) -> sqlite3.Connection:
    """Makes the file if need be. Raises DataError if it is from a newer release."""
    path.touch(mode=0o600)
    db = _connect(path, "rw")
    try:
        if (version := db.execute("PRAGMA user_version").fetchone()[0]) > FORMAT_VERSION:
            raise DataError(f"{path}: this history is from a newer lpr-edge")
        if not version:  # only a new file can be made to shrink as it empties
            db.execute("PRAGMA auto_vacuum = FULL")
        db.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;"
            f"PRAGMA foreign_keys = ON; PRAGMA wal_autocheckpoint = {_LOG_PAGES};"
            + ("" if version else _SCHEMA)
        )
    except Exception:
        db.close()
        raise
    return db


def open_to_read(path: Path) -> sqlite3.Connection:
    """A reader holds up neither the writer nor other readers."""
    return _connect(path, "ro")


def _connect(path: Path, mode: str) -> sqlite3.Connection:
    uri = f"{path.absolute().as_uri()}?mode={mode}"
    db = sqlite3.connect(uri, timeout=_LOCK_WAIT, uri=True, check_same_thread=False)
    db.row_factory = sqlite3.Row
    db.text_factory = lambda raw: raw.decode(errors="replace")
    try:
        db.execute(f"PRAGMA cache_size = -{_CACHE_KB}")
    except sqlite3.Error:
        db.close()
        raise
    return db
