"""Reading many image files, some of which may be bad, on several cores."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, islice

from lpr.runtime.arrays import Grey
from lpr.runtime.errors import ImageError
from lpr.runtime.io.images import load_grey
from lpr.runtime.parallel import map_in_order
from lpr.runtime.pipeline.batching import BATCH
from lpr.runtime.pipeline.boxes import Box
from lpr.runtime.reader import PlateReader
from lpr.runtime.results import Plate

Outcome = tuple[str, list[Plate] | str]
"""A file, and its plates or what is wrong with it."""

_FRAMES_AT_A_TIME = 6
"""For one worker: enough work that handing it over costs little."""


def read_files(
    reader: PlateReader,
    files: Sequence[str],
    localised: bool,
    top_k: int,
    roi: Box | None,
    workers: int = 1,
) -> Iterator[Outcome]:
    work = partial(_read_crops, top_k) if localised else partial(_read_frames, top_k, roi)
    size = BATCH if localised else _FRAMES_AT_A_TIME
    shares = [files[start : start + size] for start in range(0, len(files), size)]
    return chain.from_iterable(map_in_order(work, shares, reader, workers))


def _read_frames(
    top_k: int, roi: Box | None, reader: PlateReader, files: Sequence[str]
) -> list[Outcome]:
    def read(source: str) -> list[Plate] | str:
        try:
            return reader.read(source, top_k, roi)
        except ImageError as error:
            return str(error) if str(error).startswith(source) else f"{source}: {error}"

    return [(source, read(source)) for source in files]


def _read_crops(top_k: int, reader: PlateReader, files: Sequence[str]) -> list[Outcome]:
    errors: dict[int, str] = {}

    def readable() -> Iterator[Grey]:
        for i, source in enumerate(files):
            try:
                yield load_grey(source)
            except ImageError as error:
                errors[i] = str(error)

    plates = iter(list(reader.pipeline.read(readable(), top_k)))
    return [
        (source, errors.get(i) or [plate for plate in islice(plates, 1) if plate])
        for i, source in enumerate(files)
    ]
