"""Labelled plate crops and labelled frames."""

import re
import zlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from lpr.dataset.tables import read_table
from lpr.runtime.errors import DataError

Box = tuple[float, float, float, float]


@dataclass(frozen=True)
class LabelledCrop:
    path: Path
    text: str
    """Empty for a picture with no plate in it."""
    rows: int | None = None
    source: str = ""


def _image_path(table: Path, line: int, cell: str) -> Path:
    path = table.parent / cell.replace("\\", "/")
    if not path.is_file():
        raise DataError(f"{table}:{line}: no image {cell!r} (paths are relative to this file)")
    return path


def _plate_text(table: Path, line: int, cell: str) -> str:
    if re.fullmatch(r"\d(\.\d+)?E\+\d+", cell, re.IGNORECASE):
        raise DataError(f"{table}:{line}: a spreadsheet turned the plate into the number {cell}")
    text = re.sub(r"[\s.·/\u2010-\u2015-]", "", cell)
    if stray := re.search("[^A-Za-z0-9]", text):
        raise DataError(f"{table}:{line}: {stray[0]!r} in {cell!r} is not A to Z or 0 to 9")
    return text.upper()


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
                _plate_text(path, line, row["plate_text"]),
                int(rows[1]) if rows[1] else None,
                row.get("source", ""),
            )
        )
    if not crops:
        raise DataError(f"{path}: no rows under the header")
    return crops


def load_frames(path: Path) -> dict[Path, list[Box]]:
    """A CSV of `image_path,x,y,w,h`, a row for each plate, as each frame's x0, y0, x1, y1 boxes."""
    frames = defaultdict(list)
    for line, row in read_table(path, ("image_path", "x", "y", "w", "h")):
        try:
            x, y, w, h = (float(row[name]) for name in "xywh")
        except ValueError as error:
            raise DataError(f"{path}:{line}: x, y, w and h must be numbers ({error})") from error
        frames[_image_path(path, line, row["image_path"])].append((x, y, x + w, y + h))
    return dict(frames)


def split_by_number(
    crops: Sequence[LabelledCrop], share: float = 0.15
) -> tuple[list[LabelledCrop], list[LabelledCrop]]:
    """Training and validation crops, with no plate number on both sides."""
    numbers = sorted({crop.text for crop in crops}, key=lambda t: (zlib.crc32(t.encode()), t))
    if len(numbers) < 2:
        raise DataError("at least two different plate numbers are needed, to hold one out")
    held_out = set(numbers[: max(round(share * len(numbers)), 1)])
    return [c for c in crops if c.text not in held_out], [c for c in crops if c.text in held_out]
