"""lpr-read on videos and cameras: writing events as they come, and stopping on a signal."""

import atexit
import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import Any

from lpr.runtime import shutdown
from lpr.runtime.cli.output import Format
from lpr.runtime.cli.progress import ERASE, ProgressBar
from lpr.runtime.events.event import CameraEvent
from lpr.runtime.io.faults import Fault
from lpr.runtime.io.spool import Spool
from lpr.runtime.io.tables import printable
from lpr.runtime.video.watcher import Watcher

STOP_SECONDS = 10.0
"""The longest from a signal to the end of the process. The receivers get the first half."""
_FLUSH_SECONDS = 1.0
"""For the last lines of stdout, and again of stderr. A reader that is there takes them at once."""
_POLL_SECONDS = 0.1
log = logging.getLogger(__name__)


def watch(
    watcher: Watcher, form: Format, header: str, live: bool, only_output: bool, succeeded: bool
) -> bool:
    """Returns whether the run has `succeeded` so far, every file was read and nothing was lost.

    `only_output` says that stdout is all that takes events, so that reading may end if it closes.
    """
    failed, has_bar = not succeeded, sys.stderr.isatty() and not live
    with spooled_log() as stderr, Stopper(watcher.stop) as stopper:
        stdout = Spool(sys.stdout, Fault("stdout", "events wait in memory, and reading goes on"))
        if header:
            stdout.write(header)
        bar = ProgressBar(lambda: watcher.progress, stderr.write) if has_bar else nullcontext()
        try:
            with watcher, bar:
                for event in watcher:
                    if isinstance(event, CameraEvent) and event.type == "error":
                        failed = True
                        stderr.write(ERASE * has_bar + printable(event.reason) + "\n")
                        line = form.error(event.camera, event.reason)
                    else:
                        line = form.event(event)
                    # Files can wait for a slow reader, and cameras cannot.
                    while stdout.is_full and not (live or stdout.is_failing or stopper.signalled):
                        time.sleep(_POLL_SECONDS)
                    if line:
                        stdout.write(ERASE * (has_bar and sys.stdout.isatty()) + line)
                    if stdout.is_broken and only_output:
                        watcher.stop()
        finally:
            while not stdout.wait(_FLUSH_SECONDS) and not (live or stopper.signalled):
                pass
            losses = watcher.losses | {"lines not written to stdout": stdout.close()}
            failed |= report_losses(losses)
    if stopper.signalled and shutdown.is_busy():
        # All is written and closed, and only a camera that does not answer would be waited for.
        atexit.register(os._exit, int(failed))
    return not failed


def report_losses(losses: Mapping[str, int]) -> bool:
    """Logs them, and returns whether there were any."""
    for what, count in losses.items():
        if count:
            log.warning("%s: %d", printable(what), count)
    return any(losses.values())


class Stopper:
    """Turns SIGTERM and Ctrl-C into a clean stop, and ends the process if that takes too long."""

    def __init__(self, stop: Callable[[], None]) -> None:
        self._stop, self._done = stop, threading.Event()
        self._signalled_at: float | None = None

    @property
    def signalled(self) -> bool:
        return self._signalled_at is not None

    def __enter__(self) -> "Stopper":
        numbers = signal.SIGTERM, signal.SIGINT
        self._handlers = {number: signal.signal(number, self._on_signal) for number in numbers}
        threading.Thread(target=self._enforce, name="stopper", daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        for number, handler in self._handlers.items():
            signal.signal(number, handler)

    def _on_signal(self, *_: object) -> None:
        self._signalled_at = self._signalled_at or time.monotonic()
        self._stop()

    def _enforce(self) -> None:
        """A disk or a network share may hang in a way that nothing can interrupt."""
        while not self._done.wait(_POLL_SECONDS):
            since = self._signalled_at
            if since and time.monotonic() > since + STOP_SECONDS - _FLUSH_SECONDS:
                log.warning("not stopped in time; events that were stored are safe")
                time.sleep(_POLL_SECONDS)
                os._exit(1)


@contextmanager
def spooled_log() -> Iterator[Spool]:
    """stderr often shares stdout's pipe, and cameras' threads write to the log."""
    spool: Any = Spool(sys.stderr)
    handlers = [
        handler
        for handler in logging.getLogger().handlers
        if isinstance(handler, logging.StreamHandler) and handler.stream is sys.stderr
    ]
    for handler in handlers:
        handler.setStream(spool)
    try:
        yield spool
    finally:
        drained = spool.wait(_FLUSH_SECONDS)
        spool.close()
        for handler in handlers if drained else ():
            handler.setStream(sys.stderr)
