"""Searching only where the picture has changed, and reading only the plates that need it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from lpr.runtime.arrays import Array
from lpr.runtime.pipeline import frames
from lpr.runtime.pipeline.boxes import Box, area, cover
from lpr.runtime.reader import PlateReader
from lpr.runtime.results import Detection, Plate
from lpr.runtime.settings import CameraSettings
from lpr.runtime.shutdown import finishes_before_exit
from lpr.runtime.video.decoys import WEAK, Decoys
from lpr.runtime.video.frame import Frame
from lpr.runtime.video.framing import Framing
from lpr.runtime.video.motion import Change, Motion
from lpr.runtime.video.scene import Scene
from lpr.runtime.video.small_plates import SmallPlates, StackRead
from lpr.runtime.video.stacking import Cutout
from lpr.runtime.video.sweeps import Sweeps
from lpr.runtime.video.track import Track, distance
from lpr.runtime.video.voting import Evidence, Sighting

_CLOSE_UP_AREA = 0.5
"""The share of a picture that must be searched, for it to be tried as one plate's crop."""

OnMissed = Callable[[float, Callable[[], Array], Sequence[Detection]], None]
"""Takes a frame's clock, a way to its pixels, and the boxes in it that gave no read."""


@dataclass(frozen=True)
class Findings:
    sightings: list[Sighting]
    unread: dict[Track, Box]
    """The plates that are there but were not read, and where."""
    has_near_miss: bool
    """Whether something has just appeared that the detector took for a plate, and gave no read."""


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
        self._motion, self._sweeps, self._decoys = Motion(settings), Sweeps(), Decoys()
        self._last_change: Change | None = None
        self._small = SmallPlates(settings.tracker)
        self._may_split = bool(reader.pipeline.plates and reader.pipeline.plates.any_size)

    @finishes_before_exit
    def look(self, frame: Frame, in_view: Sequence[Track]) -> Findings | None:
        """None if nothing has changed, and no plate needs another read.

        A plate in view is `wanted` for another read, or has `changed` and is followed or read, or
        else is simply still there.
        """
        scene = self._scene(frame, keep=True)
        before, self._last_change = replace(scene, change=self._last_change), scene.change
        if scene.change:
            self._sweeps.note(scene.change)
        sweep = replace(scene, change=self._sweeps.due(frame.clock))
        changed = [track for track in in_view if scene.has_changed(track.box)]
        for track in in_view:
            track.still_looks = 0 if track in changed else track.still_looks + 1
        wanted = [track for track in in_view if self._needs_a_read(track)]
        if not (scene.change or sweep.change or wanted):
            return None

        def is_of_interest(box: Box) -> bool:
            if scene.has_changed(box) or self._any_at(box, wanted):
                return True
            return sweep.has_changed(box) and not self._any_at(box, in_view)

        places: list[Box] = [track.box for track in (*changed, *wanted)]
        places += map(scene.outward, sweep.change.boxes() if sweep.change else ())
        if any(track not in changed for track in wanted):
            places = [scene.bounds]  # its driver waits, and the detector does best with all in view
        areas = scene.areas(places, self._may_split)
        detections = self._detect(scene, areas, is_of_interest)
        unread: dict[Track, Box] = {t: t.box for t in in_view if t not in (*changed, *wanted)}
        for track in changed:
            if track not in wanted and (box := self._follow(track, frame, detections, wanted)):
                unread[track] = box
                detections = [d for d in detections if not self._same_place(d.box, box)]
        is_wide = max(map(area, areas), default=0) >= _CLOSE_UP_AREA * area(scene.bounds)
        kept = self._decoys.without(detections, frame.clock)
        detections = [d for d in detections if d in kept or self._any_at(d.box, wanted)]
        sightings = self._read(scene, detections, may_be_close_up=is_wide and not unread)
        plates = [sighting.plate.box for sighting in sightings]
        self._decoys.note(detections, plates, frame.clock)
        for box in plates:
            unread = {t: at for t, at in unread.items() if not self._same_place(at, box)}
        new = [d.box for d in detections if scene.has_changed(d.box)]
        new = [box for box in new if not before.has_changed(box)]
        return Findings(sightings, unread, has_near_miss=bool(new) and not plates)

    @finishes_before_exit
    def look_back(self, frame: Frame, known: Sequence[Track]) -> list[Sighting]:
        """The plates in a skipped frame where it differs from the latest look, but for `known`."""
        scene, taken = self._scene(frame, keep=False), [t.expected_at(frame.clock) for t in known]

        def is_of_interest(box: Box) -> bool:
            return scene.has_changed(box) and not any(self._same_place(box, at) for at in taken)

        detections = self._detect(scene, scene.areas((), self._may_split), is_of_interest)
        return self._read(scene, detections, may_be_close_up=False)

    def _scene(self, frame: Frame, keep: bool) -> Scene:
        shape = frame.grey.shape
        scene = Scene(frame, self._framing.bounds(shape), None)
        change = self._motion.change(scene.grey, self._framing.zone_cells(shape), keep)
        return replace(scene, change=change)

    def _needs_a_read(self, track: Track) -> bool:
        """A plate that stopped before it was sure is read on, until more could add nothing.

        So is a sure one that now reads as something else. One that was followed to a stop is read
        there once, in case it is a look-alike.
        """
        settings = self._settings
        if not track.sure_of:
            has_hope = track.best_vote.confidence > settings.legible_above
            return track.still_looks < (settings.history if has_hope else settings.steady_reads)
        if track.sightings[-1].clear and not track.is_settled:
            return track.still_looks < settings.history
        return track.still_looks == 1 and (track.is_unconfirmed or track.latest is None)

    def _follow(
        self, track: Track, frame: Frame, detections: Sequence[Detection], wanted: Sequence[Track]
    ) -> Box | None:
        """Where a sure plate has gone, if that is plain without reading it."""
        settings, expected = self._settings, track.expected_at(frame.clock)
        if frame.clock - track.read_at >= settings.reread_seconds or not track.is_settled:
            return None
        for box in (detection.box for detection in detections):
            if distance(expected, box) < settings.follow_distance and not self._any_at(box, wanted):
                correlation, found = track.appearance.seek(frame.grey, box)
                if correlation > settings.follow_correlation:
                    return found
        return None

    def _detect(
        self, scene: Scene, areas: Sequence[Box], is_of_interest: Callable[[Box], bool]
    ) -> list[Detection]:
        """Best first. If an area seems to cut a plate, all of the scene is searched instead."""
        self._reader.check_call()
        pipeline, shape, kept = self._reader.pipeline, scene.frame.grey.shape, []
        for searched in areas:
            for found in frames.detect_within(pipeline, scene.grey, scene.inward(searched)):
                box = scene.outward(found.box)
                if is_of_interest(box) and self._framing.is_in_zone(box, shape):
                    if found.score >= WEAK and scene.is_cut(box, searched):
                        return self._detect(scene, [scene.bounds], is_of_interest)
                    kept.append(replace(found, box=box))
        return sorted(kept, key=lambda detection: detection.score, reverse=True)

    def _read(
        self, scene: Scene, detections: Sequence[Detection], may_be_close_up: bool
    ) -> list[Sighting]:
        pipeline, shape = self._reader.pipeline, scene.frame.grey.shape
        inside = [replace(detection, box=scene.inward(detection.box)) for detection in detections]
        reads = frames.read_detections(pipeline, scene.grey, inside)
        reads = self._small.improve(pipeline, scene.grey, scene.frame.clock, inside, reads)
        if may_be_close_up and not reads:
            reads = frames.read_as_close_up(pipeline, scene.grey, 1)
        if self._on_missed and len(reads) < len(detections):
            boxes = [scene.outward(read.plate.box) for read in reads]
            missed = [d for d in detections if not any(self._same_place(d.box, b) for b in boxes)]
            self._on_missed(scene.frame.clock, scene.frame.in_colour, missed)
        plates = [frames.moved_plate(read.plate, *scene.bounds[:2]) for read in reads]
        return [
            Sighting.of(plate, scene.bounds, self._settings, self._evidence(plate, read, scene))
            for plate, read in zip(plates, reads, strict=True)
            if self._framing.is_in_zone(plate.box, shape)
        ]

    def _evidence(self, plate: Plate, read: frames.FrameRead, scene: Scene) -> Evidence:
        return Evidence(read.paths, Cutout.of(plate, scene.frame.grey), isinstance(read, StackRead))

    def _any_at(self, box: Box, tracks: Sequence[Track]) -> bool:
        return any(self._same_place(box, track.box) for track in tracks)

    def _same_place(self, a: Box, b: Box) -> bool:
        return cover(a, b) >= self._reader.settings.duplicate_cover
