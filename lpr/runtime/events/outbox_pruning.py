"""Removing events from a folder's outboxes: by age, by size or by plate.

It works on the files, as lpr-outbox does, so it also reaches those of receivers that are gone.
"""

import json
import sqlite3
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from lpr.runtime.errors import DataError
from lpr.runtime.events.outbox_file import Entry, OutboxFile
from lpr.runtime.events.outbox_folder import outbox_files
from lpr.runtime.events.sqlite_files import Claim, is_damage, move_aside

_LOCK_WAIT = 2.0
_BATCH = 100
"""Events removed at a time, which keeps the file's owner from waiting."""
_FIRST_CLOCK_NUMBER = 10**15
"""Format 2 numbers an event by the clock, in microseconds. Format 1 counted from 1."""


def erase(folder: Path, plate: str, vehicles: Collection[str]) -> int:
    """Remove a plate's events, and the others of those visits. Returns how many."""

    def is_about(entry: Entry) -> bool:
        if not (event := _fields(entry)):
            return json.dumps(plate).encode() in entry.data
        return event.get("text") == plate or event.get("vehicle") in vehicles

    def erase_from(file: OutboxFile) -> int:
        count = sum(_remove(file, list(filter(is_about, batch))) for batch in _batches(file))
        file.rewrite_if_small()
        return count

    return _in_each_file(folder, erase_from)


def prune(folder: Path, before: float, max_bytes: float) -> int:
    """Remove what is from before that time, then the oldest until all fits. Returns how many."""
    sizes = []

    def remove_old(file: OutboxFile) -> int:
        removed = _remove_oldest(file, lambda entry, _: _time(entry) < before)
        sizes.append(file.used_bytes())
        return removed

    count = _in_each_file(folder, remove_old)
    if sum(sizes) > max_bytes:
        share = _fair_share(sizes, max_bytes)
        count += _in_each_file(folder, lambda f: _remove_oldest(f, lambda _, size: size > share))
    return count


def _fair_share(sizes: list[int], total: float) -> float:
    """The most that one outbox may have, if the smaller ones keep all of theirs."""
    for done, size in enumerate(sorted(sizes)):
        if size > (share := total / (len(sizes) - done)):
            break
        total -= size
    return share


def _remove_oldest(file: OutboxFile, must_go: Callable[[Entry, int], bool]) -> int:
    """`must_go` is given an event, and the bytes that the file has with it."""
    count = 0
    for batch in _batches(file):
        size, doomed = file.used_bytes(), list[Entry]()
        for entry in batch:
            if not must_go(entry, size):
                return count + _remove(file, doomed)
            doomed.append(entry)
            size -= len(entry.data)
        count += _remove(file, doomed)
    return count


def _remove(file: OutboxFile, entries: list[Entry]) -> int:
    if entries:
        file.update((), [entry.number for entry in entries])
    return len(entries)


def _in_each_file(folder: Path, remove: Callable[[OutboxFile], int]) -> int:
    """Returns how many were removed in all. One file's error is raised after the others' turns."""
    count, errors = 0, []
    for path in outbox_files(folder):
        try:
            with closing(OutboxFile(path, _LOCK_WAIT)) as file:
                count += remove(file)
                file.compact()
        except (sqlite3.Error, OSError, DataError) as error:
            errors.append(error)
            if is_damage(error):
                with suppress(BlockingIOError):  # its owner will see to it
                    claim = Claim(path)
                    move_aside(path)
                    claim.release()
    if errors:
        raise errors[0]
    return count


def _batches(file: OutboxFile) -> Iterator[list[Entry]]:
    after = 0
    while batch := file.entries_after(after, _BATCH):
        yield batch
        after = batch[-1].number


def _fields(entry: Entry) -> dict[str, Any]:
    with suppress(ValueError, TypeError):
        if isinstance(event := json.loads(entry.data), dict):
            return event
    return {}


def _time(entry: Entry) -> float:
    """When it happened. An event of unknown age is kept, and so are those behind it."""
    with suppress(ValueError, TypeError, KeyError):
        return datetime.fromisoformat(_fields(entry)["time"]).timestamp()
    return entry.number / 1e6 if entry.number >= _FIRST_CLOCK_NUMBER else float("inf")
