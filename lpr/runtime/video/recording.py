"""Reading one video file. All that goes in and comes out can pass between processes."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from lpr.runtime.errors import ImageError, SourceError
from lpr.runtime.io.annotation import AnnotatedVideo, Annotator
from lpr.runtime.reader import PlateReader
from lpr.runtime.results import Plate
from lpr.runtime.settings import CameraSettings
from lpr.runtime.video.frame import Frame
from lpr.runtime.video.lookout import Lookout
from lpr.runtime.video.pace import Pace
from lpr.runtime.video.reporting import Report
from lpr.runtime.video.seam import Leftover
from lpr.runtime.video.search import OnMissed
from lpr.runtime.video.sources import Source
from lpr.runtime.video.video_file import VideoFile

_PROGRESS_SECONDS = 0.2


@dataclass(frozen=True)
class Job:
    source: Source
    settings: CameraSettings
    annotator: Annotator | None
    decoder_threads: int
    with_frames: bool
    """Whether whole frames come with the news. They are too large to send to another process."""
    on_missed: OnMissed | None = None
    """Only for a file that is read in this process."""


@dataclass(frozen=True)
class Opened:
    start: float | None
    """By the file's metadata, in seconds since the epoch."""


@dataclass(frozen=True)
class Progress:
    share: float
    position: float
    looks: int
    plates: tuple[Plate, ...]
    frame: Frame | None


@dataclass(frozen=True)
class Ended:
    length: float | None = None
    """In seconds, unless it was not read to its end."""
    looks: int = 0
    leftovers: tuple[Leftover, ...] = ()
    error: str = ""
    annotation_error: OSError | None = None


News = Opened | Progress | Report | Ended


def read_recording(reader: PlateReader, job: Job, is_stopped: Callable[[], bool]) -> Iterator[News]:
    """`Opened` comes first, unless the file cannot be, and `Ended` comes last."""
    try:
        file = VideoFile(job.source, job.decoder_threads)
    except SourceError as error:
        yield Ended(error=str(error))
        return
    yield Opened(file.start)
    stem = Path(str(job.source.address)).stem
    lookout = Lookout(job.settings, reader, on_missed=job.on_missed)
    annotated = job.annotator.video(stem, file.rate) if job.annotator else None
    problem, is_cut_short = "", False
    try:
        for news in _look_through(file, lookout, job, annotated):
            yield news
            if is_cut_short := isinstance(news, Progress) and is_stopped():
                break
    except SourceError as error:
        problem = str(error)
    except ImageError as error:
        problem, is_cut_short = f"{job.source.name}: {error}", True
    finally:
        unwritten = _close(annotated)
    undecided = {report.vehicle: _packed(report, job) for report in lookout.finish()}
    leftovers = tuple(
        Leftover.of(track, file.length, undecided.get(track.vehicle))
        for track in lookout.tracker.tracks
    )
    length = None if is_cut_short or not file.length else file.length
    yield Ended(length, lookout.looks, leftovers, problem, unwritten)


def _look_through(
    file: VideoFile, lookout: Lookout, job: Job, annotated: AnnotatedVideo | None
) -> Iterator[Progress | Report]:
    pace, told_at, damage = Pace(job.settings.fps), 0.0, None
    skipped: list[Frame] = []
    try:
        for frame in map(lookout.framing.upright, file):
            if pace.is_due(frame.clock):
                yield from (_packed(report, job) for report in lookout.look(frame, skipped))
                skipped = []
            elif pace.adapts:
                skipped.append(frame)
            if annotated:
                annotated.add(frame.in_colour(), lookout.plates)
            if (now := time.monotonic()) >= told_at + _PROGRESS_SECONDS:
                told_at, shown = now, frame if job.with_frames else None
                yield Progress(file.share_read, frame.clock, lookout.looks, lookout.plates, shown)
    except SourceError as error:
        damage = error
    if skipped:
        yield from (_packed(report, job) for report in lookout.look(skipped[-1], skipped[:-1]))
    if damage:
        raise damage


def _packed(report: Report, job: Job) -> Report:
    return report if job.with_frames else replace(report, picture=None)


def _close(annotated: AnnotatedVideo | None) -> OSError | None:
    try:
        if annotated:
            annotated.close()
    except OSError as error:
        return error
    return None
