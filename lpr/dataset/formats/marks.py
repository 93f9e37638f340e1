"""What annotation files have in common: boxes on pictures, each with a class and perhaps a text."""

import logging
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from unicodedata import normalize

from PIL import Image

from lpr.dataset.labels import LabelledCrop
from lpr.runtime.errors import DataError
from lpr.runtime.io.csv_files import column_name, plate_text
from lpr.runtime.pipeline.boxes import Box

TEXT_NAMES = (
    "plate_text plate_number license_plate licence_plate number_plate plate_no plate transcription"
    " text ocr number"
).split()
"""What people call the column or the attribute that has a plate's text, likeliest first."""
_UNKNOWN = re.compile(r"\s*(###|\?+)\s*")
"""For a text that cannot be read: ICDAR's and PaddleOCR's mark, and that of --save-crops."""
_SAME_SHAPE = 0.02
"""Scaling changes a picture's proportions by less. Scripts often write one size for all."""
log = logging.getLogger(__name__)


class UnknownFormatError(DataError):
    """The file is in no format that is read, so it may not hold labels at all."""


@dataclass(frozen=True)
class Mark:
    """A box as it was annotated, which may be around something other than a plate."""

    place: str
    """Where it is written, for messages."""
    box: Box
    class_name: str = ""
    text: str = ""
    """As it was typed."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "class_name", normalize("NFKC", self.class_name).strip())


@dataclass(frozen=True)
class MarkedFrame:
    path: Path
    marks: list[Mark] = field(default_factory=list)
    source: str = ""


Annotated = LabelledCrop | MarkedFrame


def is_unknown(typed: str) -> bool:
    return _UNKNOWN.fullmatch(typed) is not None


def label_text(place: str | Path, typed: str) -> str:
    """In any script. It is empty if `is_unknown`."""
    return "" if is_unknown(typed) else plate_text(place, None, typed, alphabet=None)


def as_crop(place: str, image: Path, typed: str) -> list[LabelledCrop]:
    """The picture's label, or none if its text is unknown."""
    return [] if is_unknown(typed) else [LabelledCrop(image, label_text(place, typed))]


def text_among(attributes: Mapping[str, object]) -> str:
    """The attribute that is a plate's text, if there is one."""
    named = {column_name(name): value for name, value in attributes.items()}
    values = (named.get(name) for name in TEXT_NAMES)
    return next((str(value) for value in values if type(value) in (str, int) and value != ""), "")


def numbers(place: str, written: Iterable[object]) -> list[float]:
    cells = list(map(str, written))
    if not all(re.fullmatch(r"\s*[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d\d?)?\s*", c) for c in cells):
        raise DataError(f"{place}: the box is {cells}; expected pixels, like 12.5")
    return list(map(float, cells))


def box_around(coordinates: Sequence[float]) -> Box:
    """Of points, given as x, y, x, y and so on."""
    xs, ys = coordinates[::2], coordinates[1::2]
    return min(xs), min(ys), max(xs), max(ys)


def box_of_size(x: float, y: float, width: float, height: float) -> Box:
    return x, y, x + width, y + height


def box_of_centre(x: float, y: float, width: float, height: float) -> Box:
    return x - width / 2, y - height / 2, x + width / 2, y + height / 2


def turned(box: Box, degrees: float, pivot: tuple[float, float]) -> Box:
    """The upright box around one that is turned clockwise."""
    if not degrees:
        return box
    turn = complex(math.cos(math.radians(degrees)), math.sin(math.radians(degrees)))
    about = complex(*pivot)
    corners = [(complex(x, y) - about) * turn + about for x in box[::2] for y in box[1::2]]
    return box_around([value for corner in corners for value in (corner.real, corner.imag)])


def check_size(place: str, image: Path, stated: Sequence[object]) -> None:
    """Boxes that were drawn on a larger or smaller copy of the picture would miss its plates."""
    if not all(stated) or not all(size := numbers(place, stated)):
        return
    # A picture that does not open is reported when it is read.
    with suppress(OSError, Image.DecompressionBombError), Image.open(image) as opened:
        actual = sorted(opened.size)  # EXIF may turn it
        if actual == sorted(size):
            return
        sizes = (
            f"{place}: the boxes are for {size[0]:g} x {size[1]:g} pixels, and {image} is"
            f" {opened.width} x {opened.height}"
        )
        if math.isclose(actual[0] / actual[1], min(size) / max(size), rel_tol=_SAME_SHAPE):
            raise DataError(f"{sizes}; give the pictures that were annotated")
        log.warning("%s; it is no scaled copy, so they are taken as they are", sizes)
