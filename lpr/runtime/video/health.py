"""Whether a live camera can see, judged from the pictures that it sends."""

import math
import zlib

import numpy as np

from lpr.runtime.arrays import Array
from lpr.runtime.settings import CameraSettings
from lpr.runtime.video.frame import Frame
from lpr.runtime.video.motion import Motion

_STEP = 8
"""One pixel of each block that an encoder codes is enough: sensor noise touches them all."""
_REMEMBERED = 1024
"""Pictures. An encoder that is fed one frozen frame gives a cycle of pictures, not just one."""
_THAW_FRAMES = 24
"""New pictures in a row that end a freeze, if nothing moves. A reconnection alone gives a few."""
_UP_FRAMES = 3
"""What it takes to be up, as well as `up_seconds`. One or two are not yet a flow."""


class Health:
    """`problem` says why the camera is down, and is None while it is up."""

    def __init__(self, settings: CameraSettings) -> None:
        self._settings, self._motion = settings.health, Motion(settings)
        self.problem: str | None = None
        self.frozen = self.black = False
        self._pictures: dict[int, None] = {}
        """Checksums, the oldest first."""
        self._repeated_for = self._black_for = self._good_for = 0.0
        self._new_frames = self._good_frames = 0
        self._last_clock: float | None = None

    def fail(self, problem: str) -> None:
        """Pictures have stopped, or cannot be used."""
        self.problem, self._last_clock = problem, None
        self._good_for, self._good_frames = 0.0, 0

    def see(self, frame: Frame) -> None:
        # Only time in which pictures flow counts, so an outage does not pass for a freeze.
        elapsed = 0.0 if self._last_clock is None else frame.clock - self._last_clock
        sample = np.ascontiguousarray(frame.grey[::_STEP, ::_STEP])
        self._check_black(sample, elapsed)
        self._check_frozen(frame.grey, sample, elapsed)
        if self.black or self.frozen:
            self.fail("the picture is black" if self.black else "the picture is frozen")
        else:
            self._good_for, self._good_frames = self._good_for + elapsed, self._good_frames + 1
            if self._good_for >= self._settings.up_seconds and self._good_frames >= _UP_FRAMES:
                self.problem = None
        self._last_clock = frame.clock

    def _check_black(self, sample: Array, elapsed: float) -> None:
        dark = np.count_nonzero(sample < self._settings.black_level)
        is_dark = dark >= self._settings.black_share * sample.size
        self._black_for = self._black_for + elapsed if is_dark else 0.0
        limit = self._settings.blind_seconds
        # One that is down already does not come up with a black picture, only to go down again.
        stays_down = self.problem is not None and math.isfinite(limit)
        self.black = bool(is_dark) and (self._black_for >= limit or stays_down)

    def _check_frozen(self, grey: Array, sample: Array, elapsed: float) -> None:
        checksum = zlib.crc32(sample.data)
        is_new = checksum not in self._pictures
        self._pictures[checksum] = None
        if len(self._pictures) > _REMEMBERED:
            del self._pictures[next(iter(self._pictures))]
        self._new_frames = self._new_frames + 1 if is_new else 0
        enough_new = self._new_frames >= (_THAW_FRAMES if self.frozen else 1)
        if enough_new or self._motion.change(grey):
            self._repeated_for = 0.0
        else:
            self._repeated_for += elapsed
        self.frozen = self._repeated_for >= self._settings.blind_seconds
