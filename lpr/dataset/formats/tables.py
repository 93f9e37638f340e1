"""Labels in a CSV: of crops, of frames with a row for each box, or from --save-crops, of both."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from lpr.dataset.formats.marks import (
    TEXT_NAMES,
    Annotated,
    Mark,
    MarkedFrame,
    box_around,
    box_of_centre,
    box_of_size,
    check_size,
    is_unknown,
    label_text,
    numbers,
)
from lpr.dataset.formats.picture_index import PictureIndex
from lpr.dataset.labels import LabelledCrop
from lpr.runtime.errors import DataError
from lpr.runtime.io.crop_writer import FRAME_BOX, FRAME_PATH
from lpr.runtime.io.csv_files import read_header, read_table
from lpr.runtime.pipeline.boxes import Box

_IMAGE_NAMES = (
    "image_path filename file_name file filepath file_path image image_name img_path img_name img"
    " path"
).split()
_CLASS_NAMES = ("class", "class_name", "label", "label_name", "category")
_BOXES: dict[str, Callable[..., Box]] = {
    "x1 y1 x2 y2 x3 y3 x4 y4": lambda *values: box_around(values),
    **dict.fromkeys(
        (
            "xmin ymin xmax ymax",
            "x_min y_min x_max y_max",
            "x0 y0 x1 y1",
            "x1 y1 x2 y2",
            "xtl ytl xbr ybr",
            "left top right bottom",
        ),
        lambda *values: values,
    ),
    **{
        f"{corner} {size}": box_of_size
        for corner in ("x y", "left top", "xmin ymin", "x_min y_min", "bbox_x bbox_y")
        for size in ("w h", "bbox_width bbox_height", "width height")
    },
    **{
        f"{centre} {size}": box_of_centre
        for centre in ("x_center y_center", "center_x center_y", "x_centre y_centre", "cx cy")
        for size in ("w h", "width height")
    },
}
"""The columns that make a box, and how. The first that a table has is taken."""
_SIZE = ("width", "height")
_OF_A_BOX = re.compile(
    r"(b?box(es)?|bounding_box|rect|points|polygon|coord\w*|corners|region_shape\w*)(_.*)?"
    r"|(.*_)?[xy]_?(\d|min|max|tl|br|cent(er|re))?|c[xy]|left|top|right|bottom"
)
Row = tuple[str, dict[str, str]]
"""Its place, and its cells by column."""


def has_header(path: Path) -> bool:
    """A spreadsheet saves tab-separated tables as .txt."""
    try:
        return bool(read_header(path, _IMAGE_NAMES))
    except DataError:
        return False


def read_label_table(path: Path, pictures: PictureIndex, as_frames: bool) -> Sequence[Annotated]:
    """`as_frames` chooses for a table that has both crops and their frames."""
    table = _Table(path, pictures)
    if FRAME_PATH in table.header:
        return table.saved_frames() if as_frames else table.saved_crops()
    columns = next((names for names in _BOXES if set(names.split()) <= set(table.header)), None)
    if columns:
        return table.frames(columns)
    if stray := [name for name in table.header if _OF_A_BOX.fullmatch(name)]:
        raise DataError(
            f"{path}: the columns {', '.join(stray)} do not make a box that is understood;"
            " call them x, y, w, h or xmin, ymin, xmax, ymax"
        )
    return table.crops()


class _Table:
    def __init__(self, path: Path, pictures: PictureIndex) -> None:
        self._path, self._pictures = path, pictures
        self.header = read_header(path, _IMAGE_NAMES)
        self._image, self._text = self._first_of(_IMAGE_NAMES), self._first_of(TEXT_NAMES)

    def _first_of(self, names: Sequence[str]) -> str:
        return next((name for name in names if name in self.header), "")

    def _rows(self, *required: str) -> Iterator[Row]:
        row = None
        for line, row in read_table(self._path, [self._image, *filter(None, required)]):
            yield f"{self._path}:{line}", row
        if row is None:
            raise DataError(f"{self._path}: no rows under the header")

    def _picture(self, place: str, cell: str) -> Path:
        return self._pictures.at(place, self._path, cell)

    def crops(self) -> list[LabelledCrop]:
        if not (text := self._text or self._first_of(["label"])):
            raise DataError(f"{self._path}: no header row with plate_text, or with a box's columns")
        crops = []
        for place, row in self._rows(text):
            image = self._picture(place, row[self._image])
            if not is_unknown(row[text]):
                crops.append(_crop(place, row, image, row[text]))
        return crops

    def frames(self, columns: str) -> list[MarkedFrame]:
        """A frame with no plate has one row, with the box left empty."""
        frames: dict[Path, MarkedFrame] = {}
        names, class_column = columns.split(), self._first_of(_CLASS_NAMES)
        sized = set(_SIZE) <= set(self.header) - set(names)
        for place, row in self._rows(*names):
            image = self._picture(place, row[self._image])
            if image not in frames and sized:
                check_size(place, image, [row.get(name) for name in _SIZE])
            frame = frames.setdefault(image, MarkedFrame(image, [], row.get("source", "")))
            if any(cells := [row[name] for name in names]) or row.get(self._text):
                box = _BOXES[columns](*numbers(place, cells))
                frame.marks.append(
                    Mark(place, box, row.get(class_column, ""), row.get(self._text, ""))
                )
        return list(frames.values())

    def _saved(self) -> Iterator[tuple[Row, Path | None, Path | None, Box | None]]:
        """Each row, with its crop, its frame and its box there."""
        for place, row in self._rows("plate_text"):
            crop = self._picture(place, row[self._image]) if row[self._image] else None
            cell, cells = row.get(FRAME_PATH), [row.get(name, "") for name in FRAME_BOX]
            box = box_of_size(*numbers(place, cells)) if any(cells) else None
            only_in_frame = not crop and row["plate_text"] and not is_unknown(row["plate_text"])
            if only_in_frame and not box:
                raise DataError(f"{place}: a text with no crop needs {', '.join(FRAME_BOX)}")
            # Frames show more than plates do, so someone may have deleted them and kept the crops.
            frame = None
            if cell and (only_in_frame or (self._path.parent / cell).is_file()):
                frame = self._picture(place, cell)
            yield (place, row), crop, frame, box

    def saved_crops(self) -> list[LabelledCrop]:
        crops = []
        for (place, row), crop, frame, box in self._saved():
            if is_unknown(typed := row["plate_text"]):
                continue
            if crop:
                crops.append(_crop(place, row, crop, typed))
            elif frame and box:
                crops.append(_crop(place, row, frame, typed, box))
        return crops

    def saved_frames(self) -> list[MarkedFrame]:
        """A box whose text is empty is no plate. One that is unknown may be, so its frame goes."""
        frames: dict[Path, MarkedFrame] = {}
        doubtful = set()
        for (place, row), _, image, box in self._saved():
            if image:
                frame = frames.setdefault(image, MarkedFrame(image, [], row.get("source", "")))
                if is_unknown(row["plate_text"]):
                    doubtful.add(image)
                elif box and row["plate_text"]:
                    frame.marks.append(Mark(place, box, text=row["plate_text"]))
        return [frame for image, frame in frames.items() if image not in doubtful]


def _crop(
    place: str, row: dict[str, str], image: Path, typed: str, box: Box | None = None
) -> LabelledCrop:
    rows = re.fullmatch(r"([1-4])?(?:[.,]0+)?", row.get("rows", ""))
    if not rows:
        raise DataError(f"{place}: rows is {row['rows']!r}; expected 1 to 4")
    count = int(rows[1]) if rows[1] else None
    return LabelledCrop(image, label_text(place, typed), count, row.get("source", ""), box)
