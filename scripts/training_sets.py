"""The public data sets behind the built-in weights, as label files that lpr-train reads.

The model card has each one's origin and licence. None of their pictures is part of the project.
"""

import csv
import subprocess
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
from set_readers import CROP_SETS, FRAME_SETS

from lpr.dataset.labels import LabelledCrop, LabelledFrame
from lpr.dataset.loading import load_frames
from lpr.runtime.io.images import load_bgr, load_grey
from lpr.runtime.pipeline.boxes import cover
from lpr.runtime.pipeline.crops import Pipeline
from lpr.runtime.pipeline.frames import detect, examine
from lpr.train.checkpoint import load_checkpoint
from lpr.train.eager import eager_pipeline

LEFT_OUT = {
    "pl-kaggle": "its author's terms appear to be non-commercial",
    "ar-fastplateocr": "its owner has taken the pictures out of the repository",
}
MOST_COPIES = 3
"""Of one plate number in a set, so that a parked car does not outweigh the rest."""
HELD_OUT = 12
"""One plate number in this many validates."""


@dataclass(frozen=True)
class TrainingSets:
    photographs: Path
    """The folder of crops-train.csv, frames-val.csv and the rest."""
    work: Path
    labellers: dict[str, Path]
    """By role, the checkpoints that find the rows of plates that have no text."""

    def checkout(self, repository: str, commit: str) -> Path:
        folder = self.work / "repos" / repository.replace("/", "+")
        if not folder.exists():
            subprocess.run(["git", "clone", f"https://github.com/{repository}", folder], check=True)
            subprocess.run(["git", "-C", folder, "checkout", commit], check=True)
        return folder

    def permitted(self, name: str) -> Path:
        """A copy of one of the photographs' label files, less what may not be trained on."""
        path = self.work / f"permitted-{name}.csv"
        if not path.exists():
            with (self.photographs / f"{name}.csv").open(encoding="utf-8") as file:
                rows = list(csv.DictReader(file))
            for row in rows:
                row["image_path"] = self.photographs.resolve() / row["image_path"]
            kept = [row for row in rows if row["source"] not in LEFT_OUT and not _is_chinese(row)]
            _write(path, ",".join(rows[0]), [row.values() for row in kept])
        return path

    def frames(self, name: str) -> Path:
        """The label file of a set of frames, written the first time that it is asked for."""
        path = self.work / f"frames-{name}.csv"
        if not path.exists():
            frames = list(FRAME_SETS[name](self))
            rows = [
                (frame.path, x0, y0, x1 - x0, y1 - y0, plate.text, name)
                for frame in frames
                for plate in frame.plates
                for x0, y0, x1, y1 in [plate.box]
                if min(x1 - x0, y1 - y0) >= 1
            ]
            rows += [(frame.path, "", "", "", "", "", name) for frame in frames if not frame.plates]
            _write(path, "image_path,x,y,w,h,plate_text,source", rows)
        return path

    def crops(self, name: str) -> tuple[Path, Path]:
        """Label files to train on and to validate on, with no plate number in both."""
        learn, held = (self.work / f"crops-{name}-{part}.csv" for part in ("train", "val"))
        if not held.exists():
            rows = [
                (self._crop_file(crop, name, i), crop.text, name)
                for i, crop in enumerate(self._fit_to_train_on(CROP_SETS[name](self)))
            ]
            for path, wanted in ((learn, False), (held, True)):
                part = [r for r in rows if (zlib.crc32(r[1].encode()) % HELD_OUT == 0) == wanted]
                _write(path, "image_path,plate_text,source", part)
        return learn, held

    def lettering(self, finder: Path) -> Path:
        """A label file of crops with no plate: real lettering that this finder takes for one."""
        path = self.work / "crops-lettering.csv"
        if not path.exists():
            pipeline = self._pipeline(plates=finder)
            frames = [f for n in ("signs-train", "openimages") for f in load_frames(self.frames(n))]
            crops = (crop for frame in frames for crop in _false_plates(frame, pipeline))
            rows = [(self._crop_file(crop, "lettering", i), "") for i, crop in enumerate(crops)]
            _write(path, "image_path,plate_text", rows)
        return path

    def _pipeline(self, **more: Path) -> Pipeline:
        paths = self.labellers | more
        return eager_pipeline({role: load_checkpoint(paths[role], role) for role in paths}, None)

    def _fit_to_train_on(self, crops: Iterable[LabelledCrop]) -> Iterator[LabelledCrop]:
        """Less the plate numbers that measure, and further copies of any other."""
        measuring = (*self.photographs.glob("*-test*.csv"), *self.photographs.glob("*-val*.csv"))
        copies = Counter[str]()
        for path in measuring:
            with path.open(encoding="utf-8") as file:
                copies.update({row["plate_text"]: MOST_COPIES for row in csv.DictReader(file)})
        for crop in crops:
            copies[crop.text] += 1
            if copies[crop.text] <= MOST_COPIES:
                yield crop

    def _crop_file(self, crop: LabelledCrop, name: str, number: int) -> Path:
        if crop.box is None:
            return crop.path
        path = self.work / "crops" / name / f"{number}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(path), crop.load())
        return path

    def model_labelled(self, crops: Iterable[LabelledCrop]) -> Iterator[LabelledCrop]:
        from model_labels import model_label

        return model_label(crops, self._pipeline())


def _write(path: Path, header: str, rows: Iterable[Iterable[object]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header.split(","), *rows])


def _is_chinese(row: dict[str, Any]) -> bool:
    """The Chilean set is mixed with Chinese plates of unknown origin. Only those are blue."""
    if row["source"] != "cl-zulou":
        return False
    blue, _, red = load_bgr(row["image_path"]).mean(axis=(0, 1))
    return blue - red > 12


def _false_plates(frame: LabelledFrame, pipeline: Pipeline) -> Iterator[LabelledCrop]:
    """Among vehicles, a blurred text or one with letters and digits may be a plate with no box."""
    image = load_grey(frame.path)
    found = [
        detection
        for detection in detect(pipeline, image)
        if not any(cover(detection.box, plate.box) for plate in frame.plates)
    ]
    for detection, read in zip(found, examine(pipeline, image, found), strict=True):
        if best := read and read.seen.reading.candidates[0]:
            a_word = best.probability > 0.2 and sum(map(str.isdigit, best.text)) < 2
            if a_word or not frame.plates:
                yield LabelledCrop(frame.path, "", box=detection.box)
