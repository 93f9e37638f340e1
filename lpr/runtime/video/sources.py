"""What an input names, and opening it with OpenCV."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import cv2

from lpr.runtime.errors import SourceError
from lpr.runtime.io.addresses import host_of
from lpr.runtime.io.files import name_for_opencv
from lpr.runtime.settings import HealthSettings

SUFFIXES = frozenset(
    ".mp4 .m4v .mov .mkv .webm .avi .ts .mts .flv .wmv .mpg .mpeg .dav".split()
    + ".h264 .h265 .264 .265 .hevc .m2ts".split()
)
_STREAM = re.compile(r"(rtsps?|https?)://", re.IGNORECASE)
_GSTREAMER_TIMEOUTS_FROM = (4, 7)
"""An older OpenCV refuses to open a pipeline if it is given timeouts."""


@dataclass(frozen=True)
class Source:
    name: str
    """Safe to show. `address` may hold a password."""
    address: str | int = field(repr=False)
    kind: str
    """file, stream, usb or gstreamer."""

    @property
    def live(self) -> bool:
        return self.kind != "file"


Given = str | int | os.PathLike[str] | Source


def parse_source(given: Given) -> Source:
    """A file, a URL, a USB camera or a GStreamer pipeline; a live one may begin with `name=`."""
    if isinstance(given, Source):
        return given
    text = str(given) if isinstance(given, int) else os.fspath(given)
    if os.path.isfile(text) and not isinstance(given, int):
        return Source(text, text, "file")
    named = re.fullmatch(r"([\w.-]+)=(.+)", text, re.DOTALL)
    name, address = named.groups() if named else ("", text)
    if "appsink" in address and "!" in address:
        return Source(name or "gstreamer", address, "gstreamer")
    if _STREAM.match(address):
        return Source(name or host_of(address) or "stream", address, "stream")
    if usb := re.fullmatch(r"(?:/dev/video)?(\d{1,2})|/dev/v4l/.+", address):
        return Source(name or f"usb{usb[1] or ''}", int(usb[1]) if usb[1] else address, "usb")
    if re.search(r"://|:/|:.*@", address) and not re.match(r"[A-Za-z]:/(?!/)", address):
        raise SourceError(
            "an input looks like a URL, but not rtsp://, rtsps://, http:// or https://"
        )
    return Source(text, text, "file")


def with_unique_names(sources: Iterable[Source]) -> list[Source]:
    """Several channels of one recorder share a host, so the later ones are numbered."""
    seen: Counter[str] = Counter()
    unique = []
    for source in sources:
        seen[source.name] += source.live
        count = seen[source.name]
        unique.append(replace(source, name=f"{source.name}#{count}") if count > 1 else source)
    return unique


def check_supported(source: Source) -> None:
    if source.kind == "gstreamer" and not cv2.videoio_registry.hasBackend(cv2.CAP_GSTREAMER):
        raise SourceError(
            f"{source.name}: this OpenCV has no GStreamer; use JetPack's or the system's"
        )


def open_file(source: Source) -> cv2.VideoCapture:
    _prepare_opencv()
    with name_for_opencv(str(source.address)) as name:
        capture = cv2.VideoCapture(name, cv2.CAP_FFMPEG)
    capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)  # a phone's rotation; off by default in 4.11
    return capture


def open_live(source: Source, health: HealthSettings) -> cv2.VideoCapture:
    _prepare_opencv()
    if source.kind == "usb":
        return cv2.VideoCapture(source.address)
    address = str(source.address)
    settings = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, int(1000 * health.open_seconds)]
    settings += [cv2.CAP_PROP_READ_TIMEOUT_MSEC, int(1000 * health.stall_seconds)]
    if source.kind == "gstreamer":
        version = tuple(map(int, cv2.__version__.split(".")[:2]))
        timeouts = settings if version >= _GSTREAMER_TIMEOUTS_FROM else []
        return cv2.VideoCapture(address, cv2.CAP_GSTREAMER, timeouts)
    if hasattr(cv2, "CAP_PROP_N_THREADS"):  # each decoder thread holds back a frame
        settings += [cv2.CAP_PROP_N_THREADS, 1]
    if is_http(source) and address.lower().endswith((".jpg", ".jpeg")):
        # By this ending FFmpeg picks a reader that needs Content-Length. A fragment is not sent.
        address += "#snapshot"
    return cv2.VideoCapture(address, cv2.CAP_FFMPEG, settings)


def is_http(source: Source) -> bool:
    return source.kind == "stream" and str(source.address).lower().startswith("http")


def plays_a_recording(source: Source, capture: cv2.VideoCapture) -> bool:
    """Whether an address that looks like a camera's leads to a video file."""
    if source.kind == "gstreamer":
        return bool(re.search(r"filesrc|splitmuxsrc|file://", str(source.address)))
    return is_http(source) and capture.get(cv2.CAP_PROP_FRAME_COUNT) > 1


def _prepare_opencv() -> None:
    # OpenCV's and FFmpeg's own messages quote the address, password and all.
    os.environ["OPENCV_FFMPEG_LOGLEVEL"] = "-8"
    getattr(cv2.utils, "logging", cv2).setLogLevel(0)
    os.environ.setdefault("OPENCV_FFMPEG_IS_THREAD_SAFE", "true")  # or one dead camera holds up all
