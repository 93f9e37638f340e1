"""The lists of plates that are in force now. Each follows its file."""

import logging
import os
import threading
import time
import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from lpr.runtime.errors import DataError
from lpr.runtime.events.event import Listing
from lpr.runtime.events.list_file import Permits, is_cut_short, permits, read_rows
from lpr.runtime.io.csv_files import read_lines
from lpr.runtime.io.faults import Fault
from lpr.runtime.io.files import write_atomically
from lpr.runtime.text.alphabet import LATIN, Alphabet

Known = str | os.PathLike[str] | Iterable[str]

_POLL_SECONDS = 0.2
SETTLE_SECONDS = 1.0
"""A file is read once it has not changed for this long, by when its writer should have finished."""
log = logging.getLogger(__name__)


class PlateList:
    """A file's plates. While the file is broken, the last good version stays in force.

    `copy` is where that version is kept, so that it also outlasts a restart.
    """

    def __init__(
        self,
        path: Path,
        name: str,
        alphabet: Alphabet = LATIN,
        *,
        deny: bool = False,
        date_order: str | None = None,
        copy: Path | None = None,
    ) -> None:
        self.name, self.deny = name, deny
        self._path, self._copy, self._alphabet, self._order = path, copy, alphabet, date_order
        self._fault = Fault(f"the list {name}", "its last good version stays in force")
        self.permits: Permits = {}
        """Replaced whole, so that other threads may read it."""
        self._lines: list[str] | None = None
        self._seen = self._taken = self._version()
        self._seen_at = 0.0
        if copy:
            with suppress(DataError):
                self._lines, self.permits = self._read(copy)
        try:
            self._take(*self._read(path))
        except DataError as error:
            if self._lines is None:
                raise
            self._fault.begin(error)

    @property
    def problem(self) -> str | None:
        """Why the file is not in force."""
        return self._fault.cause

    def listing(self, text: str) -> Listing | None:
        """Of several rows for a plate, the first that holds now."""
        now = time.time()
        held = (p for p in self.permits.get(text, ()) if p.start <= now < p.end)
        return next((Listing(self.name, dict(p.columns), self.deny) for p in held), None)

    def refresh(self) -> None:
        if (version := self._version()) != self._seen:
            self._seen, self._seen_at = version, time.monotonic()
        if version == self._taken or time.monotonic() < self._seen_at + SETTLE_SECONDS:
            return
        try:
            lines, found = self._read(self._path)
        except DataError as error:
            self._fault.begin(error)
            # A lock or a lost network share passes with no change to the file.
            self._taken = () if isinstance(error.__cause__, OSError) else version
            return
        if self._version() == version:
            self._taken = version
            self._take(lines, found)
            log.info("the list %s now has %d plates", self.name, len(found))

    def _version(self) -> tuple[int, ...] | None:
        try:
            stat = self._path.stat()
        except OSError:
            return None
        return stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns

    def _read(self, path: Path) -> tuple[list[str], Permits]:
        lines = read_lines(path)
        if self._lines is not None and is_cut_short(lines, self._lines):
            raise DataError(
                f"{path}:{len(lines)}: the file seems to stop inside this row; if the row is"
                " whole, end it with a line break"
            )
        return lines, permits(path, read_rows(path), self._alphabet, self._order)

    def _take(self, lines: list[str], found: Permits) -> None:
        is_new, self._lines, self.permits = lines != self._lines, lines, found
        self._fault.clear()
        if self._copy and is_new:
            try:
                write_atomically(self._copy, "".join(lines).encode())
            except OSError as error:
                log.warning("%s: %s; the list has no copy", self._copy, error.strerror)
                with suppress(OSError):  # an older one might bring back a plate that was removed
                    self._copy.unlink()


class PlateLists(Mapping[str, Listing]):
    """Each plate's entry at this moment. A deny list wins, and after that the earlier list."""

    def __init__(self, lists: Sequence[PlateList]) -> None:
        self.lists = sorted(lists, key=lambda each: not each.deny)
        if lists:
            follow = threading.Thread(target=_follow, args=(weakref.ref(self),), daemon=True)
            follow.start()

    def __getitem__(self, text: str) -> Listing:
        for each in self.lists:
            if listing := each.listing(text):
                return listing
        raise KeyError(text)

    def __iter__(self) -> Iterator[str]:
        texts = dict.fromkeys(text for each in self.lists for text in each.permits)
        return (text for text in texts if text in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)


def _follow(owner: "weakref.ref[PlateLists]") -> None:
    """It ends when nobody has the lists any more."""
    while (current := owner()) is not None:
        for each in current.lists:
            each.refresh()
        del current
        time.sleep(_POLL_SECONDS)


def load_known(known: Known, alphabet: Alphabet = LATIN) -> Mapping[str, Listing]:
    """Texts, a site's lists, or a file: one plate a line, or a CSV with a `plate` column.

    A lone file that could never match is refused, or nobody would notice until a queue formed.
    """
    if isinstance(known, PlateLists):
        return known
    if isinstance(known, str | os.PathLike):
        path = Path(known)
        if not (only := PlateList(path.absolute(), path.stem, alphabet)).permits:
            raise DataError(f"{path}: no plate in this list")
        return PlateLists([only])
    rows = ((n, text, dict[str, str]()) for n, text in enumerate(known, 1))
    return {text: Listing("known") for text in permits(Path("known"), rows, alphabet, None)}
