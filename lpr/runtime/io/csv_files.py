"""CSV files as people and spreadsheets save them."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import filterfalse
from pathlib import Path

from lpr.runtime.errors import DataError
from lpr.runtime.io.tables import printable
from lpr.runtime.text.alphabet import LATIN, LATIN_TWIN, Alphabet, in_capitals, is_readable

MAX_LENGTH = 16
_DELIMITERS = ",;\t|"
_MONTH = "(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_NOT_KEPT = re.compile(
    rf"\s*[=+@-].*|0\d+|\d{{12,}}|\d+E\d+|{_MONTH}(\d\d?|\d{{4}})|\d\d?{_MONTH}\d*", re.IGNORECASE
)
"""Formulas, numbers that lose digits, and dates: MAR2020 is a plate from Melaka."""
_SPOILT = re.compile(rf"\d([.,]\d+)?[Ee]\+\d+|{_MONTH}-\d\d|\d\d?-{_MONTH}")
_IGNORED = re.compile(r"^'|[\s.·•・/\u2010-\u2015\u2212\u200b-\u200f\ufeff-]")
"""Separators, and the invisible characters that come with pasted text."""
_MISREAD_UTF8 = re.compile("Ã[\u0152\u0153\u0160\u0161\u0178\u017d\u017e\u2013\u2014·]")
"""What Windows makes of Ü, Ö and their like, where the result has only letters and separators."""


def column_name(cell: str) -> str:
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
            if not any(cells) or list(map(column_name, cells)) == header:
                continue
            if any(cells[len(header) :]) or not set(required) <= set(header[: len(cells)]):
                raise DataError(
                    f"{path}:{line}: {len(cells)} fields under a header of {len(header)}"
                )
            yield line, dict(zip(header, cells, strict=False))
    except csv.Error as error:
        raise DataError(f"{path}: not valid CSV ({error})") from error


def read_header(path: Path, any_of: Sequence[str]) -> list[str]:
    """The columns of the first row that has one of these among several."""
    for _, _, header in _possible_headers(read_lines(path)):
        if header[1:] and set(any_of) & set(header):
            return header
    raise DataError(f"{path}: no header row with {any_of[0]} and other columns")


def _possible_headers(lines: list[str]) -> Iterator[tuple[int, str, list[str]]]:
    for number, line in enumerate(lines[:50], 1):
        for delimiter in _DELIMITERS:
            # Cut short, since the csv module refuses a very long field.
            cut = line[: csv.field_size_limit()]
            cells = next(csv.reader([cut], delimiter=delimiter, skipinitialspace=True), [])
            yield number, delimiter, list(map(column_name, cells))


def _find_header(
    path: Path, lines: list[str], required: Sequence[str]
) -> tuple[int, str, list[str]]:
    for number, delimiter, header in _possible_headers(lines):
        if set(required) <= set(header):
            for name in required:
                if header.count(name) > 1:
                    raise DataError(f"{path}:{number}: two columns are called {name}")
            return number, delimiter, header
    raise DataError(f"{path}: no header row with the columns {', '.join(required)}")


def plate_text(
    file: Path | str, line: int | None, cell: str, alphabet: Alphabet | None = LATIN
) -> str:
    """A plate as someone typed it, in the form that the reader gives.

    With no `alphabet`, it may be in any script.
    """
    place = f"{file}:{line}" if line else file
    if _SPOILT.fullmatch(cell):
        raise DataError(f"{place}: a spreadsheet turned the plate into {cell}; put ' before it")
    text = _IGNORED.sub("", in_capitals(cell))
    if alphabet and (stray := alphabet.first_unknown(text)):
        raise DataError(f"{place}: {stray!r} in {cell!r} is not {alphabet}")
    if not (text.isascii() and text.isalnum()):
        _check_script(place, cell, text)
    if len(text) > MAX_LENGTH:
        raise DataError(f"{place}: {cell[:40]!r} is past {MAX_LENGTH} characters; give one plate")
    return text


def _check_script(place: str | Path, cell: str, text: str) -> None:
    if stray := next(filterfalse(is_readable, text), None):
        raise DataError(f"{place}: {stray!r} in {cell!r} is no letter or digit")
    if (twin := next(filter(LATIN_TWIN.get, text), None)) and re.search("[A-Z]", text):
        raise DataError(
            f"{place}: {cell!r} has both Latin letters and {unicodedata.name(twin)}, which are"
            " easily taken for each other; type it in one script"
        )
    if _MISREAD_UTF8.search(cell):
        raise DataError(f"{place}: {cell!r} is UTF-8 that was opened as another encoding")


def as_cell(value: object) -> object:
    """With an apostrophe first, if a spreadsheet would run the text or turn it into another."""
    if not isinstance(value, str):
        return round(value, 4) if isinstance(value, float) else value
    text = printable(value)
    return f"'{text}" if _NOT_KEPT.fullmatch(text) else text
