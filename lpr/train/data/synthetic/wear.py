"""What years on the road do to a plate: worn paint, grime, and the bumper's curve."""

from dataclasses import replace
from random import Random

import cv2
import numpy as np

from lpr.runtime.arrays import Array
from lpr.train.data.synthetic.camera import noise, text_height
from lpr.train.data.synthetic.sample import Sample


def _blotches(shape: tuple[int, ...], size: float, rng: Random) -> Array:
    """Smooth noise, with features about `size` pixels across."""
    knots = noise((round(shape[0] / size) + 2, round(shape[1] / size) + 2), rng)
    return cv2.resize(knots, shape[::-1], interpolation=cv2.INTER_CUBIC)


def weathered(plate: Sample, rng: Random) -> Sample:
    """Most plates come back as they are."""
    image, tall = plate.image, text_height(plate.rows)
    if rng.random() < 0.14:
        # Paint wears off raised characters in patches. Their edges still catch the light.
        ground = np.float32(np.median(image))
        ink = image - ground
        patches = _blotches(image.shape, tall * rng.uniform(0.1, 1.2), rng)
        left = np.clip(rng.uniform(0.5, 1.3) + patches * rng.uniform(0.2, 0.6), 0.15, 1)
        relief = ink - np.roll(ink, (rng.choice((1, 2)), rng.randint(-2, 2)), axis=(0, 1))
        image = ground + ink * left + relief * rng.uniform(-0.3, 0.3)
    if rng.random() < 0.14:
        grime = _blotches(image.shape, tall * rng.uniform(0.06, 0.8), rng)
        depth = np.clip((grime - rng.uniform(-0.5, 1.5)) * rng.uniform(0.1, 0.5), 0, 0.7)
        image = image + (rng.uniform(40, 170) - image) * depth
    if rng.random() < 0.08:
        xs, ys = np.meshgrid(*(np.arange(side, dtype=np.float32) for side in image.shape[::-1]))
        bow = ((2 * xs / image.shape[1] - 1) ** 2 - 0.3) * tall * rng.uniform(-0.3, 0.3)
        image = cv2.remap(image, xs, ys + bow, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return replace(plate, image=np.clip(image, 0, 255).astype(np.uint8))
