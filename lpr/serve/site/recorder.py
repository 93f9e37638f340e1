"""The sink that puts events and their pictures in the history, with no camera waiting for it."""

import threading
from collections import deque
from collections.abc import Mapping
from contextlib import suppress

from lpr.runtime.events.event import CameraEvent, Event
from lpr.runtime.events.sinks import EventContext
from lpr.runtime.io.faults import Fault, Losses
from lpr.serve.site import pictures, records
from lpr.serve.site.history import History, HistoryError
from lpr.serve.site.records import Record

MAX_UNSAVED, MAX_UNSAVED_BYTES = 10_000, 20_000_000
"""Events, and bytes of their pictures, that may wait in memory while the disk fails."""
_RETRY_SECONDS = 1.0
_BATCH = 50


class Recorder:
    def __init__(self, history: History, roles: Mapping[str, str | None], losses: Losses) -> None:
        self._history, self._roles, self._losses = history, roles, losses
        self._fault = Fault("the history", "events are held in memory meanwhile")
        self._unsaved: deque[Record] = deque()
        self._unsaved_bytes, self._closed = 0, False
        self._changed, self._saving = threading.Condition(), threading.Lock()
        self._thread = threading.Thread(target=self._run, name="recorder", daemon=True)
        self._thread.start()

    @property
    def problem(self) -> str | None:
        return self._fault.cause

    @property
    def unsaved(self) -> int:
        return len(self._unsaved)

    def send(self, event: Event | CameraEvent, context: EventContext) -> None:
        record = Record(records.timed(vars(event)), self._roles[event.camera])
        if isinstance(event, Event):
            record = _with_pictures(record, context)
        with self._changed:
            if len(self._unsaved) >= MAX_UNSAVED:
                self._losses.add("events not stored in the history")
                return
            if record.frame and self._unsaved_bytes >= MAX_UNSAVED_BYTES:
                self._losses.add("pictures not stored in the history")
                record = record._replace(crop=b"", frame=b"")
            self._unsaved.append(record)
            self._unsaved_bytes += len(record.crop) + len(record.frame)
            self._changed.notify()

    def save(self) -> None:
        """Store all that waits, or raise HistoryError."""
        with self._saving:
            while count := min(len(self._unsaved), _BATCH):
                batch = [self._unsaved[i] for i in range(count)]  # they leave only once stored
                with self._history.writing() as db:
                    for record in batch:
                        records.add(db, record)
                with self._changed:
                    for record in batch:
                        self._unsaved.popleft()
                        self._unsaved_bytes -= len(record.crop) + len(record.frame)
            self._fault.clear()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()
        self._thread.join()
        with suppress(HistoryError):
            self.save()
        self._losses.add("events not stored in the history", len(self._unsaved))
        self._unsaved.clear()

    def _run(self) -> None:
        while not self._closed:
            try:
                self.save()
            except HistoryError as error:
                self._fault.begin(error)
                with self._changed:
                    self._changed.wait_for(lambda: self._closed, _RETRY_SECONDS)
            else:
                with self._changed:
                    self._changed.wait_for(lambda: self._unsaved or self._closed)


def _with_pictures(record: Record, context: EventContext) -> Record:
    event = record.event | {"crop": None}
    if (frame := context.frame) is None or context.crop is None:
        return record._replace(event=event)
    if context.plate:
        event["place"] = pictures.in_shares(context.plate.box, frame.shape)
    return Record(event, record.role, pictures.crop_jpeg(context.crop), pictures.frame_jpeg(frame))
