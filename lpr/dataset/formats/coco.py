"""COCO's JSON."""

from pathlib import Path
from typing import Any

import msgspec

from lpr.dataset.formats.marks import (
    Mark,
    MarkedFrame,
    box_of_size,
    check_size,
    numbers,
    text_among,
    turned,
)
from lpr.dataset.formats.picture_index import PictureIndex
from lpr.runtime.errors import DataError
from lpr.runtime.pipeline.boxes import centre

_Id = int | str


class _Image(msgspec.Struct):
    id: _Id
    file_name: str
    width: float | None = None
    height: float | None = None


class _Category(msgspec.Struct):
    id: _Id
    name: str


class _Annotation(msgspec.Struct):
    image_id: _Id
    bbox: tuple[float, float, float, float]
    category_id: _Id = ""
    attributes: dict[str, Any] = {}


class _File(msgspec.Struct):
    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category] = []


def is_coco(fields: object) -> bool:
    return isinstance(fields, dict) and "images" in fields and "annotations" in fields


def read_coco(path: Path, fields: Any, pictures: PictureIndex) -> list[MarkedFrame]:
    try:
        file = msgspec.convert(fields, _File, strict=False)
    except msgspec.ValidationError as error:
        raise DataError(f"{path}: not valid COCO ({error})") from error
    names = {str(category.id): category.name for category in file.categories}
    frames = {}
    for image in file.images:
        if str(image.id) in frames:
            raise DataError(f"{path}: two images have the id {image.id}")
        frames[str(image.id)] = frame = MarkedFrame(pictures.find(str(path), path, image.file_name))
        check_size(str(path), frame.path, [image.width, image.height])
    for i, (annotation, raw) in enumerate(
        zip(file.annotations, fields["annotations"], strict=True)
    ):
        place, category = f"{path}, at annotations[{i}]", str(annotation.category_id)
        if str(annotation.image_id) not in frames:
            raise DataError(f"{place}: no image has the id {annotation.image_id}")
        # CVAT gives a turned box as it was before the turn.
        *sizes, turn = numbers(place, [*annotation.bbox, annotation.attributes.get("rotation", 0)])
        box, text = box_of_size(*sizes), text_among(raw | annotation.attributes)
        mark = Mark(place, turned(box, turn, centre(box)), names.get(category, category), text)
        frames[str(annotation.image_id)].marks.append(mark)
    return list(frames.values())
