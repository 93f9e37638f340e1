"""Hard examples for the plate finder: the parts of its training frames that it gets wrong."""

import csv
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import cv2

from lpr.dataset.loading import load_frames
from lpr.runtime.arrays import Grey
from lpr.runtime.io.images import load_grey
from lpr.runtime.pipeline.boxes import Box, area, centre, clipped, cover, iou, shifted
from lpr.runtime.pipeline.crops import Pipeline
from lpr.runtime.pipeline.frames import detect, read_detections
from lpr.runtime.pipeline.preprocess import shrink
from lpr.train.checkpoint import load_checkpoint
from lpr.train.data.scenes import NARROWEST, PATCH
from lpr.train.eager import eager_pipeline

LONGEST_SIDE = 640
"""A frame of this size goes onto the canvas as it is, so its parts keep their scale."""
FOUND_WELL = 0.85
"""A plate whose best box scores less counts as a mistake too."""
_ROOM = 0.65
"""Of a training patch's size, on each side of a mistake."""


def mistakes_of(checkpoints: Mapping[str, Path], label_files: Sequence[Path], out: Path) -> Path:
    """Writes a small frame around each mistake into the folder `out`, and gives its label file."""
    if (labels := out / "labels.csv").exists():
        return labels
    out.mkdir(exist_ok=True)
    networks = {role: load_checkpoint(path, role) for role, path in checkpoints.items()}
    pipeline, rows = eager_pipeline(networks, None), []
    for frame in (frame for path in label_files for frame in load_frames(path)):
        full = load_grey(frame.path)
        image = shrink(full, LONGEST_SIDE)
        boxes = [[v * len(image) / len(full) for v in plate.box] for plate in frame.plates]
        for x, y in map(centre, _mistakes(pipeline, image, boxes)):
            dy, dx = (_ROOM * side for side in PATCH)
            x0, y0, x1, y1 = clipped((x - dx, y - dy, x + dx, y + dy), image.shape)
            name, part = f"{len(rows)}.png", image[y0:y1, x0:x1]
            cv2.imwrite(str(out / name), part)
            inside = (clipped(shifted(box, -x0, -y0), part.shape) for box in boxes)
            plates = [(name, a, b, c - a, d - b, "") for a, b, c, d in filter(area, inside)]
            rows += plates or [(name, "", "", "", "", "")]
    with labels.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("image_path", "x", "y", "w", "h", "plate_text"), *rows])
    return labels


def _mistakes(pipeline: Pipeline, image: Grey, boxes: Sequence[Box]) -> Iterator[Box]:
    """Plates that it misses, and one false box. A box that reads as a plate may lack a label."""
    found = detect(pipeline, image)
    for box in boxes:
        best = max((d.score for d in found if iou(d.box, box) >= 0.5), default=0)
        if best < FOUND_WELL and NARROWEST < box[2] - box[0] < PATCH[0]:
            yield box
    false = [d for d in found if not any(cover(d.box, box) for box in boxes)]
    small = [d for d in false if 2 * NARROWEST < d.box[2] - d.box[0] < PATCH[1]]
    if small and not read_detections(pipeline, image, false):
        yield small[0].box
