"""Searching only where the picture has changed, and reading only the plates that need it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from lpr.runtime.arrays import Array, Grey
from lpr.runtime.pipeline import frames
from lpr.runtime.pipeline.boxes import Box, area, clipped, cover, shifted
from lpr.runtime.reader import PlateReader
from lpr.runtime.results import Detection
from lpr.runtime.settings import CameraSettings
from lpr.runtime.shutdown import finishes_before_exit
from lpr.runtime.video.frame import Frame
from lpr.runtime.video.framing import Framing
from lpr.runtime.video.motion import Change, Motion
from lpr.runtime.video.track import Track, distance
from lpr.runtime.video.voting import Sighting

_MARGIN_X, _MARGIN_Y = 0.08, 0.04
"""Around what has changed, in shares of the picture's longer side: only a part of a plate changes
when it comes out from behind something."""
_SWEEP_SECONDS = 2.0
"""While anything changes, all is searched this often, for a standing plate that was missed."""
_NEAR_EDGE = 0.1
"""In its own widths. A box this near to the edge of the area searched may be cut by that."""
_CLOSE_UP_AREA = 0.5
"""The share of a picture that must be searched, for it to be tried as one plate's crop."""

OnMissed = Callable[[float, Callable[[], Array], Sequence[Detection]], None]
"""Takes a frame's clock, a way to its pixels, and the boxes in it that gave no read."""


@dataclass(frozen=True)
class Findings:
    sightings: list[Sighting]
    unread: dict[Track, Box]
    """The plates that are there but were not read, and where."""


@dataclass(frozen=True)
class _Scene:
    """The part of a frame that counts. Its methods take and give boxes in the frame's pixels."""

    frame: Frame
    bounds: tuple[int, int, int, int]

    @property
    def grey(self) -> Grey:
        x0, y0, x1, y1 = self.bounds
        return self.frame.grey[y0:y1, x0:x1]

    def inward(self, box: Box) -> Box:
        return shifted(box, -self.bounds[0], -self.bounds[1])

    def outward(self, box: Box) -> Box:
        return shifted(box, *self.bounds[:2])

    def around(self, boxes: Sequence[Box]) -> Box:
        """One box that holds them all, with a margin."""
        side, (x0, y0, x1, y1) = max(self.grey.shape), zip(*boxes, strict=True)
        dx, dy = _MARGIN_X * side, _MARGIN_Y * side
        wide = min(x0) - dx, min(y0) - dy, max(x1) + dx, max(y1) + dy
        return self.outward(clipped(self.inward(wide), self.grey.shape))

    def is_cut(self, box: Box, searched: Box) -> bool:
        reach = _NEAR_EDGE * (box[2] - box[0])
        sides = zip(box, searched, self.bounds, (1, 1, -1, -1), strict=True)
        return any(edge != end and sign * (side - edge) < reach for side, edge, end, sign in sides)

    def has_changed(self, box: Box, change: Change | None) -> bool:
        return change is not None and change.touches(self.inward(box))


