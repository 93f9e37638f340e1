"""lpr-read's formats, for pictures and for events. Each method returns whole lines."""

import csv
import io
import json
from collections.abc import Iterable, Sequence
from typing import Any

from lpr.runtime.events.event import CameraEvent, Event
from lpr.runtime.io.csv_files import as_cell
from lpr.runtime.io.tables import printable
from lpr.runtime.results import Plate


class Table:
    def header(self) -> str:
        return self._line("text", "confidence", "source")

    def plates(self, source: str, plates: Sequence[Plate]) -> str:
        lines = [self._plate(source, plate) for plate in plates]
        return "".join(lines) or self._line("(no plate)", "", source)

    def event(self, event: Event | CameraEvent) -> str:
        if isinstance(event, CameraEvent):
            return self._line(f"({event.type})", "", event.camera, event.time, event.reason)
        when = event.time or "", "" if event.position is None else f"{event.position:.1f} s"
        marks = {
            "unsure": not event.sure,
            "partial": not event.whole,
            "listed": event.listed and not event.match,
            "match": event.match,
            "late": event.late,
        }
        shown = [mark for mark, applies in marks.items() if applies]
        return self._line(
            event.text, f"{event.confidence:.3f}", event.camera, *when, event.direction, *shown
        )

    def error(self, source: str, error: str) -> str:
        """It is on stderr already."""
        return ""

    def _plate(self, source: str, plate: Plate) -> str:
        others = ", ".join(f"{c.text} {c.probability:.3f}" for c in plate.candidates[1:])
        notes = "" if plate.whole else "partial", others and f"(or {others})"
        return self._line(plate.text, f"{plate.confidence:.3f}", source, *notes)

    def _line(self, text: str, confidence: str, *rest: str) -> str:
        return f"{text:<14} {confidence:<10} {printable('  '.join(filter(None, rest)))}\n"


class JsonLines:
    def header(self) -> str:
        return ""

    def plates(self, source: str, plates: Sequence[Plate]) -> str:
        return self._line({"source": source, "plates": plates})

    def event(self, event: Event | CameraEvent) -> str:
        return self._line(event)

    def error(self, source: str, error: str) -> str:
        return self._line({"source": source, "error": error})

    def _line(self, value: object) -> str:
        return json.dumps(value, default=vars) + "\n"


class Csv:
    COLUMNS = (
        "source text confidence x0 y0 x1 y1 error "
        "type id time position sure direction match expires late reason vehicle listed whole"
    ).split()

    def header(self) -> str:
        return self._line(self.COLUMNS)

    def plates(self, source: str, plates: Sequence[Plate]) -> str:
        return "".join(self._row(source, fields) for fields in list(map(vars, plates)) or [{}])

    def event(self, event: Event | CameraEvent) -> str:
        listed = event.listed if isinstance(event, Event) else None
        return self._row(event.camera, vars(event) | {"listed": listed and listed.name})

    def error(self, source: str, error: str) -> str:
        return self._row(source, {"error": error})

    def _row(self, source: str, fields: dict[str, Any]) -> str:
        fields = (
            fields
            | {"source": source}
            | dict(zip(("x0", "y0", "x1", "y1"), fields.get("box", ()), strict=False))
        )
        return self._line(as_cell(fields.get(name)) for name in self.COLUMNS)

    def _line(self, cells: Iterable[object]) -> str:
        line = io.StringIO()
        csv.writer(line, lineterminator="\n").writerow(cells)
        return line.getvalue()


Format = Table | JsonLines | Csv
FORMATS: dict[str, type[Format]] = {"table": Table, "jsonl": JsonLines, "csv": Csv}
