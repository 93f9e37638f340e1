"""Real pictures that are not a plate's crop: backgrounds and decoys for training."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from random import Random

from lpr.dataset.loading import load_frames
from lpr.dataset.pictures import at_most
from lpr.runtime.arrays import Grey
from lpr.runtime.io.images import load_grey
from lpr.runtime.pipeline.boxes import Box, centre, cover
from lpr.runtime.pipeline.preprocess import stretch

_FRAMES = 2000
_PER_FRAME = 6
_SIZE = (80, 160)


def load_patches(path: Path, plate_classes: Sequence[str] = ()) -> list[Grey]:
    """Parts of labelled frames, and whole frames in which every plate is small."""
    rng, patches = Random(0), []
    for scene in at_most(load_frames(path, plate_classes), _FRAMES):
        image, boxes = load_grey(scene.path), [plate.box for plate in scene.plates]
        found = list(islice(patches_near(image, boxes, rng), _PER_FRAME))
        if all(box[2] - box[0] < image.shape[1] / 8 for box in boxes):
            found.append(image)
        patches += [stretch(patch, *_SIZE) for patch in found]
    return patches


def patches_near(image: Grey, boxes: Sequence[Box], rng: Random) -> Iterator[Grey]:
    """Near a plate but touching none: bumpers, grilles, and often the emblem just above."""
    for _ in range(10 * _PER_FRAME):
        box = rng.choice(boxes or [(image.shape[1] / 2, len(image) / 2) * 2])
        (x, y), unit = centre(box), max(box[2] - box[0], 30)
        if rng.random() < 0.5:
            x, y = rng.gauss(x, unit / 8), box[1] - unit * rng.uniform(0.2, 0.9)
        else:
            x, y = rng.gauss(x, 1.3 * unit), rng.gauss(y, unit)
        half = unit * rng.uniform(0.3, 0.9)
        x0, y0, x1, y1 = place = [
            round(v) for v in (x - half, y - half / 2, x + half, y + half / 2)
        ]
        inside = min(x0, y0) >= 0 and x1 <= image.shape[1] and y1 <= len(image)
        if inside and not any(cover(place, other) for other in boxes):
            yield image[y0:y1, x0:x1]