class Search:
    """One camera's. It remembers the picture, to tell what has changed."""

    def __init__(
        self,
        reader: PlateReader,
        settings: CameraSettings,
        framing: Framing,
        on_missed: OnMissed | None = None,
    ) -> None:
        self._on_missed = on_missed
        self._reader, self._framing, self._settings = reader, framing, settings.tracker
        self._motion = Motion(settings)
        self._swept_at, self._changed_since_sweep = -math.inf, False

    @finishes_before_exit
    def look(self, frame: Frame, in_view: Sequence[Track]) -> Findings | None:
        """None if nothing has changed, and no plate needs another read."""
        scene, change = self._compare(frame, keep=True)
        changed = [track for track in in_view if scene.has_changed(track.box, change)]
        for track in in_view:
            track.still_looks = 0 if track in changed else track.still_looks + 1
        wanted = [track for track in in_view if self._needs_a_read(track, frame.clock)]
        places: list[Box] = [track.box for track in (*changed, *wanted)]
        places += [scene.outward(change.box)] if change else []
        if sweep := self._is_time_to_sweep(frame.clock, change is not None):
            places = [scene.bounds]
        if not places:
            return None

        def is_of_interest(box: Box) -> bool:
            if scene.has_changed(box, change) or self._any_at(box, wanted):
                return True
            return sweep and not self._any_at(box, [t for t in in_view if t.is_settled])

        searched = scene.around(places)
        detections = [d for d in self._detect(scene, searched) if is_of_interest(d.box)]
        if any(scene.is_cut(detection.box, searched) for detection in detections):
            detections = [d for d in self._detect(scene, scene.bounds) if is_of_interest(d.box)]
        unread: dict[Track, Box] = {t: t.box for t in in_view if t not in (*changed, *wanted)}
        for track in changed:
            if track not in wanted and (box := self._follow(track, frame, detections, wanted)):
                unread[track] = box
                detections = [d for d in detections if not self._same_place(d.box, box)]
        may_be_close_up = not unread and area(searched) >= _CLOSE_UP_AREA * area(scene.bounds)
        sightings = self._read(scene, detections, may_be_close_up)
        for sighting in sightings:
            unread = {
                t: b for t, b in unread.items() if not self._same_place(b, sighting.plate.box)
            }
        return Findings(sightings, unread)

    @finishes_before_exit
    def look_back(self, frame: Frame) -> list[Sighting]:
        """The plates in a skipped frame, where that differs from the latest look."""
        scene, change = self._compare(frame, keep=False)
        if not change:
            return []
        detections = self._detect(scene, scene.around([scene.outward(change.box)]))
        return self._read(scene, [d for d in detections if scene.has_changed(d.box, change)], False)

    def _compare(self, frame: Frame, keep: bool) -> tuple[_Scene, Change | None]:
        shape = frame.grey.shape
        scene = _Scene(frame, self._framing.bounds(shape))
        return scene, self._motion.change(scene.grey, self._framing.zone_cells(shape), keep)

    def _is_time_to_sweep(self, clock: float, changed: bool) -> bool:
        self._changed_since_sweep |= changed
        if is_time := self._changed_since_sweep and clock - self._swept_at >= _SWEEP_SECONDS:
            self._swept_at, self._changed_since_sweep = clock, False
        return is_time

    def _needs_a_read(self, track: Track, clock: float) -> bool:
        """A plate that stopped before it was sure is read on, until more could add nothing."""
        if not track.sure_of:
            return track.still_looks < self._settings.history
        return track.has_moved_unread and clock - track.read_at >= self._settings.reread_seconds

    def _follow(
        self, track: Track, frame: Frame, detections: Sequence[Detection], wanted: Sequence[Track]
    ) -> Box | None:
        """Where a sure plate has gone, if that is plain without reading it."""
        settings, expected = self._settings, track.expected_at(frame.clock)
        if not track.is_settled or frame.clock - track.read_at >= settings.reread_seconds:
            return None
        for box in (detection.box for detection in detections):
            if (
                distance(expected, box) < settings.follow_distance
                and not self._any_at(box, wanted)
                and track.correlation(frame, box) > settings.follow_correlation
            ):
                return box
        return None

    def _detect(self, scene: _Scene, searched: Box) -> list[Detection]:
        if not area(searched):  # a camera that changes its resolution can leave a track outside
            return []
        self._reader.check_call()
        found = frames.detect_within(self._reader.pipeline, scene.grey, scene.inward(searched))
        found = [replace(detection, box=scene.outward(detection.box)) for detection in found]
        return [d for d in found if self._framing.is_in_zone(d.box, scene.frame.grey.shape)]

    def _read(
        self, scene: _Scene, detections: Sequence[Detection], may_be_close_up: bool
    ) -> list[Sighting]:
        pipeline, shape = self._reader.pipeline, scene.frame.grey.shape
        inside = [replace(detection, box=scene.inward(detection.box)) for detection in detections]
        reads = frames.read_detections(pipeline, scene.grey, inside)
        if may_be_close_up and not reads:
            reads = frames.read_as_close_up(pipeline, scene.grey, 1)
        if self._on_missed and len(reads) < len(detections):
            boxes = [scene.outward(read.plate.box) for read in reads]
            missed = [d for d in detections if not any(self._same_place(d.box, b) for b in boxes)]
            self._on_missed(scene.frame.clock, scene.frame.in_colour, missed)
        plates = [frames.moved_plate(read.plate, *scene.bounds[:2]) for read in reads]
        return [
            Sighting.of(plate, scene.bounds, self._settings)
            for plate in plates
            if self._framing.is_in_zone(plate.box, shape)
        ]

    def _any_at(self, box: Box, tracks: Sequence[Track]) -> bool:
        return any(self._same_place(box, track.box) for track in tracks)

    def _same_place(self, a: Box, b: Box) -> bool:
        return cover(a, b) >= self._reader.settings.duplicate_cover
