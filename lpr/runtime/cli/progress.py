"""A progress bar for video files, on a terminal."""

import shutil
import threading
import time
from collections.abc import Callable
from datetime import timedelta

ERASE = "\x1b[K"
"""The cursor rests at the start of the bar, so a line that begins with this takes its place."""
_REDRAW_SECONDS = 0.5
_WIDTH = 24


class ProgressBar:
    """Draws while its `with` block runs. `write` must never wait."""

    def __init__(self, share: Callable[[], float], write: Callable[[str], None]) -> None:
        self._share, self._write, self._done = share, write, threading.Event()
        self._thread = threading.Thread(target=self._draw, name="progress", daemon=True)

    def __enter__(self) -> None:
        self._thread.start()

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.join()

    def _draw(self) -> None:
        began, share = time.monotonic(), 0.0
        while share < 1:
            line = f"[{'#' * int(share * _WIDTH):-<{_WIDTH}}] {share:4.0%}"
            if share:
                left = (time.monotonic() - began) * (1 - share) / share
                line += f"  {timedelta(seconds=round(left))} left"
            self._write(f"{ERASE}{line[: shutil.get_terminal_size().columns - 1]}\r")
            share = 1 if self._done.wait(_REDRAW_SECONDS) else self._share()
        self._write(ERASE)
