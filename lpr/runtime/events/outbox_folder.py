"""The folder of outboxes, and which process owns each file in it."""

import os
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from lpr.runtime.events.sqlite_files import Claim


def default_folder() -> Path:
    state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
    return Path(state, "lpr-edge")


def outbox_files(folder: Path) -> list[Path]:
    return sorted(folder.glob("outbox-*.sqlite"))


def claim_outbox(first: Path) -> Claim:
    """`first`, or a numbered file beside it if other processes send to the same receiver."""
    first.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    numbers, path = count(2), first
    while True:
        try:
            return Claim(path)
        except BlockingIOError:
            path = first.with_stem(f"{first.stem}-{next(numbers)}")


def claim_orphans(first: Path) -> Iterator[Path]:
    """The numbered files that no process owns now. Each is held until the next is asked for."""
    for path in sorted(first.parent.glob(f"{first.stem}-*.sqlite")):
        try:
            claim = Claim(path)
        except BlockingIOError:
            continue
        try:
            yield path
        finally:
            claim.release()
