"""Which of a set's boxes are plates: those of the class that is named so, or is asked for."""

import logging
import math
import re
from collections.abc import Collection, Sequence

from lpr.dataset.formats.file_names import is_a_number
from lpr.dataset.formats.marks import Mark, MarkedFrame, label_text
from lpr.dataset.labels import LabelledFrame, LabelledPlate
from lpr.runtime.errors import DataError

_PLATE = re.compile(
    r"(car|vehicle)?(licen[cs]e|number|num|reg|registration)?plates?|licen[cs]e|lp|plat(nomor)?"
    r"|placa|plaka|plaque|kennzeichen|targa|matr[ií]cula|车牌"
)
_VEHICLE = re.compile(r"(car|vehicle|truck|lorry|bus|van|motorcycle|motorbike)s?")
log = logging.getLogger(__name__)


def with_only_plates(frames: Sequence[MarkedFrame], asked: Collection[str]) -> list[LabelledFrame]:
    """`asked` are the names of the plates' classes, for a set whose names do not tell."""
    names = {mark.class_name for frame in frames for mark in frame.marks}
    wanted = {name for name in names if name.lower() in map(str.lower, asked)}
    texts: set[str] = set()
    if names and not wanted:
        texts = _texts_among(names)
        if not (wanted := _plate_classes(names, texts)):
            place = next(frame.marks[0].place for frame in frames if frame.marks)
            raise DataError(
                f"{place}: the classes are {_listed(sorted(names - texts))};"
                " name the plates' with --plate-class"
            )
    if others := sorted(names - wanted):
        log.log(
            logging.INFO if asked or all(map(_is_understood, others)) else logging.WARNING,
            "boxes that are not taken for plates, unless --plate-class names them: %s",
            _listed(others),
        )
    return [
        LabelledFrame(
            frame.path,
            [_plate(m, m.class_name in texts) for m in frame.marks if m.class_name in wanted],
            frame.source,
        )
        for frame in frames
    ]


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _is_understood(name: str) -> bool:
    """Whether it is a usual word for a plate or for a vehicle."""
    return bool(_PLATE.fullmatch(_letters(name)) or _VEHICLE.fullmatch(_letters(name)))


def _texts_among(names: Collection[str]) -> set[str]:
    """Where a tool has no field for a text, people type it as the class.

    They did if at least half of the names that are not understood look like plates' numbers.
    """
    numbers = [name for name in names if is_a_number(name)]
    unknown = [name for name in names if not _is_understood(name)]
    if not numbers or len(numbers) < len(unknown) / 2:
        return set()
    return {name for name in names if re.search(r"\d", name)}


def _plate_classes(names: set[str], texts: set[str]) -> set[str]:
    """Empty if the names leave it in doubt. `texts` are those that are plates' numbers."""
    plates = {name for name in names if _PLATE.fullmatch(_letters(name))}
    unknown = {name for name in names - texts if not _is_understood(name)}
    if texts:  # any other name may be a number with no digit
        return set() if unknown else texts | plates
    if len(names) == 1 and re.fullmatch(r"\d*|.*plate.*", min(names), re.IGNORECASE):
        return names
    # Beside plate, a class such as plate_two_rows may be plates too, or only a part of one.
    return set() if any("plat" in _letters(name) for name in unknown) else plates


def _listed(names: Sequence[str]) -> str:
    return ", ".join(map(repr, names[:12])) + (" and more" if names[12:] else "")


def _plate(mark: Mark, class_is_text: bool) -> LabelledPlate:
    x0, y0, x1, y1 = mark.box
    if not (x1 - x0 >= 1 and y1 - y0 >= 1 and math.isfinite(x1 + y1 - x0 - y0)):
        raise DataError(f"{mark.place}: the box is {x1 - x0:g} x {y1 - y0:g}; give it in pixels")
    typed = mark.text or (mark.class_name if class_is_text else "")
    return LabelledPlate(mark.box, label_text(mark.place, typed))
