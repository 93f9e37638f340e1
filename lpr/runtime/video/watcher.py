"""Watcher: the stream of events from any number of videos and cameras."""

import os
import queue
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime
from functools import partial
from pathlib import Path

from lpr.runtime.errors import SourceError
from lpr.runtime.events.crop_sink import CropSink
from lpr.runtime.events.deliveries import Deliveries, SendTo
from lpr.runtime.events.event import CameraEvent, Event
from lpr.runtime.events.plate_lists import Known, load_known
from lpr.runtime.events.sinks import GuardedSink, PictureSink, QueueSink, Sink
from lpr.runtime.io.annotation import Annotator
from lpr.runtime.io.crop_writer import CropWriter
from lpr.runtime.io.faults import Losses, OptionalWrite
from lpr.runtime.parallel import Workers, usable_cores
from lpr.runtime.pipeline.boxes import Box
from lpr.runtime.reader import PlateReader
from lpr.runtime.settings import CameraSettings, DeliverySettings, HealthSettings, TrackerSettings
from lpr.runtime.shutdown import call_at_exit, cancel_at_exit
from lpr.runtime.video import sources as video
from lpr.runtime.video.camera import Camera
from lpr.runtime.video.footage import Footage
from lpr.runtime.video.live import LiveFeed
from lpr.runtime.video.sources import Given
from lpr.runtime.video.status import CameraStatus

MAX_CAMERAS = 64
DEFAULTS, DELIVERY_DEFAULTS = CameraSettings(), DeliverySettings()
_POLL_SECONDS = 0.05
"""How long a loop waits before it looks again at whether it should end."""


