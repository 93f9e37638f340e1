"""A set of plate crops to read, with or without labels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

from lpr.dataset.labels import load_crops
from lpr.runtime.arrays import Grey
from lpr.runtime.images import ImageLike, find_images, load_grey


@dataclass(frozen=True)
class Crop:
    name: str
    """Relative to the folder or label file, so that it is the same on another machine."""
    image: ImageLike
    label: str | None = None


def open_crops(path: Path) -> list[Crop]:
    """A label file, or a folder of unlabelled pictures."""
    if not path.is_dir():
        return [
            Crop(_name(crop.path, path.parent), crop.path, crop.text) for crop in load_crops(path)
        ]
    return [Crop(_name(Path(image), path), image) for image in find_images(path)]


def _name(image: Path, root: Path) -> str:
    return (image.relative_to(root) if image.is_relative_to(root) else image).as_posix()


def pictures(crops: Sequence[Crop]) -> Iterator[Grey]:
    return (load_grey(crop.image) for crop in crops)


def at_most(crops: Sequence[Crop], count: int) -> list[Crop]:
    """The same choice every time, spread over the whole set."""
    chosen = Random(0).sample(range(len(crops)), min(count, len(crops)))
    return [crops[i] for i in sorted(chosen)]
