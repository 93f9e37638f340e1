"""EAST's score and geometry maps to regions, by locality-aware non-maximum suppression."""

import numpy as np

from lpr.runtime.arrays import Array, Quads

STRIDE = 4
MAX_REGIONS = 32
_REACH = 16.0
"""In input pixels: a cell's say in where a corner lies fades beyond this distance."""


def _same_region(a: Array, b: Array) -> Array:
    """Whether regions, each as x0 y0 .. x3 y3, nearly coincide. Either side may be a single one.

    The paper asks for IoU. Corner distance in units of the region's own size answers the
    same question, and needs no polygon clipping for each pair.
    """
    gap = a - b
    down = np.abs(gap[..., 1::2].sum(axis=-1))
    across = np.abs(gap[..., ::2].sum(axis=-1))
    height = a[..., 5] + a[..., 7] - a[..., 1] - a[..., 3]
    width = a[..., 2] + a[..., 4] - a[..., 0] - a[..., 6]
    return (down <= 0.8 * height) & (across <= 0.7 * width)


def decode_regions(maps: Array, threshold: float) -> Quads:
    """Regions in the network input's pixels, best first.

    `maps` is height x width x 9: a score, then the offset to each of four corners.
    """
    ys, xs = np.nonzero(maps[..., 0] > threshold)
    if not len(ys):
        return np.empty((0, 4, 2), np.float32)
    cells = maps[ys, xs]
    corners = cells[:, 1:].copy()
    weights = np.repeat(cells[:, :1] / (np.abs(corners[:, ::2]) + _REACH) ** 2, 2, axis=1)
    corners[:, ::2] += ((xs + 0.5) * STRIDE)[:, None]
    corners[:, 1::2] += ((ys + 0.5) * STRIDE)[:, None]

    # Locality: neighbours in scan order mostly agree, so each run of them merges in one step.
    breaks = np.ones(len(cells), bool)
    breaks[1:] = ~_same_region(corners[1:], corners[:-1])
    sums = np.concatenate([corners * weights, weights, cells[:, :1]], axis=1)
    runs = np.add.reduceat(sums, np.flatnonzero(breaks))

    regions: list[Array] = []
    while len(runs) and len(regions) < MAX_REGIONS:
        best = runs[:, 16].argmax()
        means = runs[:, :8] / runs[:, 8:16]
        same = _same_region(means[best], means)
        if same[best]:  # an inside-out region does not even match itself
            regions.append(runs[same].sum(axis=0))
        same[best] = True
        runs = runs[~same]
    regions.sort(key=lambda region: -region[16])
    merged = np.array(regions, np.float32).reshape(-1, 17)
    return (merged[:, :8] / merged[:, 8:16]).reshape(-1, 4, 2)
