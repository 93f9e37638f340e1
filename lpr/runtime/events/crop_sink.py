"""The sink behind --save-crops."""

import os
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from pathlib import Path

from lpr.runtime.arrays import Array
from lpr.runtime.events.event import CameraEvent, Event
from lpr.runtime.events.sinks import EventContext
from lpr.runtime.io.crop_writer import CropWriter, Draft
from lpr.runtime.io.drafts import drafts_of, is_apart, unread_among
from lpr.runtime.io.faults import Losses, OptionalWrite
from lpr.runtime.reader import PlateReader
from lpr.runtime.results import Detection

_REST_SECONDS = 5.0
"""After a plate that was not read is saved, so that its vehicle gives one frame, or a few."""
_REMEMBERED_SECONDS, _REMEMBERED = 600.0, 32
"""A sign, or a parked car, is saved again only after so long or so many other places."""


class CropSink:
    """Saves each vehicle's best frame, and now and then one with a plate that was not read."""

    def __init__(
        self, to: str | os.PathLike[str] | CropWriter, reader: PlateReader, losses: Losses
    ) -> None:
        self._writer = to if isinstance(to, CropWriter) else CropWriter(Path(to))
        self._reader, self._guard = reader, OptionalWrite(str(self._writer.folder), "crops", losses)
        self._saved: dict[str, deque[tuple[float, Draft]]] = defaultdict(
            lambda: deque(maxlen=_REMEMBERED)
        )

    def send(self, event: Event | CameraEvent, context: EventContext) -> None:
        if not (isinstance(event, Event) and context.frame is not None and context.plate):
            return
        with self._guard:
            # The vote's text is the better guess, but the crop is as hard as its own read says.
            agreed = context.plate.confidence if context.plate.text == event.text else 0.0
            own = Draft(event.text, min(event.confidence, agreed), context.plate.box)
            self._save(context.frame, [own], event.camera)

    def keep_missed(
        self, source: str, clock: float, pixels: Callable[[], Array], missed: Sequence[Detection]
    ) -> None:
        """Told of the boxes that gave no read, at each look that has any."""
        saved = self._saved[source]
        if saved and abs(clock - saved[-1][0]) < _REST_SECONDS:
            return
        known = [draft for at, draft in saved if abs(clock - at) < _REMEMBERED_SECONDS]
        if new := unread_among(missed, known):
            saved.extend((clock, draft) for draft in new)
            with self._guard:
                self._save(pixels(), new, source)

    def _save(self, frame: Array, drafts: list[Draft], source: str) -> None:
        """With the frame's other plates: the finder would learn that one with no box is none."""
        drafts += [
            other for other in drafts_of(self._reader.read(frame)) if is_apart(other, drafts)
        ]
        drafts += unread_among(self._reader.detect(frame), drafts)
        self._writer.add_frame(frame, drafts, source)

    def close(self) -> None:
        with self._guard:
            self._writer.close()
