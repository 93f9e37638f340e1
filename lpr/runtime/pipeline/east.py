"""EAST's score and geometry maps to regions, by locality-aware non-maximum suppression."""

from functools import lru_cache

import numpy as np

from lpr.runtime.arrays import Array, Quads

CHANNELS = 9
"""A cell's score, and its offset to each of four corners. Flags may follow them."""
_MOST_REGIONS = 256
"""In one picture: far more than a frame gives plates, and it bounds the time for noise."""
_REACH = 16.0
"""In input pixels. A cell places near corners better than far ones, so its weight for a corner
falls with their horizontal distance, to a quarter at this one."""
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
"""Maps a region's eight coordinates to its centre's x and y, and a slack in each direction: 0.35 of
its width and 0.4 of its height.

Two regions are the same if their centres are that close. The paper asks for IoU, which answers
the same question but needs polygon clipping for each pair.
"""


@lru_cache(32)  # frames come in any size
def _cell_centres(rows: int, columns: int, stride: int) -> Array:
    """For each cell in scan order, its x and y, once for each corner."""
    ys, xs = np.divmod(np.arange(rows * columns), columns)
    return (np.stack([xs, ys] * 4, axis=1).astype(np.float32) + 0.5) * stride


def decode_regions(maps: Array, thresholds: float | Array, stride: int = 4) -> list[Quads]:
    """Each picture's regions in the network input's pixels, best first.

    `maps` is batch x rows x columns x channels, and a cell is `stride` pixels a side.
    `thresholds` is one for all, or batch x 1.
    """
    flat = maps.reshape(len(maps), -1, maps.shape[3])
    pictures, chosen = (flat[..., 0] > thresholds).nonzero()
    if not len(chosen):
        return [np.empty((0, 4, 2), np.float32)] * len(maps)
    cells = flat.reshape(-1, maps.shape[3]).take(pictures * flat.shape[1] + chosen, axis=0)
    scores = cells[:, :1]
    corners = cells[:, 1:CHANNELS] + _cell_centres(*maps.shape[1:3], stride).take(chosen, axis=0)
    weights = scores / np.square(np.abs(cells.take(_X_OF_EACH_CORNER, axis=1)) + _REACH)

    # Locality: neighbours in scan order mostly agree, so each run of them merges in one step.
    places = corners @ _TO_CENTRE_AND_SLACK
    apart = np.abs(places[1:, :2] - places[:-1, :2]) > places[1:, 2:]
    (ends,) = (apart[:, 0] | apart[:, 1] | (pictures[1:] != pictures[:-1])).nonzero()
    starts = [0, *[end + 1 for end in ends.tolist()]]
    runs = np.add.reduceat(np.concatenate([corners * weights, weights, scores], axis=1), starts)
    return _merge_runs(runs, [pictures.item(start) for start in starts], len(maps))


def _merge_runs(runs: Array, pictures: list[int], count: int) -> list[Quads]:
    """Weighted suppression: a run joins the best-supported region that it coincides with.

    Each run is 8 sums of weighted coordinates, 8 sums of weights, and a sum of scores.
    """
    means = runs[:, :8] / runs[:, 8:16]
    places, support = (means @ _TO_CENTRE_AND_SLACK).tolist(), runs[:, 16].tolist()
    leaders_of: list[list[int]] = [[] for _ in range(count)]
    for i in sorted(range(len(runs)), key=support.__getitem__, reverse=True):
        (x, y, slack_x, slack_y), leaders = places[i], leaders_of[pictures[i]]
        for leader in leaders:
            there = places[leader]
            if abs(x - there[0]) <= there[2] and abs(y - there[1]) <= there[3]:
                runs[leader] += runs[i]
                means[leader] = runs[leader, :8] / runs[leader, 8:16]
                support[leader] += support[i]
                break
        else:
            if slack_x > 0 and slack_y > 0 and len(leaders) < _MOST_REGIONS:  # not inside out
                leaders.append(i)
    quads = means.reshape(-1, 4, 2)
    return [
        quads[leaders[0] : leaders[0] + 1]
        if len(leaders) == 1
        else quads[sorted(leaders, key=support.__getitem__, reverse=True)]
        for leaders in leaders_of
    ]
