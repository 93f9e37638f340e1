"""Reading a list of plates: one a line, or a spreadsheet's CSV."""

import math
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from lpr.runtime.errors import DataError
from lpr.runtime.events import list_columns, list_dates
from lpr.runtime.events.list_columns import DELIMITER
from lpr.runtime.io.csv_files import plate_text, read_lines, read_table
from lpr.runtime.text.alphabet import Alphabet

Row = tuple[int, str, dict[str, str]]
"""A line's number, its plate as typed, and its other cells."""

_COMMENT = re.compile(r"\s*#(?![,;\t|])")
"""A # that has a cell to itself is the heading of a column of row numbers."""
_NAME = r"\b(?:[A-Za-z]{4,}|[A-Z][a-z]+)\b"
_MORE_THAN_A_PLATE = re.compile(
    rf"\d.*\s{_NAME}"  # KL7878 Aminah, but not AB12 CDE
    rf"|{_NAME}.*\s[A-Za-z]{{1,3}}\s?\d"  # Aminah KL7878, but not Putrajaya 1
    r"|\d{3}.*\s[A-Za-z]+\s?\d{3}"  # KL7878 WXY1234
    r"|[A-Za-z]\s?\d+[A-Za-z ]*/\s*[A-Za-z]+\s?\d"  # KL7878/W12
    r"|^[A-Z]{1,3}\d{4}\s+[A-Z]{3}\b"  # KL7878 ALI
)
_HEADER_LINES = 50
"""How far down the header may be, under titles and empty rows."""
_LONGEST_CELL = 80
"""Characters. It is far past any plate, and keeps the pattern above quick."""


class Permit(NamedTuple):
    """One row of a list. It holds from `start` until just before `end`, in epoch seconds."""

    columns: dict[str, str]
    start: float
    end: float


Permits = dict[str, list[Permit]]
"""By plate, in the file's order."""


def read_rows(path: Path) -> Iterator[Row]:
    """Only a file with a header may have no plates: any other may be the start of a longer one."""
    lines = [(n, line) for n, line in enumerate(read_lines(path), 1) if not _COMMENT.match(line)]
    text = "".join(line for _, line in lines).strip()
    if not text:
        raise DataError(f"{path}: no plate in this list")
    if "\0" in text:
        raise DataError(f"{path}: not text; save it as CSV UTF-8")
    if heading := list_columns.plate_heading(line for _, line in lines[:_HEADER_LINES]):
        yield from _table_rows(path, heading)
    elif any(DELIMITER.search(line.strip()) for _, line in lines):
        raise DataError(f"{path}: no header row with a column called plate")
    elif not re.search(r"\d", text):
        raise DataError(f"{path}: only words, and no plate; is this the wrong column?")
    else:
        yield from ((n, line, {}) for n, line in lines)


def _table_rows(path: Path, heading: str) -> Iterator[Row]:
    rows = list(read_table(path, (heading,)))
    headings = dict.fromkeys(name for _, row in rows for name in row)
    plates = list_columns.plate_headings(headings, heading)
    for line, row in rows:
        others = {name: cell for name, cell in row.items() if name and name not in plates}
        for cell in (row.get(name, "") for name in plates):
            if not _COMMENT.match(cell):
                yield line, cell, others


def permits(path: Path, given: Iterable[Row], alphabet: Alphabet, order: str | None) -> Permits:
    """`order` is dmy or mdy, for dates such as 1/2/2027. Without it the file has to show which."""
    rows, found = list(given), Permits()
    cells = [columns for _, _, columns in rows]
    try:
        start = list_columns.date_heading(list_columns.START, cells)
        end = list_columns.date_heading(list_columns.END, cells)
    except ValueError as error:
        raise DataError(f"{path}: {error}") from None
    order = order or list_dates.order_of(
        row.get(heading, "") for row in cells for heading in (start, end) if heading
    )

    def limit(line: int, columns: dict[str, str], heading: str | None, is_end: bool) -> float:
        if not (cell := heading and columns.get(heading)):
            return math.inf if is_end else -math.inf
        try:
            return list_dates.moment(cell, order, end_of_day=is_end)
        except ValueError as error:
            raise DataError(f"{path}:{line}: {heading} {cell[:40]!r} {error}") from None

    for line, cell, columns in rows:
        if _MORE_THAN_A_PLATE.search((cell := cell.strip())[:_LONGEST_CELL]):
            raise DataError(
                f"{path}:{line}: {cell[:40]!r} looks like more than a plate; put the rest in other"
                " columns of a CSV with a plate column, or write one plate without spaces"
            )
        if text := plate_text(path, line, cell, alphabet):
            dates = limit(line, columns, start, False), limit(line, columns, end, True)
            found.setdefault(text, []).append(Permit(columns, *dates))
    return found


def is_cut_short(lines: list[str], before: list[str]) -> bool:
    """Whether a file stops inside a row, judged against the version that it replaces.

    Half of WXY1234 is another car's plate, and half a row has lost its valid_until.
    """
    if not lines or lines[-1].endswith("\n"):
        return False
    last, earlier = lines[-1], {line.rstrip("\r\n") for line in before}
    if last in earlier or not last.strip():
        return False
    headers = (line for line in lines[:_HEADER_LINES] if list_columns.plate_heading([line]))
    header = max(headers, key=lambda line: len(DELIMITER.findall(line)), default="")
    lacks_cells = len(DELIMITER.findall(last)) < len(DELIMITER.findall(header))
    gone = earlier - {line.rstrip("\r\n") for line in lines}
    return lacks_cells or any(line.startswith(last) for line in gone)
