"""Going over places again that have stopped changing."""

import math

import numpy as np

from lpr.runtime.arrays import Array
from lpr.runtime.video.motion import Change

_SWEEP_SECONDS = 2.0
"""Such places are searched this often, for a plate that was missed when it came to a stop."""
_SWEEPS = 4
"""A place is read in this many sweeps after it has changed, and then left alone."""


class Sweeps:
    """Counts, for each cell, the sweeps in which it is still to be read."""

    def __init__(self) -> None:
        self._left: Array = np.empty(0, np.uint8)
        self._latest = -math.inf

    def note(self, change: Change) -> None:
        """Each changed cell, which `Motion` gives as 255, starts its count afresh."""
        if self._left.shape != change.cells.shape:
            self._left = np.zeros_like(change.cells)
        self._left = np.maximum(self._left, np.minimum(change.cells, _SWEEPS))

    def due(self, clock: float) -> Change | None:
        """The cells to read, if it is time for a sweep."""
        if clock - self._latest < _SWEEP_SECONDS or not self._left.any():
            return None
        self._latest, cells = clock, self._left
        self._left = np.maximum(cells, 1) - 1
        return Change(cells)
