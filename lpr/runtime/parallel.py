"""Work shared out among processes, each with a reader of its own.

Reading is many short calls between which Python holds the GIL, so threads gain little on a CPU.
"""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import TypeVar

import cv2

from lpr.runtime.backends.registry import REGISTRY
from lpr.runtime.errors import BackendError
from lpr.runtime.reader import PlateReader

A = TypeVar("A")
B = TypeVar("B")

MOST_WORKERS = 8
"""Unless more are asked for. Each holds its own pictures, and a disk seldom feeds more."""
_worker = threading.local()


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return min(cores, MOST_WORKERS)


def process_context(reader: PlateReader) -> multiprocessing.context.BaseContext:
    """A fork starts at once, but leaves behind other threads, as OpenVINO's and PyTorch's are."""
    can_fork = sys.platform == "linux" and reader.backend == "onnx"
    alone = threading.active_count() == 1
    return multiprocessing.get_context("fork" if can_fork and alone else "spawn")


def reader_pool(reader: PlateReader, workers: int) -> Executor:
    """Its work calls `workers_reader`. On a GPU the workers are threads, which share its memory."""
    if REGISTRY[reader.backend].device != "CPU":
        return ThreadPoolExecutor(
            workers, initializer=setattr, initargs=(_worker, "reader", reader)
        )
    return ProcessPoolExecutor(workers, process_context(reader), _start_process, (reader,))


def workers_reader() -> PlateReader:
    return _worker.reader


def map_in_order(
    work: Callable[[PlateReader, A], B], items: Sequence[A], reader: PlateReader, workers: int
) -> Iterator[B]:
    """Like map. Executor.map would take every item at once, so memory would grow with the job."""
    if (workers := min(workers, len(items))) < 2:
        yield from (work(reader, item) for item in items)
        return
    pool = reader_pool(reader, workers)
    try:
        pending: deque[Future[B]] = deque()
        for item in items:
            pending.append(pool.submit(_with_reader, work, item))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)
    except BrokenProcessPool as error:
        raise BackendError(
            "a worker process was killed, perhaps for want of memory; try fewer --threads"
        ) from error
    finally:
        pool.shutdown(cancel_futures=True)


def _with_reader(work: Callable[[PlateReader, A], B], item: A) -> B:
    return work(workers_reader(), item)


def _start_process(reader: PlateReader) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to act on
    threading.Thread(target=_end_with_parent, daemon=True).start()
    cv2.setNumThreads(1)
    _worker.inherited = reader  # freeing it would wait for threads that the fork left behind
    _worker.reader = reader.on_one_thread()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
