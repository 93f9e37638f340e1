"""A reader for each public data set. The model card has their origins and licences."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING
from xml.etree import ElementTree

import cv2
import numpy as np

from lpr.dataset.labels import LabelledCrop, LabelledFrame, LabelledPlate, as_crops
from lpr.dataset.loading import load_frames
from lpr.runtime.io.csv_files import read_table
from lpr.runtime.io.images import find_files, load_grey
from lpr.runtime.text.alphabet import LATIN

if TYPE_CHECKING:
    from training_sets import TrainingSets

NARROWEST = 45
"""In pixels. Narrower plates are too blurred for a model to label."""
# A model's label that is not of its country's form is a misreading.
TURKISH_NUMBER = re.compile(r"\d\d([A-Z]\d{4,5}|[A-Z]{2}\d{3,4}|[A-Z]{3}\d{2,3})")
ROMANIAN_NUMBER = re.compile(r"(B\d{2,3}|[A-Z]{2}\d\d)[A-Z]{3}")
INDIAN_NUMBER = re.compile(r"[A-Z]{2}\d\d?[A-Z]{0,3}\d{1,4}")


def _plate_text(printed: str) -> str:
    return LATIN.normalise(printed)


def _of_form(form: re.Pattern[str], crops: Iterable[LabelledCrop]) -> Iterator[LabelledCrop]:
    return (crop for crop in crops if form.fullmatch(crop.text))


def _unread_plates(frames: Iterable[LabelledFrame]) -> Iterator[LabelledCrop]:
    for frame in frames:
        for plate in frame.plates:
            if not plate.text and plate.box[2] - plate.box[0] >= NARROWEST:
                yield LabelledCrop(frame.path, "", box=plate.box)


def _voc_boxes(annotation: Path) -> list[LabelledPlate]:
    sides = ("xmin", "ymin", "xmax", "ymax")
    return [
        LabelledPlate([float(box.findtext(side)) for side in sides], "")
        for box in ElementTree.parse(annotation).iter("bndbox")
    ]


def _thumbnail(path: Path) -> np.ndarray:
    return cv2.resize(load_grey(path), (12, 12), interpolation=cv2.INTER_AREA).astype(float)


def open_images_frames(sets: TrainingSets) -> Iterator[LabelledFrame]:
    """Less those of which frames-val.csv holds a smaller copy."""
    folder = sets.checkout("unknowncz/LP_recognition", "ecd2518") / "LP_Detection"
    held = np.array([_thumbnail(f.path) for f in load_frames(sets.photographs / "frames-val.csv")])
    for part in ("train", "valid"):
        for annotation in sorted((folder / f"{part}labels").glob("*.xml")):
            image = folder / part / f"{annotation.stem}.jpg"
            if image.exists() and np.abs(held - _thumbnail(image)).mean(axis=(1, 2)).min() > 4:
                yield LabelledFrame(image, _voc_boxes(annotation))


def green_parking_frames(sets: TrainingSets) -> Iterator[LabelledFrame]:
    """A motorcycle gate. Each line is a file, a count, x, y, width, height and the text."""
    folder = sets.checkout("daotrananhtuan09102002/CS231.M22.KHCL-Project", "d8cbe64")
    for line in (folder / "location.txt").read_text().splitlines():
        name, _, *box = line.split()[:6]
        x, y, w, h = map(int, box)
        plate = LabelledPlate((x, y, x + w, y + h), _plate_text("".join(line.split()[6:])))
        yield LabelledFrame(folder / "GreenParking" / name, [plate])


def _shop_signs(sets: TrainingSets) -> list[LabelledFrame]:
    folder = sets.checkout("vodailuong2510/SignBoard-Detection", "9cff2c8") / "data"
    return [LabelledFrame(Path(file), []) for file in find_files(folder)]


def indonesian_contest_crops(sets: TrainingSets) -> Iterator[LabelledCrop]:
    """Only to validate on, since they were given out to a contest's entrants."""
    repository = "ingwerludwig/AutomaticLicensePlateRecognition-SatriaData-BDC-Competition-2023"
    (table,) = sets.checkout(repository, "8fe79b1").rglob("DataTrain.csv")
    for _, row in read_table(table, ("vehicleregistrationplate", "nameoffile")):
        text = _plate_text(row["vehicleregistrationplate"])
        yield LabelledCrop(table.with_suffix("") / row["nameoffile"], text)


def open_images_crops(sets: TrainingSets) -> Iterator[LabelledCrop]:
    return sets.model_labelled(_unread_plates(load_frames(sets.frames("openimages"))))


