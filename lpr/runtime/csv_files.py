"""CSV files as people and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from lpr.runtime.errors import DataError

_DELIMITERS = ",;\t|"


def _column_name(cell: str) -> str:
    return re.sub(r"[\s-]+", "_", cell.strip().lower())


def read_lines(path: Path) -> list[str]:
    try:
        return io.StringIO(path.read_text(encoding="utf-8-sig")).readlines()
    except OSError as error:
        raise DataError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise DataError(f"{path}: not UTF-8 text; save it as CSV UTF-8") from error


def read_table(path: Path, required: Sequence[str]) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row under the header, with its line number. Titles and blank rows are skipped."""
    lines = read_lines(path)
    try:
        start, delimiter, header = _find_header(path, lines, required)
        reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
        for cells in reader:
            line, cells = start + reader.line_num, [cell.strip() for cell in cells]
            if not any(cells) or list(map(_column_name, cells)) == header:
                continue
            if any(cells[len(header) :]) or not set(required) <= set(header[: len(cells)]):
                raise DataError(
                    f"{path}:{line}: {len(cells)} fields under a header of {len(header)}"
                )
            yield line, dict(zip(header, cells, strict=False))
    except csv.Error as error:
        raise DataError(f"{path}: not valid CSV ({error})") from error


def _find_header(
    path: Path, lines: list[str], required: Sequence[str]
) -> tuple[int, str, list[str]]:
    for number, line in enumerate(lines[:50], 1):
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            header = list(map(_column_name, cells))
            if set(required) <= set(header):
                for name in required:
                    if header.count(name) > 1:
                        raise DataError(f"{path}:{number}: two columns are called {name}")
                return number, delimiter, header
    raise DataError(f"{path}: no header row with the columns {', '.join(required)}")


def plate_text(table: Path, line: int, cell: str) -> str:
    """A plate as someone typed it, in the form that the reader gives."""
    if re.fullmatch(r"\d(\.\d+)?E\+\d+", cell, re.IGNORECASE):
        raise DataError(f"{table}:{line}: a spreadsheet turned the plate into the number {cell}")
    text = re.sub(r"[\s.·/\u2010-\u2015-]", "", cell)
    if stray := re.search("[^A-Za-z0-9]", text):
        raise DataError(f"{table}:{line}: {stray[0]!r} in {cell!r} is not A to Z or 0 to 9")
    return text.upper()
