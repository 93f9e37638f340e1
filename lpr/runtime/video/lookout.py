"""One source's frames to reports of its vehicles."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace

from lpr.runtime.reader import PlateReader
from lpr.runtime.results import Plate
from lpr.runtime.settings import CameraSettings
from lpr.runtime.shutdown import finishes_before_exit
from lpr.runtime.video.frame import Frame
from lpr.runtime.video.framing import Framing
from lpr.runtime.video.pace import MOST_SKIPPED, USUAL_FPS
from lpr.runtime.video.pooling import pool
from lpr.runtime.video.reporting import Report, Reporter
from lpr.runtime.video.search import OnMissed, Search
from lpr.runtime.video.track import Track
from lpr.runtime.video.tracker import Tracker
from lpr.runtime.video.voting import Vote

_GLIMPSE_READS = 2
"""A plate that goes after no more reads than this is sought in the frames that were skipped."""


class Lookout:
    """Searches, tracks and reports. `allows` says whether a text would now match."""

    def __init__(
        self,
        settings: CameraSettings,
        reader: PlateReader,
        allows: Callable[[str], bool] = lambda _: False,
        on_missed: OnMissed | None = None,
    ) -> None:
        self._settings, self._reader, self._on_missed = settings, reader, on_missed
        self.framing, self.tracker = Framing(settings), Tracker(settings.tracker)
        self._search = Search(reader, settings, self.framing, on_missed)
        self._reporter = Reporter(self.tracker, bool(settings.role), allows, self._reconsider)
        self._skipped: deque[Frame] = deque(maxlen=2 * MOST_SKIPPED)
        """Those on both sides of a glimpsed plate's last read. Each is a whole decoded frame."""
        self._near_miss_at: float | None = None
        """The latest look's clock, if a plate may have been there that it could not read."""
        self.looks = 0
        self.plates: tuple[Plate, ...] = ()
        """Those in the zone at the latest look."""

    def look(self, frame: Frame, skipped: Sequence[Frame] = ()) -> list[Report]:
        """`skipped` are the frames since the last look. All are upright."""
        self._skipped.extend(skipped)
        before, updated = self.tracker.in_view, []
        if findings := self._search.look(frame, before):
            updated = self.tracker.update(frame, findings.sightings, findings.unread)
            shown = [sighting.plate for sighting in findings.sightings]
            shown += [replace(t.sightings[-1].plate, box=t.box) for t in findings.unread]
            least = self._settings.tracker.min_confidence
            self.plates = tuple(plate for plate in shown if plate.confidence >= least)
            updated += self._look_back([t for t in before if t not in self.tracker.in_view])
        else:
            self.tracker.keep_still(frame.clock)
        self._near_miss_at = frame.clock if findings and findings.has_near_miss else None
        if self._near_miss_at is None and not any(map(_is_glimpsed, self.tracker.in_view)):
            self._skipped.clear()
        self.looks += 1
        # One that is let through is seen in this frame, though it may have been read long ago.
        return [
            replace(report, arrived=frame.arrived) if report.let_through else report
            for report in self._reporter.update(updated, frame.clock)
        ]

    def finish(self) -> list[Report]:
        """The source has ended or is down: report the undecided plates."""
        self._look_back(self.tracker.in_view)
        self._search = Search(self._reader, self._settings, self.framing, self._on_missed)
        self._skipped.clear()
        self.plates, self._near_miss_at = (), None
        return self._reporter.finish()

    @finishes_before_exit
    def _reconsider(self, track: Track) -> Vote:
        return pool(self._reader.pipeline, track.sightings, track.best_vote)

    def _look_back(self, gone: Sequence[Track]) -> list[Track]:
        """Seek the plates that were only glimpsed or missed, and return the tracks that gained."""
        brief = [track for track in gone if _is_glimpsed(track) and track in self.tracker.tracks]
        moments = [track.first_seen for track in brief]
        # A plate that has just been glimpsed is likely to be the one that was missed.
        if self._near_miss_at is not None and not any(map(_is_glimpsed, self.tracker.in_view)):
            moments.append(self._near_miss_at)
        if not moments:
            return []
        since = min(moments) - 1 / USUAL_FPS
        gained: dict[Track, None] = {}
        while self._skipped:
            if (frame := self._skipped.popleft()).clock >= since:
                self.looks += 1
                tracks = list(dict.fromkeys([*brief, *gained]))
                sightings = self._search.look_back(
                    frame, [t for t in self.tracker.in_view if t not in tracks]
                )
                gained |= dict.fromkeys(self.tracker.fill_in(frame, sightings, tracks))
        return list(gained)


def _is_glimpsed(track: Track) -> bool:
    return len(track.sightings) <= _GLIMPSE_READS and not track.reported
