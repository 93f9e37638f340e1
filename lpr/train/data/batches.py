"""Training batches. Each depends only on the seed and its step, so a run can resume exactly."""

from dataclasses import dataclass
from random import Random

import numpy as np

from lpr.runtime.arrays import Array, Grey, Quads
from lpr.runtime.pipeline.crop_filter import MAX_REGIONS, CropFilter
from lpr.runtime.pipeline.network import as_batch
from lpr.runtime.pipeline.preprocess import lay_out_strip, side_lengths, stretch
from lpr.runtime.text import fixed_length
from lpr.runtime.text.alphabet import Alphabet
from lpr.train.data.real import RealPlates
from lpr.train.data.synthetic.generator import Generator
from lpr.train.data.synthetic.occlusion import clutter, hide
from lpr.train.data.synthetic.sample import Sample, upright
from lpr.train.data.synthetic.signs import mirrored
from lpr.train.networks import PlateNetwork


@dataclass(frozen=True)
class _Mix:
    """The share of each kind of sample. The last four are only for a network that has flags."""

    decoys: float
    two_rows: float
    stacked: float = 0.0
    """Of real one-row plates, cut in two and stacked."""
    respelt: float = 0.0
    """Of real plates, with their characters in another order."""
    signs: float = 0.0
    hidden: float = 0.0
    cluttered: float = 0.0
    mirrored: float = 0.0


# The row detector sees what surrounds a plate, so it does most of the judging.
_FOR_ROWS = _Mix(0.08, 0.4, stacked=0.18, respelt=0.2, signs=0.11, hidden=0.3, cluttered=0.22)
_FOR_STRIPS = _Mix(0.02, 0.22, respelt=0.35, signs=0.06, hidden=0.07, cluttered=0.1, mirrored=0.012)
_FOR_FIXED_LENGTH = _Mix(0.01, 0.25)


@dataclass
class Batches:
    """Synthetic plates, real plates, signs and decoys, as one network's inputs and targets."""

    network: PlateNetwork
    generator: Generator
    real: RealPlates | None
    real_share: float
    size: int
    seed: int
    augment: bool = True
    """Without it, real crops are left as they are, and synthetic plates are clean and head on."""
    as_taken: float = 0.0
    """Of real crops, the share that keep their camera's own light, blur and angle."""

    def __getitem__(self, step: int) -> tuple[Array, Array, Array]:
        """Pictures, their targets padded with zeros, and each one's `is_plate` and `whole`."""
        rng = Random(f"{self.seed}/{step}")
        mix, example = {
            "east-quad": (_FOR_ROWS, self._crop),
            "ctc": (_FOR_STRIPS, self._strip),
            fixed_length.KIND: (_FOR_FIXED_LENGTH, self._whole),
        }[self.network.decoder]
        samples = [self._draw(rng, mix) for _ in range(self.size)]
        images, targets = zip(*[example(sample, rng) for sample in samples], strict=True)
        padded = np.zeros(
            (self.size, max(1, *map(len, targets)), *targets[0].shape[1:]), targets[0].dtype
        )
        for row, target in zip(padded, targets, strict=True):
            row[: len(target)] = target
        flags = np.array([(sample.is_plate, sample.whole) for sample in samples], np.float32)
        return as_batch(images), padded, flags

    def _draw(self, rng: Random, mix: _Mix) -> Sample:
        backdrops = self.generator.backdrops
        if rng.random() < mix.decoys:
            return self.generator.decoy(rng)
        if self.network.has_flags and rng.random() < mix.signs:
            return self.generator.sign(rng)
        sample = self._plate(rng, mix)
        while self.network.decoder == fixed_length.KIND and not fixed_length.fits(sample.text):
            sample = self._plate(rng, mix)
        if not (self.network.has_flags and self.augment and sample.text):
            return sample
        if (fate := rng.random()) < mix.hidden:
            return hide(sample, backdrops, rng)
        if fate > 1 - mix.mirrored:
            return mirrored(sample, rng)
        return clutter(sample, backdrops, rng) if rng.random() < mix.cluttered else sample

    def _plate(self, rng: Random, mix: _Mix) -> Sample:
        if self.real and rng.random() < self.real_share:
            if not self.augment:
                return self.real.pick(rng)
            if self.as_taken and rng.random() < self.as_taken:
                return self.real.as_taken(rng)
            return self.real.draw(rng, self.generator.backdrops, mix.stacked, mix.respelt)
        draw = self.generator.plate if self.augment else self.generator.clean_plate
        return draw(rng, mix.two_rows)

    def _crop(self, sample: Sample, _rng: Random) -> tuple[Grey, Array]:
        height, width = self.network.height, self.network.width
        scale = np.array([width / sample.image.shape[1], height / len(sample.image)], np.float32)
        return stretch(sample.image, height, width), sample.rows[:MAX_REGIONS] * scale

    def _strip(self, sample: Sample, rng: Random) -> tuple[Grey, Array]:
        rows = sample.rows
        if not sample.text:
            tall, wide = sample.image.shape
            x, y = wide * rng.uniform(0, 0.25), tall * rng.uniform(0.1, 0.35)
            rows = upright(x, y, wide - x, tall - y)
        quads = CropFilter().enlarge(_misplace(rows, rng) if self.augment else rows)
        strip, _ = lay_out_strip(sample.image, quads, self.network.height, self.network.width)
        return strip, self._encode(sample.text)

    def _whole(self, sample: Sample, _rng: Random) -> tuple[Grey, Array]:
        image = stretch(sample.image, self.network.height, self.network.width)
        return image, self._encode(sample.text.rjust(fixed_length.POSITIONS, "0"))

    def _encode(self, text: str) -> Array:
        return np.array(Alphabet(self.network.settings["alphabet"]).encode(text), np.int64)


def _misplace(rows: Quads, rng: Random) -> Quads:
    """Rows as a detector would give them: each end, edge and corner a little off."""
    moved = rows.copy()
    for quad in moved:
        unit = side_lengths(quad)[1] * rng.uniform(0.3, 1.3)
        left, right = (max(rng.gauss(0.04, 0.16), -0.3) for _ in range(2))
        if rng.random() < 0.12:  # out to the plate's border, or over an emblem
            left, right = left + rng.uniform(0, 0.7), right + rng.uniform(0, 0.7)
        top, bottom, lean, rise = (rng.gauss(0, 0.055) for _ in range(4))
        quad += unit * np.array(
            [
                [lean - left, -top - rise],
                [lean + right, -top + rise],
                [right - lean, bottom + rise],
                [-left - lean, bottom - rise],
            ]
        )
    return moved
