"""Several crops of one plate, laid over each other so that their noise cancels."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from lpr.runtime.arrays import Array, Grey
from lpr.runtime.pipeline.boxes import crop_box
from lpr.runtime.pipeline.preprocess import shrink
from lpr.runtime.results import Plate

_WIDTH = 160
"""Of the stack: a little more than the recogniser takes. Small crops are enlarged to it, and
since each was sampled at other places, together they hold more detail than one."""
_ALIGNMENT = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 15, 1e-3)
_LEAST_CORRELATION = 0.8
"""A crop that fits worse than this would only blur the others."""
_SHARPENING, _BLUR = 1.0, 0.7
"""An unsharp mask's amount, and its radius in a crop's pixels. It restores what enlarging lost."""


@dataclass(frozen=True)
class Cutout:
    """A plate's crop, which does not keep its frame in memory."""

    pixels: Grey
    corners: Array
    """Of its rows, in the crop's pixels."""

    @classmethod
    def of(cls, plate: Plate, frame: Grey) -> "Cutout":
        x0, y0, x1, y1 = crop_box(plate.box, frame.shape)
        pixels = shrink(frame[y0:y1, x0:x1], _WIDTH).copy()
        corners = np.array([row.corners for row in plate.rows], np.float32).reshape(-1, 2)
        return cls(pixels, (corners - (x0, y0)) * (pixels.shape[1] / (x1 - x0)))


def stacked(cutouts: Sequence[Cutout]) -> Grey | None:
    """Their mean, framed as the first is. None if no other fits that one."""
    first, *others = cutouts
    scale = _WIDTH / first.pixels.shape[1]
    base = _enlarged(first, scale)
    layers = [
        layer for other in others if (layer := _fitted(other, first, base, scale)) is not None
    ]
    return sharpened(np.mean([base, *layers], axis=0), scale) if layers else None


def aligned(base: Array, layer: Array, guess: Array) -> Array | None:
    """The affine map from `base` to the same pixels in `layer`, or None if they do not match.

    This is Evangelidis and Psarakis's enhanced correlation coefficient.
    """
    try:
        correlation, warp = cv2.findTransformECC(
            base, layer, np.ascontiguousarray(guess, np.float32), cv2.MOTION_AFFINE, _ALIGNMENT
        )
    except cv2.error:  # which is how it says that it found no match
        return None
    return warp if correlation >= _LEAST_CORRELATION else None


def warped(
    pixels: Array, to_pixels: Array, size: Sequence[int], interpolation: int = cv2.INTER_LINEAR
) -> Array:
    flags = interpolation | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(pixels, to_pixels, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)


def sharpened(mean: Array, zoom: float) -> Grey:
    """The mean of pictures that were enlarged by `zoom`."""
    detail = mean - cv2.GaussianBlur(mean, (0, 0), _BLUR * zoom)
    return np.clip(mean + _SHARPENING * detail, 0, 255).astype(np.uint8)


def _enlarged(cutout: Cutout, scale: float) -> Array:
    pixels = cutout.pixels.astype(np.float32)
    return cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)


def _fitted(cutout: Cutout, first: Cutout, base: Array, scale: float) -> Array | None:
    """The rows' corners place it roughly, and then its pixels do."""
    if cutout.corners.shape != first.corners.shape:
        return None
    layer, ones = _enlarged(cutout, scale), np.ones((len(first.corners), 1))
    guess = np.linalg.lstsq(np.hstack([first.corners * scale, ones]), cutout.corners * scale, None)
    warp = aligned(base, layer, guess[0].T)
    return None if warp is None else warped(layer, warp, base.shape[::-1])
