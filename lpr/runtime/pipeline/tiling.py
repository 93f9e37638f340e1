"""A frame of any size, as canvases on which every plate appears at a findable size."""

import math
from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np

from lpr.runtime.arrays import Array, Grey
from lpr.runtime.pipeline.boxes import Box
from lpr.runtime.pipeline.network import SIZE_STEP

MAX_REDUCTION = 3.0
"""Past this, tiles are added: a 70 px plate is then never under 23 px."""
_THUMBNAIL = 0.2
"""A second, smaller copy shares the first canvas, for plates too large for the detector's reach."""
_REDUCTION_SLACK = 0.9
"""A frame that is reduced only a little more than that is not worth the cost of tiles."""
_OVERVIEW = 1 / 3
"""Of its tiles' scale: a tiled frame on the first canvas, which need show only what they cut."""
_HALVE_FROM = 1.6
"""Reducing by more than this in one bilinear step would alias, so the frame is halved first. That
is several times quicker than averaging other blocks of pixels."""
_TILE_OVERLAP = 64
"""In canvas pixels. A plate wider than this is large enough to be found on the first canvas."""
_SEAM = 2
"""A box that comes this near to a tile's edge is taken to be cut by it."""
_DARK, _MOST_GAIN = 80, 12.0
"""A frame with nothing brighter than this is amplified, but not until it is all noise."""
_GROUND = 114
"""The grey of an empty canvas, as in training."""


@dataclass(frozen=True)
class Tile:
    """A part of the scaled frame, and where it lies on its canvas."""

    canvas: int
    area: tuple[int, int, int, int]
    """x0, y0, x1, y1 on the canvas."""
    origin: tuple[int, int]
    """Where the canvas's corner falls in the scaled frame."""
    size: tuple[int, int]
    """The scaled frame's width and height."""

    def cuts(self, box: Box) -> bool:
        """Whether a box in the scaled frame reaches an edge where this tile meets another."""
        (dx, dy), (width, height) = self.origin, self.size
        x0, y0, x1, y1 = self.area
        left, top, right, bottom = x0 + dx, y0 + dy, x1 + dx, y1 + dy
        return (
            (left > 0 and box[0] - left < _SEAM)
            or (top > 0 and box[1] - top < _SEAM)
            or (right < width and right - box[2] < _SEAM)
            or (bottom < height and bottom - box[3] < _SEAM)
        )

    def to_frame(self, points: Array, frame_shape: tuple[int, ...]) -> Array:
        """Points in the scaled frame, in the pixels of the frame itself."""
        return points * (frame_shape[1] / self.size[0], frame_shape[0] / self.size[1])


def search_scale(shape: tuple[int, ...], height: int, width: int) -> float:
    """The largest scale at which a frame of that shape is searched, on canvases of that size."""
    scale = max(_fits(shape, height, width))
    if scale * MAX_REDUCTION < _REDUCTION_SLACK:
        return 1 / MAX_REDUCTION
    # Enlarging a halved frame again would add nothing.
    return 1 / 2 if 1 / 2 < scale <= 1 / _HALVE_FROM else min(scale, 1.0)


def _fits(shape: tuple[int, ...], height: int, width: int) -> tuple[float, float]:
    """The scale at which a frame fits a canvas with its thumbnail below it, and beside it."""
    (tall, wide), room = shape, 1 + _THUMBNAIL
    return min(width / wide, height / room / tall), min(width / room / wide, height / tall)


def lay_out_tiles(
    frame: Grey, height: int, width: int, scale: float
) -> tuple[list[Grey], list[Tile]]:
    """Canvases of at most that height and width, and the tiles that lie on them.

    The first canvas holds the whole frame and its thumbnail. A frame that does not fit it at
    `scale` gets further canvases, which cover it in overlapping tiles.
    """
    tall, wide = frame.shape
    below, beside = _fits(frame.shape, height, width)
    reduced = None
    if scale > max(below, beside):
        reduced = _reduced(frame, math.ceil(tall * scale), math.ceil(wide * scale))
        scale = min(max(below, beside), scale * _OVERVIEW)
    w, h = max(int(wide * scale), 1), max(int(tall * scale), 1)
    small_w, small_h = max(int(w * _THUMBNAIL), 1), max(int(h * _THUMBNAIL), 1)
    layouts = [(_canvas_size(h + small_h, w), "below")] * (scale <= below)
    layouts += [(_canvas_size(h, w + small_w), "beside")] * (scale <= beside)
    (rows, columns), side = min(layouts, key=lambda layout: math.prod(layout[0]))
    x, y = (0, rows - small_h) if side == "below" else (columns - small_w, 0)

    whole = _reduced(frame if reduced is None else reduced, h, w)
    thumbnail = _reduced(whole, small_h, small_w)
    brightest = max(int(thumbnail.max()), 1)
    gain = min(2 * _DARK / brightest, _MOST_GAIN) if brightest < _DARK else 1.0
    canvas = on_canvas(_amplified(whole, gain), rows, columns)
    canvas[y : y + small_h, x : x + small_w] = _amplified(thumbnail, gain)
    canvases = [canvas]
    tiles = [
        Tile(0, (0, 0, w, h), (0, 0), (w, h)),
        Tile(0, (x, y, x + small_w, y + small_h), (-x, -y), (small_w, small_h)),
    ]
    if reduced is None:
        return canvases, tiles

    reduced, (h, w) = _amplified(reduced, gain), reduced.shape
    (rows, ys), (columns, xs) = _spread(h, height), _spread(w, width)
    for y, x in product(ys, xs):
        part = reduced[y : y + rows, x : x + columns]
        tiles.append(Tile(len(canvases), (0, 0, part.shape[1], len(part)), (x, y), (w, h)))
        canvases.append(on_canvas(part, rows, columns))
    return canvases, tiles


def on_canvas(image: Grey, height: int, width: int) -> Grey:
    """The picture at the top left of an empty canvas of that size."""
    canvas = np.full((height, width), _GROUND, np.uint8)
    canvas[: len(image), : image.shape[1]] = image
    return canvas


def _canvas_size(height: int, width: int) -> tuple[int, int]:
    return _rounded_up(height), _rounded_up(width)


def _rounded_up(length: float) -> int:
    return SIZE_STEP * math.ceil(length / SIZE_STEP)


def _reduced(image: Grey, height: int, width: int) -> Grey:
    while min(len(image) / height, image.shape[1] / width) >= _HALVE_FROM:
        image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return image if image.shape == (height, width) else cv2.resize(image, (width, height))


def _amplified(image: Grey, gain: float) -> Grey:
    return image if gain == 1 else cv2.convertScaleAbs(image, alpha=gain)


def _spread(length: int, longest: int) -> tuple[int, list[int]]:
    """The shortest tile of which the fewest cover `length`, and where each starts."""
    count = max(math.ceil((length - _TILE_OVERLAP) / (longest - _TILE_OVERLAP)), 1)
    tile = _rounded_up((length - _TILE_OVERLAP) / count + _TILE_OVERLAP)
    return tile, np.linspace(0, max(length - tile, 0), count).round().astype(int).tolist()
