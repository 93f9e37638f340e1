"""Work shared out among processes, each with a reader of its own.

Reading is many short calls between which Python holds the GIL, so threads gain little on a CPU.
On a GPU the workers are threads all the same, so that they share its memory.
"""

import atexit
import multiprocessing
import os
import signal
import sys
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from functools import partial
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any, TypeVar

import cv2

from lpr.runtime.backends.registry import REGISTRY
from lpr.runtime.errors import BackendError
from lpr.runtime.reader import PlateReader

A = TypeVar("A")
B = TypeVar("B")

MOST_WORKERS = 8
"""Unless more are asked for. Each holds its own pictures, and a disk seldom feeds more."""
_MOST_AHEAD = 16
"""Items for each worker that may be begun past a slow one. Their results have to wait in memory."""
_POLL_SECONDS = 0.1
_RESULT, _DONE, _FAILED = range(3)


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return min(cores, MOST_WORKERS)


class Workers:
    """Each has a pipe, by which it gets an item and sends back results as it has them.

    An Executor would give nothing until an item is finished, and could not have it finish early.
    """

    def __init__(self, reader: PlateReader, count: int) -> None:
        self._pipes: list[Connection] = []
        processes: list[BaseProcess] = []
        self.close = weakref.finalize(self, _end, os.getpid(), self._pipes, processes)
        atexit.register(self.close)  # ahead of multiprocessing's own, which would wait for ever
        for _ in range(count):
            ours, theirs = multiprocessing.Pipe()
            self._pipes.append(ours)
            if REGISTRY[reader.backend].device == "CPU":
                process = _context(reader).Process(target=_serve_alone, args=(theirs, reader))
                process.start()
                processes.append(process)
                theirs.close()
            else:
                threading.Thread(target=_serve, args=(theirs, reader), daemon=True).start()

    def stream(
        self,
        work: Callable[[PlateReader, A, Callable[[], bool]], Iterable[B]],
        items: Sequence[A],
        is_stopped: Callable[[], bool] = lambda: False,
    ) -> Iterator[tuple[int, B]]:
        """Each result as it comes, with its item's index. Items are begun in order.

        Once `is_stopped`, no more are begun, and the last argument of `work` says so too.
        """
        idle, begun, stopping = list(self._pipes), 0, False
        busy: dict[Any, int] = {}
        while True:
            if not stopping and (stopping := is_stopped()):
                for pipe in busy:
                    _talk(pipe.send, None)
            limit = min(busy.values(), default=begun) + _MOST_AHEAD * len(self._pipes)
            while idle and not stopping and begun < min(len(items), limit):
                _talk(idle[-1].send, (work, items[begun]))
                busy[idle.pop()], begun = begun, begun + 1
            if not busy:
                return
            ready: list[Any] = wait(list(busy), _POLL_SECONDS)
            for pipe in ready:
                kind, value = _talk(pipe.recv)
                if kind == _FAILED:
                    raise value
                if kind == _RESULT:
                    yield busy[pipe], value
                else:
                    del busy[pipe]
                    idle.append(pipe)


def map_in_order(
    work: Callable[[PlateReader, A], B], items: Sequence[A], reader: PlateReader, workers: int
) -> Iterator[B]:
    if (workers := min(workers, len(items))) < 2:
        yield from (work(reader, item) for item in items)
        return
    done: dict[int, B] = {}
    with closing(Workers(reader, workers)) as pool:
        results = pool.stream(partial(_as_one_result, work), items)
        for index in range(len(items)):
            while index not in done:
                done.update([next(results)])
            yield done.pop(index)


def _as_one_result(
    work: Callable[[PlateReader, A], B], reader: PlateReader, item: A, _is_stopped: object
) -> list[B]:
    return [work(reader, item)]


def _context(reader: PlateReader) -> Any:
    """A fork starts at once, but leaves other threads behind, and may then wait for them for ever.

    OpenVINO and PyTorch have threads of their own, and so has OpenCV unless it is told not to.
    """
    can_fork = sys.platform == "linux" and reader.backend == "onnx"
    alone = threading.active_count() == cv2.getNumThreads() == reader.threads == 1
    return multiprocessing.get_context("fork" if can_fork and alone else "spawn")


def _talk(call: Callable[..., Any], *arguments: object) -> Any:
    try:
        return call(*arguments)
    except (EOFError, OSError) as error:
        raise BackendError(
            "a worker process has died, perhaps for want of memory; try fewer --threads"
        ) from error


def _end(parent: int, pipes: Sequence[Connection], processes: Sequence[BaseProcess]) -> None:
    if os.getpid() != parent:  # a forked worker has a copy of all that its parent had
        return
    for process in processes:
        process.kill()
    for process in processes:
        process.join()
    for pipe in pipes:
        pipe.close()


def _serve_alone(pipe: Connection, reader: PlateReader) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):  # they are for the parent to act on
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    cv2.setNumThreads(1)
    _serve(pipe, reader.on_one_thread())


def _serve(pipe: Connection, reader: PlateReader) -> None:
    """All that is ever sent to a busy worker is None, to stop it."""
    with suppress(EOFError, OSError), pipe:
        while True:
            if not (task := pipe.recv()):
                continue
            work, item = task
            try:
                for result in work(reader, item, pipe.poll):
                    pipe.send((_RESULT, result))
                pipe.send((_DONE, None))
            except Exception as error:
                pipe.send((_FAILED, error))


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
