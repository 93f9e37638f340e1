"""Judging a network in training on real pictures, through the production pipeline."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lpr.dataset.labels import LabelledCrop, LabelledFrame
from lpr.runtime.boxes import iou
from lpr.runtime.finder import find_plates
from lpr.runtime.images import load_grey
from lpr.runtime.pipeline import Network, Pipeline


@dataclass(frozen=True, order=True)
class Verdict:
    score: float
    """What ranks checkpoints."""
    summary: str


def judge_reads(pipeline: Pipeline, crops: Sequence[LabelledCrop]) -> Verdict:
    """By the mean probability given to the label, which is less noisy than accuracy."""
    probability, right = 0.0, 0
    plates = pipeline.read((crop.load() for crop in crops), top_k=3)
    for crop, plate in zip(crops, plates, strict=True):
        odds = {c.text: c.probability for c in plate.candidates} if plate else {"": 1.0}
        probability += odds.get(crop.text, 0.0) / len(crops)
        right += next(iter(odds)) == crop.text
    return Verdict(
        probability, f"accuracy {right / len(crops):.1%}, label probability {probability:.4f}"
    )


def judge_boxes(finder: Network, frames: Sequence[LabelledFrame]) -> Verdict:
    """By average precision at an IoU of 0.5."""
    hits = []
    for frame in frames:
        missing = [plate.box for plate in frame.plates]
        for detection in find_plates(finder, load_grey(frame.path)):
            match = next((box for box in missing if iou(box, detection.box) >= 0.5), None)
            hits.append((detection.score, match is not None))
            missing = [box for box in missing if box is not match]
    right = np.array([hit for _, hit in sorted(hits, reverse=True)], bool)
    plates = max(sum(len(frame.plates) for frame in frames), 1)
    precision = float((right.cumsum() / np.arange(1, len(right) + 1))[right].sum() / plates)
    return Verdict(
        precision, f"recall {right.sum() / plates:.1%}, average precision {precision:.4f}"
    )
