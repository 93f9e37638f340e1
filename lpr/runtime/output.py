"""lpr-read's formats. Each line is written as soon as its picture is read."""

import csv
import json
import sys
from collections.abc import Sequence

from lpr.runtime.results import Plate


def printable(text: str) -> str:
    """On one line, with nothing that a terminal would obey."""
    return text if text.isprintable() else repr(text)[1:-1]


class Table:
    def __init__(self) -> None:
        print(f"{'text':<14} {'confidence':<10} source")

    def write(self, source: str, plates: Sequence[Plate]) -> None:
        if not plates:
            print(f"{'(no plate)':<14} {'':<10} {printable(source)}")
        for plate in plates:
            others = ", ".join(f"{c.text} {c.probability:.3f}" for c in plate.candidates[1:])
            line = f"{plate.text:<14} {plate.confidence:<10.3f} {printable(source)}"
            print(f"{line}  (or {others})" if others else line)

    def write_error(self, source: str, error: str) -> None:
        """It is on stderr already."""


class JsonLines:
    def write(self, source: str, plates: Sequence[Plate]) -> None:
        print(json.dumps({"source": source, "plates": plates}, default=vars))

    def write_error(self, source: str, error: str) -> None:
        print(json.dumps({"source": source, "error": error}))


class Csv:
    COLUMNS = ("source", "text", "confidence", "x0", "y0", "x1", "y1", "error")

    def __init__(self) -> None:
        self._writer = csv.writer(sys.stdout, lineterminator="\n")
        self._writer.writerow(self.COLUMNS)

    def write(self, source: str, plates: Sequence[Plate]) -> None:
        if not plates:
            self.write_error(source, "")
        for plate in plates:
            self._writer.writerow(
                [_as_text(source), plate.text, f"{plate.confidence:.4f}", *plate.box, ""]
            )

    def write_error(self, source: str, error: str) -> None:
        self._writer.writerow([_as_text(source), *[""] * (len(self.COLUMNS) - 2), _as_text(error)])


def _as_text(cell: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    cell = printable(cell)
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


FORMATS: dict[str, type[Table | JsonLines | Csv]] = {"table": Table, "jsonl": JsonLines, "csv": Csv}
