"""Watching one live camera for as long as the process runs, and saying when it is down."""

import logging
import threading
import time

from lpr.runtime.errors import ImageError
from lpr.runtime.video.camera import Camera
from lpr.runtime.video.capture import Capture
from lpr.runtime.video.frame import Frame
from lpr.runtime.video.health import Health

_FRAME_WAIT = 0.2
"""Seconds that the loop waits before it looks again at whether it should end."""
log = logging.getLogger(__name__)


class LiveFeed:
    """`camera_down` and `camera_up` alternate. Any picture that may show a vehicle is read."""

    def __init__(self, camera: Camera) -> None:
        self._camera, self._health = camera, Health(camera.settings)
        self._capture = Capture(camera.source, camera.settings)
        self._down: str | None = None
        """The latest reason that was given for its being down."""
        self._size: str | None = None
        self._resized = ""
        self._reopen_at = 0.0

    def run(self, stopping: threading.Event) -> None:
        self._capture.start()
        try:
            while not stopping.is_set():
                news = self._capture.take(_FRAME_WAIT)
                if isinstance(news, str):
                    self._fail(news)
                elif news:
                    *skipped, frame = map(self._camera.framing.upright, news)
                    self._look(frame, skipped)
        finally:
            self._capture.stop()

    def _look(self, frame: Frame, skipped: list[Frame]) -> None:
        size = f"{frame.grey.shape[1]} x {len(frame.grey)}"
        if self._size not in (None, size):
            self._resized = f"the picture has changed from {self._size} to {size}"
            self._fail(self._resized)
        self._size = size
        self._camera.note(frame=frame)
        try:
            self._camera.framing.bounds(frame.grey.shape)
        except ImageError as error:
            self._fail(str(error))
            self._reopen_if_due()
            return
        self._health.see(frame)
        self._announce()
        # A frozen picture shows the past. A black one is read: a lit plate may be all that it has.
        if not self._health.frozen:
            self._camera.process(frame, skipped)
        if self._health.frozen or self._health.black:
            self._reopen_if_due()

    def _fail(self, problem: str) -> None:
        self._health.fail(problem)
        self._camera.finish()
        self._announce()

    def _announce(self) -> None:
        problem, before = self._health.problem, self._down
        self._down = problem
        self._camera.note(state="down" if problem else "up", reason=problem or "")
        if problem and not before:
            self._reopen_at = time.monotonic() + self._camera.settings.health.reopen_seconds
            self._camera.finish()
            self._camera.send_status("camera_down", problem)
        elif problem and problem != before:
            log.info("%s is still down: %s", self._camera.source.name, problem)
        elif before and not problem:
            self._camera.send_status("camera_up", self._resized)
            self._resized = ""

    def _reopen_if_due(self) -> None:
        if time.monotonic() >= self._reopen_at:
            self._reopen_at = time.monotonic() + self._camera.settings.health.reopen_seconds
            self._capture.start()
