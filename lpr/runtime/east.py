"""EAST's score and geometry maps to regions, by locality-aware non-maximum suppression."""

from functools import cache

import numpy as np

from lpr.runtime.arrays import Array, Quads

STRIDE = 4
MAX_REGIONS = 32
_REACH = 16.0
"""In input pixels: a cell's say in where a corner lies fades beyond this distance."""
_X_OF_EACH_CORNER = np.array([1, 1, 3, 3, 5, 5, 7, 7])
_TO_CENTRE_AND_SLACK = np.array(
    [
        [0.25, 0, 0.25, 0, 0.25, 0, 0.25, 0],
        [0, 0.25, 0, 0.25, 0, 0.25, 0, 0.25],
        [-0.175, 0, 0.175, 0, 0.175, 0, -0.175, 0],
        [0, -0.2, 0, -0.2, 0, 0.2, 0, 0.2],
    ],
    np.float32,
).T
"""From corners to a centre, 0.35 of the width and 0.4 of the height.

Two regions are the same if their centres are that close. The paper asks for IoU, which answers
the same question but needs polygon clipping for each pair.
"""


@cache
def _cell_centres(rows: int, columns: int) -> Array:
    """For each cell in scan order, its x and y, once for each corner."""
    ys, xs = np.divmod(np.arange(rows * columns), columns)
    return (np.stack([xs, ys] * 4, axis=1).astype(np.float32) + 0.5) * STRIDE


def decode_regions(maps: Array, threshold: float) -> Quads:
    """Regions in the network input's pixels, best first.

    `maps` is height x width x 9: a score, then the offset to each of four corners.
    """
    flat = maps.reshape(-1, 9)
    (chosen,) = (flat[:, 0] > threshold).nonzero()
    if not len(chosen):
        return np.empty((0, 4, 2), np.float32)
    cells = flat.take(chosen, axis=0)
    scores = cells[:, :1]
    corners = cells[:, 1:] + _cell_centres(*maps.shape[:2]).take(chosen, axis=0)
    weights = scores / np.square(np.abs(cells.take(_X_OF_EACH_CORNER, axis=1)) + _REACH)

    # Locality: neighbours in scan order mostly agree, so each run of them merges in one step.
    places = corners @ _TO_CENTRE_AND_SLACK
    apart = np.abs(places[1:, :2] - places[:-1, :2]) > places[1:, 2:]
    starts = [0, *((apart[:, 0] | apart[:, 1]).nonzero()[0] + 1).tolist()]
    runs = np.add.reduceat(np.concatenate([corners * weights, weights, scores], axis=1), starts)
    return _merge_runs(runs)


def _merge_runs(runs: Array) -> Quads:
    """Weighted suppression: a run joins the best-supported region that it coincides with.

    Each run is 8 sums of weighted coordinates, 8 sums of weights, and a sum of scores.
    """
    means = runs[:, :8] / runs[:, 8:16]
    places, support = (means @ _TO_CENTRE_AND_SLACK).tolist(), runs[:, 16].tolist()
    leaders: list[int] = []
    for i in sorted(range(len(runs)), key=support.__getitem__, reverse=True):
        x, y, slack_x, slack_y = places[i]
        for leader in leaders:
            there = places[leader]
            if abs(x - there[0]) <= there[2] and abs(y - there[1]) <= there[3]:
                runs[leader] += runs[i]
                means[leader] = runs[leader, :8] / runs[leader, 8:16]
                support[leader] += support[i]
                break
        else:
            if slack_x > 0 and slack_y > 0 and len(leaders) < MAX_REGIONS:  # not inside out
                leaders.append(i)
    leaders.sort(key=support.__getitem__, reverse=True)
    return means.take(np.array(leaders, np.intp), axis=0).reshape(-1, 4, 2)
