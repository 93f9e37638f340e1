"""The threads that read pictures or search, and the bound on the requests that wait for them."""

import contextvars
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from werkzeug.exceptions import ServiceUnavailable

T = TypeVar("T")


class Workers:
    """Runs `count` jobs at once, lets `max_waiting` wait, and answers the rest with 503.

    The jobs run on these few threads, and not on their requests' own. malloc keeps what each thread
    has freed for that thread, so every thread that ever decoded a picture would hold one's worth.
    """

    def __init__(self, count: int, max_waiting: int) -> None:
        self._max_waiting = max_waiting
        self._places = threading.Semaphore(count + max_waiting)
        self._pool = ThreadPoolExecutor(count, thread_name_prefix="worker")

    def run(self, job: Callable[[], T]) -> T:
        """The job sees the caller's request."""
        if not self._places.acquire(blocking=False):
            raise ServiceUnavailable(
                f"{self._max_waiting} requests are waiting; try again", retry_after=1
            )
        try:
            return self._pool.submit(contextvars.copy_context().run, _released, job).result()
        finally:
            self._places.release()


def _released(job: Callable[[], T]) -> T:
    """An error's traceback would keep the job's picture in memory while the next is decoded."""
    try:
        return job()
    except Exception as error:
        cause: BaseException | None = error
        while cause:
            traceback.clear_frames(cause.__traceback__)
            cause = cause.__context__
        raise
