"""Labelled plate crops and labelled frames."""

import logging
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from lpr.runtime.arrays import Array
from lpr.runtime.errors import DataError
from lpr.runtime.io.images import load_bgr, load_grey
from lpr.runtime.pipeline.boxes import Box, cut_out

T = TypeVar("T")
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class LabelledCrop:
    path: Path
    text: str
    """Empty for a picture with no plate in it."""
    rows: int | None = None
    source: str = ""
    box: Box | None = None
    """Where the plate is, if `path` is a whole frame."""
    by_name: bool = False
    """The text is the file's name, which does not say whether the picture is a crop or a frame."""

    def load(self, colour: bool = False) -> Array:
        """In grey, or else in BGR."""
        image = load_bgr(self.path) if colour else load_grey(self.path)
        if self.box is None:
            return image
        if not (crop := cut_out(image, self.box)).size:
            raise DataError(f"{self.path}: the box of {self.text} is outside the picture")
        return crop.copy()


@dataclass(frozen=True)
class LabelledPlate:
    box: Box
    text: str
    """Empty where it is not known."""


@dataclass(frozen=True)
class LabelledFrame:
    path: Path
    plates: list[LabelledPlate]
    source: str = ""


Labelled = LabelledCrop | LabelledFrame


def as_crops(labels: Sequence[Labelled]) -> list[LabelledCrop]:
    """Crops as they are, and from frames each plate whose text is known."""
    crops, unknown = [], 0
    for label in labels:
        if isinstance(label, LabelledCrop):
            crops.append(label)
            continue
        known = [plate for plate in label.plates if plate.text]
        crops += [LabelledCrop(label.path, p.text, None, label.source, p.box) for p in known]
        unknown += len(label.plates) - len(known)
    if unknown:
        log.warning("%d boxes have no text, and are left out", unknown)
    return crops


def hold_out(items: Sequence[T], number_of: Callable[[T], str]) -> tuple[list[T], list[T]]:
    """Items to train on and 15% to validate on, with no plate number on both sides."""
    numbers = sorted(set(map(number_of, items)), key=lambda text: (zlib.crc32(text.encode()), text))
    if len(numbers) < 2:
        raise DataError("at least two different plates are needed, to hold one out")
    held = set(numbers[: max(round(0.15 * len(numbers)), 1)])
    kept = [item for item in items if number_of(item) not in held]
    return kept, [item for item in items if number_of(item) in held]
