"""How a plate looks, to know it again without reading it."""

import math

import cv2
import numpy as np

from lpr.runtime.arrays import Grey
from lpr.runtime.pipeline.boxes import Box, centre

_WIDTH, _HEIGHT = 48, 16
"""A plate is remembered at this size, at which noise and small shifts average out."""
_SLACK = 4
"""In those pixels: how far a detector's box may be from the middle of the plate."""
_MIN_CONTRAST = 1.0
"""In grey levels. A flatter picture would correlate with anything."""


class Appearance:
    def __init__(self, grey: Grey, box: Box) -> None:
        self._box, self._template = box, _sampled(grey, box, 0)

    def correlation(self, grey: Grey) -> float:
        """With what the same place shows now."""
        return self._match(grey, self._box, 0)[0]

    def seek(self, grey: Grey, near: Box) -> tuple[float, Box]:
        """The best correlation at about that box, and exactly where it is."""
        (x, y), (x0, y0, x1, y1) = centre(near), self._box
        growth = math.sqrt((near[2] - near[0]) / max(x1 - x0, 1))  # the other half is jitter
        dx, dy = growth * (x1 - x0) / 2, growth * (y1 - y0) / 2
        return self._match(grey, (x - dx, y - dy, x + dx, y + dy), _SLACK)

    def _match(self, grey: Grey, box: Box, slack: int) -> tuple[float, Box]:
        if cv2.meanStdDev(self._template)[1].item() <= _MIN_CONTRAST:
            return 0.0, box
        scores = cv2.matchTemplate(_sampled(grey, box, slack), self._template, cv2.TM_CCOEFF_NORMED)
        _, best, _, (column, row) = cv2.minMaxLoc(scores)
        x0, y0, x1, y1 = box
        dx, dy = (column - slack) * (x1 - x0) / _WIDTH, (row - slack) * (y1 - y0) / _HEIGHT
        return best, (x0 + dx, y0 + dy, x1 + dx, y1 + dy)


def _sampled(grey: Grey, box: Box, slack: int) -> Grey:
    """The box, with `slack` more pixels on every side. It is sampled finely and then halved."""
    x0, y0, x1, y1 = box
    across, down = (x1 - x0) / _WIDTH, (y1 - y0) / _HEIGHT
    to_frame = np.array([[across / 2, 0, x0 - slack * across], [0, down / 2, y0 - slack * down]])
    width, height = _WIDTH + 2 * slack, _HEIGHT + 2 * slack
    flags, border = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, cv2.BORDER_REPLICATE
    fine = cv2.warpAffine(grey, to_frame, (2 * width, 2 * height), flags=flags, borderMode=border)
    return cv2.resize(fine, (width, height), interpolation=cv2.INTER_AREA)
