"""Judging a network in training by how the whole pipeline reads real plates with it."""

from collections.abc import Sequence
from dataclasses import dataclass

from lpr.dataset.labels import LabelledCrop
from lpr.runtime.images import load_grey
from lpr.runtime.pipeline import Pipeline


@dataclass(frozen=True, order=True)
class Verdict:
    label_probability: float
    """The mean probability given to the label: less noisy than accuracy, for ranking."""
    accuracy: float

    def __str__(self) -> str:
        return f"accuracy {self.accuracy:.1%}, label probability {self.label_probability:.4f}"


def validate(pipeline: Pipeline, crops: Sequence[LabelledCrop]) -> Verdict:
    probability, right = 0.0, 0
    plates = pipeline.read((load_grey(crop.path) for crop in crops), top_k=3)
    for crop, plate in zip(crops, plates, strict=True):
        odds = {c.text: c.probability for c in plate.candidates} if plate else {"": 1.0}
        probability += odds.get(crop.text, 0.0)
        right += next(iter(odds)) == crop.text
    return Verdict(probability / len(crops), right / len(crops))
