"""Where a watcher's events go. `delivery.py` has the sink for webhooks and brokers."""

import queue
import threading
from dataclasses import dataclass
from typing import Protocol

from lpr.runtime.arrays import Array
from lpr.runtime.events.event import CameraEvent, Event
from lpr.runtime.io.annotation import Annotator
from lpr.runtime.io.faults import Fault, Losses, OptionalWrite
from lpr.runtime.results import Plate

MAX_UNREAD = 10_000
"""Events that may wait for the user's loop, which bounds their memory."""
_POLL_SECONDS = 0.2


@dataclass(frozen=True)
class EventContext:
    """What a sink may need that is not part of the event. Pictures are BGR."""

    live: bool
    """Whether the source is a camera, which cannot wait for a sink as a file can."""
    crop: Array | None = None
    """The best view of the vehicle's plate."""
    frame: Array | None = None
    """The frame that the crop is from."""
    plate: Plate | None = None
    """The vehicle's plate, as it was read in that frame."""


class Sink(Protocol):
    def send(self, event: Event | CameraEvent, context: EventContext) -> None:
        """Take one event. Each source calls this from its own thread, and waits for it."""

    def close(self) -> None:
        """Called once, after the last event."""


class QueueSink:
    """Holds events for whoever iterates over the watcher."""

    def __init__(self, stopping: threading.Event, losses: Losses) -> None:
        self.events: queue.Queue[Event | CameraEvent] = queue.Queue(MAX_UNREAD)
        self._stopping, self._losses = stopping, losses
        self._fault = Fault("the loop over events", "later ones are left out of it")

    def send(self, event: Event | CameraEvent, context: EventContext) -> None:
        """When the queue is full a file waits for room, and a camera's event is left out."""
        while True:
            try:
                self.events.put(event, block=not context.live, timeout=_POLL_SECONDS)
                return self._fault.clear()
            except queue.Full:
                if context.live or self._stopping.is_set():
                    self._fault.begin(f"{MAX_UNREAD} are unread")
                    return self._losses.add("events left out of the loop")

    def close(self) -> None:
        """Unread events stay in the queue."""


@dataclass(frozen=True)
class GuardedSink:
    """Keeps a sink's errors from stopping a camera."""

    sink: Sink
    guard: OptionalWrite

    def send(self, event: Event | CameraEvent, context: EventContext) -> None:
        with self.guard:
            self.sink.send(event, context)

    def close(self) -> None:
        with self.guard:
            self.sink.close()


@dataclass(frozen=True)
class PictureSink:
    """Saves an annotated frame for each vehicle at a camera. A file gets a whole video instead."""

    annotator: Annotator
    guard: OptionalWrite

    def send(self, event: Event | CameraEvent, context: EventContext) -> None:
        if isinstance(event, Event) and context.live and context.frame is not None:
            plates = [context.plate] if context.plate else []
            with self.guard:
                self.annotator.save_picture(f"{event.text}-{event.id}", context.frame, plates)

    def close(self) -> None:
        """No file is kept open."""
