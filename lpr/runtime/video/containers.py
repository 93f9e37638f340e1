"""Opening a file or a stream with FFmpeg, through PyAV.

PyAV is imported only when a video is opened, so that reading a picture need not wait for it. Its
errors quote the address, password and all, so their messages are never passed on.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from av.container import InputContainer
    from av.video.stream import VideoStream

_LENIENT_FROM = 19
"""An older PyAV must be told not to refuse a video whose metadata is not UTF-8."""


def open_video(
    address: str,
    threads: int,
    options: Mapping[str, str] | None = None,
    timeouts: tuple[float, float] | None = None,
) -> "tuple[InputContainer, VideoStream] | None":
    """The container and its video, or None if it has none that can be decoded.

    `timeouts` are in seconds: for opening, and then for each packet.
    """
    import av

    old = int(av.__version__.partition(".")[0]) < _LENIENT_FROM
    lenient: dict[str, Any] = {"metadata_errors": "ignore"} if old else {}
    try:
        container = av.open(address, "r", options=dict(options or {}), timeout=timeouts, **lenient)
    except av.FFmpegError:
        return None
    stream = container.streams.best("video")
    if not isinstance(stream, av.VideoStream) or stream.codec_context is None:
        container.close()
        return None
    stream.codec_context.thread_count, stream.codec_context.thread_type = threads, "AUTO"
    return container, stream
