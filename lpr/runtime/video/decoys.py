"""Grilles, lamps and signs, which the detector offers at every look and the reader rejects."""

from collections.abc import Sequence
from dataclasses import dataclass

from lpr.runtime.pipeline.boxes import Box, cover, iou
from lpr.runtime.results import Detection

WEAK = 0.8
"""Nearly every box that turns out to be no plate scores less, and most plates score more."""
_SAME_BOX = 0.2
"""The IoU of one thing's boxes at two looks. It is low, since a grille moves with its car."""
_REST_SECONDS = 0.5
_SMALL = 60
"""In pixels across. A plate this small may be rejected at one look and read at the next."""


@dataclass
class _Decoy:
    box: Box
    read_at: float


class Decoys:
    """A weak box that held no plate is not read again for a while, unless its score rises."""

    def __init__(self) -> None:
        self._decoys: list[_Decoy] = []

    def without(self, detections: Sequence[Detection], clock: float) -> list[Detection]:
        self._decoys = [d for d in self._decoys if clock - d.read_at < _REST_SECONDS]
        kept = []
        for detection in detections:
            same = [decoy for decoy in self._decoys if iou(decoy.box, detection.box) > _SAME_BOX]
            if same and _may_be_decoy(detection):
                same[0].box = detection.box
            else:
                kept.append(detection)
        return kept

    def note(self, read: Sequence[Detection], plates: Sequence[Box], clock: float) -> None:
        self._decoys += [
            _Decoy(detection.box, clock)
            for detection in filter(_may_be_decoy, read)
            if not any(cover(detection.box, plate) for plate in plates)
        ]


def _may_be_decoy(detection: Detection) -> bool:
    return detection.score < WEAK and detection.box[2] - detection.box[0] > _SMALL
