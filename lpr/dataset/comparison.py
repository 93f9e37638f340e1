"""Two sets of reads of the same crops: does the second read worse than the first?"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from lpr.dataset.crops import Crop, pictures
from lpr.runtime.decoder import CLEAR
from lpr.runtime.pipeline import Pipeline

MAX_DROP = 0.5
"""In points of whole-plate accuracy."""
_Z = 1.645


@dataclass(frozen=True)
class Read:
    """What parity needs of a plate. No plate: no text and no box."""

    text: str = ""
    confidence: float = 0.0
    box: Sequence[int] | None = None


def read_all(pipeline: Pipeline, crops: Sequence[Crop]) -> list[Read]:
    plates = pipeline.read(pictures(crops))
    return [Read(plate.text, plate.confidence, plate.box) if plate else Read() for plate in plates]


@dataclass(frozen=True)
class Disagreement:
    image: str
    label: str | None
    reference: str
    read: str


@dataclass(frozen=True)
class Comparison:
    """Shares run from 0 to 1; `drop` and `noise` are in points. Accuracies need labels."""

    passed: bool
    images: int
    identical: float
    reference_accuracy: float | None
    accuracy: float | None
    drop: float
    noise: float
    box_iou: float
    disagreements: list[Disagreement]


def box_iou(a: Sequence[int] | None, b: Sequence[int] | None) -> float:
    if a is None or b is None:
        return float(a is b)
    shared = max(min(a[2], b[2]) - max(a[0], b[0]), 0) * max(min(a[3], b[3]) - max(a[1], b[1]), 0)
    union = sum((box[2] - box[0]) * (box[3] - box[1]) for box in (a, b)) - shared
    return shared / union if union > 0 else float(tuple(a) == tuple(b))


def _cost(label: str | None, reference: Read, read: Read) -> float:
    """The plates lost by one changed read: 1, 0 or -1 with a label.

    Without one: a reference that is right with probability p leaves at most 1 - p to another text.
    """
    if label is not None:
        return (reference.text == label) - (read.text == label)
    return max(2 * (reference if reference.text else read).confidence - 1, 0.0)


def compare(
    crops: Sequence[Crop],
    references: Sequence[Read],
    reads: Sequence[Read],
    max_drop: float = MAX_DROP,
) -> Comparison:
    """It passes if the drop is within `max_drop` plus noise.

    Any rounding tips some near-ties, either way. The noise is what such chance flips could add up
    to (one-sided, 95%), counted only where the reference was unsure.
    """
    both = list(zip(crops, references, reads, strict=True))
    changed = [(crop, old, new) for crop, old, new in both if old.text != new.text]
    costs = [(_cost(crop.label, old, new), old.confidence) for crop, old, new in changed]
    drop = 100 * sum(cost for cost, _ in costs) / len(both)
    noise = 100 * _Z * math.sqrt(sum(cost**2 for cost, p in costs if p < CLEAR)) / len(both)

    def accuracy(found: Sequence[Read]) -> float | None:
        if crops[0].label is None:
            return None
        return sum(crop.label == read.text for crop, read in zip(crops, found, strict=True)) / len(
            both
        )

    return Comparison(
        passed=drop <= max_drop + noise,
        images=len(both),
        identical=1 - len(changed) / len(both),
        reference_accuracy=accuracy(references),
        accuracy=accuracy(reads),
        drop=drop,
        noise=noise,
        box_iou=sum(box_iou(old.box, new.box) for _, old, new in both) / len(both),
        disagreements=[
            Disagreement(c.name, c.label, old.text, new.text) for c, old, new in changed
        ],
    )
