import json

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import SAMPLE, SAMPLES, run

from lpr import ImageError
from lpr.runtime.cli.read import main
from lpr.runtime.io.images import load_grey
from lpr.runtime.pipeline import frames
from lpr.runtime.pipeline.boxes import grown, iou
from lpr.runtime.pipeline.detector import find_plates
from lpr.runtime.pipeline.network import Network
from lpr.runtime.results import Detection

THREE = [("WXY 1234", 130, 100, 110), ("JJJ 8888", 480, 120, 80), ("BKV 7305", 320, 300, 170)]


def bright_blobs(canvases):
    """A perfect finder, for plates that are white rectangles."""
    maps = np.zeros((len(canvases), 120, 160, 9), "float32")
    for canvas, cells in zip(canvases, maps, strict=True):
        for x, y, w, h, _ in cv2.connectedComponentsWithStats((canvas > 190).astype("uint8"))[2][
            1:
        ]:
            if 16 <= w <= 180:
                row, column = (y + h // 2) // 4, (x + w // 2) // 4
                corners = np.array([[x, y], [x + w, y], [x + w, y + h], [x, y + h]])
                cells[row, column] = [1, *(corners - [4 * column + 2, 4 * row + 2]).ravel()]
    return maps


@given(st.integers(200, 4200), st.integers(200, 2400), *[st.floats(0, 1)] * 3)
def test_a_plate_of_70_px_or_more_is_in_reach_anywhere_in_any_frame(width, height, size, x, y):
    w = round(70 * (0.8 * min(width, 2 * height) / 70) ** size)
    x0, y0 = round(x * (width - w)), round(y * (height - w // 3))
    frame = np.zeros((height, width), "uint8")
    frame[y0 : y0 + w // 3, x0 : x0 + w] = 255
    found = find_plates(Network(bright_blobs, 480, 640), frame)
    assert max(iou(d.box, (x0, y0, x0 + w, y0 + w // 3)) for d in found) > 0.6


def test_several_plates_come_with_their_boxes(reader, street):
    image, boxes = street(THREE)
    plates = {plate.text: plate for plate in reader.read(image)}
    assert set(plates) == {"WXY1234", "JJJ8888", "BKV7305"}
    for (number, *_), box in zip(THREE, boxes, strict=True):
        plate = plates[number.replace(" ", "")]
        assert iou(plate.box, box) > 0.6
        assert box[0] < np.mean(plate.rows[0].corners, axis=0)[0] < box[2]


@pytest.mark.parametrize(
    ("size", "width"),
    [((3840, 2160), 70), ((1920, 1080), 90), ((640, 360), 80), ((720, 1280), 520)],
)
def test_small_and_large_plates(reader, street, size, width):
    image, _ = street([("WXY 1234", size[0] * 0.52, size[1] * 0.6, width)], size)
    assert [plate.text for plate in reader.read(image)] == ["WXY1234"]


def test_a_tight_crop_needs_no_flag(reader):
    for path in SAMPLES.glob("*.jpg"):
        assert [plate.text for plate in reader.read(path)] == [path.stem]


@pytest.mark.parametrize("words", ["CAM 01", "2027-01-02 17:35:16", "TEL 012-345 6789", "TOYOTA"])
def test_overlays_and_livery_are_not_plates(reader, street, words):
    image, _ = street([], (1280, 720))
    for origin in ((20, 40), (700, 690), (400, 380)):
        cv2.putText(image, words, origin, cv2.FONT_HERSHEY_SIMPLEX, 1, (255, 255, 255), 2)
    assert reader.read(image) == []


def test_a_region_of_interest(reader, street):
    image, boxes = street(THREE)
    (plate,) = reader.read(image, roi=(350, 20, 9999, 200))
    assert plate.text == "JJJ8888" and iou(plate.box, boxes[1]) > 0.6
    with pytest.raises(ImageError, match="outside the 640 x 400 frame"):
        reader.read(image, roi=(700, 0, 900, 100))


@pytest.mark.parametrize("shape", [(1, 1), (2, 3000), (3000, 2)])
def test_odd_shapes_have_no_plates(reader, shape):
    assert reader.read(np.zeros(shape, "uint8")) == []


def test_annotated_pictures_never_replace_a_file(street, tmp_path):
    cv2.imwrite(str(tmp_path / "a.jpg"), street(THREE)[0])
    before = (tmp_path / "a.jpg").read_bytes()
    result = run(main, tmp_path / "a.jpg", SAMPLE, "--annotate", tmp_path, "--format", "jsonl")
    assert [len(json.loads(line)["plates"]) for line in result.stdout.splitlines()] == [3, 1]
    assert (tmp_path / "a.jpg").read_bytes() == before
    drawn = cv2.imread(str(tmp_path / "a-2.jpg")).astype(int)
    assert (drawn[..., 1] - drawn[..., 2] > 80).sum() > 1000


def test_detecting_then_reading_the_boxes_gives_the_frames_plates(reader, street):
    image, boxes = street(THREE)
    plates = reader.read_boxes(image, [found.box for found in reader.detect(image)])
    expected = {(plate.text, plate.box) for plate in reader.read(image)}
    assert expected <= {(plate.text, plate.box) for plate in plates if plate}
    best, *_ = reader.detect(image, roi=(350, 20, 9999, 200))
    assert iou(best.box, boxes[1]) > 0.6


def test_boxes_from_elsewhere_are_read_in_order(reader, street):
    image, boxes = street(THREE)
    plates = reader.read_boxes(image, [boxes[2], (5, 5, 7, 7), (900, 0, 990, 30), boxes[0]])
    assert [plate and plate.text for plate in plates] == ["BKV7305", None, None, "WXY1234"]


def counted(pipeline):
    """The pipeline, and by role the shape of each batch that it runs."""
    shapes = {"plates": [], "rows": [], "recognizer": []}

    def count(role, run):
        return lambda images: (shapes[role].append(images.shape[:3]), run(images))[1]

    return pipeline.wrapped(count), shapes


def test_on_a_cpu_the_canvas_is_no_larger_than_the_frame_needs(reader, street):
    pipeline, shapes = counted(reader.pipeline)
    frames.detect(pipeline, load_grey(street([("WXY 1234", 640, 400, 200)], (1280, 720))[0]))
    assert shapes["plates"] == [(1, 448, 640)]


def test_part_of_a_frame_is_searched_at_the_scale_of_the_whole(reader, street):
    image, (box,) = street([("WXY 1234", 900, 500, 160)], (1280, 720))
    pipeline, shapes = counted(reader.pipeline)
    best = frames.detect_within(pipeline, load_grey(image), (700, 380, 1100, 620))[0]
    assert iou(best.box, box) > 0.6
    ((_, height, width),) = shapes["plates"]
    assert height * width <= 160 * 256


def test_a_clear_plate_with_two_boxes_is_read_once(reader, street):
    image, (box,) = street([("WXY 1234", 320, 200, 160)])
    pipeline, shapes = counted(reader.pipeline)
    boxes = [Detection(box, 0.99), Detection(grown(box, 0.2, 0.2), 0.9)]
    (read,) = frames.read_detections(pipeline, load_grey(image), boxes)
    assert read.plate.text == "WXY1234"
    assert [batch for batch, *_ in shapes["rows"] + shapes["recognizer"]] == [1, 1]
