"""Label Studio's JSON, and its JSON-MIN for crops."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote

import msgspec

from lpr.dataset.formats.marks import (
    Annotated,
    Mark,
    MarkedFrame,
    as_crop,
    box_around,
    box_of_size,
    text_among,
    turned,
)
from lpr.dataset.formats.picture_index import PictureIndex
from lpr.runtime.errors import DataError
from lpr.runtime.io.images import SUFFIXES


class _Value(msgspec.Struct):
    """Lengths are percentages of the picture's."""

    x: float = 0.0
    y: float = 0.0
    width: float = 0.0
    height: float = 0.0
    rotation: float = 0.0
    points: list[tuple[float, float]] = []
    text: list[str] = []
    labels: list[str] = []
    rectanglelabels: list[str] = []
    polygonlabels: list[str] = []


class _Result(msgspec.Struct):
    """A region's outline, class and text may be three of these, with one id."""

    value: _Value = msgspec.field(default_factory=_Value)
    id: str = ""
    original_width: float = 0.0
    original_height: float = 0.0


class _Annotation(msgspec.Struct):
    result: list[_Result] = []
    was_cancelled: bool = False


def is_label_studio(fields: object) -> bool:
    return isinstance(fields, list) and bool(fields) and all(map(_picture_of, fields))


def _picture_of(task: object) -> str:
    """Its field has whatever name the project gave it."""
    data = task.get("data", task) if isinstance(task, dict) else None
    values = map(str, data.values()) if isinstance(data, dict) else ()
    return next((v for v in values if PurePosixPath(v).suffix.lower() in SUFFIXES), "")


def read_tasks(path: Path, tasks: list[dict[str, Any]], pictures: PictureIndex) -> list[Annotated]:
    labels: list[Annotated] = []
    for task in tasks:
        # Only the end of its URL is a path here.
        written = unquote(_picture_of(task)).rpartition("?d=")[2].lstrip("/")
        place, image = f"{path}, at {written}", pictures.find(str(path), path, written)
        if "data" in task:
            labels += _of_full_task(place, image, task)
        elif any(isinstance(value, list | dict) for value in task.values()):
            raise DataError(f"{place}: only texts are read from JSON-MIN; export it as JSON")
        elif typed := text_among({k: v for k, v in task.items() if v != _picture_of(task)}):
            labels += as_crop(place, image, typed)
    return labels


def _of_full_task(place: str, image: Path, task: dict[str, Any]) -> Sequence[Annotated]:
    """By its last annotation. A task with none, or that was skipped, has no label."""
    try:
        annotations = msgspec.convert(task.get("annotations", []), list[_Annotation], strict=False)
    except msgspec.ValidationError as error:
        raise DataError(f"{place}: not Label Studio's JSON ({error})") from error
    if not (done := [each for each in annotations if not each.was_cancelled]):
        return []
    regions = defaultdict(list)
    for i, result in enumerate(done[-1].result):
        regions[result.id or i].append(result)
    marks = [mark for results in regions.values() if (mark := _mark(place, results))]
    loose = [r for r in done[-1].result if not (r.value.width or r.value.points)]
    if not (typed := "".join(text for result in loose for text in result.value.text)):
        if loose and not marks:
            raise DataError(f"{place}: it has no rectangle, polygon or text")
        return [MarkedFrame(image, marks)]
    if len(marks) > 1:
        raise DataError(f"{place}: one text for several boxes; make its TextArea perRegion")
    if marks:
        return [MarkedFrame(image, [Mark(place, marks[0].box, marks[0].class_name, typed)])]
    return as_crop(place, image, typed)


def _mark(place: str, results: list[_Result]) -> Mark | None:
    if not (shape := next((r for r in results if r.value.width or r.value.points), None)):
        return None
    value, across, down = shape.value, shape.original_width / 100, shape.original_height / 100
    if value.points:
        box = box_around([v for x, y in value.points for v in (x * across, y * down)])
    else:
        corner = value.x * across, value.y * down
        size = value.width * across, value.height * down
        box = turned(box_of_size(*corner, *size), value.rotation, corner)
    values = [result.value for result in results]
    names = [name for v in values for name in v.labels + v.rectanglelabels + v.polygonlabels]
    return Mark(place, box, names[0] if names else "", "".join(t for v in values for t in v.text))
