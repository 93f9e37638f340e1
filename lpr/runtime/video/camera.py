"""One source's events, and its status."""

import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from lpr.runtime.events.crop_sink import CropSink
from lpr.runtime.events.event import CameraEvent, Event, Listing, match_expiry, utc
from lpr.runtime.events.sinks import EventContext, Sink
from lpr.runtime.io.annotation import as_base64
from lpr.runtime.reader import PlateReader
from lpr.runtime.settings import CameraSettings
from lpr.runtime.video.frame import Frame
from lpr.runtime.video.lookout import Lookout
from lpr.runtime.video.reporting import Report
from lpr.runtime.video.sources import Source
from lpr.runtime.video.status import CameraStatus

_CROP_WIDTH = 240
"""The most pixels across an event's picture, which keeps the event to a few kilobytes."""
_RECENT = 50
"""Plates that a status keeps: enough to judge a camera's mounting by."""


class Camera:
    """Turns reports into events. A file's reports come from `recording.py`."""

    def __init__(
        self,
        source: Source,
        settings: CameraSettings,
        reader: PlateReader,
        known: Mapping[str, Listing],
        sinks: Sequence[Sink],
        crop_sink: CropSink | None = None,
    ) -> None:
        self.source, self.settings = source, settings
        self.on_missed = partial(crop_sink.keep_missed, source.name) if crop_sink else None
        self._known, self._sinks = known, sinks
        self._lookout = Lookout(settings, reader, self._allows, self.on_missed)
        self._recorded = not source.live
        self.framing = self._lookout.framing
        self.looks = 0
        self.start: float | None = None
        """When a file begins, in seconds since the epoch, if that is known."""
        self.status = CameraStatus()
        """Replaced whole, so that other threads may read it."""

    def note(self, **changes: Any) -> None:
        self.status = replace(self.status, **changes)

    def process(self, frame: Frame, skipped: Sequence[Frame] = ()) -> None:
        """Look at a frame. `skipped` are those since the last look. All are upright."""
        self._recorded = frame.recorded or not self.source.live
        reports = self._lookout.look(frame, skipped)
        self.looks = self._lookout.looks
        self.note(plates=self._lookout.plates)
        self.send_reports(reports)

    def finish(self) -> None:
        """The source has ended or is down: report the undecided plates."""
        self.send_reports(self._lookout.finish())
        self.note(plates=())

    def close(self) -> None:
        """No more frames will come: finish, and let go of the pictures that tracks hold."""
        self.finish()
        self._lookout.tracker.tracks.clear()

    def send_status(self, kind: str, reason: str = "") -> None:
        event = CameraEvent(
            type=kind, camera=self.source.name, time=utc(time.time()), reason=reason
        )
        self._send(event, EventContext(self.source.live))

    def send_reports(self, reports: Iterable[Report]) -> None:
        for report in reports:
            self.note(recent=(*self.status.recent, report.plate)[-_RECENT:])
            context = EventContext(self.source.live, report.crop, report.picture, report.plate)
            self._send(self._event(report), context)

    def _send(self, event: Event | CameraEvent, context: EventContext) -> None:
        for sink in self._sinks:
            sink.send(event, context)

    def _allows(self, text: str) -> bool:
        return self._opens_for(self._known.get(text))

    def _opens_for(self, listed: Listing | None) -> bool:
        return listed is not None and not listed.deny and not self._recorded

    def _event(self, report: Report) -> Event:
        live = self.source.live
        listed = self._known.get(report.vote.text) if report.sure else None
        match = report.at_front and self._opens_for(listed)
        recorded_at = None if self.start is None else utc(self.start + report.clock)
        return Event(
            camera=self.source.name,
            text=report.vote.text,
            confidence=report.vote.confidence,
            sure=report.sure,
            candidates=report.vote.candidates,
            box=report.box,
            direction=report.direction,
            time=utc(report.arrived) if live else recorded_at,
            position=None if live else round(report.clock, 3),
            crop=as_base64(report.crop, _CROP_WIDTH) if self.settings.crops else None,
            match=match,
            expires=match_expiry(report.arrived) if match else None,
            vehicle=report.vehicle,
            listed=listed,
            whole=report.vote.whole,
        )
