"""Reading a list of plates: one a line, or a spreadsheet's CSV."""

import logging
import math
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from lpr.runtime.errors import DataError
from lpr.runtime.events import list_dates
from lpr.runtime.io.csv_files import plate_text, read_lines, read_table
from lpr.runtime.text.alphabet import Alphabet

Row = tuple[int, str, dict[str, str]]
"""A line's number, its plate as typed, and its other cells."""

_PLATE_HEADINGS = (
    "plate_text plate plates plate_number plate_no plate_no. number_plate licence_plate"
    " license_plate car_plate registration vehicle_no vehicle_no. no_plat no._plat"
).split()
"""The first of these that a file has is its plate column."""
_FROM, _UNTIL = ("valid_from",), ("valid_until", "valid_to", "valid_till")
_LIKE_AN_END = re.compile(r"expir|until|end_date")
_DELIMITER = re.compile(r"[,;\t|]")
_NAME = r"\b(?:[A-Za-z]{4,}|[A-Z][a-z]+)\b"
_MORE_THAN_A_PLATE = re.compile(
    rf"\d.*\s{_NAME}"  # KL7878 Aminah, but not AB12 CDE
    rf"|{_NAME}.*\s[A-Za-z]{{1,3}}\s?\d"  # Aminah KL7878, but not Putrajaya 1
    r"|\d{3}.*\s[A-Za-z]+\s?\d{3}"  # KL7878 WXY1234
    r"|^[A-Z]{1,3}\d{4}\s+[A-Z]{3}\b"  # KL7878 ALI
)
_LONGEST_CELL = 80
"""Characters. It is far past any plate, and keeps the pattern above quick."""
log = logging.getLogger(__name__)


class Permit(NamedTuple):
    """One row of a list. It holds from `start` until just before `end`, in epoch seconds."""

    columns: dict[str, str]
    start: float
    end: float


Permits = dict[str, list[Permit]]
"""By plate, in the file's order."""


def read_rows(path: Path) -> Iterator[Row]:
    """Only a file with a header may have no plates: any other may be the start of a longer one."""
    lines = [(n, line) for n, line in enumerate(read_lines(path), 1) if line.lstrip()[:1] != "#"]
    text = "".join(line for _, line in lines).strip()
    if not text:
        raise DataError(f"{path}: no plate in this list")
    if "\0" in text:
        raise DataError(f"{path}: not text; save it as CSV UTF-8")
    if heading := _plate_heading(line for _, line in lines[:50]):
        for n, row in read_table(path, (heading,)):
            if not row[heading].startswith("#"):
                yield n, row[heading], {k: v for k, v in row.items() if k and k != heading}
    elif any(_DELIMITER.search(line.strip()) for _, line in lines):
        raise DataError(f"{path}: no header row with a column called plate")
    elif not re.search(r"\d", text):
        raise DataError(f"{path}: only words, and no plate; is this the wrong column?")
    else:
        yield from ((n, line, {}) for n, line in lines)


def _plate_heading(lines: Iterable[str]) -> str | None:
    """From the line with the most cells, since a title above the header may be "Plates" too."""
    found = []
    for line in lines:
        cells = [re.sub(r"[\s-]+", "_", c.strip(' "\r\n').lower()) for c in _DELIMITER.split(line)]
        if heading := next((name for name in _PLATE_HEADINGS if name in cells), None):
            found.append((sum(map(bool, cells)), -_PLATE_HEADINGS.index(heading), heading))
    return max(found)[-1] if found else None


def permits(path: Path, given: Iterable[Row], alphabet: Alphabet, order: str | None) -> Permits:
    """`order` is dmy or mdy, for dates such as 1/2/2027. Without it the file has to show which."""
    rows, found = list(given), Permits()
    dates = (cells.get(heading, "") for _, _, cells in rows for heading in _FROM + _UNTIL)
    order = order or list_dates.order_of(dates)
    for line, cell, columns in rows:
        if _MORE_THAN_A_PLATE.search((cell := cell.strip())[:_LONGEST_CELL]):
            raise DataError(
                f"{path}:{line}: {cell[:40]!r} looks like more than a plate; put the rest in other"
                " columns of a CSV with a plate column, or write one plate without spaces"
            )
        if text := plate_text(path, line, cell, alphabet):
            found.setdefault(text, []).append(_permit(f"{path}:{line}", columns, order))
    headings = rows[0][2].keys() if rows else set()
    if not headings & set(_UNTIL) and (like := list(filter(_LIKE_AN_END.search, headings))):
        log.warning(
            "%s: the column %r ends no entry; if it should, call it valid_until", path, like[0]
        )
    return found


def _permit(place: str, columns: dict[str, str], order: str | None) -> Permit:
    start, end = -math.inf, math.inf
    for heading in _FROM + _UNTIL:
        if cell := columns.get(heading):
            try:
                moment = list_dates.moment(cell, order, end_of_day=heading in _UNTIL)
            except ValueError as error:
                raise DataError(f"{place}: {heading} {cell[:40]!r} {error}") from None
            start, end = (start, moment) if heading in _UNTIL else (moment, end)
    return Permit(columns, start, end)


def is_cut_short(lines: list[str], before: list[str]) -> bool:
    """Whether a file stops inside a row, judged against the version that it replaces.

    Half of WXY1234 is another car's plate, and half a row has lost its valid_until.
    """
    if not lines or lines[-1].endswith("\n"):
        return False
    last, earlier = lines[-1], {line.rstrip("\r\n") for line in before}
    if last in earlier or not last.strip():
        return False
    header = next((line for line in lines[:50] if _plate_heading([line])), "")
    lacks_cells = len(_DELIMITER.findall(last)) < len(_DELIMITER.findall(header))
    gone = earlier - {line.rstrip("\r\n") for line in lines}
    return lacks_cells or any(line.startswith(last) for line in gone)
