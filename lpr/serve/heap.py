"""Keeping glibc's malloc from holding on to the memory of pictures that are finished with."""

import ctypes
import platform
import threading
import time

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
"""mallopt's parameters, from malloc.h."""
_LARGE_BLOCK = 12 << 20
"""Under Pillow's blocks of 16 MB, and over what an ordinary frame needs at a time."""
_ANY_FRAME = 1 << 20
_TRIM_SECONDS = 2.0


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
            threading.Thread(target=_trim_for_ever, name="trim", daemon=True).start()


def _trim_for_ever() -> None:
    """malloc gives back only its heap's end. The holes that frames leave in the middle add up."""
    trim = ctypes.CDLL(None).malloc_trim
    while True:
        time.sleep(_TRIM_SECONDS)
        trim(0)