class Watcher:
    """Iterate over it for events, inside a `with` block. It ends with its files, or at `stop()`.

    Each camera has its own threads, and files are read one after another beside them. With
    `workers`, that many are read at a time, each in a process, unless `sinks` or `save_crops` need
    whole frames, which are too large to send. `start` is when the first file was recorded.
    `settings` gives sources their own settings, by name. The others take the arguments from `roi`
    to `blind_after`. `send_to` takes webhook and MQTT URLs; their events wait in the `outbox`
    folder. Each of `sinks` gets every event too, and is closed with the watcher.
    """

    def __init__(
        self,
        sources: Given | Iterable[Given],
        reader: PlateReader | None = None,
        *,
        known: Known = (),
        roi: Box | None = None,
        crops: bool = DEFAULTS.crops,
        fps: float | None = DEFAULTS.fps,
        forget: float = DEFAULTS.tracker.forget,
        sure_at: float = DEFAULTS.tracker.sure_at,
        min_confidence: float = DEFAULTS.tracker.min_confidence,
        blind_after: float = DEFAULTS.health.blind_seconds,
        send_to: SendTo = (),
        outbox: str | os.PathLike[str] | None = None,
        delivery: DeliverySettings = DELIVERY_DEFAULTS,
        annotate: str | os.PathLike[str] | None = None,
        save_crops: str | os.PathLike[str] | CropWriter | None = None,
        settings: Mapping[str, CameraSettings] | None = None,
        sinks: Iterable[Sink] = (),
        start: datetime | None = None,
        workers: int | None = None,
    ) -> None:
        if workers is not None and workers < 1:
            raise ValueError(f"workers must be at least 1, not {workers}")
        parsed = _parse_sources(sources)
        shared = CameraSettings(
            roi=None if roi is None else tuple(roi),
            crops=crops,
            fps=fps,
            tracker=TrackerSettings(forget=forget, sure_at=sure_at, min_confidence=min_confidence),
            health=HealthSettings(blind_seconds=blind_after),
        )
        by_name = _settings_by_name(parsed, shared, settings or {})
        reader, sinks = reader or PlateReader(), list(sinks)
        files = sum(not source.live for source in parsed)
        at_a_time = 1 if sinks or save_crops else max(min(workers or 1, files), 1)
        # They start before there is a thread, so that they can be forked, or an outbox to inherit.
        self._workers = Workers(reader, at_a_time) if at_a_time > 1 else None
        listed = load_known(known, reader.pipeline.decoder.alphabet)  # a file gets a thread
        self._losses, self._stopping = Losses(), threading.Event()
        self._drain_seconds = delivery.drain_seconds
        self._queue = QueueSink(self._stopping, self._losses)
        self._annotator = Annotator(Path(annotate)) if annotate else None
        self.deliveries = Deliveries(send_to, outbox, delivery, self._losses)
        # Outboxes come first, so that an event is on disk before anyone has seen it.
        self._sinks: list[Sink] = [self.deliveries, self._queue]
        if crop_sink := CropSink(save_crops, reader, self._losses) if save_crops else None:
            self._sinks.append(crop_sink)
        if self._annotator:
            guard = OptionalWrite(str(annotate), "pictures", self._losses)
            self._sinks.append(PictureSink(self._annotator, guard))
        for sink in sinks:
            guard = OptionalWrite(type(sink).__name__, "events", self._losses)
            self._sinks.append(GuardedSink(sink, guard))
        self._cameras = [
            Camera(s, by_name[s.name], reader, listed, self._sinks, crop_sink) for s in parsed
        ]
        self._footage = Footage(
            [camera for camera in self._cameras if not camera.source.live],
            reader,
            self._workers,
            max((workers or usable_cores()) // at_a_time, 1),
            start.timestamp() if start else None,
            self._annotator,
            OptionalWrite(str(annotate), "videos", self._losses),
        )
        self._threads: list[threading.Thread] = []
        self._crash: BaseException | None = None
        self._started = self._closed = False
        self._stopped_at: float | None = None

    @property
    def looks(self) -> dict[str, int]:
        """How many frames of each source have been looked at."""
        return {camera.source.name: camera.looks for camera in self._cameras}

    @property
    def progress(self) -> float:
        """The share of the files that has been read, by size."""
        return self._footage.progress

    @property
    def losses(self) -> dict[str, int]:
        """How many events, pictures and so on could not be kept or delivered, by description."""
        return self._losses.counts()

    def status(self, name: str) -> CameraStatus:
        """A source's health, latest picture and plates. Any thread may ask."""
        for camera in self._cameras:
            if camera.source.name == name:
                return camera.status
        raise SourceError(f"no source has that name; give one of {', '.join(self.looks)}")

    def __enter__(self) -> "Watcher":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[Event | CameraEvent]:
        self._start()
        events = self._queue.events
        while self._is_reading() or not events.empty():
            try:
                event = events.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                continue
            yield event.as_of_now() if isinstance(event, Event) else event
        if self._crash:
            raise self._crash

    def stop(self) -> None:
        """Report the undecided plates, then end the iteration. Safe in a signal handler."""
        if self._stopped_at is None:
            self._stopped_at = time.monotonic()
            self._stopping.set()

    def close(self) -> None:
        """Stop, and give the receivers a last chance. What they do not take stays in the outbox.

        If the sources have ended by themselves, that lasts for as long as events are being taken.
        """
        if self._closed:
            return
        self._closed = True
        cancel_at_exit(self.close)
        if self._is_reading():
            self.stop()
        for thread in self._threads:
            thread.join()
        if self._workers:
            self._workers.close()
        try:
            self._drain()
        finally:
            for sink in self._sinks:
                sink.close()

    def _drain(self) -> None:
        self.deliveries.finish()
        began = time.monotonic()
        while self.deliveries.is_busy:
            stopped = self._stopped_at
            if stopped is not None and time.monotonic() > max(stopped, began) + self._drain_seconds:
                return
            time.sleep(_POLL_SECONDS)

    def _is_reading(self) -> bool:
        return any(thread.is_alive() for thread in self._threads)

    def _start(self) -> None:
        if self._started or self._closed:
            return
        self._started = True
        call_at_exit(self.close)
        self.deliveries.start()
        for camera in self._cameras:
            if camera.source.live:
                self._spawn(partial(self._watch_live, camera))
        self._spawn(partial(self._footage.read, self._stopping))

    def _spawn(self, work: Callable[[], None]) -> None:
        def run() -> None:
            try:
                work()
            except BaseException as error:  # raised again where the events are read
                self._crash = error
                self.stop()

        self._threads.append(threading.Thread(target=run, daemon=True))
        self._threads[-1].start()

    def _watch_live(self, camera: Camera) -> None:
        try:
            LiveFeed(camera).run(self._stopping)
        finally:
            camera.close()


def _parse_sources(sources: Given | Iterable[Given]) -> list[video.Source]:
    given = [sources] if isinstance(sources, str | int | os.PathLike | video.Source) else sources
    parsed = video.with_unique_names(map(video.parse_source, given))
    if sum(source.live for source in parsed) > MAX_CAMERAS:
        raise SourceError(f"one process watches at most {MAX_CAMERAS} cameras")
    for source in parsed:
        video.check_supported(source)
    return parsed


def _settings_by_name(
    sources: Iterable[video.Source], shared: CameraSettings, own: Mapping[str, CameraSettings]
) -> dict[str, CameraSettings]:
    settings = {source.name: own.get(source.name, shared) for source in sources}
    if not own.keys() <= settings.keys():  # the key is not quoted, in case it is a camera's URL
        raise SourceError(f"a key of settings is no source's name; give {', '.join(settings)}")
    return settings
