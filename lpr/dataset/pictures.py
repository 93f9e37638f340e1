"""A set of crops or frames to read, with or without labels."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from random import Random
from typing import TypeVar

from lpr.dataset.labels import LabelledCrop
from lpr.dataset.loading import NoLabelsError, load_labels
from lpr.runtime.io.images import ImageLike, find_files, load_grey
from lpr.runtime.pipeline.crops import Pipeline
from lpr.runtime.pipeline.frames import read_frame
from lpr.runtime.results import Plate

T = TypeVar("T")


@dataclass(frozen=True)
class Picture:
    name: str
    """Relative to the folder or label file, so that it is the same on another machine."""
    image: ImageLike
    localised: bool
    """Known to be a plate's crop. Otherwise it is read as a frame, which suits either."""
    label: tuple[str, ...] | None = None
    """The texts that must be read; empty if there is no plate; None if they are not known."""


def open_pictures(
    path: Path, localised: bool = False, plate_classes: Collection[str] = ()
) -> list[Picture]:
    """Labelled crops or frames, or a folder of unlabelled pictures, which may be `localised`."""
    root = path if path.is_dir() else path.parent
    try:
        labels = load_labels(path, plate_classes)
    except NoLabelsError:
        return [Picture(_name(Path(file), root), file, localised) for file in find_files(path)]
    pictures = []
    for item in labels:
        name = _name(item.path, root)
        if isinstance(item, LabelledCrop):
            is_crop = localised or not (item.box or item.by_name)
            pictures.append(Picture(name, item.path, is_crop, (item.text,) if item.text else ()))
        else:
            texts = tuple(plate.text for plate in item.plates if plate.text)
            pictures.append(
                Picture(name, item.path, False, texts if texts or not item.plates else None)
            )
    return pictures


def _name(image: Path, root: Path) -> str:
    return (image.relative_to(root) if image.is_relative_to(root) else image).as_posix()


def read_pictures(
    pipeline: Pipeline, pictures: Sequence[Picture], top_k: int = 1
) -> Iterator[list[Plate]]:
    for localised, group in groupby(pictures, key=lambda picture: picture.localised):
        images = (load_grey(picture.image) for picture in group)
        if localised:
            yield from ([plate] if plate else [] for plate in pipeline.read(images, top_k))
        else:
            yield from (read_frame(pipeline, image, top_k) for image in images)


def at_most(pictures: Sequence[T], count: int) -> list[T]:
    """The same choice every time, spread over the whole set."""
    chosen = Random(0).sample(range(len(pictures)), min(count, len(pictures)))
    return [pictures[i] for i in sorted(chosen)]
