"""Which of a source's frames are looked at."""

import math

USUAL_FPS = 8.0
"""Looks a second: three clear reads then take under half a second."""
MOST_SKIPPED = 2
"""Frames in a row, so that a look falls on a vehicle that is in view for only three."""


class Pace:
    """At most `fps` frames a second. With None: `USUAL_FPS`, but at least every third frame."""

    def __init__(self, fps: float | None) -> None:
        self.adapts = fps is None
        """Whether the frames between looks may be gone back to."""
        self._interval = 1 / (fps or USUAL_FPS)
        self._due, self._skipped = -math.inf, 0

    def is_due(self, clock: float) -> bool:
        """Ask once for each frame."""
        if clock < self._due and not (self.adapts and self._skipped >= MOST_SKIPPED):
            self._skipped += 1
            return False
        # Counting from when it was due keeps the rate, though frames seldom fall on that moment.
        on_time = clock - self._interval < self._due <= clock
        self._due, self._skipped = (self._due if on_time else clock) + self._interval, 0
        return True
