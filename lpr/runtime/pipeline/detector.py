"""The plate detector: where the plates are in a frame."""

import math

from lpr.runtime.arrays import Array, Grey
from lpr.runtime.pipeline.boxes import bounds, centre, iou
from lpr.runtime.pipeline.east import decode_regions
from lpr.runtime.pipeline.network import Network, as_batch
from lpr.runtime.pipeline.preprocess import side_lengths
from lpr.runtime.pipeline.tiling import Tile, lay_out_tiles, on_canvas, search_scale
from lpr.runtime.results import Detection
from lpr.runtime.settings import ReaderSettings

CANVAS_BATCH = 4
"""Canvases run at once, which bounds the memory that a large frame takes."""
_BOXES_FOR_A_PLATE = 2
"""A plate is often found twice: in the frame and in its thumbnail, or on two tiles."""


def find_plates(
    network: Network,
    frame: Grey,
    settings: ReaderSettings = ReaderSettings(),
    whole: tuple[int, ...] | None = None,
) -> list[Detection]:
    """Best first, in the frame's pixels. One plate may have several boxes that differ.

    Given the shape of a `whole` frame, this part of it is searched no more closely than that is.
    """
    scale = search_scale(whole or frame.shape, network.height, network.width)
    canvases, tiles = lay_out_tiles(frame, network.height, network.width, scale)
    if not network.any_size:
        canvases = [on_canvas(canvas, network.height, network.width) for canvas in canvases]
    found: list[Detection] = []
    batch = 1 if network.any_size else CANVAS_BATCH
    for start in range(0, len(canvases), batch):
        outputs = network.run(as_batch(canvases[start : start + batch]))
        stride = len(canvases[start]) // outputs.shape[1]
        for tile in tiles:
            if 0 <= tile.canvas - start < len(outputs):
                maps = outputs[tile.canvas - start]
                found += _detections(maps, stride, tile, frame.shape, settings.plate_cell_score)
    found = [detection for detection in found if detection.score >= settings.detection_threshold]
    kept: list[Detection] = []
    for detection in sorted(found, key=lambda d: d.score, reverse=True):
        if all(iou(detection.box, other.box) < settings.duplicate_iou for other in kept):
            kept.append(detection)
            if len(kept) == _BOXES_FOR_A_PLATE * settings.max_plates:
                break
    return kept


def _detections(
    maps: Array, stride: int, tile: Tile, frame_shape: tuple[int, ...], cell_score: float
) -> list[Detection]:
    """The plates on one tile, from the network's output for the canvas that holds it.

    The output has a cell for each square of `stride` canvas pixels. Only the cells that cover
    this tile are decoded, so boxes come out measured from the first of those cells. Adding that
    cell's place on the canvas, and the canvas's place in the scaled frame, puts a box in the scaled
    frame. Undoing the scaling puts it in the frame.
    """
    x0, y0, x1, y1 = tile.area
    column, row = x0 // stride, y0 // stride
    cells = maps[row : math.ceil(y1 / stride), column : math.ceil(x1 / stride)]
    shift = column * stride + tile.origin[0], row * stride + tile.origin[1]
    detections = []
    for corners in decode_regions(cells[None], cell_score, stride)[0]:
        score, scaled = _score(cells, corners, stride), corners + shift
        if not tile.cuts(bounds(scaled)):  # tiles overlap, so the next one has this plate whole
            detections.append(as_detection(tile.to_frame(scaled, frame_shape), score))
    return detections


def as_detection(corners: Array, score: float) -> Detection:
    """The corners as a turned rectangle, and the upright box around that."""
    (width, height), (x, y) = side_lengths(corners), corners.mean(axis=0).tolist()
    run, rise = (corners[1] + corners[2] - corners[0] - corners[3]).tolist()
    angle = math.atan2(rise, run)
    cos, sin = abs(math.cos(angle)), abs(math.sin(angle))
    dx, dy = (width * cos + height * sin) / 2, (width * sin + height * cos) / 2
    return Detection((x - dx, y - dy, x + dx, y + dy), score, angle, (width, height))


def _score(cells: Array, corners: Array, stride: int) -> float:
    """The best score in the 3 x 3 cells at the region's centre, where EAST learns to be surest."""
    column, row = (max(int(value / stride), 1) for value in centre(bounds(corners)))
    return float(cells[row - 1 : row + 2, column - 1 : column + 2, 0].max(initial=0))
