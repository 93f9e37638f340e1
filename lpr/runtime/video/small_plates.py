"""Plates too small for one frame to give. Each is stacked as it goes by, and the stack is read.

A box on such a plate jitters by half its width, and most reads of it are rejected. So it is
followed by its pixels, before there is any track, and the detector looks at the stack afresh.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from lpr.runtime.arrays import Array, Grey
from lpr.runtime.pipeline import frames
from lpr.runtime.pipeline.boxes import Box, centre, clipped, cover
from lpr.runtime.pipeline.crops import Pipeline
from lpr.runtime.pipeline.frames import FrameRead
from lpr.runtime.results import Detection, Plate, Row
from lpr.runtime.settings import TrackerSettings
from lpr.runtime.video.stacking import aligned, sharpened, warped

_WIDEST = 46
"""In pixels. A wider plate is read well enough in single frames."""
_ZOOM, _SIZE = 4, (256, 140)
"""A stack is enlarged this many times, and is this wide and high: a plate and its surroundings."""
_MIDDLE = np.s_[35:-35, 64:-64]
"""The part of it that is matched with each new frame. The rest may be background."""
_REACH, _LOST_SECONDS = 40, 0.7
"""How many pixels a plate may have moved since it was last found, and how long ago that may be."""
_FIRST_READ, _READ_EVERY, _DEPTH = 3, 2, 12
"""In frames: when a stack is read, and how many count, so that a plate may slowly turn or grow."""
_MOST_STACKS = 8
"""At a time, which bounds the cost of a far street."""
_CEILING = 0.94
"""Of `sure_at`. A stack's reads share nearly all their pixels, so they can make nothing sure."""


class StackRead(FrameRead):
    """One that was made from a stack, and so is no independent witness."""


class _Stack:
    def __init__(self, patch: Array, place: tuple[float, float], clock: float) -> None:
        self.mean, self.place, self.clock, self.frames = patch, place, clock, 1

    def add(self, patch: Array, place: tuple[float, float], clock: float) -> Array | None:
        """The affine map from the stack to the patch, or None if that shows something else."""
        middle = self.mean[_MIDDLE]
        x, y = cv2.minMaxLoc(cv2.matchTemplate(patch, middle, cv2.TM_CCOEFF_NORMED))[3]
        if (warp := aligned(middle, patch, np.array([[1, 0, x], [0, 1, y]]))) is None:
            return None
        warp[:, 2] -= warp[:, :2] @ (_MIDDLE[1].start, _MIDDLE[0].start)
        self.place, self.clock, self.frames = place, clock, self.frames + 1
        self.mean += (warped(patch, warp, _SIZE) - self.mean) / min(self.frames, _DEPTH)
        return warp


class SmallPlates:
    """One camera's stacks."""

    def __init__(self, settings: TrackerSettings) -> None:
        self._sure_at, self._distinct_at = settings.sure_at, settings.distinct_at
        self._stacks: list[_Stack] = []

    def improve(
        self,
        pipeline: Pipeline,
        grey: Grey,
        clock: float,
        detections: Sequence[Detection],
        reads: Sequence[FrameRead],
    ) -> list[FrameRead]:
        """A frame's reads, with a stack's in the place of each small one that is in doubt."""
        self._stacks = [stack for stack in self._stacks if clock - stack.clock <= _LOST_SECONDS]
        done: list[Box] = [r.plate.box for r in reads if r.plate.confidence >= self._sure_at]
        for box in (detection.box for detection in detections):
            if box[2] - box[0] > _WIDEST or any(cover(box, other) for other in done):
                continue
            done.append(box)
            read = self._stack_and_read(pipeline, grey, clock, centre(box))
            if read and not any(self._confirms(read.plate, own.plate) for own in reads):
                reads = [*(r for r in reads if not cover(r.plate.box, read.plate.box)), read]
        return list(reads)

    def _confirms(self, stacked: Plate, own: Plate) -> bool:
        """The frame's own read is then worth more, since it can help to make the plate sure."""
        return stacked.text == own.text and own.confidence >= self._distinct_at

    def _stack_and_read(
        self, pipeline: Pipeline, grey: Grey, clock: float, place: tuple[float, float]
    ) -> FrameRead | None:
        left, top = (middle - side / 2 / _ZOOM for middle, side in zip(place, _SIZE, strict=True))
        to_frame = np.array([[1 / _ZOOM, 0, left], [0, 1 / _ZOOM, top]])
        patch = warped(grey, to_frame, _SIZE, cv2.INTER_CUBIC).astype(np.float32)
        near = [stack for stack in self._stacks if math.dist(stack.place, place) <= _REACH]
        stack = min(near, key=lambda s: (-s.clock, math.dist(s.place, place)), default=None)
        if not stack or (warp := stack.add(patch, place, clock)) is None:
            self._stacks = [*self._stacks, _Stack(patch, place, clock)][-_MOST_STACKS:]
            return None
        if stack.frames < _FIRST_READ or (stack.frames - _FIRST_READ) % _READ_EVERY:
            return None
        if not (read := _read(pipeline, sharpened(stack.mean, _ZOOM))):
            return None
        plate = _mapped(read.plate, to_frame @ np.vstack([warp, (0, 0, 1)]), grey.shape)
        is_there = plate.box[2] > plate.box[0] and plate.box[3] > plate.box[1]
        return StackRead(_capped(plate, _CEILING * self._sure_at), *read[1:]) if is_there else None


def _read(pipeline: Pipeline, stack: Grey) -> FrameRead | None:
    """The detector looks at half the size, which is as good and a quarter of the work."""
    half = cv2.resize(stack, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    detections = [
        replace(d, box=[2 * side for side in d.box], size=(2 * d.size[0], 2 * d.size[1]))
        for d in frames.detect(pipeline, half)
    ]
    return next(iter(frames.read_detections(pipeline, stack, detections)), None)


def _mapped(plate: Plate, affine: Array, shape: tuple[int, ...]) -> Plate:
    def place(x: float, y: float) -> tuple[float, float]:
        return float(affine[0] @ (x, y, 1)), float(affine[1] @ (x, y, 1))

    x0, y0, x1, y1 = plate.box
    rows = (Row(row.text, tuple(place(x, y) for x, y in row.corners)) for row in plate.rows)
    return replace(plate, rows=tuple(rows), box=clipped((*place(x0, y0), *place(x1, y1)), shape))


def _capped(plate: Plate, most: float) -> Plate:
    each = tuple(min(confidence, most) for confidence in plate.char_confidences)
    best = replace(plate.candidates[0], probability=min(plate.confidence, most))
    return replace(plate, confidence=best.probability, char_confidences=each, candidates=(best,))
