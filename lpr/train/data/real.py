"""Real photographs as training samples: their rows derived, and then varied."""

import logging
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from random import Random

import numpy as np

from lpr.dataset.labels import LabelledCrop
from lpr.dataset.pictures import at_most
from lpr.runtime.arrays import Grey
from lpr.runtime.errors import DataError
from lpr.runtime.pipeline.crop_filter import CropFilter
from lpr.runtime.pipeline.crops import Pipeline
from lpr.runtime.pipeline.preprocess import shrink, side_lengths, straighten
from lpr.train.data.real_glyphs import Glyph, as_typeface, cut_glyphs
from lpr.train.data.real_rows import derive_rows
from lpr.train.data.respelling import SlicedPlate
from lpr.train.data.synthetic.backdrops import Backdrops
from lpr.train.data.synthetic.camera import degrade, detail_size, frame, random_turn, text_height
from lpr.train.data.synthetic.sample import Sample, section, upright

FAVOUR = 6
_MAX_WIDTH = 400
_GLYPH_PLATES = 3000
"""The most plates that a typeface is taken from."""
log = logging.getLogger(__name__)


def load_small(crop: LabelledCrop) -> Grey:
    return shrink(crop.load(), _MAX_WIDTH)


class RealPlates:
    """Draws varied copies of labelled crops."""

    def __init__(
        self,
        crops: Sequence[LabelledCrop],
        pipeline: Pipeline,
        tolerance: int,
        favour: Sequence[str],
    ) -> None:
        """Crops whose source starts with one of `favour` are drawn FAVOUR times as often."""
        log.info("finding the rows in %d real crops", len(crops))
        images = [load_small(crop) for crop in crops]
        derived = [
            (crop, derive_rows(crop, image, read, pipeline, tolerance))
            for crop, image, read in zip(crops, images, pipeline.examine(images), strict=True)
        ]
        kept = [(crop, sample) for crop, sample in derived if sample]
        log.info("%d of %d real crops have rows that agree with the label", len(kept), len(crops))
        for crop, sample in derived:
            if not sample:
                log.info("%s: left out, its rows do not read as %s", crop.path, crop.text)
        if not kept:
            raise DataError(
                "no crop has rows that agree with its label; are these localised plates?"
            )
        copies = Counter(crop.text for crop, _ in kept if crop.text)
        self._found = [sample for _, sample in kept]
        self._samples: list[Sample] = []
        self._sliced: list[SlicedPlate] = []
        cut_up: dict[bool, list[tuple[str, list[Glyph]]]] = {True: [], False: []}
        for crop, sample in kept:
            favoured, glyphs = crop.source.startswith(tuple(favour)), cut_glyphs(sample)
            if glyphs:
                cut_up[favoured].append((sample.text, glyphs))
            if glyphs and len(sample.rows) == 1:
                self._sliced += [SlicedPlate.of(sample, glyphs)] * (FAVOUR // 2 if favoured else 1)
                # The glyphs tell the row's ends better than the detector did.
                row = section(sample.rows[0], glyphs[0].start, glyphs[-1].end)
                sample = replace(sample, rows=row[None])
            self._samples.append(sample)
        self.typefaces = [as_typeface(at_most(group, _GLYPH_PLATES)) for group in cut_up.values()]
        """Glyphs from the favoured crops, and from the rest."""
        self._weights = list(
            accumulate(
                (FAVOUR if crop.source.startswith(tuple(favour)) else 1)
                / math.sqrt(copies[crop.text] or 1)
                for crop, _ in kept
            )
        )

    def pick(self, rng: Random) -> Sample:
        """A crop as it is."""
        return rng.choices(self._samples, cum_weights=self._weights)[0]

    def as_taken(self, rng: Random) -> Sample:
        """A crop as it is, with its rows where the row detector puts them."""
        return rng.choices(self._found, cum_weights=self._weights)[0]

    def draw(
        self, rng: Random, backdrops: Backdrops, stack_share: float = 0.0, respelt: float = 0.0
    ) -> Sample:
        """A varied copy. These shares are cut into two rows, and are given another number."""
        respell = self._sliced and rng.random() < respelt
        sample = rng.choice(self._sliced).respell(rng) if respell else self.pick(rng)
        if not sample.text:
            image = 255 - sample.image if rng.random() < 0.3 else sample.image
            x, y = (round(side * rng.uniform(0, 0.1)) for side in image.shape[::-1])
            image = image[y:, x:] if rng.random() < 0.5 else image[: -y or None, : -x or None]
            return replace(sample, image=degrade(image, 10, rng, strength=0.5))
        stacked = len(sample.rows) == 1 and not respell and rng.random() < stack_share
        if stacked:
            sample = _stack(sample, rng)
        if rng.random() < (0.5 if _is_dark_on_light(sample) else 0.08):
            sample = replace(sample, image=255 - sample.image)
        own = text_height(sample.rows)
        text_px = min(own, 32)
        if own > 9 and rng.random() < 0.65:
            text_px = 9 * (text_px / 9) ** rng.uniform(-0.2, 1)
        turn = random_turn(rng)
        around = backdrops if stacked or turn or rng.random() < 0.3 else None
        sample = frame(sample, rng, text_px, around, strength=0.6, turn=turn)
        if rng.random() < 0.2:
            return sample
        strength = rng.uniform(0.25, 0.65)  # it has defects of its own already
        return replace(sample, image=degrade(sample.image, detail_size(sample), rng, strength))


def _is_dark_on_light(sample: Sample) -> bool:
    """Ink covers under half of a row, so it pulls the mean away from the median."""
    row = straighten(sample.image, CropFilter().enlarge(sample.rows[:1])[0], 12, 48)
    return bool(np.median(row) > row.mean())


def _stack(sample: Sample, rng: Random) -> Sample:
    """A one-row plate cut in two and stacked. The cut may split a character: only boxes hold."""
    across, down = side_lengths(sample.rows[0])
    tall = round(min(down, 28))
    wide = max(round(across * tall / down), 8)
    pad_x, pad_y = round(0.2 * tall), max(round(rng.uniform(0.04, 0.16) * tall), 1)
    quad = CropFilter(margin_x=pad_x / tall, margin_y=pad_y / tall).enlarge(sample.rows)[0]
    row = straighten(sample.image, quad, tall + 2 * pad_y, wide + 2 * pad_x)
    near = pad_x + round(wide * 0.3)
    cut = near + int(row[pad_y:-pad_y, near : near + wide // 4].std(axis=0).argmin())
    side, cap = rng.randint(2, tall + 2), rng.randint(0, tall // 3)
    plate = np.full((2 * (len(row) + cap), wide + 2 * side), np.median(row[:, cut]), np.uint8)
    plate = plate[:, : row.shape[1] - min(cut, row.shape[1] - cut) + 2 * side]
    rows = []
    for i, part in enumerate((row[:, :cut], row[:, cut:])):
        x, y = (plate.shape[1] - part.shape[1]) // 2, cap + i * len(row)
        plate[y : y + len(row), x : x + part.shape[1]] = part
        x0, x1 = (x + pad_x, x + cut) if i == 0 else (x + pad_x // 2, x + part.shape[1] - pad_x)
        rows.append(upright(x0, y + pad_y, x1, y + pad_y + tall))
    return Sample(plate, np.concatenate(rows), sample.text)
