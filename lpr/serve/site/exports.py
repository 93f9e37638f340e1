"""The history as files: a spreadsheet of events, and corrections for lpr-train."""

import csv
import io
import sqlite3
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from lpr.runtime.io.csv_files import as_cell
from lpr.serve.site import search
from lpr.serve.site.history import History

_PAGE = 200
"""Events that are read at a time, so that a slow download holds no lock and little memory."""
_HEADER = (
    "time camera role plate read_as confidence sure match list barred list_entry entered left"
    " minutes_inside time_utc vehicle id"
).split()


def events_csv(history: History, wanted: search.Search) -> Iterator[bytes]:
    """Newest first, in local time. It begins with the mark that tells Excel that it is UTF-8."""
    start, before = "\ufeff" + _csv([_HEADER]), None
    while True:
        with history.reading() as db:
            events, before = search.find(db, wanted, _PAGE, before)
        yield (start + _csv(map(_row, events))).encode()
        if not before:
            return
        start = ""


def corrections_zip(db: sqlite3.Connection) -> bytes:
    """A folder of crops with labels.csv. A crop of part of a plate would teach the reader to
    invent the rest, and is left out unless it was marked as no plate."""
    rows, file = [["image_path", "plate_text", "source", "read_as"]], io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for event, crop in search.corrections(db):
            if event["whole"] or not event["corrected"]:
                archive.writestr(f"corrections/{(name := event['id'] + '.jpg')}", crop)
                rows.append([name, event["corrected"], event["camera"], event["text"]])
        archive.writestr("corrections/labels.csv", _csv(rows))
    return file.getvalue()


def _row(event: dict[str, Any]) -> Sequence[object]:
    listed, visit = event["listed"] or {}, event["visit"] or {}
    return (
        _for_a_spreadsheet(event["local_time"]),
        event["camera"],
        event["role"],
        event["text"] if event["corrected"] is None else event["corrected"],
        event["text"],
        event["confidence"],
        event["sure"],
        event["match"],
        listed.get("name"),
        listed.get("deny", False),
        "; ".join(f"{name}: {cell}" for name, cell in listed.get("columns", {}).items() if cell),
        _for_a_spreadsheet(visit.get("entered")),
        _for_a_spreadsheet(visit.get("left")),
        round(visit["seconds"] / 60) if visit else None,
        event["time"],
        event["vehicle"],
        event["id"],
    )


def _for_a_spreadsheet(local_time: str | None) -> str | None:
    """It takes a time with an offset for text."""
    return local_time and local_time[:19].replace("T", " ")


def _csv(rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(map(as_cell, row) for row in rows)
    return text.getvalue()
