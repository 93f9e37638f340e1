"""Asking the history: for events, for who is inside, and for pictures."""

import json
import math
import sqlite3
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from lpr.runtime.events.event import utc
from lpr.serve.site.history_file import CORRECTED, PERIOD
from lpr.serve.site.lookalikes import folded, pattern

Place = tuple[int, int]
"""An event's time in milliseconds, and its number. Events are in this order."""
_FOR_EVER = 1e12
"""Epoch seconds past any event, which still fit SQLite's integers."""


@dataclass(frozen=True)
class Search:
    plate: str = ""
    """Any part of a read or of its correction, in capitals."""
    exact: bool = False
    """Whether look-alike characters are told apart."""
    camera: str = ""
    since: float = -math.inf
    until: float = math.inf
    """In epoch seconds. Both ends count."""


def find(
    db: sqlite3.Connection, search: Search, limit: int, before: Place | None = None
) -> tuple[list[dict[str, Any]], Place | None]:
    """The newest events before a place, and the place to go on from if there are more.

    It looks only into the periods that have the text, and there runs down one narrow index.
    SQLite's own index of parts of texts would keep traces of an erased plate.
    """
    first, last = (
        round(1000 * min(max(end, 0), _FOR_EVER)) for end in (search.since, search.until)
    )
    last, number = min(before, (last + 1, 0)) if before else (last + 1, 0)
    index, conditions = "by_time", ["(time < :last OR number < :number)"]
    if search.camera:
        index = "by_camera"
        conditions += ["camera = :camera"]
    if search.plate and search.exact:
        conditions += ["instr(periods.texts, :plate)", "instr(events.texts, :plate)"]
    elif search.plate:
        conditions += ["instr(periods.folded, :folded)", "events.texts GLOB :pattern"]
    rows = db.execute(
        f"SELECT events.* FROM periods CROSS JOIN events INDEXED BY {index}"
        f" ON time BETWEEN max(start, :first) AND min(start + {PERIOD - 1}, :last)"
        f" WHERE start > :first - {PERIOD} AND start <= :last"
        f" AND {' AND '.join(conditions)}"
        " ORDER BY start DESC, time DESC, number DESC LIMIT :limit",
        vars(search)
        | {"first": first, "last": last, "number": number, "limit": limit + 1}
        | {"folded": folded(search.plate), "pattern": pattern(search.plate)},
    ).fetchall()
    more = (rows[limit - 1]["time"], rows[limit - 1]["number"]) if len(rows) > limit else None
    return list(_events(db, rows[:limit])), more


def one(db: sqlite3.Connection, event_id: str) -> dict[str, Any] | None:
    return next(_events(db, db.execute("SELECT * FROM events WHERE id = ?", (event_id,))), None)


def inside(db: sqlite3.Connection, plate: str, limit: int) -> tuple[list[dict[str, Any]], int]:
    """The latest entries that no exit has followed, and how many there are in all."""
    rows = db.execute(
        "SELECT events.* FROM inside CROSS JOIN events USING (number) WHERE inside.plate GLOB ?"
        " ORDER BY inside.number DESC LIMIT ?",
        (pattern(plate), limit),
    ).fetchall()
    return list(_events(db, rows)), db.execute("SELECT count(*) FROM inside").fetchone()[0]


def picture(db: sqlite3.Connection, event_id: str, kind: str) -> bytes | None:
    """`kind` is crop or frame."""
    query = f"SELECT {kind} FROM events JOIN pictures USING (number) WHERE id = ?"
    row = db.execute(query, (event_id,)).fetchone()
    return row[0] if row else None


def corrections(db: sqlite3.Connection) -> Iterator[tuple[dict[str, Any], bytes]]:
    """Each corrected or confirmed event, with its crop."""
    query = (
        f"SELECT events.*, crop FROM events JOIN pictures USING (number) WHERE trust = {CORRECTED}"
    )
    for row in db.execute(query):
        yield from ((event, row["crop"]) for event in _events(db, [row]))


def camera_events(db: sqlite3.Connection, camera: str, limit: int) -> list[dict[str, Any]]:
    query = "SELECT * FROM camera_events WHERE camera = ? ORDER BY time DESC LIMIT ?"
    return [dict(row) | _times(row["time"]) for row in db.execute(query, (camera, limit))]


def oldest(db: sqlite3.Connection) -> str | None:
    """The local time from which the history runs."""
    first = db.execute("SELECT min(time) FROM events").fetchone()[0]
    return None if first is None else local_time(first / 1000)


def local_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds).astimezone().isoformat(timespec="seconds")


def _times(milliseconds: int) -> dict[str, str]:
    return {"time": utc(milliseconds / 1000), "local_time": local_time(milliseconds / 1000)}


def _events(db: sqlite3.Connection, rows: Any) -> Iterator[dict[str, Any]]:
    for row in rows:
        with suppress(ValueError, TypeError):  # one spoilt row must not hide the others
            yield json.loads(row["json"]) | {
                "local_time": local_time(row["time"] / 1000),
                "role": row["role"],
                "corrected": row["plate"] if row["trust"] == CORRECTED else None,
                "visit": _visit(db, row) if row["passage"] else None,
            }


def _visit(db: sqlite3.Connection, row: sqlite3.Row) -> dict[str, Any] | None:
    """An entry pairs with the plate's next passage if that is an exit, and the other way round."""
    is_entry = row["role"] == "entry"
    beyond, order = (">", "ASC") if is_entry else ("<", "DESC")
    other = db.execute(
        f"SELECT time, role FROM events WHERE plate = ? AND passage AND (time, number) {beyond}"
        f" (?, ?) ORDER BY time {order}, number {order} LIMIT 1",
        (row["plate"], row["time"], row["number"]),
    ).fetchone()
    if other and other["role"] != row["role"]:
        entered, left = sorted((row["time"] / 1000, other["time"] / 1000))
        stay = round(left - entered)
        return {"entered": local_time(entered), "left": local_time(left), "seconds": stay}
    if db.execute("SELECT 1 FROM inside WHERE number = ?", (row["number"],)).fetchone():
        stay = max(round(time.time() - row["time"] / 1000), 0)
        return {"entered": local_time(row["time"] / 1000), "left": None, "seconds": stay}
    return None
