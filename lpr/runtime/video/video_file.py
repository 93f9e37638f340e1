"""A video file's frames, read past any damage."""

import logging
import os
import stat
import time
from collections.abc import Iterator
from datetime import datetime
from typing import TYPE_CHECKING

from lpr.runtime.errors import SourceError
from lpr.runtime.io.tables import printable
from lpr.runtime.video.containers import open_video
from lpr.runtime.video.frame import Frame
from lpr.runtime.video.sources import Source

if TYPE_CHECKING:
    from av import Packet, VideoFrame

_DEFAULT_RATE = 25.0
_MOST_TRIES = 1000
"""To read on past damage in the container, with no packet in between."""
_LENGTH_SHARE, _LENGTH_SLACK = 0.95, 1.0
"""A whole video may end this short of its stated length: a share, less some seconds."""
_GAP_FRAMES = 1.75
"""A step between frames of this many times the usual one means that some are missing."""
_STEADY_SHARE = 0.05
"""With gaps after a larger share of its frames, a video simply has a variable rate."""
_FIRST_SET_YEAR = 2001
"""A recorder whose clock was never set counts from 1904, 1970 or 2000."""
_MATROSKA, _SEGMENT = b"\x1a\x45\xdf\xa3", b"\x18\x53\x80\x67"
log = logging.getLogger(__name__)


class VideoFile:
    """Every frame that decodes. Damage raises SourceError last."""

    def __init__(self, source: Source, threads: int = 1) -> None:
        self._name = source.name
        try:
            status = os.stat(source.address)
            if not stat.S_ISREG(status.st_mode):
                raise SourceError(f"{source.name}: not a regular file")
            with open(source.address, "rb") as file:
                self._head, self._size = file.read(256), status.st_size
        except OSError as error:
            raise SourceError(f"{source.name}: {error.strerror}") from error
        if not self._head:
            raise SourceError(f"{source.name}: the file is empty")
        # The path is absolute, or FFmpeg would take `a:b.mp4` for a URL.
        if not (opened := open_video(os.path.abspath(str(source.address)), threads)):
            raise self._undecodable()
        self._container, self._stream = opened
        raw = self._stream.start_time is None  # then the demuxer's rate is only its default
        stated = self._stream.guessed_rate if raw else self._stream.average_rate
        self.rate = float(stated or self._stream.guessed_rate or _DEFAULT_RATE)
        self._promised = self._stream.frames or (self._container.duration or 0) / 1e6 * self.rate
        self.start = _parse_time(self._container.metadata.get("creation_time", ""))
        """When it was recorded, in seconds since the epoch, if its metadata says."""
        self.length = 0.0
        """In seconds, up to the end of the latest frame; for a truncated file, as it states."""
        self.share_read = 0.0
        self._damaged_at: float | None = None

    def __iter__(self) -> Iterator[Frame]:
        position, frames, gaps, first_gap, rotate = 0.0, 0, 0, 0.0, 0
        tick, first = float(self._stream.time_base or 0), self._stream.start_time or 0
        with self._container:
            for image in self._decode():
                stamped = 0.0 if image.pts is None else (image.pts - first) * tick
                if not frames:
                    position, rotate = max(stamped, 0.0), 90 * round(-image.rotation / 90) % 360
                elif stamped > position:
                    if (stamped - position) * self.rate > _GAP_FRAMES:
                        gaps, first_gap = gaps + 1, first_gap if gaps else position
                    position = stamped
                else:  # a raw stream has no clock
                    position += 1 / self.rate
                frames, self.length = frames + 1, position + 1 / self.rate
                yield Frame(image, position, time.time(), recorded=True, rotate=rotate)
        self._check_whole(frames, position)
        # Most containers pass over damage in silence, and only the clock shows it.
        if 0 < gaps <= _STEADY_SHARE * frames and frames < self._promised:
            message = "%s: frames are missing after %.1f s; it is damaged there, or was paused"
            log.warning(message, printable(self._name), first_gap)
        elif self._is_avi and self._promised - position * self.rate > 1 + _GAP_FRAMES:
            # AVI's clock is a count of frames, so it shows no gap and ends early instead.
            log.warning("%s: some frames are missing; it is damaged", printable(self._name))

    @property
    def _is_avi(self) -> bool:
        return self._head.startswith(b"RIFF")

    @property
    def _counts_frames(self) -> bool:
        """MP4 and AVI count the video's own frames. Other lengths include sound and offsets."""
        return self._head[4:8] == b"ftyp" or self._is_avi

    def _decode(self) -> "Iterator[VideoFrame]":
        from av import FFmpegError

        for packet in self._packets():
            try:
                yield from self._stream.decode(packet)
            except FFmpegError:
                self._note_damage()

    def _packets(self) -> "Iterator[Packet | None]":
        """The last is None, which has the decoder give up the frames that it holds."""
        from av import FFmpegError

        tries = 0
        while tries < _MOST_TRIES:
            try:
                for packet in self._container.demux(self._stream):
                    if packet.size:
                        tries, self.share_read = 0, self.share_read + packet.size / self._size
                        yield packet
                break
            except FFmpegError:
                tries += 1
                self._note_damage()
        yield None

    def _note_damage(self) -> None:
        """A piece cut from a stream may begin between two key frames, which is no damage."""
        if self._damaged_at is None and (self.length or self._counts_frames):
            self._damaged_at = self.length

    def _undecodable(self) -> SourceError:
        return SourceError(f"{self._name}: not a video that can be decoded, or truncated")

    def _check_whole(self, frames: int, position: float) -> None:
        if not frames:
            raise self._undecodable()
        stated = self._promised / self.rate
        if self._head.startswith(_MATROSKA):
            truncated = self._size < _matroska_size(self._head)
        else:
            truncated = self._counts_frames and self.length < _LENGTH_SHARE * stated - _LENGTH_SLACK
        if truncated:
            self.length = max(stated, self.length)
            raise SourceError(
                f"{self._name}: truncated or damaged at {position:.1f} s of {stated:.1f}"
            )
        if (damaged_at := self._damaged_at) is not None:
            raise SourceError(
                f"{self._name}: damaged at {damaged_at:.1f} s; every frame that decodes was read"
            )


def _parse_time(text: str) -> float | None:
    try:
        when = datetime.fromisoformat(text.replace("Z", "+00:00"))
    except ValueError:
        return None
    return when.timestamp() if when.year >= _FIRST_SET_YEAR else None


def _matroska_size(head: bytes) -> int:
    """The size that the file's header gives for it, or 0 if it was streamed and gives none."""
    before, _, rest = head.partition(_SEGMENT)
    if not rest:
        return 0
    width = 9 - rest[0].bit_length()  # the first set bit says how many bytes the number has
    unknown = (1 << 7 * width) - 1
    size = int.from_bytes(rest[:width], "big") & unknown
    return 0 if size == unknown else len(before) + len(_SEGMENT) + width + size
