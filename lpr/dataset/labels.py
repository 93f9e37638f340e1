"""Labelled plate crops and labelled frames."""

import re
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from lpr.runtime.boxes import Box
from lpr.runtime.csv_files import plate_text, read_table
from lpr.runtime.errors import DataError

T = TypeVar("T")
FRAME_COLUMNS = ("image_path", "x", "y", "w", "h")


@dataclass(frozen=True)
class LabelledCrop:
    path: Path
    text: str
    """Empty for a picture with no plate in it."""
    rows: int | None = None
    source: str = ""


@dataclass(frozen=True)
class LabelledPlate:
    box: Box
    text: str
    """Empty where it is not known."""


@dataclass(frozen=True)
class LabelledFrame:
    path: Path
    plates: list[LabelledPlate]
    source: str = ""


def _image_path(table: Path, line: int, cell: str) -> Path:
    path = table.parent / cell.replace("\\", "/")
    if not path.is_file():
        raise DataError(f"{table}:{line}: no image {cell!r} (paths are relative to this file)")
    return path


def load_crops(path: Path) -> list[LabelledCrop]:
    """A CSV of `image_path,plate_text`, with optional `rows` and `source`."""
    crops = []
    for line, row in read_table(path, ("image_path", "plate_text")):
        rows = re.fullmatch(r"([1-4])?(?:[.,]0+)?", row.get("rows", ""))
        if not rows:
            raise DataError(f"{path}:{line}: rows is {row['rows']!r}; expected 1 to 4")
        crops.append(
            LabelledCrop(
                _image_path(path, line, row["image_path"]),
                plate_text(path, line, row["plate_text"]),
                int(rows[1]) if rows[1] else None,
                row.get("source", ""),
            )
        )
    if not crops:
        raise DataError(f"{path}: no rows under the header")
    return crops


def load_frames(path: Path) -> list[LabelledFrame]:
    """A CSV of `image_path,x,y,w,h`, a row for each plate, with optional `plate_text` and `source`.

    A frame with no plate has one row, with the box left empty.
    """
    frames: dict[Path, LabelledFrame] = {}
    for line, row in read_table(path, FRAME_COLUMNS):
        image = _image_path(path, line, row["image_path"])
        frame = frames.setdefault(image, LabelledFrame(image, [], row.get("source", "")))
        cells = [row[name] for name in "xywh"]
        if not any(cells):
            continue
        if not all(re.fullmatch(r"-?\d+(\.\d*)?", cell) for cell in cells):
            raise DataError(f"{path}:{line}: x, y, w and h are {cells}; expected pixels, like 12.5")
        x, y, w, h = map(float, cells)
        if min(w, h) < 1:
            raise DataError(f"{path}:{line}: the box is {w} x {h}; give it in pixels")
        text = plate_text(path, line, row.get("plate_text", ""))
        frame.plates.append(LabelledPlate((x, y, x + w, y + h), text))
    if not frames:
        raise DataError(f"{path}: no rows under the header")
    return list(frames.values())


def holds_frames(path: Path) -> bool:
    """Whether a label file has boxes, and so describes frames and not crops."""
    rows = (row for _, row in read_table(path, FRAME_COLUMNS[:1]))
    return set(FRAME_COLUMNS) <= next(rows, {}).keys()


def hold_out(items: Sequence[T], number_of: Callable[[T], str]) -> tuple[list[T], list[T]]:
    """Items to train on and 15% to validate on, with no plate number on both sides."""
    numbers = sorted(set(map(number_of, items)), key=lambda text: (zlib.crc32(text.encode()), text))
    if len(numbers) < 2:
        raise DataError("at least two different plates are needed, to hold one out")
    held = set(numbers[: max(round(0.15 * len(numbers)), 1)])
    return [i for i in items if number_of(i) not in held], [
        i for i in items if number_of(i) in held
    ]