def romanian_crops(sets: TrainingSets) -> Iterator[LabelledCrop]:
    frames = load_frames(sets.photographs / "frames-train.csv")
    return sets.model_labelled(_unread_plates(f for f in frames if f.source.startswith("ro-")))


def green_parking_crops(sets: TrainingSets) -> list[LabelledCrop]:
    return as_crops(list(green_parking_frames(sets)))


def american_crops(sets: TrainingSets) -> Iterator[LabelledCrop]:
    folder = sets.checkout("andreasparas1/plate-classification", "99d3c2b") / "plates"
    return sets.model_labelled(LabelledCrop(Path(file), "") for file in find_files(folder))


def european_crops(sets: TrainingSets) -> Iterator[LabelledCrop]:
    folder = sets.checkout("yunchuan-zhou/Car-Plate-Recognition", "31e0f98") / "dataset_final"
    for file in map(Path, find_files(folder)):
        yield LabelledCrop(
            file, _plate_text(re.sub(r"[_(].*", "", file.stem))
        )  # less a copy's mark


def brazilian_crops(sets: TrainingSets) -> Iterator[LabelledCrop]:
    folder = sets.checkout("daniellyqueiroz/IA-classificacao-placas-veiculos", "b9b2c36")
    for file in map(Path, find_files(folder / "Placas")):
        if printed := re.search(r"[A-Z]{3}-\d{4}", file.name):
            yield LabelledCrop(file, _plate_text(printed[0]))


def turkish_crops(sets: TrainingSets) -> Iterator[LabelledCrop]:
    """Less OpenALPR's eu-* files and screenshots of unknown origin. A few are named by number."""
    folder = sets.checkout("muratlutfigoncu/turkish-license-plate-detector", "036ecf2")
    files = list(map(Path, find_files(folder / "positive_images")))
    yield from _of_form(TURKISH_NUMBER, (LabelledCrop(file, file.stem) for file in files))
    unread = (LabelledCrop(file, "") for file in files if file.name.startswith(("IMG_", "new_")))
    yield from _of_form(TURKISH_NUMBER, sets.model_labelled(unread))


def indian_crops(sets: TrainingSets) -> Iterator[LabelledCrop]:
    """Only to validate on, since they were gathered from the web on unknown terms."""
    folder = sets.checkout("NanoNets/nanonets-ocr-sample-python", "b38d456")
    frames = (
        LabelledFrame(folder / "images" / f"{annotation.stem}.jpg", _voc_boxes(annotation))
        for annotation in sorted((folder / "annotations" / "xmls").glob("*.xml"))
        if annotation.stem != "119"  # a GIF, in spite of its name
    )
    return _of_form(INDIAN_NUMBER, sets.model_labelled(_unread_plates(frames)))


def romanian_dashcam_crops(sets: TrainingSets) -> Iterator[LabelledCrop]:
    """The frames of romanian_crops at their full size, where more plates can be labelled."""
    folder = sets.checkout("RobertLucian/license-plate-dataset", "f00f309") / "dataset"
    frames = (
        LabelledFrame(boxes.parent.with_name("images") / f"{boxes.stem}.jpg", _voc_boxes(boxes))
        for boxes in sorted(folder.glob("*/annots/*.xml"))
    )
    return _of_form(ROMANIAN_NUMBER, sets.model_labelled(_unread_plates(frames)))


FRAME_SETS: dict[str, Callable[[TrainingSets], Iterable[LabelledFrame]]] = {
    "openimages": open_images_frames,
    # One camera's view, so a few hundred frames teach all that it can.
    "vn-greenparking": lambda sets: list(green_parking_frames(sets))[::5],
    "home-val": lambda sets: (
        frame
        for frame in load_frames(sets.photographs.resolve() / "frames-val.csv")
        if frame.source.startswith(("my", "sg"))
    ),
    "signs-train": lambda sets: _shop_signs(sets)[:150],
    "signs-val": lambda sets: _shop_signs(sets)[150:],
}
CROP_SETS: dict[str, Callable[[TrainingSets], Iterable[LabelledCrop]]] = {
    "vn-greenparking": green_parking_crops,
    "eu-kaggle": european_crops,
    "br-queiroz": brazilian_crops,
    "id-contest": indonesian_contest_crops,
    "us-kaggle": american_crops,
    "openimages": open_images_crops,
    "ro-robertlucian": romanian_crops,
    "tr-goncu": turkish_crops,
    "ro-dashcam": romanian_dashcam_crops,
    "in-dataturks": indian_crops,
}
