"""Reads that another runtime made, as JSON lines of the form that `lpr-read` writes."""

import logging
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Annotated

import msgspec

from lpr.dataset.pictures import Picture
from lpr.dataset.reads import Found, Read
from lpr.runtime.errors import DataError
from lpr.runtime.io.csv_files import read_lines
from lpr.runtime.text.alphabet import in_capitals

log = logging.getLogger(__name__)


class _Plate(msgspec.Struct):
    text: str
    confidence: Annotated[float, msgspec.Meta(ge=0, le=1)] = 1.0
    box: tuple[float, float, float, float] | None = None


class _Line(msgspec.Struct):
    source: str
    plates: list[_Plate] | None = None
    error: str | None = None


def load_candidate(path: Path, pictures: Sequence[Picture]) -> list[Read]:
    """A read for each picture. One that is missing is an error, since it may be the hard one."""
    files = [Path(str(picture.image)).resolve() for picture in pictures]
    by_name = defaultdict(set)
    for file in files:
        by_name[file.name].add(file)

    reads: dict[Path, tuple[int, Read]] = {}
    others = 0
    for number, text in enumerate(read_lines(path), 1):
        if not text.strip():
            continue
        place = f"{path}:{number}"
        source, read = _parse(place, text)
        if source.name not in by_name:
            others += 1
            continue
        file = _closest(place, source, by_name[source.name])
        first, earlier = reads.setdefault(file, (number, read))
        if earlier != read:
            raise DataError(f"{place}: line {first} has another read of {file}; give it one line")
    if missing := [p.name for p, file in zip(pictures, files, strict=True) if file not in reads]:
        raise DataError(
            f"{path}: has no line for {len(missing)} of the {len(pictures)} pictures, such as"
            f' {missing[0]}; one with no plate needs "plates": []'
        )
    if others:
        log.warning("%s: %d lines are of pictures that are not in --data", path, others)
    return [reads[file][1] for file in files]


def _parse(place: str, text: str) -> tuple[PurePosixPath, Read]:
    try:
        line = msgspec.json.decode(text, type=_Line)
    except msgspec.DecodeError as error:
        raise DataError(
            f'{place}: {error}; expected one object a line, like {{"source": "a.jpg",'
            ' "plates": [{"text": "WXY1234"}]}'
        ) from error
    if line.plates is None:
        raise DataError(f"{place}: {line.source} has no `plates` ({line.error or 'give a list'})")
    read = {}
    for plate in sorted(line.plates, key=lambda plate: plate.confidence):
        if bare := in_capitals(re.sub(r"[\s-]", "", plate.text)):
            read[bare] = Found(plate.confidence, plate.box)
    return PurePosixPath(line.source.replace("\\", "/")), read


def _closest(place: str, source: PurePosixPath, files: set[Path]) -> Path:
    """The file whose path shares the longest ending: the reads may come from another machine."""

    def shared(file: Path) -> int:
        ends = zip(reversed(source.parts), reversed(file.parts), strict=False)
        return next((i for i, (a, b) in enumerate(ends) if a != b), len(source.parts))

    best, *rest = sorted(files, key=shared, reverse=True)
    if rest and shared(best) == shared(rest[0]):
        raise DataError(f"{place}: {source} may be {best} or {rest[0]}; give more of its path")
    return best
