"""Whether a camera shows plates large and level enough for the reader."""

import math
from collections.abc import Sequence
from statistics import median
from typing import Any

import numpy as np

from lpr.runtime.pipeline.preprocess import side_lengths, text_axes
from lpr.runtime.results import Plate

LEAST_HEIGHT = 16
"""Pixels, of a row of lettering. Under about 10 characters are confused, and night takes more."""
MOST_TILT = 20
"""Degrees. From about 25 the reader begins to miss plates."""


def mounting(plates: Sequence[Plate]) -> dict[str, Any] | None:
    """The medians of these reads, with what the reader needs. None if there is no read."""
    if not (rows := [np.array([r.corners for r in p.rows], np.float32) for p in plates if p.rows]):
        return None
    height = round(median(max(side_lengths(quad)[1] for quad in quads) for quads in rows))
    tilt = round(median(abs(_angle(*text_axes(quads)[0])) for quads in rows))
    return {
        "plates": len(rows),
        "width": round(median(map(_width, plates))),
        "letter_height": height,
        "least_letter_height": LEAST_HEIGHT,
        "tilt": tilt,
        "most_tilt": MOST_TILT,
    }


def nearest(plates: Sequence[Plate]) -> list[Plate]:
    """The widest of those in view, if any: the car that the installer has put at the barrier."""
    return sorted(plates, key=_width)[-1:]


def _width(plate: Plate) -> float:
    return plate.box[2] - plate.box[0]


def _angle(x: float, y: float) -> float:
    return math.degrees(math.atan2(y, x))
