"""The pictures that calibrate a network, as the production preprocessing presents them."""

from collections.abc import Sequence
from functools import cache
from random import Random

import numpy as np

from lpr.dataset.crops import Crop, pictures
from lpr.runtime.arrays import Array
from lpr.runtime.errors import DataError
from lpr.runtime.pipeline import Pipeline, Run
from lpr.train.synthetic.backdrops import Backdrops
from lpr.train.synthetic.generator import Generator
from lpr.train.synthetic.lettering import Lettering

CALIBRATION_CROPS = 256


@cache
def synthetic_crops() -> list[Crop]:
    """The default calibration set. It uses no fonts, so every machine draws the same plates."""
    generator, rng = Generator(Lettering(font_folders=()), Backdrops()), Random(0)
    plates = [generator.plate(rng) for _ in range(CALIBRATION_CROPS)]
    return [Crop(f"synthetic/{i}", plate.image, plate.text) for i, plate in enumerate(plates)]


def network_inputs(pipeline: Pipeline, crops: Sequence[Crop]) -> dict[str, Array]:
    """What each network is given while `pipeline` reads the crops, by role."""
    seen: dict[str, list[Array]] = {"rows": [], "recognizer": []}

    def record(role: str, run: Run) -> Run:
        def recorded(images: Array) -> Array:
            seen[role].append(images)
            return run(images)

        return recorded

    list(pipeline.wrapped(record).read(pictures(crops)))
    if not seen["recognizer"]:
        raise DataError(
            "the row detector finds no text in any calibration picture; give plate crops"
        )
    return {role: np.concatenate(batches) for role, batches in seen.items()}
