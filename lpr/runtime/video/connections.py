"""An open live source: a stream through FFmpeg, or a USB camera or a pipeline through OpenCV."""

import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Protocol

import cv2

from lpr.runtime.settings import HealthSettings
from lpr.runtime.video.backlog import Backlog
from lpr.runtime.video.containers import open_video
from lpr.runtime.video.frame import Image
from lpr.runtime.video.sources import Source

if TYPE_CHECKING:
    from av import Packet, VideoFrame, VideoStream
    from av.container import InputContainer

_STREAM_OPTIONS = {
    "rtsp_flags": "prefer_tcp",  # a lost UDP packet spoils every picture up to the next key frame
    "allowed_media_types": "video",
    "fpsprobesize": "0",  # or the first 20 frames are held back, to work out a rate
    "tls_verify": "0",  # cameras sign their own certificates
}
_GSTREAMER_TIMEOUTS_FROM = (4, 7)
"""An older OpenCV refuses to open a pipeline if it is given timeouts."""
_STILL_FRAMES = 1.5
"""A snapshot lasts one frame, and a camera's stream has no length. Anything longer is a file."""
_SLOWEST_PLAY = 1.0
"""Frames a second. A time-lapse that was played more slowly would seem to have stalled."""


class Connection(Protocol):
    recorded: bool
    """Whether an address that looks like a camera's has led to a video file."""
    keeps_frames: bool
    """Whether `image` costs nothing, so that frames can be kept in case they are wanted."""
    backlog: Backlog
    """It stays at 0 for a source whose frames carry no time, or that drops them by itself."""

    def advance(self) -> bool:
        """Wait for the next frame. False if none came."""

    def image(self) -> Image | None:
        """That frame."""

    def close(self) -> None: ...


def connect(source: Source, health: HealthSettings) -> Connection | None:
    if source.kind != "stream":
        capture = _open_capture(source, health)
        return _Device(capture, source) if capture.isOpened() else None
    address = str(source.address)
    if source.is_http and address.lower().endswith((".jpg", ".jpeg")):
        # By this ending FFmpeg picks a reader that needs Content-Length. A fragment is not sent.
        address += "#snapshot"
    timeouts = health.open_seconds, health.stall_seconds
    # One thread, since each further one holds back a frame.
    opened = open_video(address, 1, _STREAM_OPTIONS, timeouts)
    return _Stream(*opened, source) if opened else None


class _Stream:
    keeps_frames = True

    def __init__(self, container: "InputContainer", stream: "VideoStream", source: Source) -> None:
        self._container, self.backlog, packets = container, Backlog(), container.demux(stream)
        # FFmpeg makes up the times of an MJPEG stream over HTTP.
        self._frames = _decode(packets if source.is_http else self.backlog.timed(packets), stream)
        self._image: VideoFrame | None = None
        rate = float(stream.guessed_rate or 25)
        frames = (container.duration or 0) / 1e6 * rate
        self.recorded = source.is_http and max(frames, stream.frames) > _STILL_FRAMES
        if self.recorded:
            self._frames = _played(self._frames, max(rate, _SLOWEST_PLAY))

    def advance(self) -> bool:
        self._image = next(self._frames, None)
        return self._image is not None

    def image(self) -> Image | None:
        return self._image

    def close(self) -> None:
        self._container.close()


def _decode(packets: "Iterable[Packet]", stream: "VideoStream") -> "Iterator[VideoFrame]":
    """Until the stream ends or stalls. A packet that does not decode is passed over."""
    from av import FFmpegError

    with suppress(FFmpegError):
        for packet in packets:
            with suppress(FFmpegError):
                yield from stream.decode(packet)


def _played(frames: "Iterable[VideoFrame]", rate: float) -> "Iterator[VideoFrame]":
    """At a camera's pace. A file comes as fast as it downloads, and its cars would be skipped."""
    due = time.monotonic()
    for frame in frames:
        yield frame
        now = time.monotonic()
        due = max(due + 1 / rate, now)
        time.sleep(due - now)


class _Device:
    keeps_frames = False

    def __init__(self, capture: cv2.VideoCapture, source: Source) -> None:
        self._capture, self.backlog = capture, Backlog()
        self.recorded = bool(re.search(r"filesrc|splitmuxsrc|file://", str(source.address)))

    def advance(self) -> bool:
        return self._capture.grab()

    def image(self) -> Image | None:
        return self._capture.retrieve()[1]

    def close(self) -> None:
        self._capture.release()


def _open_capture(source: Source, health: HealthSettings) -> cv2.VideoCapture:
    getattr(cv2.utils, "logging", cv2).setLogLevel(0)  # its messages quote a pipeline's password
    if source.kind == "usb":
        return cv2.VideoCapture(source.address)
    timeouts = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, int(1000 * health.open_seconds)]
    timeouts += [cv2.CAP_PROP_READ_TIMEOUT_MSEC, int(1000 * health.stall_seconds)]
    version = tuple(map(int, cv2.__version__.split(".")[:2]))
    settings = timeouts if version >= _GSTREAMER_TIMEOUTS_FROM else []
    return cv2.VideoCapture(str(source.address), cv2.CAP_GSTREAMER, settings)
