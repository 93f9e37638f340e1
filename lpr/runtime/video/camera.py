"""One source's frames to its events."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from lpr.runtime.events.event import CameraEvent, Event, Listing, match_expiry, utc
from lpr.runtime.events.sinks import EventContext, Sink
from lpr.runtime.io.annotation import as_base64
from lpr.runtime.reader import PlateReader
from lpr.runtime.settings import CameraSettings
from lpr.runtime.video.capture import Frame
from lpr.runtime.video.framing import Framing
from lpr.runtime.video.motion import MotionGate
from lpr.runtime.video.reporting import Report, Reporter
from lpr.runtime.video.sources import Source
from lpr.runtime.video.status import CameraStatus
from lpr.runtime.video.tracker import Tracker

_CROP_WIDTH = 240
"""The most pixels across an event's picture, which keeps the event to a few kilobytes."""
_RECENT = 50
"""Plates that a status keeps: enough to judge a camera's mounting by."""


class Camera:
    """Reads, tracks and reports for one source, on that source's thread."""

    def __init__(
        self,
        source: Source,
        settings: CameraSettings,
        reader: PlateReader,
        known: Mapping[str, Listing],
        sinks: Sequence[Sink],
    ) -> None:
        self.source, self.settings = source, settings
        self._reader, self._known, self._sinks = reader, known, sinks
        self._motion, self._tracker = MotionGate(settings), Tracker(settings.tracker)
        self._reporter = Reporter(self._tracker, lane=bool(settings.role))
        self._still_looks, self._recorded = 0, not source.live
        self.framing = Framing(settings)
        self.looks = 0
        self.status = CameraStatus()
        """Replaced whole, so that other threads may read it."""

    def note(self, **changes: Any) -> None:
        self.status = replace(self.status, **changes)

    def process(self, frame: Frame) -> None:
        """The frame is upright."""
        x0, y0, x1, y1 = bounds = self.framing.bounds(frame.pixels.shape)
        changed, plates = self._motion.has_changed(frame.pixels[y0:y1, x0:x1]), None
        self._still_looks = 0 if changed else self._still_looks + 1
        # A plate that stopped before it was sure is read on, until more reads could add nothing.
        worth_more = self._still_looks < self.settings.tracker.history
        if changed or (worth_more and self._reporter.needs_more_reads):
            plates = self._reader.read(frame.pixels, roi=bounds if self.settings.roi else None)
            plates = [p for p in plates if self.framing.is_in_zone(p.box, frame.pixels.shape)]
            least = self.settings.tracker.min_confidence
            self.note(plates=tuple(p for p in plates if p.confidence >= least))
        self._recorded = frame.recorded or not self.source.live
        updated = self._tracker.update(frame, plates, bounds)
        reports = self._reporter.update(updated, frame.clock)
        # One that has moved up is seen in this frame, though it may have been read long ago.
        self._send_reports(
            [replace(r, arrived=frame.arrived) if r.moved_up else r for r in reports]
        )
        self.looks += 1

    def finish(self) -> None:
        """The source has ended or is down: report the undecided plates."""
        self._send_reports(self._reporter.finish())
        self._motion = MotionGate(self.settings)
        self.note(plates=())

    def close(self) -> None:
        """No more frames will come: finish, and let go of the pictures that tracks hold."""
        self.finish()
        self._tracker = Tracker(self.settings.tracker)
        self._reporter = Reporter(self._tracker)

    def send_status(self, kind: str, reason: str = "") -> None:
        event = CameraEvent(
            type=kind, camera=self.source.name, time=utc(time.time()), reason=reason
        )
        self._send(event, EventContext(self.source.live))

    def _send_reports(self, reports: Sequence[Report]) -> None:
        for report in reports:
            event, view = self._event(report), report.view
            if report.moved_up and not event.match:
                continue
            self.note(recent=(*self.status.recent, view.sighting.plate)[-_RECENT:])
            context = EventContext(self.source.live, view.crop, view.pixels, view.sighting.plate)
            self._send(event, context)

    def _send(self, event: Event | CameraEvent, context: EventContext) -> None:
        for sink in self._sinks:
            sink.send(event, context)

    def _event(self, report: Report) -> Event:
        live = self.source.live
        listed = self._known.get(report.vote.text) if report.sure else None
        allowed = listed is not None and not listed.deny
        match = allowed and report.at_front and not self._recorded
        return Event(
            camera=self.source.name,
            text=report.vote.text,
            confidence=report.vote.confidence,
            sure=report.sure,
            candidates=report.vote.candidates,
            box=report.box,
            direction=report.direction,
            time=utc(report.arrived) if live else None,
            position=None if live else round(report.clock, 3),
            crop=as_base64(report.view.crop, _CROP_WIDTH) if self.settings.crops else None,
            match=match,
            expires=match_expiry(report.arrived) if match else None,
            vehicle=report.vehicle,
            listed=listed,
            whole=report.vote.whole,
        )
