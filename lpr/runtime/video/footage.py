"""Video files, several at a time, with their events in the order of the files."""

import filecmp
import os
import threading
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from contextlib import suppress

from lpr.runtime.io.annotation import Annotator
from lpr.runtime.io.faults import OptionalWrite
from lpr.runtime.parallel import Workers
from lpr.runtime.reader import PlateReader
from lpr.runtime.video.camera import Camera
from lpr.runtime.video.recording import Ended, Job, News, Opened, Progress, read_recording
from lpr.runtime.video.reporting import Report
from lpr.runtime.video.seam import Leftover, Seam


class Footage:
    """Reads the files on `workers`, or else one by one. A file's failure is an event."""

    def __init__(
        self,
        cameras: Sequence[Camera],
        reader: PlateReader,
        workers: Workers | None,
        decoder_threads: int,
        start: float | None,
        annotator: Annotator | None,
        annotation_guard: OptionalWrite,
    ) -> None:
        self._cameras, self._reader, self._workers = cameras, reader, workers
        self._jobs = [
            Job(
                camera.source,
                camera.settings,
                annotator,
                decoder_threads,
                with_frames=not workers,
                on_missed=camera.on_missed,
            )
            for camera in cameras
        ]
        self._timeline, self._guard = _Timeline(start), annotation_guard
        self._sizes = [_size(camera) for camera in cameras]
        self._shares = [0.0] * len(cameras)

    @property
    def progress(self) -> float:
        """The share of the files' bytes that has been read."""
        read = sum(size * share for size, share in zip(self._sizes, self._shares, strict=True))
        return read / sum(self._sizes) if self._sizes else 1.0

    def read(self, stopping: threading.Event) -> None:
        """The news of a later file waits until the `current` one has ended."""
        waiting: defaultdict[int, deque[News]] = defaultdict(deque)
        current = 0
        for index, news in self._news(stopping):
            self._note(index, news)
            if index == current or not isinstance(news, Progress):
                waiting[index].append(news)
            while waiting[current]:
                news = waiting[current].popleft()
                self._timeline.add(self._cameras[current], news)
                if isinstance(news, Ended):
                    del waiting[current]
                    current += 1
        self._timeline.finish()

    def _news(self, stopping: threading.Event) -> Iterator[tuple[int, News]]:
        if self._workers:
            yield from self._workers.stream(read_recording, self._jobs, stopping.is_set)
            return
        for index, job in enumerate(self._jobs):
            if stopping.is_set():
                return
            yield from ((index, n) for n in read_recording(self._reader, job, stopping.is_set))

    def _note(self, index: int, news: News) -> None:
        camera = self._cameras[index]
        if isinstance(news, Progress):
            self._shares[index], camera.looks = min(news.share, 1.0), news.looks
            camera.note(state="up", plates=news.plates, frame=news.frame)
        elif isinstance(news, Ended):
            self._shares[index], camera.looks = 1.0, news.looks
            camera.note(state="down", reason="the file has ended", plates=(), frame=None)
            if news.annotation_error or news.length:
                with self._guard:  # which logs and counts a failure, or notes that it has cleared
                    if news.annotation_error:
                        raise news.annotation_error


class _Timeline:
    """Takes each file's news in turn. It gives files their clocks, and joins them at the seams.

    Given a `start`, the first file begins then, and each of the others where the last one ended.
    """

    def __init__(self, start: float | None) -> None:
        self._given_start = start
        self._before: Camera | None = None
        self._ended = Ended()
        self._leftovers: Sequence[Leftover] = ()
        self._seam: Seam | None = None
        self._held: list[Report] = []
        """The later file's reports, which wait for the earlier one's last."""

    def add(self, camera: Camera, news: News) -> None:
        if isinstance(news, Opened):
            camera.start = news.start if self._given_start is None else self._given_start
            self._seam = self._join(camera)
        elif isinstance(news, Ended):
            self._end(camera, news)
        elif self._seam:
            if isinstance(news, Report) and (report := self._seam.pass_on(news)):
                self._held.append(report)
            if not self._seam.is_open(news.clock if isinstance(news, Report) else news.position):
                self._release(camera, self._seam)

    def finish(self) -> None:
        """No file continues the latest one, so its undecided reports stand."""
        for leftover in self._leftovers:
            if self._before and leftover.undecided:
                self._before.send_reports([leftover.undecided])
                leftover.undecided = None

    def _join(self, camera: Camera) -> Seam:
        before, length, settings = self._before, self._ended.length, camera.settings.tracker
        gap = None
        if before and length and before.start and camera.start and camera.start != before.start:
            gap = camera.start - before.start - length
        if not (before and length and self._leftovers) or _is_a_copy(camera, before):
            self.finish()
            return Seam((), None, settings)
        # Files that overlap by more were stamped when they were exported, and not when recorded.
        return Seam(
            self._leftovers, None if gap is None or gap < -settings.forget else gap, settings
        )

    def _release(self, camera: Camera, seam: Seam) -> None:
        if self._before:
            self._before.send_reports(seam.take_undecided())
        camera.send_reports(self._held)
        self._held = []

    def _end(self, camera: Camera, ended: Ended) -> None:
        leftovers = []
        if seam := self._seam:
            leftovers = [seam.carry_over(leftover) for leftover in ended.leftovers]
            self._release(camera, seam)
        self.finish()
        self._before, self._ended, self._leftovers, self._seam = camera, ended, leftovers, None
        if self._given_start is not None:
            self._given_start = self._given_start + ended.length if ended.length else None
        if ended.error:
            self.finish()
            camera.send_status("error", ended.error)


def _size(camera: Camera) -> int:
    with suppress(OSError):
        return max(os.path.getsize(camera.source.address), 1)
    return 1


def _is_a_copy(camera: Camera, other: Camera) -> bool:
    with suppress(OSError):
        return filecmp.cmp(str(camera.source.address), str(other.source.address), shallow=False)
    return False
