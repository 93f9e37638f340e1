"""What an input names."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import cv2

from lpr.runtime.errors import SourceError
from lpr.runtime.io.addresses import host_of

SUFFIXES = frozenset(
    ".mp4 .m4v .mov .mkv .webm .avi .ts .mts .flv .wmv .mpg .mpeg .dav".split()
    + ".h264 .h265 .264 .265 .hevc .m2ts".split()
)
_STREAM = re.compile(r"(rtsps?|https?)://", re.IGNORECASE)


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

    @property
    def is_http(self) -> bool:
        return self.kind == "stream" and str(self.address).lower().startswith("http")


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
