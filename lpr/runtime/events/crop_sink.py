"""The sink behind --save-crops."""

from dataclasses import dataclass

from lpr.runtime.events.event import CameraEvent, Event
from lpr.runtime.events.sinks import EventContext
from lpr.runtime.io.crop_writer import CropWriter
from lpr.runtime.io.faults import OptionalWrite


@dataclass(frozen=True)
class CropSink:
    """Saves each vehicle's best crop, with its text as a label to correct."""

    writer: CropWriter
    guard: OptionalWrite

    def send(self, event: Event | CameraEvent, context: EventContext) -> None:
        if isinstance(event, Event) and context.crop is not None:
            with self.guard:
                self.writer.add(context.crop, event.text, event.confidence, event.camera)

    def close(self) -> None:
        """No file is kept open."""
