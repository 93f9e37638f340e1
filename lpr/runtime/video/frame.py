"""One picture of a video, converted only as far as someone needs it."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Union

import cv2
import numpy as np

from lpr.runtime.arrays import Array, Grey
from lpr.runtime.io.images import load_bgr, load_grey
from lpr.runtime.pipeline.preprocess import shrink

if TYPE_CHECKING:
    from av import VideoFrame

Image = Union[Array, "VideoFrame"]
"""BGR or grey pixels, or a frame as the decoder gave it."""

_TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}
_LUMA_FIRST = frozenset("yuv420p yuv422p yuv444p yuvj420p yuvj422p yuvj444p nv12 nv21".split())
"""Pixel formats whose first plane is the grey picture, in 8 bits."""
_FULL_RANGE = 2
"""FFmpeg's AVCOL_RANGE_JPEG. Other video runs from `_BLACK` to `_WHITE`."""
_BLACK, _WHITE = 16, 235
_DIM, _SAMPLE_STEP = 64, 48
"""Only luma with a mean under this is stretched to the full range. The networks do not mind a
little less contrast, but amplifying a dark picture, or calling it black, needs black to be 0."""


@dataclass(frozen=True)
class Frame:
    image: Image
    clock: float
    """Seconds that never run backwards: the position in a file, or the monotonic clock."""
    arrived: float
    """Seconds since the epoch."""
    recorded: bool = False
    """Whether it shows the past, and so must open nothing."""
    rotate: int = 0
    """Degrees clockwise that turn `image` upright."""
    mirror: bool = False
    """Whether left and right are to be swapped, after turning."""

    @cached_property
    def grey(self) -> Grey:
        """The upright picture, as the networks take it."""
        image = self.image
        return self._upright(load_grey(image) if isinstance(image, np.ndarray) else _luma(image))

    def in_colour(self) -> Array:
        """The upright picture in BGR, for people to look at. It may be `image` itself."""
        image = self.image
        return self._upright(load_bgr(image) if isinstance(image, np.ndarray) else _bgr(image))

    def preview(self, longest_side: int) -> Array:
        """As `in_colour`, but reduced, and with no copy of the whole in between."""
        image = self.image
        if isinstance(image, np.ndarray):
            return shrink(self.in_colour(), longest_side)
        scale = min(longest_side / max(image.width, image.height), 1)
        return self._upright(_bgr(image, round(scale * image.width), round(scale * image.height)))

    def _upright(self, pixels: Array) -> Array:
        if self.rotate:
            pixels = cv2.rotate(pixels, _TURNS[self.rotate])
        return cv2.flip(pixels, 1) if self.mirror else pixels


def _luma(decoded: "VideoFrame") -> Grey:
    if (name := decoded.format.name) not in _LUMA_FIRST:
        return load_grey(_bgr(decoded))
    plane = decoded.planes[0]
    rows = np.frombuffer(memoryview(plane), np.uint8).reshape(-1, plane.line_size)
    luma = rows[: decoded.height, : decoded.width]
    is_full = name.startswith("yuvj") or decoded.color_range == _FULL_RANGE
    if is_full or luma[::_SAMPLE_STEP, ::_SAMPLE_STEP].mean() >= _DIM:
        return luma
    gain = 255 / (_WHITE - _BLACK)
    return cv2.addWeighted(luma, gain, luma, 0, -gain * _BLACK)


def _bgr(decoded: "VideoFrame", width: int | None = None, height: int | None = None) -> Array:
    from av.video.reformatter import VideoReformatter

    # A frame's own converter is not safe to share, and any thread may ask a camera for its picture.
    converted = VideoReformatter().reformat(decoded, width, height, format="bgr24")
    return np.ascontiguousarray(converted.to_ndarray())
