"""A camera's picture turned upright, and the part of it that counts, at any resolution."""

from dataclasses import replace

import cv2
import numpy as np

from lpr.runtime.arrays import Array
from lpr.runtime.errors import ImageError
from lpr.runtime.pipeline.boxes import Box, area, centre, clipped
from lpr.runtime.settings import CameraSettings
from lpr.runtime.video.frame import Frame
from lpr.runtime.video.motion import CELL, cell_counts


class Framing:
    """`roi` is in pixels, and so belongs to one size of picture: the first that it fits."""

    def __init__(self, settings: CameraSettings) -> None:
        self._settings, self._roi = settings, settings.roi
        self._zone = np.array(settings.zone, np.float32) if settings.zone else None
        self._drawn_for: tuple[int, int] | None = None

    def upright(self, frame: Frame) -> Frame:
        rotate = (frame.rotate + self._settings.rotate) % 360
        return replace(frame, rotate=rotate, mirror=self._settings.mirror)

    def zone_cells(self, shape: tuple[int, ...]) -> Array | None:
        """A mask of the zone, over the cells in which `bounds` is watched for motion."""
        if self._zone is None:
            return None
        x0, y0, x1, y1 = self.bounds(shape)
        corners = (self._zone * (shape[1], shape[0]) - (x0, y0)) // CELL
        mask = np.zeros(cell_counts((y1 - y0, x1 - x0)), np.uint8)
        return cv2.fillPoly(mask, [corners.astype(np.int32)], (255,))

    def is_in_zone(self, box: Box, shape: tuple[int, ...]) -> bool:
        x, y = centre(box)
        place = x / shape[1], y / shape[0]
        return self._zone is None or cv2.pointPolygonTest(self._zone, place, False) >= 0

    def bounds(self, shape: tuple[int, ...]) -> tuple[int, int, int, int]:
        """Raises ImageError if none of the region is in the picture."""
        size = shape[1], shape[0]
        if self._roi is None:
            return 0, 0, *size
        usable = area(clipped(self._roi, shape)) > 0
        if usable and (not self._drawn_for or (self._fits(size) > self._fits(self._drawn_for))):
            self._drawn_for = size
        width, height = self._drawn_for or size
        scales = [size[0] / width, size[1] / height] * 2
        bounds = clipped([v * scale for v, scale in zip(self._roi, scales, strict=True)], shape)
        if not area(bounds):
            raise ImageError(
                f"the region {tuple(self._roi)} is outside the {size[0]} x {size[1]} frame"
            )
        return bounds

    def _fits(self, size: tuple[int, int]) -> bool:
        return self._roi is not None and self._roi[2] <= size[0] and self._roi[3] <= size[1]
