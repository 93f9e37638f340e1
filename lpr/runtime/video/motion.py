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
_NEIGHBOURS = np.ones((5, 5), np.uint8)
"""Changed cells this near to each other are one patch."""
_MOST_PATCHES = 24
"""More are rain or leaves, and are taken as one."""


@dataclass(frozen=True)
class Change:
    cells: Array
    """Not 0 for each cell that has changed. `Motion` gives 255."""
    least: int = 1
    """A patch of fewer is noise."""

    def boxes(self) -> list[Box]:
        """Around each patch of it."""
        patches = cv2.dilate(self.cells, _NEIGHBOURS)
        outlines, _ = cv2.findContours(patches, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        found = map(cv2.boundingRect, outlines if len(outlines) <= _MOST_PATCHES else [patches])
        return [
            (CELL * x, CELL * y, CELL * (x + w), CELL * (y + h))
            for x, y, w, h in found
            if cv2.countNonZero(self.cells[y : y + h, x : x + w]) >= self.least
        ]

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
        """`within` masks the cells whose change counts. A first picture has changed all over.
        Without `keep`, the picture is forgotten."""
        cells = _cells(grey)
        if is_first := self._last.shape != cells.shape:
            changed = np.full_like(cells, 255)
        else:
            _, changed = cv2.threshold(
                cv2.absdiff(cells, self._last), self._levels, 255, cv2.THRESH_BINARY
            )
            if within is not None:
                changed &= within
            if cv2.countNonZero(changed) < self._least:
                return None
        if keep:
            self._last = cells if is_first else cv2.copyTo(cells, changed, self._last)
        return Change(changed, self._least)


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
