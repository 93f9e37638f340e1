"""Grey crops to plates. Every backend, and training's validation, runs this one pipeline."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from lpr.runtime.arrays import Array, Grey, Quads
from lpr.runtime.boxes import clipped
from lpr.runtime.crop_filter import CropFilter
from lpr.runtime.decoder import Decoder, Reading
from lpr.runtime.east import decode_regions
from lpr.runtime.preprocess import lay_out_strip, stretch
from lpr.runtime.results import Plate, Row

ROW_THRESHOLD = 0.7
PLATE_THRESHOLD = 0.5
BATCH = 64
_BATCH_PIXELS = 16_000_000

Run = Callable[[Array], Array]


@dataclass(frozen=True)
class Network:
    """Maps uint8 pictures, batch x height x width x 1, to one float32 array."""

    run: Run
    height: int
    width: int


def as_batch(images: Sequence[Grey]) -> Array:
    return np.array(images)[..., None]


@dataclass(frozen=True)
class Pipeline:
    """Holds no state between calls, so threads can share one."""

    rows: Network
    recognizer: Network
    decoder: Decoder
    crop_filter: CropFilter = CropFilter()
    row_threshold: float = ROW_THRESHOLD
    plates: Network | None = None
    """The plate finder, which only frames need."""
    plate_threshold: float = PLATE_THRESHOLD

    def wrapped(self, wrap: Callable[[str, Run], Run]) -> "Pipeline":
        """The same pipeline with each network's function replaced by `wrap(role, function)`."""
        return replace(
            self,
            rows=replace(self.rows, run=wrap("rows", self.rows.run)),
            recognizer=replace(self.recognizer, run=wrap("recognizer", self.recognizer.run)),
            plates=self.plates and replace(self.plates, run=wrap("plates", self.plates.run)),
        )

    def find_rows(self, crops: Sequence[Grey]) -> list[Quads]:
        """Each crop's text rows in reading order, in its own pixels."""
        height, width = self.rows.height, self.rows.width
        maps = self.rows.run(as_batch([stretch(crop, height, width) for crop in crops]))
        found = []
        for crop, crop_maps in zip(crops, maps, strict=True):
            regions = decode_regions(crop_maps, self.row_threshold)
            regions *= (crop.shape[1] / width, crop.shape[0] / height)
            found.append(self.crop_filter.select(regions))
        return found

    def read(self, crops: Iterable[Grey], top_k: int = 1) -> Iterator[Plate | None]:
        """A result for each localised plate, taking them a batch at a time."""
        for batch in _batches(crops):
            yield from self._read_batch(batch, top_k)

    def _read_batch(self, crops: Sequence[Grey], top_k: int) -> list[Plate | None]:
        rows = self.find_rows(crops)
        height, width = self.recognizer.height, self.recognizer.width
        strips = {}
        for i, crop in enumerate(crops):
            if not len(rows[i]):
                continue
            if self.decoder.kind == "ctc":
                strips[i] = lay_out_strip(crop, self.crop_filter.enlarge(rows[i]), height, width)
            else:  # it reads the whole plate, and does not say where a row ends
                strips[i] = stretch(crop, height, width), [width]
                rows[i] = np.concatenate([rows[i][:1, :2], rows[i][-1:, 2:]], axis=1)
        plates: list[Plate | None] = [None] * len(crops)
        if strips:
            outputs = self.recognizer.run(as_batch([strip for strip, _ in strips.values()]))
            for (i, (_, ends)), probs in zip(strips.items(), outputs, strict=True):
                if reading := self.decoder.decode(probs, top_k):
                    last_steps = [end * len(probs) / width - 0.5 for end in ends]
                    plates[i] = _assemble(reading, rows[i], last_steps, crops[i].shape)
        return plates


def _assemble(
    reading: Reading, quads: Quads, last_steps: list[float], shape: tuple[int, ...]
) -> Plate:
    """Give each row the characters that were read in its part of the strip."""
    best = reading.candidates[0]
    rows, start = [], 0
    for quad, last_step in zip(quads.tolist(), last_steps, strict=True):
        end = bisect_left(reading.begins, last_step)
        if end > start:
            rows.append(Row(best.text[start:end], tuple([(x, y) for x, y in quad])))
        start = end
    xs, ys = zip(*[corner for row in rows for corner in row.corners], strict=True)
    box = clipped((min(xs), min(ys), max(xs), max(ys)), shape)
    return Plate(
        best.text, best.probability, reading.char_confidences, tuple(rows), box, reading.candidates
    )


def _batches(crops: Iterable[Grey]) -> Iterator[list[Grey]]:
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
