"""Labels in XML: Pascal VOC's file for each picture, and CVAT's for a whole task."""

import re
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from lpr.dataset.formats.marks import (
    Annotated,
    Mark,
    MarkedFrame,
    UnknownFormatError,
    as_crop,
    box_around,
    check_size,
    numbers,
    text_among,
    turned,
)
from lpr.dataset.formats.picture_index import PictureIndex
from lpr.runtime.errors import DataError
from lpr.runtime.pipeline.boxes import centre


def read_xml(path: Path, pictures: PictureIndex) -> list[Annotated]:
    try:
        root = ElementTree.parse(path).getroot()
    except (OSError, ElementTree.ParseError, LookupError, ValueError) as error:
        raise DataError(f"{path}: not valid XML ({error})") from error
    if root.tag == "annotation":
        return [_voc(path, root, pictures)]
    if root.tag != "annotations":
        raise UnknownFormatError(f"{path}: neither Pascal VOC's XML nor CVAT's")
    if root.find("track") is not None:
        raise DataError(f"{path}: it has tracks in a video; export it as CVAT for images")
    if root.find("image") is None:
        raise DataError(f"{path}: no <image> is annotated in it")
    return [label for image in root.iterfind("image") for label in _cvat(path, image, pictures)]


def _voc(path: Path, root: Element, pictures: PictureIndex) -> MarkedFrame:
    """Files are often renamed in pairs, so the file's own name comes before the one inside."""
    place, written = str(path), root.findtext("filename", "").strip()
    image = pictures.with_name_of(path) or pictures.find(place, path, written or path.stem)
    check_size(place, image, [root.findtext(f"size/{side}") for side in ("width", "height")])
    marks = []
    for thing in root.iterfind("object"):
        sides = (thing.findtext(f"bndbox/{side}") for side in ("xmin", "ymin", "xmax", "ymax"))
        attributes = {child.tag: (child.text or "").strip() for child in thing} | {
            each.findtext("name", ""): each.findtext("value", "")
            for each in thing.iter("attribute")
        }
        box = tuple(numbers(place, sides))
        marks.append(Mark(place, box, thing.findtext("name", "").strip(), text_among(attributes)))
    return MarkedFrame(image, marks)


def _cvat(path: Path, element: Element, pictures: PictureIndex) -> Sequence[Annotated]:
    """A picture that has no shape, but a tag with a text, is a crop."""
    place = f"{path}, at {element.get('name')}"
    image = pictures.find(str(path), path, element.get("name", ""))
    shapes = [shape for shape in element if shape.tag != "tag"]
    if not shapes and (typed := "".join(map(_text_of, element))):
        return as_crop(place, image, typed)
    check_size(place, image, [element.get("width"), element.get("height")])
    return [MarkedFrame(image, [_shape(place, shape) for shape in shapes])]


def _text_of(shape: Element) -> str:
    return text_among({each.get("name", ""): each.text for each in shape.iterfind("attribute")})


def _shape(place: str, shape: Element) -> Mark:
    if shape.tag == "box":
        *sides, turn = map(shape.get, ("xtl", "ytl", "xbr", "ybr", "rotation"))
        *box, degrees = numbers(place, [*sides, turn or 0])
        upright = turned(tuple(box), degrees, centre(box))
    elif shape.tag in ("polygon", "polyline", "points"):
        values = numbers(place, re.split("[,;]", shape.get("points", "")))
        if len(values) % 2:
            raise DataError(f"{place}: a <{shape.tag}> has an x with no y")
        upright = box_around(values)
    else:
        raise DataError(f"{place}: a <{shape.tag}> is not read; draw boxes or polygons")
    return Mark(place, upright, shape.get("label", ""), _text_of(shape))
