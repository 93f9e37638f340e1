"""What --save-crops keeps of a frame: the plates that were read, and those that were only found."""

from collections.abc import Sequence

from lpr.runtime.io.crop_writer import Draft
from lpr.runtime.pipeline.boxes import cover
from lpr.runtime.results import Detection, Plate

_LIKELY = 0.6
"""The finder's score from which a box that was not read is worth a person's look."""
_MOST_UNREAD = 3
"""In a frame. More are a fence or a grille."""
_SAME_PLATE = 0.3
"""The share of the smaller of two boxes that is in the other."""


def drafts_of(plates: Sequence[Plate]) -> list[Draft]:
    return [Draft(plate.text, plate.confidence, plate.box) for plate in plates]


def unread_among(detections: Sequence[Detection], known: Sequence[Draft]) -> list[Draft]:
    """The likely detections that are not at a `known` place. Give the best first."""
    unread: list[Draft] = []
    for detection in detections:
        if detection.score >= _LIKELY and is_apart(Draft(box=detection.box), [*known, *unread]):
            unread.append(Draft(box=detection.box))
    return unread[:_MOST_UNREAD]


def is_apart(draft: Draft, others: Sequence[Draft]) -> bool:
    boxes = (other.box for other in others)
    return not any(draft.box and box and cover(draft.box, box) >= _SAME_PLATE for box in boxes)
