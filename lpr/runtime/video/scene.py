"""The part of a frame that counts, and the areas in which it is searched."""

from collections.abc import Sequence
from dataclasses import dataclass

from lpr.runtime.arrays import Grey
from lpr.runtime.pipeline.boxes import Box, area, clipped, cover, shifted
from lpr.runtime.video.frame import Frame
from lpr.runtime.video.motion import Change

_MARGIN_X, _MARGIN_Y = 0.025, 0.015
"""Around what has changed, in shares of the picture's longer side. Only a part of a plate changes
when it comes out from behind something."""
_SURROUNDINGS_X, _SURROUNDINGS_Y = 0.5, 0.3
"""In a plate's widths. With less of its car in view, the detector misses it or cuts it."""
_HIGHEST_BARE_PLATE = 0.12
"""Of the picture's longer side. A higher patch of change has a plate's surroundings in it."""
_NEAR_EDGE = 0.005
"""In the same shares. A box this near to the edge of the area searched may be cut by that."""
_COST_OF_A_SEARCH = 0.05
"""What one more run of the detector costs, beyond its pixels, as a share of the picture."""


@dataclass(frozen=True)
class Scene:
    """Its methods take and give boxes in the frame's pixels, and `inward` puts one in `grey`'s."""

    frame: Frame
    bounds: tuple[int, int, int, int]
    change: Change | None

    @property
    def grey(self) -> Grey:
        x0, y0, x1, y1 = self.bounds
        return self.frame.grey[y0:y1, x0:x1]

    def inward(self, box: Box) -> Box:
        return shifted(box, -self.bounds[0], -self.bounds[1])

    def outward(self, box: Box) -> Box:
        return shifted(box, *self.bounds[:2])

    def has_changed(self, box: Box) -> bool:
        return self.change is not None and self.change.touches(self.inward(box))

    def areas(self, plates: Sequence[Box], may_split: bool) -> list[Box]:
        """Areas that do not overlap, and that hold these plates and all that has changed."""
        changed = self.change.boxes() if self.change else []
        side, apart = max(self.grey.shape), list[Box]()
        bare = [box for box in changed if box[3] - box[1] < _HIGHEST_BARE_PLATE * side]
        for box in [*changed, *map(_with_surroundings, [*bare, *map(self.inward, plates)])]:
            x0, y0, x1, y1 = box
            dx, dy = _MARGIN_X * side, _MARGIN_Y * side
            box = clipped((x0 - dx, y0 - dy, x1 + dx, y1 + dy), self.grey.shape)
            while met := [other for other in apart if cover(box, other)]:
                box, apart = _around([box, *met]), [other for other in apart if other not in met]
            # A camera that changes its resolution can leave a track outside.
            apart += [box] if area(box) else []
        cost = sum(map(area, apart)) + _COST_OF_A_SEARCH * area(self.bounds) * (len(apart) - 1)
        if apart and not (may_split and cost < area(_around(apart))):
            apart = [_around(apart)]
        return [self.outward(box) for box in apart]

    def is_cut(self, box: Box, searched: Box) -> bool:
        reach = _NEAR_EDGE * max(self.grey.shape)
        sides = zip(box, searched, self.bounds, (1, 1, -1, -1), strict=True)
        return any(edge != end and sign * (side - edge) < reach for side, edge, end, sign in sides)


def _with_surroundings(plate: Box) -> Box:
    x0, y0, x1, y1 = plate
    dx, dy = _SURROUNDINGS_X * (x1 - x0), _SURROUNDINGS_Y * (x1 - x0)
    return x0 - dx, y0 - dy, x1 + dx, y1 + dy


def _around(boxes: Sequence[Box]) -> Box:
    x0, y0, x1, y1 = zip(*boxes, strict=True)
    return min(x0), min(y0), max(x1), max(y1)
