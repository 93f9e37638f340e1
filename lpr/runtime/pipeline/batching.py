"""Many crops, as batches that bound memory."""

from collections.abc import Iterable, Iterator

from lpr.runtime.arrays import Grey

BATCH = 64
_BATCH_PIXELS = 16_000_000


def in_batches(crops: Iterable[Grey]) -> Iterator[list[Grey]]:
    """Bounded in count and in pixels, so that memory does not grow with the job."""
    batch, pixels = [], 0
    for crop in crops:
        batch.append(crop)
        pixels += crop.size
        if len(batch) == BATCH or pixels >= _BATCH_PIXELS:
            yield batch
            batch, pixels = [], 0
    if batch:
        yield batch
