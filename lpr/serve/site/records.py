"""Changing the history's rows. Each function runs inside its caller's transaction."""

import json
import sqlite3
import time
from collections.abc import Iterable
from datetime import datetime
from typing import Any, NamedTuple

from lpr.runtime.events.event import utc
from lpr.serve.site.history_file import CORRECTED, PERIOD, SURE, UNSURE
from lpr.serve.site.lookalikes import folded


class Record(NamedTuple):
    """An event's fields, and for a plate its camera's role and its pictures, as JPEG."""

    event: dict[str, Any]
    role: str | None = None
    crop: bytes = b""
    frame: bytes = b""


def timed(event: dict[str, Any]) -> dict[str, Any]:
    """A file's event takes the time at which it was read, which `keep_days` counts from."""
    return event if event.get("position") is None else event | {"time": utc(time.time())}


def add(db: sqlite3.Connection, record: Record) -> None:
    """One that is stored already is left as it is."""
    event = record.event
    moment = round(1000 * datetime.fromisoformat(event["time"]).timestamp())
    if event["type"] != "plate":
        values = moment, event["camera"], event["type"], event["reason"]
        db.execute("INSERT OR IGNORE INTO camera_events VALUES (?, ?, ?, ?)", values)
        return
    text, trust = event["text"], SURE if event["sure"] else UNSURE
    row = event["id"], moment, event["camera"], record.role, event["vehicle"], text, trust
    added = db.execute(
        "INSERT OR IGNORE INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, 0, ?, ?)",
        (*row, text, json.dumps(event, separators=(",", ":"), default=vars)),
    )
    if not added.rowcount:
        return
    db.execute(
        "INSERT INTO periods VALUES (:start, :folded, :text) ON CONFLICT (start) DO UPDATE"
        " SET folded = folded || ' ' || :folded, texts = texts || ' ' || :text",
        {"start": moment - moment % PERIOD, "folded": folded(text), "text": text},
    )
    if record.frame:
        pictures = added.lastrowid, record.crop, record.frame
        db.execute("INSERT INTO pictures VALUES (?, ?, ?)", pictures)
    if record.role:
        _choose_passage(db, event["vehicle"])


def correct(db: sqlite3.Connection, event_id: str, text: str | None) -> None:
    """None takes a correction back."""
    if not (row := db.execute("SELECT * FROM events WHERE id = ?", (event_id,)).fetchone()):
        return
    event = json.loads(row["json"])
    read = event["text"]
    if text is None:
        values = read, SURE if event["sure"] else UNSURE, read
    else:
        values = text, CORRECTED, f"{read} {text}"
    query = "UPDATE events SET plate = ?, trust = ?, texts = ? WHERE id = ?"
    db.execute(query, (*values, event_id))
    _summarise(db, [row["time"]])
    if row["role"]:
        _choose_passage(db, row["vehicle"], former=row["plate"])


def erase(db: sqlite3.Connection, plate: str) -> tuple[int, set[str]]:
    """Every event of the plate's visits, misreads included. Returns how many, and the visits."""
    found = db.execute("SELECT vehicle FROM events WHERE plate = ?", (plate,))
    vehicles = {vehicle for (vehicle,) in found}
    query = "SELECT number, time FROM events WHERE vehicle = ?"
    return _remove(db, [row for each in vehicles for row in db.execute(query, (each,))]), vehicles


def remove_oldest(db: sqlite3.Connection, count: int, before: float) -> int:
    """At most `count` events from before that time, in epoch seconds. Returns how many."""
    query = "SELECT number, time FROM events WHERE time < ? ORDER BY time, number LIMIT ?"
    oldest = db.execute(query, (1000 * before, count)).fetchall()
    until = oldest[-1]["time"] if len(oldest) == count else 1000 * before
    db.execute("DELETE FROM camera_events WHERE time < ?", (until,))
    return _remove(db, oldest)


def mark_as_left(db: sqlite3.Connection, plate: str) -> bool:
    """For a vehicle whose exit was missed. Returns whether it was inside."""
    return db.execute("DELETE FROM inside WHERE plate = ?", (plate,)).rowcount > 0


def _remove(db: sqlite3.Connection, rows: list[sqlite3.Row]) -> int:
    db.executemany("DELETE FROM events WHERE number = ?", ((row["number"],) for row in rows))
    _summarise(db, (row["time"] for row in rows))
    return len(rows)


def _summarise(db: sqlite3.Connection, times: Iterable[int]) -> None:
    """Write the periods of these times afresh."""
    for start in {moment - moment % PERIOD for moment in times}:
        query = "SELECT group_concat(texts, ' ') FROM events WHERE time >= ? AND time < ?"
        db.execute("DELETE FROM periods WHERE start = ?", (start,))
        if texts := db.execute(query, (start, start + PERIOD)).fetchone()[0]:
            db.execute("INSERT INTO periods VALUES (?, ?, ?)", (start, folded(texts), texts))


def _choose_passage(db: sqlite3.Connection, vehicle: str, former: str = "") -> None:
    """One pass through a lane can give several events, of which the most trusted stands for it."""
    query = "SELECT number, plate FROM events WHERE vehicle = ? ORDER BY trust DESC, number DESC"
    best, *others = db.execute(query, (vehicle,)).fetchall()
    chosen = best["number"] if best["plate"] else 0
    db.execute("UPDATE events SET passage = (number = ?) WHERE vehicle = ?", (chosen, vehicle))
    _update_inside(db, {former, *(row["plate"] for row in (best, *others))} - {""})


def _update_inside(db: sqlite3.Connection, plates: Iterable[str]) -> None:
    for plate in plates:
        latest = db.execute(
            "SELECT number, role FROM events WHERE plate = ? AND passage"
            " ORDER BY time DESC, number DESC LIMIT 1",
            (plate,),
        ).fetchone()
        if latest and latest["role"] == "entry":
            db.execute("INSERT OR REPLACE INTO inside VALUES (?, ?)", (latest["number"], plate))
        else:
            mark_as_left(db, plate)
