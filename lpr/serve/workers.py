"""The threads that decode and read pictures, and the bound on the requests that wait for them."""

import contextvars
import ctypes
import platform
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from werkzeug.exceptions import ServiceUnavailable

T = TypeVar("T")

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_LARGE_BLOCK = 12 << 20
"""Under Pillow's blocks of 16 MB, and over what an ordinary frame needs at a time."""
_ANY_FRAME = 1 << 20


def return_large_blocks(for_a_site: bool) -> None:
    """Have glibc give a large picture's memory back at once, for the whole process.

    It would keep hundreds of megabytes, which the next picture's decoder might not reuse. A site
    has many threads that would each keep a few frames' worth, so they also share one heap.
    """
    if platform.libc_ver()[0] == "glibc":
        mallopt, least = ctypes.CDLL(None).mallopt, _ANY_FRAME if for_a_site else _LARGE_BLOCK
        mallopt(_M_MMAP_THRESHOLD, least)
        mallopt(_M_TRIM_THRESHOLD, 2 * least)
        if for_a_site:
            mallopt(_M_ARENA_MAX, 1)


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
                f"{self._max_waiting} pictures are waiting; try again", retry_after=1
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
