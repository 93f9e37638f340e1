"""Reading many image files, some of which may be bad."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, islice

from lpr.runtime.errors import ImageError
from lpr.runtime.parallel import map_in_order
from lpr.runtime.pipeline.batching import in_shares, load_share
from lpr.runtime.pipeline.boxes import Box
from lpr.runtime.reader import PlateReader
from lpr.runtime.results import Plate

Outcome = tuple[str, list[Plate] | str]
"""A file, and its plates or what is wrong with it."""


def read_files(
    reader: PlateReader, files: Sequence[str], localised: bool, top_k: int, roi: Box | None
) -> Iterator[Outcome]:
    if not localised:
        return map_in_order(partial(_read_frame, reader, top_k, roi), files, reader.threads)
    work, shares = partial(_read_crops, reader, top_k), in_shares(files, reader.threads)
    return chain.from_iterable(map_in_order(work, shares, reader.threads))


def _read_frame(reader: PlateReader, top_k: int, roi: Box | None, source: str) -> Outcome:
    try:
        return source, reader.read(source, top_k, roi)
    except ImageError as error:
        return source, str(error) if str(error).startswith(source) else f"{source}: {error}"


def _read_crops(reader: PlateReader, top_k: int, files: Sequence[str]) -> list[Outcome]:
    errors: dict[int, str] = {}
    plates = iter(list(reader.pipeline.read(load_share(files, errors), top_k)))
    return [
        (source, errors.get(i) or [plate for plate in islice(plates, 1) if plate])
        for i, source in enumerate(files)
    ]
