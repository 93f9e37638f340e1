"""PaddleOCR's lists: on each line a picture, a tab, and its text or its boxes as JSON."""

import re
from pathlib import Path

import msgspec

from lpr.dataset.formats.marks import (
    Annotated,
    Mark,
    MarkedFrame,
    UnknownFormatError,
    as_crop,
    box_around,
)
from lpr.dataset.formats.picture_index import PictureIndex
from lpr.runtime.errors import DataError
from lpr.runtime.io.csv_files import read_lines
from lpr.runtime.io.images import SUFFIXES

_SUFFIX = "|".join(map(re.escape, sorted(SUFFIXES)))
_LINE = re.compile(rf"([^\t]+?(?:{_SUFFIX}))(?: *\t| +)([^\t]*)\s*", re.IGNORECASE)
"""Lists that were typed have spaces for the tab."""
_NUMBERS = re.compile(r"(\s[\d.]+){4}")
"""A list of boxes in some other format."""
_UNTYPED = ("TEMPORARY", "待识别")
"""PPOCRLabel's stand-ins for a text that has not been typed yet."""


class _Region(msgspec.Struct):
    points: list[tuple[float, float]]
    transcription: str = ""


def read_list(path: Path, pictures: PictureIndex) -> list[Annotated]:
    lines = {n: line.strip(" \r\n") for n, line in enumerate(read_lines(path), 1) if line.strip()}
    if not any(map(_LINE.fullmatch, lines.values())):
        raise UnknownFormatError(f"{path}: no picture has this name, and it is no list of them")
    labels: list[Annotated] = []
    for n, line in lines.items():
        place, match = f"{path}:{n}", _LINE.fullmatch(line)
        if not match or _NUMBERS.fullmatch(" " + match[2]):
            raise DataError(f"{place}: {line[:80]!r} is not a picture, a tab and its label")
        image, label = pictures.find(place, path, match[1]), match[2].strip()
        if label.startswith("["):
            labels.append(MarkedFrame(image, _marks(place, label)))
        else:
            labels += as_crop(place, image, label)
    return labels


def _mark(place: str, region: _Region) -> Mark:
    box = box_around([value for point in region.points for value in point])
    return Mark(place, box, text="" if region.transcription in _UNTYPED else region.transcription)


def _marks(place: str, label: str) -> list[Mark]:
    try:
        regions = msgspec.json.decode(label, type=list[_Region], strict=False)
        return [_mark(place, region) for region in regions]
    except (msgspec.DecodeError, ValueError) as error:
        raise DataError(f"{place}: not PaddleOCR's list of boxes ({error})") from error
