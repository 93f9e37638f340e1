"""A live source, kept up with: only the newest frames wait, and a lost camera is reopened."""

import threading
import time
from contextlib import closing

import cv2

from lpr.runtime.settings import CameraSettings
from lpr.runtime.shutdown import finishes_before_exit
from lpr.runtime.video import connections
from lpr.runtime.video.frame import Frame
from lpr.runtime.video.pace import MOST_SKIPPED, USUAL_FPS, Pace
from lpr.runtime.video.sources import Source

_STALLED = "it has stalled"
_BEHIND = "its decoding has fallen behind; use a smaller stream, or free some CPU"


class Capture:
    """Decodes every frame, since each depends on the last, and hands them over as looks fall due.

    An HTTP address that gives one picture and ends is a snapshot, and is asked again at that rate.
    """

    def __init__(self, source: Source, settings: CameraSettings) -> None:
        self._source, self._health, self._fps = source, settings.health, settings.fps
        self._interval = 1 / (settings.fps or USUAL_FPS)
        self._most_waiting = 1 if settings.fps else 1 + MOST_SKIPPED
        self._changed = threading.Condition()
        self._newest: list[Frame] = []
        self._error: str | None = None
        self._is_lost = False
        """Whether the latest news was an error, which says more than that no frame has come."""
        self._dismissed = threading.Event()
        """Each thread has its own, which tells it to end."""
        self._frame_due = self._call_due = 0.0
        """When the camera counts as stalled, and when the thread counts as stuck in a call."""

    def start(self) -> None:
        """Open the camera, or open it afresh."""
        with self._changed:
            self._dismissed.set()
            self._dismissed = threading.Event()
            self._frame_due = self._call_due = time.monotonic() + self._longest_call
        name = f"capture {self._source.name}"
        threading.Thread(target=self._run, args=(self._dismissed,), name=name, daemon=True).start()

    def stop(self) -> None:
        """The thread ends as soon as the decoder returns to it."""
        self._dismissed.set()

    def take(self, timeout: float) -> list[Frame] | str:
        """Why the camera has gone down; or else its latest frames, if any, with the newest last."""
        with self._changed:
            if not self._newest and not self._error:
                self._changed.wait(timeout)
            # An error is never skipped, though frames have come since.
            if error := self._error:
                self._error = None
                return error
            if frames := self._newest:
                self._newest = []
                return frames
            now = time.monotonic()
        if now > self._call_due:  # not every OpenCV backend times out by itself
            self.start()
            return _STALLED
        return _STALLED if now > self._frame_due and not self._is_lost else []

    @property
    def _longest_call(self) -> float:
        return self._health.open_seconds + self._health.stall_seconds

    @finishes_before_exit
    def _run(self, dismissed: threading.Event) -> None:
        retry, is_snapshot = self._health.first_retry, False
        while not dismissed.is_set():
            began = time.monotonic()
            try:
                frames, error = self._read_until_lost(dismissed)
            except cv2.error:  # its message may quote the address
                frames, error = 0, "OpenCV cannot read it"
            if frames:
                is_snapshot = frames == 1 and self._source.is_http
            now = time.monotonic()
            if is_snapshot and now < self._frame_due:  # one request that fails is no outage
                retry, pause = self._health.first_retry, max(began + self._interval - now, 0)
            else:
                self._publish(dismissed, error)
                if frames and now - began > self._health.longest_retry:
                    retry = self._health.first_retry
                pause, retry = retry, min(2 * retry, self._health.longest_retry)
            if not dismissed.is_set():
                self._call_due = now + pause + self._longest_call
            dismissed.wait(pause)

    def _read_until_lost(self, dismissed: threading.Event) -> tuple[int, str]:
        """How many frames came, and why no more did."""
        if not (connection := connections.connect(self._source, self._health)):
            return 0, "it cannot be opened; check the address, the password and the network"
        pace = Pace(self._fps if connection.keeps_frames else self._fps or USUAL_FPS)
        frames, waiting, asked = 0, [], time.monotonic()
        with closing(connection):
            while connection.advance() and not dismissed.is_set():
                now = time.monotonic()
                if now - asked >= self._health.stall_seconds:
                    return frames, _STALLED  # this frame is an old one, flushed from the decoder
                if (behind := connection.backlog.seconds) >= self._health.stall_seconds:
                    return frames, _BEHIND  # a new connection starts at the present
                frames += 1
                self._frame_due = now + self._interval + self._health.stall_seconds
                self._call_due = now + self._longest_call
                is_due = pace.is_due(now)
                if (is_due or pace.adapts) and (image := connection.image()) is not None:
                    waiting.append(Frame(image, now, time.time() - behind, connection.recorded))
                    if is_due:
                        self._publish(dismissed, waiting)
                        waiting = []
                asked = time.monotonic()
        return frames, "the stream ended or stalled"

    def _publish(self, dismissed: threading.Event, news: list[Frame] | str) -> None:
        with self._changed:
            if dismissed.is_set():
                return
            if isinstance(news, str):
                self._newest, self._error = [], news
            else:
                self._newest = [*self._newest, *news][-self._most_waiting :]
            self._is_lost = isinstance(news, str)
            self._changed.notify()
