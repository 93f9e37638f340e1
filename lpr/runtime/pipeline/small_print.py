"""The date under an Indonesian number, which the detector may offer as a plate of its own.

By itself it looks like a plate of four digits. Only the larger number above it tells them apart.
"""

import re

from lpr.runtime.pipeline.boxes import Box
from lpr.runtime.pipeline.crop_filter import CropFilter
from lpr.runtime.pipeline.crops import CropRead
from lpr.runtime.pipeline.detector import as_detection
from lpr.runtime.pipeline.preprocess import side_lengths, text_axes
from lpr.runtime.results import Detection

_DATE = re.compile(r"\d{3,5}")
"""A month and a year, with room for a digit that was missed or a dot that was taken for one."""
_RISE, _AROUND = 1.3, CropFilter(margin_x=4.0, margin_y=1.6)
"""In the print's heights: how far above it a plate's middle is, and how far the plate reaches."""
_CLEARLY_TALLER = 1.2
"""Of rows. Those of two plates that touch differ by less, and a number and its date by more."""
_LEGIBLE = 0.1
"""Bodywork above a plate reads as a text that is far less probable than this."""


def plate_around(read: CropRead, score: float) -> Detection | None:
    """Where the whole plate would be, if this read may be its small print."""
    if len(read.rows) > 1 or not _DATE.fullmatch(read.seen.reading.candidates[0].text):
        return None
    up = -text_axes(read.rows)[1] * side_lengths(read.rows[0])[1]
    return as_detection(_AROUND.enlarge(read.rows + _RISE * up)[0], score)


def is_small_print(read: CropRead, around: CropRead) -> bool:
    """Whether what was read `around` it is a longer and larger number, of which it is no row."""
    own, other = (each.seen.reading.candidates[0] for each in (read, around))
    own_height, height = (side_lengths(each.rows[0])[1] for each in (read, around))
    is_longer = len(other.text) > len(own.text) and other.probability >= _LEGIBLE
    return is_longer and len(around.rows) == 1 and height >= _CLEARLY_TALLER * own_height


def box_of(number: CropRead) -> Box:
    """Around the number's one row, since the detector boxed only its small print."""
    (row,) = CropFilter().enlarge(number.rows)
    return as_detection(row, 1.0).box
