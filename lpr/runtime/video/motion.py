"""Telling cheaply where a scene has changed."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from lpr.runtime.arrays import Array, Grey
from lpr.runtime.pipeline.boxes import Box
from lpr.runtime.settings import CameraSettings

CELL = 8
"""Pixels a side, which is smaller than any legible plate."""


@dataclass(frozen=True)
class Change:
    cells: Array
    """Not 0 for each cell that has changed."""

    @property
    def box(self) -> Box:
        x, y, width, height = cv2.boundingRect(self.cells)
        return CELL * x, CELL * y, CELL * (x + width), CELL * (y + height)

    def touches(self, box: Box) -> bool:
        x0, y0 = (max(int(value / CELL), 0) for value in box[:2])
        x1, y1 = (max(math.ceil(value / CELL), 0) for value in box[2:])
        return bool(self.cells[y0:y1, x0:x1].any())


class Motion:
    """Compares each cell with how it was when it last changed, so that slow change adds up."""

    def __init__(self, settings: CameraSettings) -> None:
        self._levels, self._least = settings.motion_levels, settings.motion_cells
        self._last: Array = np.empty(0, np.uint8)

    def change(self, grey: Grey, within: Array | None = None, keep: bool = True) -> Change | None:
        """`within` is a mask of the cells that count. Without `keep`, the picture is forgotten."""
        cells = _cells(grey)
        if is_first := self._last.shape != cells.shape:
            changed = np.full_like(cells, 255)
        else:
            _, changed = cv2.threshold(
                cv2.absdiff(cells, self._last), self._levels, 255, cv2.THRESH_BINARY
            )
        if within is not None:
            changed &= within
        if not is_first and cv2.countNonZero(changed) < self._least:
            return None
        if keep:
            self._last = cells if is_first else cv2.copyTo(cells, changed, self._last)
        return Change(changed)


def cell_counts(shape: tuple[int, ...]) -> tuple[int, int]:
    """The rows and columns of cells in a picture."""
    return max(shape[0] // CELL, 1), max(shape[1] // CELL, 1)


def _cells(grey: Grey) -> Grey:
    """The mean of every second row. OpenCV halves a picture much faster than it shrinks one."""
    rows, columns = cell_counts(grey.shape)
    cells = grey[: CELL * rows : 2, : CELL * columns]
    for size in ((4 * columns, 2 * rows), (2 * columns, rows)):
        cells = cv2.resize(cells, size, interpolation=cv2.INTER_AREA)
    return cv2.resize(cells, (columns, rows))
