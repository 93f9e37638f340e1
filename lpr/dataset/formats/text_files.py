"""Labels in a text file for each picture: TAO's, OpenALPR's, ICDAR's and YOLO's."""

import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from lpr.dataset.formats.marks import (
    Annotated,
    Mark,
    MarkedFrame,
    box_around,
    box_of_centre,
    box_of_size,
    is_unknown,
    label_text,
    numbers,
)
from lpr.dataset.formats.yolo_names import class_names
from lpr.dataset.labels import LabelledCrop
from lpr.runtime.errors import DataError
from lpr.runtime.io.csv_files import read_lines
from lpr.runtime.io.images import load_grey

_NUMBER = r"-?(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][+-]?\d+)?"
_FORMATS = {
    "YOLO": re.compile(rf"(\d+)(?:\.0+)?((?:\s+{_NUMBER}\s+{_NUMBER}){{2,}})"),
    "ICDAR": re.compile(rf"((?:{_NUMBER}\s*,\s*){{7}}{_NUMBER})\s*(?:,(.*))?"),
    "OpenALPR": re.compile(rf".+?\.[A-Za-z]{{3,4}}((?:\s+{_NUMBER}){{4}})(?:\s+(.*))?"),
    "TAO": re.compile(r"[^\s,]+(?:\s+[^\s,]+){0,2}"),
}
_OVERHANG = 0.1
"""The share of a picture by which a YOLO box may lie outside it."""


def read_label_files(pairs: Mapping[Path, Path], root: Path) -> list[Annotated]:
    """`pairs` has each picture's file. The first label sets the format; none means no plate."""
    lines = {
        file: [(n, line.strip()) for n, line in enumerate(read_lines(file), 1) if line.strip()]
        for file in pairs.values()
    }
    first = next((rows[0][1] for rows in lines.values() if rows), "")
    kind = next((name for name, form in _FORMATS.items() if form.fullmatch(first)), None)
    names_in = cache(lambda folder: class_names(folder, root))
    labels: list[Annotated] = []
    for image, file in pairs.items():
        matches = {}
        for n, line in lines[file]:
            if not (match := kind and _FORMATS[kind].fullmatch(line)):
                expected = f"{kind}'s format, as others are" if kind else "a known format"
                raise DataError(f"{file}:{n}: {line[:80]!r} is not in {expected}")
            matches[f"{file}:{n}"] = match
        if kind == "YOLO":
            shape, names = load_grey(image).shape, names_in(file.parent)
            labels.append(MarkedFrame(image, [_yolo(*m, shape, names) for m in matches.items()]))
        elif kind != "TAO":
            labels.append(MarkedFrame(image, [_in_pixels(*m) for m in matches.items()]))
        elif len(matches) > 1:
            raise DataError(f"{list(matches)[1]}: a second line; write both rows on one")
        elif not any(is_unknown(match[0]) for match in matches.values()):
            text = "".join(label_text(place, match[0]) for place, match in matches.items())
            labels.append(LabelledCrop(image, text))
    return labels


def _in_pixels(place: str, match: re.Match[str]) -> Mark:
    """OpenALPR's corner and size, or ICDAR's four corners."""
    values = numbers(place, match[1].replace(",", " ").split())
    box = box_of_size(*values) if len(values) == 4 else box_around(values)
    return Mark(place, box, text=(match[2] or "").strip(' "'))


def _yolo(place: str, match: re.Match[str], shape: tuple[int, ...], names: dict[int, str]) -> Mark:
    """A centre and a size, or the corners of a turned box or of an outline."""
    shares = numbers(place, match[2].split())
    if not all(-_OVERHANG <= share <= 1 + _OVERHANG for share in shares):
        raise DataError(f"{place}: YOLO's values are shares of the picture, from 0 to 1")
    values = [share * shape[1 - i % 2] for i, share in enumerate(shares)]
    box = box_of_centre(*values) if len(values) == 4 else box_around(values)
    number = int(match[1])
    return Mark(place, tuple(round(value, 3) for value in box), names.get(number, str(number)))
