"""The training data as one small folder, which can be taken to the machine that has the GPU."""

import csv
import math
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

import cv2

from lpr.dataset.loading import load_crops, load_frames
from lpr.runtime.arrays import Grey
from lpr.runtime.io.images import load_grey
from lpr.runtime.pipeline.preprocess import shrink

CROP_PIXELS = 13_000
"""The rows of a crop this large are taller than any network sees them."""
FRAME_SIDE = 704
"""The finder's canvas is about this wide."""


def pack_crops(label_files: Sequence[Path], folder: Path) -> None:
    rows = []
    for i, crop in enumerate(crop for path in label_files for crop in load_crops(path)):
        image = crop.load()
        image = shrink(image, round(max(image.shape) * math.sqrt(CROP_PIXELS / image.size)))
        rows.append((_saved(image, folder, i, 88), crop.text, crop.rows or "", crop.source))
    _write(folder, "image_path,plate_text,rows,source", rows)


def pack_frames(label_files: Sequence[Path], folder: Path) -> None:
    rows: list[tuple[object, ...]] = []
    for i, frame in enumerate(frame for path in label_files for frame in load_frames(path)):
        full = load_grey(frame.path)
        image = shrink(full, FRAME_SIDE)
        name, scale = _saved(image, folder, i, 72), len(image) / len(full)
        boxes = [[scale * v for v in plate.box] for plate in frame.plates]
        places = [(x0, y0, x1 - x0, y1 - y0) for x0, y0, x1, y1 in boxes if y1 - y0 >= 1 <= x1 - x0]
        rows += [(name, *place, "", frame.source) for place in places or [("",) * 4]]
    _write(folder, "image_path,x,y,w,h,plate_text,source", rows)


def pack_fonts(font_folders: Sequence[Path], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for path in (path for source in font_folders for path in source.rglob("*")):
        if path.suffix in (".ttf", ".otf", ".woff"):
            shutil.copy(path, folder)


def _saved(image: Grey, folder: Path, number: int, quality: int) -> str:
    folder.mkdir(parents=True, exist_ok=True)
    options = [cv2.IMWRITE_JPEG_QUALITY, quality, cv2.IMWRITE_JPEG_OPTIMIZE, 1]
    cv2.imwrite(str(folder / f"{number}.jpg"), image, options)
    return f"{number}.jpg"


def _write(folder: Path, header: str, rows: Iterable[Iterable[object]]) -> None:
    with (folder / "labels.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header.split(","), *rows])
