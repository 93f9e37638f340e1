"""Pictures as the history stores them and the pages show them."""

import cv2

from lpr.runtime.arrays import Array
from lpr.runtime.pipeline.boxes import Box
from lpr.runtime.pipeline.preprocess import shrink
from lpr.runtime.shutdown import finishes_before_exit

FRAME_SIDE = 1280
"""The most pixels along a frame's longer side."""


def frame_jpeg(pixels: Array) -> bytes:
    """Enough to tell the vehicle by, in about 100 kB."""
    return _jpeg(pixels, longest_side=FRAME_SIDE, quality=75)


def crop_jpeg(pixels: Array) -> bytes:
    """Nearly as the camera gave it, since a corrected one is trained on."""
    return _jpeg(pixels, longest_side=480, quality=95)


def in_shares(box: Box, shape: tuple[int, ...]) -> list[float]:
    """Of the picture's width and height, so that it holds at any size."""
    return [round(value / side, 4) for value, side in zip(box, shape[1::-1] * 2, strict=True)]


@finishes_before_exit
def _jpeg(pixels: Array, longest_side: int, quality: int) -> bytes:
    options = [cv2.IMWRITE_JPEG_QUALITY, quality]
    return cv2.imencode(".jpg", shrink(pixels, longest_side), options)[1].tobytes()
